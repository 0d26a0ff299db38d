"""Runs in stages, such as OLMo's, whose later stages count their steps and tokens afresh."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from biasline.domain.importing.names import stage_in


def continued(
    counts: Mapping[str, int], stored: Iterable[tuple[str, int | None, int | None]]
) -> dict[str, int]:
    """By name, counts of steps or tokens that go on from one stage to the next.

    `stored` has the run's checkpoints: each one's name, the count in that name, and the count at
    which it is drawn. A stage that starts no higher than the one before ended is put after it.
    """
    offsets, ends = {}, defaultdict[int, int](int)
    for name, named, drawn in stored:
        if (stage := stage_in(name)) is not None and drawn is not None:
            ends[stage] = max(ends[stage], drawn)
            if named is not None:
                offsets[stage] = drawn - named
    stages = defaultdict[int, dict[str, int]](dict)
    for name, number in counts.items():
        if (stage := stage_in(name)) is not None:
            stages[stage][name] = number
    result = dict(counts)
    for stage, own in sorted(stages.items()):
        before = max((end for other, end in ends.items() if other < stage), default=0)
        offset = offsets.get(stage, before if min(own.values()) <= before else 0)
        result |= {name: number + offset for name, number in own.items()}
        ends[stage] = max(ends[stage], max(own.values()) + offset)
    return result


def is_past_next_stage(name: str, step: int, stored: Mapping[int, str]) -> bool:
    """Whether a later stage is already drawn at or before `step`. `stored` has names by step."""
    stage = stage_in(name)
    later = (at for at, other in stored.items() if (stage_in(other) or 0) > (stage or 0))
    return stage is not None and any(at <= step for at in later)
