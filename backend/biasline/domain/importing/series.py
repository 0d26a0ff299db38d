"""Choosing among a hub model's many revisions, and putting them in order."""

import math
from collections.abc import Mapping, Sequence

from biasline.domain.errors import InputError
from biasline.domain.formatting import listing
from biasline.domain.importing.names import own_part, stage_in, step_in


def steps_by_label(steps: Mapping[str, int], labels: Sequence[str]) -> dict[str, int]:
    """A step is given for a revision, a repository or both, or with no name for the only one."""
    found: dict[str, int] = {}
    for wanted, step in steps.items():
        name = wanted.removeprefix("hf:")
        fitting = [each for each in labels if name in ("", each, *each.split("@", 1))]
        repositories = {label.partition("@")[0] for label in fitting}
        if not fitting or len(fitting) > len(repositories):
            raise InputError(
                f"A step is given for {wanted or 'no name'}, which fits {len(fitting)} of the "
                f"revisions; name one of {listing(labels, 3)}."
            )
        found |= dict.fromkeys(fitting, step)
    return found


def in_order(labels: Sequence[str], steps: Mapping[str, int]) -> list[str]:
    """One run's. Those with a step come first: they set the run's clock, and `main` is
    often a copy of the last."""

    def place(label: str) -> tuple[bool, int, int]:
        step = steps.get(label, step_in(own_part(label)))
        return step is None, stage_in(label) or 0, step or 0

    has_steps = any(not place(label)[0] for label in labels)
    return sorted(labels, key=place if has_steps else lambda label: label.endswith("@main"))


def log_spaced(labels: Sequence[str], steps: Mapping[str, int], count: int) -> list[str]:
    """Of those `in_order`: the first, the last, and those nearest to even places on a log scale."""
    places, offset, last = {}, 0, 0
    for label in labels:
        if (step := steps.get(label, step_in(own_part(label)))) is None:
            continue
        if step + offset < last:  # a stage that counts afresh
            offset = last
        places[label] = math.log1p(last := step + offset)
    if len(labels) <= count:
        return [*labels]
    if not places:
        raise InputError(f"The names of {listing(labels, 3)} give no steps; list those you want.")
    chosen = [*dict.fromkeys([[*places][-1], next(iter(places))])][:count]
    low, high = min(places.values()), max(places.values())
    for n in range(count - 2, 0, -1):
        free, wanted = places.keys() - {*chosen}, low + (high - low) * n / (count - 1)
        chosen += sorted(free, key=lambda label: (abs(places[label] - wanted), label))[:1]
    return [label for label in labels if label in chosen]
