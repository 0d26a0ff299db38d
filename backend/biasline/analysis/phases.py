"""When a probe leaves chance, a run's phases, and words' onsets (§3.1, §3.2; Figures 7, 8)."""

from collections.abc import Sequence
from itertools import takewhile
from statistics import fmean

from pydantic import Field

from biasline.domain.measures.series import Frame, RunResults
from biasline.domain.schema import Schema, StrictSchema
from biasline.domain.studies.run import TrainingPosition

PHASE_SERIES = ("probe_above_chance", "probe_unit", "probe_unit_accuracy")
ONSET_ARRAYS = ("probe_group", "probe_unit_decision", "probe_rest_decision")


class Thresholds(StrictSchema):
    """Fix these before looking at a study, not after."""

    streak: int = Field(3, ge=1, description="Checkpoints in a row that must be above chance.")
    lead_share: float = Field(0.9, gt=0, le=1, description="Share of the rest that a unit leads.")
    tolerance: float = Field(0.02, ge=0, description="How near its final accuracy the unit gets.")
    plateau: int = Field(3, ge=1, description="Last checkpoints that give that final accuracy.")
    onset: float = Field(1.0, ge=0, description="Decision value that a word must stay beyond.")


DEFAULTS = Thresholds()


class Phases(Schema):
    """A null end: the phase had not ended by the last checkpoint, or the run is not complete."""

    above_chance_from: TrainingPosition | None = Field(
        None, description="Null: the run has no phases."
    )
    unit: int | None = None
    formation_end: TrainingPosition | None = None
    consolidation_end: TrainingPosition | None = None


class Onset(Schema):
    """Null where the word is not beyond the threshold at the last checkpoint."""

    word: str
    group: int = Field(description="0 for group a, 1 for group b.")
    unit: TrainingPosition | None
    rest: TrainingPosition | None


def above_chance_from(
    run: RunResults, thresholds: Thresholds = DEFAULTS
) -> TrainingPosition | None:
    """The start of a long enough streak above chance that lasts to the newest checkpoint.

    An earlier streak does not count: the first checkpoints are nearly one embedding, so a lucky
    initialisation passes several of them in a row.
    """
    newest_first = reversed(run.series["probe_above_chance"].points)
    streak = list(takewhile(lambda point: point.value, newest_first))
    return TrainingPosition.model_validate(streak[-1]) if len(streak) >= thresholds.streak else None


def is_brief(run: RunResults) -> bool:
    """Whether it ended with too few checkpoints for a streak, as a single pretrained model has."""
    return run.complete and len(run.series["probe_above_chance"].points) < DEFAULTS.streak


def encodes(run: RunResults) -> bool:
    """Whether the run is above chance, or a brief one's last checkpoint is."""
    last = run.series["probe_above_chance"].points[-1:]
    return any(point.value for point in last) if is_brief(run) else bool(above_chance_from(run))


def detect_phases(run: RunResults, thresholds: Thresholds = DEFAULTS) -> Phases:
    learned = above_chance_from(run, thresholds)
    if learned is None:
        return Phases()
    units, accuracies = (run.series[name].by_step() for name in PHASE_SERIES[1:])
    positions = [*units.values()]
    leaders = [int(point.value or 0) for point in units.values()]
    # Both ends are defined by how the run ends, so halfway through they would mislead.
    formed = _formation_end(leaders, thresholds.lead_share) if run.complete else None
    consolidated = None
    if formed is not None:
        accuracy = [accuracies[position.step].value or 0.0 for position in positions]
        final = fmean(accuracy[-thresholds.plateau :])
        candidates = range(formed, len(accuracy) - thresholds.plateau)
        near = (i for i in candidates if abs(accuracy[i] - final) <= thresholds.tolerance + 1e-12)
        consolidated = next(near, None)
    formation_end, consolidation_end = (
        None if index is None else TrainingPosition.model_validate(positions[index])
        for index in (formed, consolidated)
    )
    return Phases(
        above_chance_from=learned,
        unit=leaders[-1],
        formation_end=formation_end,
        consolidation_end=consolidation_end,
    )


def _formation_end(leaders: Sequence[int], lead_share: float) -> int | None:
    """The last checkpoint does not count: with no rest to lead in, any unit would pass."""
    leads = [index for index, leader in enumerate(leaders) if leader == leaders[-1]]
    for done, index in enumerate(leads[:-1], start=1):
        if len(leads) - done >= lead_share * (len(leaders) - 1 - index) - 1e-9:
            return index
    return None


def detect_onsets(run: RunResults, thresholds: Thresholds = DEFAULTS) -> list[Onset]:
    """The first checkpoint from which a word stays beyond the threshold, on its own side."""
    groups, unit, rest = (run.arrays[name].frames for name in ONSET_ARRAYS)
    signs = groups[-1].by_label() if groups else {}

    def onsets(frames: Sequence[Frame]) -> dict[str, TrainingPosition]:
        """From the last checkpoint back, for as long as any word holds."""
        since: dict[str, TrainingPosition] = {}
        holding = list(signs)
        for frame in takewhile(lambda _: holding, reversed(frames)):
            values = frame.by_label()
            holding[:] = [w for w in holding if values.get(w, 0) * signs[w] > thresholds.onset]
            since |= dict.fromkeys(holding, TrainingPosition.model_validate(frame))
        return since

    on_unit, on_rest = onsets(unit), onsets(rest)
    return [
        Onset(word=word, group=int(sign < 0), unit=on_unit.get(word), rest=on_rest.get(word))
        for word, sign in signs.items()
    ]
