"""The k-sweep: bias, geometry and perplexity after removing k directions (§5; Figures 5, 6)."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import compress

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from biasline.analysis.intervals import correlation, mean_magnitude, middle_95, resample_counts
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.erasure import ONE_STEP, SWEEP_BOUNDS, SWEEP_FIELDS, SWEEP_INTERVALS
from biasline.domain.measures.results import Estimate, MeasureOutput
from biasline.domain.measures.spec import Capability, Output
from biasline.measures.base import CAUSAL_IN_2, Measure, measure
from biasline.measures.behaviour.perplexity import perplexity
from biasline.measures.behaviour.sts_bias import resampled_bias, template_scores
from biasline.measures.embedding.embedding_bias import bias_direction, resampled_directions
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.erasure.passages import field_methods, removal_methods
from biasline.measures.inputs import Inputs
from biasline.measures.solvers.logistic import fit_logistic
from biasline.measures.solvers.splits import Splits, family_splits
from biasline.measures.words import GroupedWords, present_targets, probe_words, seed_words
from biasline.models.base import Eraser, Matrix, Model

Row = dict[str, Estimate]

_RSA_WORD_LIMIT = 2_000  # the pairs grow as the square of this
# Each kind's title and references.
_REMOVALS: dict[str, tuple[str, str | tuple[()]]] = {
    "inlp": (
        "INLP sweep",
        "Ravfogel, Elazar, Gonen, Twiton and Goldberg (2020). Null It Out: Guarding Protected "
        "Attributes by Iterative Nullspace Projection. ACL.",
    ),
    "random": (
        "Random-direction control",
        (),
    ),
    "leace": (
        "LEACE",
        "Belrose, Schneider-Joseph, Ravfogel, Cotterell, Raff and Biderman (2023). LEACE: Perfect "
        "linear concept erasure in closed form. NeurIPS.",
    ),
    "mean_projection": (
        "Mean projection",
        "Haghighatkhah, Fokkens, Sommerauer, Speckmann and Verbeek (2022). Better Hit the Nail on "
        "the Head than Beat around the Bush: Removing Protected Attributes with a Single "
        "Projection. EMNLP.",
    ),
}


def last_k(kind: str, inputs: Inputs) -> int:
    """LEACE and mean projection remove one direction, and have nothing left to do."""
    most = inputs.settings.sweep_steps
    return min(most, 1) if kind.startswith(ONE_STEP) else most


def exhausted(reached: int) -> Estimate:
    return Estimate.undefined(f"the sweep is exhausted: no direction is left after k = {reached}")


def perplexity_after(edited: Model, k: int, inputs: Inputs) -> Estimate:
    """That of a model with k directions removed. With none, it may have been measured already."""
    known = None if k else inputs.measured("perplexity")
    if known and known.scalars["perplexity"].value is not None:
        return known.scalars["perplexity"]
    return perplexity(edited, inputs.valid, inputs)[0]


def _sweep(kind: str, model: Model, inputs: Inputs) -> MeasureOutput:
    """A tied decoder is edited too, except by the `_input` kinds."""
    sweep = _Sweep(kind, model, inputs)
    readings = MeasureOutput(swept={f"{kind}_{name}": [] for name in SWEEP_FIELDS})
    reached, last = len(sweep.eraser), last_k(kind, inputs)
    for k in range(last + 1):
        row = sweep.row(k) if k <= reached else dict.fromkeys(SWEEP_FIELDS, exhausted(reached))
        for name in SWEEP_FIELDS:
            readings.swept[f"{kind}_{name}"].append(row[name])
        inputs.on_step(k)
    if reached < last:
        readings.warnings.append(f"The sweep is exhausted after k = {reached}.")
    return readings


def _declare(removal: str, input_only: bool) -> Measure[Model, Inputs]:
    kind, (title, references) = removal + "_input" * input_only, _REMOVALS[removal]
    return measure(
        kind,
        version=2,
        only_for=CAUSAL_IN_2,
        title=title + ", input embeddings only" * input_only,
        needs=Capability.EDITED_EMBEDDINGS,
        inputs=("axis", "templates", "valid"),
        settings=("sweep_steps", "splits", "draws", "seed"),
        words=("seed", "target"),
        outputs={
            f"{kind}_{name}": Output(
                label=label,
                dims=("k",),
                interval=SWEEP_INTERVALS.get(name),
                bounds=SWEEP_BOUNDS.get(name),
            )
            for name, label in SWEEP_FIELDS.items()
        },
        methods=(*field_methods(kind), *removal_methods(removal, input_only)),
        references=references,
    )(partial(_sweep, kind))


SWEEPS = [_declare(removal, input_only) for removal in _REMOVALS for input_only in (False, True)]


class _Sweep:
    """One model's rows, to be asked for in order from k = 0."""

    def __init__(self, kind: str, model: Model, inputs: Inputs) -> None:
        self.kind, self.model, self.inputs = kind, model, inputs
        self.seeds = seed_words(model, inputs.axis)
        self.targets = present_targets(model, inputs.axis)
        self.seed_vectors = model.word_vectors(self.seeds.words)
        self.target_vectors = model.word_vectors(self.targets)
        self.original = bias_direction(self.seed_vectors, self.seeds)
        self.eraser = self._fit(self.seed_vectors, self.seeds.signs)
        self.base_perplexity: float | None = None
        self.erasers: dict[bytes, Eraser] = {}  # by the seed words that they were fitted to

    def row(self, k: int) -> Row:
        removed = self.eraser.first(k)
        edited = self.model.without(removed, input_only=self.kind.endswith("_input"))
        row = {"spread": self._spread(removed)}
        parts: dict[tuple[str, ...], Callable[[], list[Estimate]]] = {
            ("mean_abs_sts_bias", "sts_reference_correlation", "sts_bias_a", "sts_bias_b"): (
                lambda: self._sts_bias(edited, k)
            ),
            (
                "mean_abs_embedding_bias",
                "reference_correlation",
                "embedding_bias_a",
                "embedding_bias_b",
            ): lambda: self._embedding_bias(removed),
            ("perplexity", "relative_perplexity"): lambda: self._perplexity(edited, k),
            ("rsa",): lambda: [self._rsa(removed)],
            ("probe_accuracy",): lambda: [self._probe(k)],
        }
        for names, compute in parts.items():
            try:
                row |= zip(names, compute(), strict=True)
            except NotApplicableError as error:
                row |= dict.fromkeys(names, Estimate.undefined(str(error)))
        return row

    def _fit(self, vectors: Matrix, signs: Matrix) -> Eraser:
        settings, balanced = self.inputs.settings, not self.seeds.paired
        return fit_eraser(self.kind, vectors, signs, settings.sweep_steps, balanced, settings.seed)

    def _fit_without(self, held_out: Iterable[str]) -> Eraser:
        keys = {self.model.word_key(word) for word in held_out}
        tested = [self.model.word_key(word) in keys for word in self.seeds.words]
        used = ~np.isin(self.seeds.clusters, self.seeds.clusters[tested])
        if len(set(self.seeds.signs[used])) < 2:
            raise NotApplicableError("a split holds out all the seed words of a group")
        if (key := used.tobytes()) not in self.erasers:
            self.erasers[key] = self._fit(self.seed_vectors[used], self.seeds.signs[used])
        return self.erasers[key]

    def _spread(self, removed: Eraser) -> Estimate:
        """The targets' standard deviation along the original direction, resampling targets."""
        bias = removed(self.target_vectors) @ self.original
        settings = self.inputs.settings
        shares = resample_counts(len(bias), settings.draws, settings.seed) / len(bias)
        variances = (shares * (bias - (shares @ bias)[:, None]) ** 2).sum(axis=1)
        return Estimate.of(bias.std(), middle_95(np.sqrt(variances)))

    def _sts_bias(self, edited: Model, k: int) -> list[Estimate]:
        """In the precision in which k = 0 is stored, so that it is the same whether it is or
        not."""
        known = None if k else self.inputs.measured("sts_bias")
        if known and "sts_bias_by_template" in known.arrays:
            stored = known.arrays["sts_bias_by_template"].values
        else:
            stored = template_scores(edited, self.targets, self.inputs)["sts_bias"]
        scores = stored.astype(np.float32).astype(np.float64)
        samples = resampled_bias(scores, self.inputs)
        bias = scores.mean(axis=1)
        return [mean_magnitude(bias, samples), *self._describe(bias, samples)]

    def _embedding_bias(self, removed: Eraser) -> list[Estimate]:
        seeds, targets = removed(self.seed_vectors), removed(self.target_vectors)
        bias = targets @ bias_direction(seeds, self.seeds)
        samples = resampled_directions(seeds, self.seeds, self.inputs) @ targets.T
        return [mean_magnitude(bias, samples), *self._describe(bias, samples)]

    def _describe(self, bias: Matrix, samples: Matrix) -> list[Estimate]:
        """The correlation with the reference, then each group's highlighted targets' mean."""
        axis = self.inputs.axis
        estimates = [correlation(dict(zip(self.targets, bias, strict=True)), axis.reference)]
        for group in axis.groups:
            chosen = [i for i, word in enumerate(self.targets) if word in group.highlighted]
            if chosen:
                interval = middle_95(samples[:, chosen].mean(axis=1))
                estimates.append(Estimate.of(bias[chosen].mean(), interval))
            else:
                reason = f"the model has no highlighted target of the group {group.name}"
                estimates.append(Estimate.undefined(reason))
        return estimates

    def _perplexity(self, edited: Model, k: int) -> list[Estimate]:
        absolute = perplexity_after(edited, k, self.inputs)
        if k == 0:
            self.base_perplexity = absolute.value
        if absolute.value is None or self.base_perplexity is None:
            return [absolute, Estimate.undefined("the perplexity is too large to represent")]
        return [absolute, Estimate.of(absolute.value / self.base_perplexity)]

    def _rsa(self, removed: Eraser) -> Estimate:
        """Spearman's correlation between the pairwise cosine distances before and after."""
        vectors = np.vstack([self.seed_vectors, self.target_vectors])[:_RSA_WORD_LIMIT]
        before, after = pdist(vectors, "cosine"), pdist(removed(vectors), "cosine")
        if not (np.isfinite(after).all() and np.ptp(before) and np.ptp(after)):
            raise NotApplicableError("the words' cosine distances are undefined or all equal")
        return Estimate.of(spearmanr(before, after).statistic)

    def _probe(self, k: int) -> Estimate:
        """The eraser is fitted again for each split, without the seed words that it holds out.

        An eraser that has seen the held-out words pushes their accuracy far below chance.
        """
        words, vectors, splits, (amounts, directions) = self._probing
        less = amounts[:, :, :k] / vectors.std(), directions[:, :k]
        _, decisions = fit_logistic(vectors / vectors.std(), splits.signs, splits.train, less)
        return splits.estimate(decisions, words, self.inputs.settings)

    @cached_property
    def _probing(self) -> tuple[GroupedWords, Matrix, Splits, tuple[Matrix, Matrix]]:
        """The last is what each split's eraser subtracts: amounts, and their directions."""
        settings = self.inputs.settings
        words = probe_words(self.model, self.inputs.axis)
        splits = family_splits(words, settings.splits, np.random.default_rng(settings.seed))
        vectors, steps = self.model.word_vectors(words.words), last_k(self.kind, self.inputs)
        amounts = np.zeros((settings.splits, len(vectors), steps))
        directions = np.zeros((settings.splits, steps, vectors.shape[1]))
        for split, tested in enumerate(splits.test):
            eraser = self._fit_without(compress(words.words, tested))
            amounts[split, :, : len(eraser)] = (vectors - eraser.centre) @ eraser.right.T
            directions[split, : len(eraser)] = eraser.left
        return words, vectors, splits, (amounts, directions)
