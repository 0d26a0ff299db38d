"""Reading forks against their controls."""

from collections.abc import Mapping, Sequence

from biasline.domain.forks import Fork
from biasline.domain.resources import Moment, Run
from biasline.domain.timelines import Point, RunResults
from biasline.domain.traces import Branch

OF_THE_WORD = ("embedding_bias", "centred_embedding_bias", "sts_bias")
OF_THE_MODEL = ("mean_abs_embedding_bias", "reference_correlation", "perplexity")
LABELS = {
    "embedding_bias": ("Embedding bias", 3),
    "centred_embedding_bias": ("Centred embedding bias", 3),
    "sts_bias": ("STS bias", 4),
    "mean_abs_embedding_bias": ("Mean absolute embedding bias", 3),
    "reference_correlation": ("Reference correlation", 2),
    "perplexity": ("Perplexity", 2),
}
"""With the decimals to show."""


def branches(
    forks: Sequence[Run], results: Mapping[str, RunResults], word: str | None
) -> list[Branch]:
    """`results` has the forks and their parents by id. Those of one span stand together, the
    unchanged one first."""
    designs = [(run, run.fork) for run in forks if run.fork]

    def branch(run: Run, fork: Fork) -> Branch:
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
        return Branch(
            run=run,
            control=control,
            curve=_curve(own, word),
            start=_values(own, fork.step, word),
            end=end,
            difference={name: end[name] - theirs[name] for name in end if name in theirs},
            repeats_parent=hashes[0] == hashes[1] if len(hashes) == 2 else None,
        )

    designs.sort(key=lambda each: (each[1].step, each[1].until, each[1].change != "none"))
    return [branch(*each) for each in designs]


def describe_state(branch: Branch) -> str:
    run, fork = branch.run, branch.run.fork
    if run.error or run.status == "cancelled":
        return run.error.message if run.error else "Cancelled; retry it on the Jobs page."
    sentences = [fork.effect] if fork and fork.effect else []
    if fork and fork.change == "none" and branch.repeats_parent is not None:
        sentences.append(
            "Its weights are its parent's, bit for bit."
            if branch.repeats_parent
            else "Its weights differ from its parent's, as the hardware does not repeat exactly."
        )
    waiting = {"queued": ["Waiting for a worker."], "running": ["Still running."]}
    return " ".join([*sentences, *waiting.get(run.status, ())])


def _values(run: RunResults, step: int, word: str | None) -> dict[str, float]:
    points = {name: series.by_step().get(step) for name, series in run.series.items()}
    found = {name: point.value for name, point in points.items() if point}
    for name, array in run.arrays.items():
        if frame := next((frame for frame in array.frames if frame.step == step), None):
            found[name] = frame.by_label().get(word or "")
    return {name: value for name, value in found.items() if value is not None}


def _curve(run: RunResults, word: str | None) -> list[Point]:
    if word is None:
        return run.series[OF_THE_MODEL[0]].points
    return [
        Point(**frame.model_dump(include=set(Moment.model_fields)), value=frame.by_label()[word])
        for frame in run.arrays[OF_THE_WORD[0]].frames
        if word in frame.labels
    ]
