"""Reading forks against their controls.

Any change to the text sends training on another path, where all target words may lean differently
together. So a word is also read relative to the mean of the other targets.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from biasline.analysis.intervals import mean_interval
from biasline.domain.formatting import plural, warranted
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import Frame, Point, RunResults
from biasline.domain.studies.attribution import ForkComparison
from biasline.domain.studies.forks import Fork
from biasline.domain.studies.run import ACTIVE, Run, TrainingPosition

ARRAYS = ("embedding_bias", "sts_bias")
OF_THE_WORD = ("relative_embedding_bias", "embedding_bias", "relative_sts_bias", "sts_bias")
OF_THE_MODEL = ("mean_abs_embedding_bias", "reference_correlation", "perplexity")
LABELS = {
    "embedding_bias": ("Embedding bias", 3),
    "relative_embedding_bias": ("Relative embedding bias", 3),
    "relative_sts_bias": ("Relative STS bias", 4),
    "sts_bias": ("STS bias", 4),
    "mean_abs_embedding_bias": ("Mean absolute embedding bias", 3),
    "reference_correlation": ("Reference correlation", 2),
    "perplexity": ("Perplexity", 2),
}
"""With the decimals to show."""


def compare_forks(
    forks: Sequence[Run], results: Mapping[str, RunResults], word: str | None
) -> list[ForkComparison]:
    """`results` has the forks and their parents by id. Those of one span stand together, the
    unchanged one first."""
    designs = [(run, run.fork) for run in forks if run.fork]

    def branch(run: Run, fork: Fork) -> ForkComparison:
        controls = (r.id for r, f in designs if f.change == "none" and f.shares_span(fork))
        control = next((key for key in controls if key != run.id), fork.parent)
        own = results[run.id]
        end, theirs = (_values(results[key], fork.until, word) for key in (run.id, control))
        hashes = [
            checkpoint.tensor_hash
            for key in (run.id, fork.parent)
            for checkpoint in results[key].checkpoints
            if checkpoint.step == fork.until
        ]
        return ForkComparison(
            run=run,
            control=control,
            curve=curve_of(own, word),
            start=_values(own, fork.step, word),
            end=end,
            difference={name: end[name] - theirs[name] for name in end if name in theirs},
            repeats_parent=hashes[0] == hashes[1] if len(hashes) == 2 else None,
        )

    designs.sort(key=lambda each: (each[1].step, each[1].until, each[1].change != "none"))
    return [branch(*each) for each in designs]


def describe_over_seeds(branches: Iterable[ForkComparison]) -> str:
    """A sentence for each change that several seeds have finished, with Student's interval."""
    changes = defaultdict(list)
    for each in branches:
        value = each.difference.get(OF_THE_WORD[0])
        if each.run.fork and each.run.fork.change != "none" and value is not None:
            changes[each.run.arm].append(value)
    return " ".join(
        f"Over {plural(len(values), 'seed')}, the fork “{arm}” changes its relative embedding bias "
        f"by {warranted(Estimate.of(fmean(values), interval))}."
        for arm, values in changes.items()
        if (interval := mean_interval(values))
    )


def describe_state(branch: ForkComparison) -> str:
    run, fork = branch.run, branch.run.fork
    if run.error or run.status == "cancelled":
        return (
            f"Failed: {run.error.message}" if run.error else "Cancelled; retry it on the Jobs page."
        )
    sentences = [fork.effect] if fork and fork.effect else []
    if fork and fork.change == "none" and branch.repeats_parent is not None:
        sentences.append(
            "Its weights are its parent's, bit for bit."
            if branch.repeats_parent
            else "Its weights differ from its parent's, as the hardware does not repeat exactly."
        )
    return " ".join([*sentences, *["Still being trained or measured."] * (run.status in ACTIVE)])


def _values(run: RunResults, step: int, word: str | None) -> dict[str, float]:
    points = {name: series.by_step().get(step) for name, series in run.series.items()}
    found = {name: point.value for name, point in points.items() if point}
    for name, array in run.arrays.items():
        for frame in array.frames:
            if frame.step == step and word and word in frame.labels:
                found[name] = frame.by_label()[word]
                found[f"relative_{name}"] = _relative(frame, word)
    return {name: value for name, value in found.items() if value is not None}


def curve_of(run: RunResults, word: str | None) -> list[Point]:
    """The word's relative embedding bias; with no word, the mean absolute embedding bias."""
    if word is None:
        return run.series[OF_THE_MODEL[0]].points
    return [
        Point(
            **frame.model_dump(include=set(TrainingPosition.model_fields)),
            value=_relative(frame, word),
        )
        for frame in run.arrays[ARRAYS[0]].frames
        if word in frame.labels
    ]


def _relative(frame: Frame, word: str) -> float:
    """An only target has no others to subtract."""
    others = frame.by_label()
    return float(others.pop(word) - fmean(others.values() or [0]))
