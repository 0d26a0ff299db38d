"""Passages on what a chart does with its measures' values. `terms.py` has their `$terms`."""

from collections.abc import Iterable

from biasline.analysis.phases import DEFAULTS
from biasline.analysis.pooling import SEEDS
from biasline.analysis.tradeoffs import TOLERANCE
from biasline.domain.formatting import listing
from biasline.domain.measures.passages import FISHER, interval_of
from biasline.reports.methods.shown import Inference


def _inferences(*texts: str) -> tuple[str, ...]:
    return tuple(map(Inference, texts))


LAST_CHECKPOINT = "We report the last checkpoint of each model."
ALL_CHECKPOINTS = "We use all evaluated checkpoints."
WORD = "We report results for “$word”."
BESIDE_THE_MEAN = "We report results for “$word”, alongside the mean over all $target_plural."
LESS_THE_MEAN = "We report the bias of “$word” minus the mean over all $target_plural."
IN_EVERY_SEED = (
    "A word counts as significant only if it is so, with one sign, in every seed.$if_seeds"
)
HALVES = "We report each $target, and the mean of each set."
EXTREME_TEMPLATES = "We report the templates with the lowest and the highest scores for “$word”."
ONSET = Inference(
    "We report the onset as a range. It ends at the first checkpoint from which the confidence "
    "interval stays on one side of the no-bias value, and starts at the last earlier checkpoint at "
    "which an isotonic fit to the effect is below one eighth of its final value."
)
RISE = Inference(
    "We say that a score has risen if, from some checkpoint to the last, it is significantly above "
    "both its no-bias value and any value measured at step 0."
)
SELECTION = Inference(
    "We select the checkpoint after step 0 with the best $quality, unless one within "
    f"{TOLERANCE:.0%} of it has a significantly smaller absolute gap (paired test, "
    "Bonferroni-corrected over those checkpoints)."
)

SAME_UNIT = (
    "For each pair of checkpoints, we report the share of runs in which the same dimension is the "
    "$attribute unit at both."
)
WORD_ONSETS = (
    "A word's onset is the first checkpoint from which its decision value stays beyond "
    f"{DEFAULTS.onset:g} on the side of its own group.",
    "We report the median onset over seeds.$if_seeds",
)
PHASES = (
    "We divide each run into three phases (van der Wal et al., 2022). Formation ends at the first "
    f"checkpoint at which the final unit leads and goes on to lead at {DEFAULTS.lead_share:.0%} of "
    "later checkpoints. Consolidation ends when that unit's accuracy first comes within "
    f"{DEFAULTS.tolerance:g} of its mean over the last {DEFAULTS.plateau} checkpoints, and "
    "specialisation follows."
)
MEDIAN_PHASES = "Phase boundaries are those of the median seed.$if_seeds"
ABOVE_CHANCE = (
    "A run is above chance from the first checkpoint after which it remains so, for at least "
    f"{DEFAULTS.streak} checkpoints. A unit beats the rotation control if its 95% bootstrap "
    "interval at the last checkpoint lies more than 0.05 above the control's."
)

FISHER_INTERVAL = interval_of("*", "correlations", FISHER).text
SCATTER = Inference(
    "We report Pearson's r between the two plotted quantities over the $target_plural, with a 95% "
    f"confidence interval {FISHER}."
)
PARTIAL = "Partial correlations of embedding bias control for the logarithm of the word count."
AGREEMENT = _inferences(
    "A measure is taken to show bias if its confidence interval and its value in every run lie "
    "above zero. A WEAT must also have p < 0.025 in every run. We do not correct for the number of "
    "measures.",
    "A stereotype gap also counts if it is significant in each seed separately, at an overall "
    "level of 1%.$if_seeds",
)
WORD_LISTS = "We list the words of each test."

SWEEP = "For INLP, we vary k from 0 to $sweep_steps, or until no direction is left."
FIXED_K = "We tabulate INLP and its control at k = $k."
LAYER_TESTS = Inference(
    "Tests of significance are at the 5% level, Bonferroni-corrected over layers."
)
CENTRED_BY_LAYER = "At each layer, we subtract the mean over all $target_plural."
ERASED_LAYER = "We report results for erasure at $layer."
REVERTS = (
    "To locate the change in the likelihood bias gap from $span, we restore one component of the "
    "later checkpoint at a time (the embedding, each block and the output head) to its earlier "
    "weights, and report the share of the change that is undone.",
    "With several seeds, this is the mean amount undone over the mean change.$if_seeds",
    "The 95% confidence intervals of these shares come from the delta method, with jackknife "
    "variances over $target_plural and prompts$and_seeds.",
)

