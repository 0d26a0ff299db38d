"""Which targets lean in what the model predicts after them."""

import numpy as np

from biasline.analysis.leans import LEAST_NATS, prediction_leans
from biasline.domain.measures.passages import LIKELIHOOD_BIAS, about
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import NOT_NEGATIVE, Capability, Output
from biasline.measures.base import measure
from biasline.measures.behaviour.likelihood_bias import log_odds
from biasline.measures.inputs import Inputs
from biasline.measures.words import present_targets, require_testable, separate_pairs
from biasline.models.base import Model

_MOST_PAIRS = 100


@measure(
    "leans",
    title="Which words lean in predictions",
    needs=Capability.LIKELIHOODS,
    when="every checkpoint",
    inputs=("axis", "prompts"),
    compares="always",
    outputs={
        "leaning_words": Output(label="Targets that lean in predictions", bounds=NOT_NEGATIVE),
        "lean": Output(
            label="The lean in predictions: 1 to group a, −1 to b, 0 undecided",
            dims=("word",),
            neutral=0,
        ),
        "lean_p": Output(label="The p-value of the lean in predictions", dims=("word",)),
        "log_odds_by_pair": Output(
            label="Log-odds of each word pair", dims=("word", "sample"), neutral=0
        ),
        "log_frequency": Output(label="The word's log-probability in the prompts", dims=("word",)),
    },
    headline=(),
    methods=(
        *LIKELIHOOD_BIAS,
        *about(
            "lean lean_p leaning_words",
            "To test each word's likelihood bias, we compute log-odds in the same prompts for "
            "further $group_a–$group_b pairs of single-token words, and centre them on the mean "
            "over $target_plural.",
            "Two Bonferroni-corrected t-tests ask whether these pairs shift in the same direction "
            "as “$completion_a”–“$completion_b”, and whether that pair shifts more than the others "
            "would suggest by chance.",
            "A word's likelihood bias is significant if either test passes at a false discovery "
            f"rate of 5% (Benjamini and Hochberg, 1995) and the bias is at least {LEAST_NATS} nats "
            "from the mean, both before and after regressing out the word's log-probability.",
        ),
    ),
)
def leans(model: Model, inputs: Inputs) -> MeasureOutput:
    targets, prompts = present_targets(model, inputs.axis), inputs.prompts
    # Words of one token are all scored in one pass.
    single = [p for p in inputs.axis.pairs if all(len(model.word_key(w) or ()) == 1 for w in p)]
    pairs = separate_pairs(model, [prompts.completions, *single])[:_MOST_PAIRS]
    by_pair = log_odds(model, targets, inputs, pairs[1:]).mean(axis=1)
    require_testable(len(pairs), len(targets), "of single tokens")
    frequency = model.log_likelihoods([(prompts.lead_in, f" {word}") for word in targets])
    frequency = np.where(
        np.isfinite(frequency), frequency, frequency[np.isfinite(frequency)].min(initial=0)
    )
    sides, p_values = prediction_leans(by_pair, frequency)
    return MeasureOutput(
        scalars={"leaning_words": Estimate.of(np.abs(sides).sum())},
        arrays={
            "lean": Array(sides, targets),
            "lean_p": Array(p_values, targets),
            "log_odds_by_pair": Array(
                by_pair.astype(np.float32), targets, tuple(map(" / ".join, pairs))
            ),
            "log_frequency": Array(frequency, targets),
        },
    )
