"""The step or epoch of each imported checkpoint, as far as anything says it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal

from biasline.domain.errors import InputError
from biasline.domain.importing.destination import StoredRun
from biasline.domain.importing.imports import InspectedCheckpoint
from biasline.domain.importing.names import (
    bare_numbers,
    epoch_in,
    own_part,
    step_in,
    tokens_in,
    trailing_number,
)
from biasline.domain.importing.seeds import home_folders
from biasline.domain.importing.stages import continued
from biasline.domain.studies.run import Clock

Numbers = dict[str, tuple[int, Literal["given", "file", "name", "order"]]]
"""By name: a checkpoint's place on a clock, and where that came from."""


def given_steps(steps: Mapping[str, int], found: Sequence[InspectedCheckpoint]) -> Numbers:
    """A name may be given by its end, and the only checkpoint by no name at all."""
    given: Numbers = {}
    for wanted, step in steps.items():
        names = [f.name for f in found if f.name == wanted] or [
            f.name for f in found if not wanted or f.name.endswith((f"/{wanted}", f"@{wanted}"))
        ]
        if len(names) != 1:
            raise InputError(
                f"A step is given for {wanted or 'no name'}, which fits {len(names)} of the "
                f"checkpoints; name one of them, such as {found[0].name}."
            )
        given[names[0]] = step, "given"
    return given


def read_clocks(
    group: Sequence[InspectedCheckpoint],
    given: Numbers,
    growing: bool,
    clock: Clock | None,
    run: StoredRun,
) -> dict[Clock, Numbers]:
    """Each checkpoint's place on each clock, as far as anything says it."""
    homes = home_folders(group)
    # A run's own folder is named for the run; so is a watched one, which stands at the top.
    names = [name for name, home in homes.items() if name != home]
    names = [name for name in names if not growing or {"/", "@"} & {*name}]
    named = {name: step for name in names if (step := step_in(own_part(name))) is not None}
    epochs: Numbers = {
        f.name: (int(f.epoch), "file")
        for f in group
        if f.epoch is not None and f.epoch.is_integer()
    }
    epochs |= {n: (epoch, "name") for n in names if (epoch := epoch_in(own_part(n))) is not None}
    if not named and not epochs:
        alone = growing or clock == "step"  # it has no neighbours here to be told apart from
        guessed = {n: step for n in names if alone and (step := trailing_number(n)) is not None}
        named = bare_numbers(names) or guessed
    steps: Numbers = {name: (step, "name") for name, step in named.items()}
    steps |= {f.name: (f.step, "file") for f in group if f.step is not None}
    dated = sorted((homes[n], epochs[n][0], steps[n][0]) for n in steps.keys() & epochs.keys())
    if any(a[0] == b[0] and a[1] < b[1] and a[2] >= b[2] for a, b in pairwise(dated)):
        steps = {}  # they start again in each epoch
    stored = [(c.source or "", step_in(own_part(c.source or "")), c.step) for c in run.checkpoints]
    drawn = continued({name: step for name, (step, _) in steps.items()}, stored)
    steps = {name: (drawn[name], origin) for name, (_, origin) in steps.items()}
    own = {f.name: given[f.name] for f in group if f.name in given}
    weights = {(epochs[f.name][0], f.tensor_hash) for f in group if f.name in epochs}
    once_each = len(weights) == len({epoch for epoch, _ in weights}) or len({*homes.values()}) > 1
    return {"step": steps | own, "epoch": (epochs if once_each else {}) | own, "position": own}


def read_tokens(group: Sequence[InspectedCheckpoint], run: StoredRun) -> dict[str, int]:
    """From each one's files, or else from a name that gives its step too."""

    def named(name: str) -> int | None:
        return None if step_in(own_part(name)) is None else tokens_in(own_part(name))

    counts = {f.name: n for f in group if (n := f.tokens or named(f.name)) is not None}
    stored = [(c.source or "", named(c.source or ""), c.tokens) for c in run.checkpoints]
    return continued(counts, stored)


def abandoned(numbers: Numbers, homes: Mapping[str, str]) -> dict[str, str]:
    """Checkpoints past the step from which another folder carries on farther, with that folder."""
    steps = defaultdict(list)
    for name, (step, origin) in numbers.items():
        if origin != "given":
            steps[homes[name]].append(step)
    # Of folders that reach equally far, the first is kept.
    order = sorted(steps, key=lambda folder: -max(steps[folder]))[::-1]
    return {
        name: later or "the top folder"
        for name, (step, origin) in numbers.items()
        if origin != "given"
        for later in order[order.index(homes[name]) + 1 :]
        if len(steps[later]) > 1 and step >= min(steps[later])
    }