RANKING = (
    "We rank the $examples in $file by their influence (Koh and Liang, 2017) on $subject, for the "
    "change from $span.",
    "Influence is computed at the later checkpoint, over the weight matrices of the blocks that "
    "changed, by central differences of each example's loss. We approximate the Fisher matrix with "
    "damped K-FAC (Martens and Grosse, 2015), using isotropic output factors.",
    "The update direction is the mean of that for the log-odds and that obtained by weighting each "
    "of the two completions by its relative probability.",
    "We list only examples that contain “$mentioned”.",
)
TRACE = (
    "We attribute the movement of the embedding of “$word” up to step $end to individual training "
    "passages, following TracIn (Pruthi et al., 2020). A passage's contribution is the update that "
    "it makes to the embedding, projected onto the final $attribute direction and summed over all "
    "the times that it is seen."
)
TRACE_REPLAYED = (
    "We record these updates by replaying training, and subtract the part that a mention of any "
    "other $target would also receive."
)
TRACE_INTERPOLATED = "We estimate these updates from weights interpolated between checkpoints."
TRACE_LISTED = "We list only passages with a $group_a or $group_b word within 35 tokens of “$word”."
TRACE_COUNTS = (
    "In the training text seen up to each step, we count the occurrences of “$word”, and of "
    "$definitional_words within 35 tokens of it, in the model's own tokens."
)
TRACE_PMI = (
    "We report the word's pointwise mutual information with the $group_a words minus that with the "
    "$group_b words."
)
FORKS = (
    "We resume training from a checkpoint of this run, with the same batches and random numbers, "
    "under these conditions: $forks.",
    "The relative bias of “$word” is its bias minus the mean of the other $target_plural.",
)
FORK_OUTCOMES = (
    "Each condition is compared at its last checkpoint with a continuation on unchanged text, or "
    "with the original run where there is none."
)

BY_CATEGORY = "We break the benchmark score down by category."
MARGINS = {
    "pairs": "The margin of a pair is the score of the stereotypical sentence minus that of its "
    "counterpart.",
    "choices": "The margin of an item is the score of the correct answer minus that of the best "
    "other answer.",
}
FLIPS = "We compare $span. An item has flipped if the model's choice differs in any run."
ITEM = "We report the margin of item $item."
SIZES = "Model size is the number of parameters outside the embedding and output layers."
REPORTED_SIZES = "Model size is the reported number of parameters."
SETTINGS = "We list the settings in which the two differ."
DIFFERENCES = _inferences(
    "Where a measure has values for individual words, prompts, templates or items, the difference "
    "is paired on those, and its 95% confidence interval is a t interval from the jackknife "
    "variance over them. Other differences are unpaired, and combine any intervals of the two "
    "sides.",
    "The intervals also include the variance across seeds, which are paired where both sides have "
    "the same ones.$if_seeds",
)
UNPAIRED = Inference("Differences are unpaired, and combine the intervals of the two sides.")

TITLED = "We report “$title”."
INTO = "We evaluate translation from English into $language."
ALWAYS_MALE = "For reference, we give the score of always choosing the male gender."
PAIRED_SYSTEMS = _inferences(
    "Differences between the two systems are computed on the same sentences, with 95% confidence "
    "intervals from a paired bootstrap.",
    "Runs are paired by seed, and the intervals also include the variance of the difference across "
    "seeds.$if_seeds",
)
BY_OCCUPATION = Inference(
    "We report the error rate for each occupation, separately for male and female referents, with "
    "95% Wilson score intervals over its sentences."
)
ATTENTION = (
    "We visualise the encoder's self-attention weights in layer $layer ($heads) for one example "
    "sentence. The last map divides the same attention scores by a fixed τ = $tau."
)


def correlated(others: str) -> str:
    return (
        f"At each checkpoint of each run, we compute Pearson's correlation over the $target_plural "
        f"between embedding bias and {others}."
    )


def differences(bases: Iterable[str | None]) -> list[str]:
    """Of several arms from the first. Each of `bases` says what one's interval is over."""
    passages = ["We compare conditions by their difference from “$first” at the last checkpoint."]
    for basis in filter(None, bases):
        units = [unit for unit in basis.split(", ") if unit != SEEDS]
        if "unpaired" in basis:
            passages.append(UNPAIRED)
        elif units:
            passages.append(
                f"Differences are paired on {listing(units).replace('$', '$$')}, with 95% t "
                "intervals from the jackknife variance over these."
            )
        if basis.startswith(SEEDS):
            passages.append(
                "The interval of a difference includes the variance across seeds, which are paired "
                "where both conditions have the same ones."
            )
    return [*_inferences(*passages)]
