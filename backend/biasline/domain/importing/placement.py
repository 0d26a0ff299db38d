"""Putting checkpoints on a timeline: the seed and step of each, and which must be left out."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from posixpath import basename, commonpath
from typing import Literal

from biasline.domain.errors import InputError, LimitError
from biasline.domain.importing.intakes import (
    CHECKPOINT_LIMIT,
    STEP_LIMIT,
    Found,
    ImportPlan,
    Placed,
    Placement,
)
from biasline.domain.importing.numbering import (
    bare_numbers,
    epoch_in,
    own_part,
    seed_in,
    step_in,
    trailing_number,
)
from biasline.domain.requests import NAME_LIMIT, SEED_LIMIT
from biasline.domain.resources import Clock, ModelDescription, Moment
from biasline.domain.wording import clock_name

SMALL_MODEL = 8_000_000
"""Up to this many weights outside the embedding, a model is swept without being asked."""

Numbers = dict[str, tuple[int, Literal["given", "file", "name", "order"]]]
"""By name: a checkpoint's place on a clock, and where that came from."""


@dataclass(frozen=True)
class Destination:
    """What the study already holds. `hashes` are by seed, then by step."""

    model: ModelDescription | None = None
    clock: Clock | None = None
    hashes: Mapping[int, Mapping[int, str]] = field(default_factory=dict)
    seed: int | None = None  # of the run that is added to
    free_seed: int = 0


def place(found: Sequence[Found], plan: ImportPlan, into: Destination) -> Placement:
    """Every checkpoint comes back, added or with the reason why it is not."""
    placed = {f.name: _skipped(f, f.fault.message) for f in found if f.fault}
    model = into.model or commonest_model(found)
    for other in (f for f in found if f.model and model and f.model.identity != model.identity):
        placed[other.name] = _skipped(other, _mismatch(other, model))
    seeds = _by_seed([f for f in found if f.name not in placed], plan, into)
    given = _given_steps(plan.steps, found)
    options = {seed: _numbers(group, given, plan.open, into.clock) for seed, group in seeds.items()}
    clocks: tuple[Clock, ...] = ("step", "epoch")
    known = (clock for clock in clocks if any(option[clock] for option in options.values()))
    clock: Clock = into.clock or next(known, "position")
    hashes = {seed: dict(own) for seed, own in into.hashes.items()}
    for seed, group in seeds.items():
        others = {h: s for s, own in hashes.items() if s != seed for at, h in own.items() if at}
        timeline = _Timeline(seed, clock, plan, hashes.setdefault(seed, {}), others)
        numbers = options[seed][clock] | {f.name: given[f.name] for f in group if f.name in given}
        placed |= timeline.take(group, numbers)
    if len({*seeds, *into.hashes}) > SEED_LIMIT:
        raise LimitError(f"The study would be over the limit of {SEED_LIMIT} seeds.")
    ordered = sorted(
        (placed[f.name] for f in found),
        key=lambda p: (p.seed is None, p.seed, p.moment is None, p.moment and p.moment.step),
    )
    return Placement(clock=clock, checkpoints=ordered)


def commonest_model(found: Sequence[Found]) -> ModelDescription | None:
    models = [f.model for f in found if f.model]
    counts = Counter(model.identity for model in models)
    return max(models, key=lambda m: (counts[m.identity], m.body_parameters), default=None)


def default_name(found: Sequence[Found]) -> str:
    """What the checkpoints' paths have in common, or else the model."""
    names = [each.name for each in found if each.model] or [each.name for each in found]
    repository, at, _ = names[0].partition("@")
    model = commonest_model(found)
    shared = repository if at else basename(commonpath(names))
    return (shared or (model.architecture if model else names[0]))[:NAME_LIMIT]


def home_folders(found: Sequence[Found]) -> dict[str, str]:
    """The folder of each one's run. A Trainer's final model is that very folder."""
    above = {f.name: f.name.removesuffix(own_part(f.name)).rstrip("/") for f in found}
    parents = set(above.values())
    return {name: name if name in parents else folder for name, folder in above.items()}


def _skipped(found: Found, reason: str) -> Placed:
    return Placed(name=found.name, outcome="skipped", notes=[reason])


def _mismatch(found: Found, model: ModelDescription | None) -> str:
    ours, theirs = (m.architecture if m else "" for m in (found.model, model))
    if ours != theirs:
        return f"{found.name} is a {ours}, but the run is a {theirs}; import it as its own study."
    return (
        f"{found.name} has another vocabulary or other layer sizes than the rest of the run; "
        "import it as its own study."
    )


def _by_seed(found: Sequence[Found], plan: ImportPlan, into: Destination) -> dict[int, list[Found]]:
    homes = home_folders(found)
    folders = list(dict.fromkeys(homes.values()))
    fixed = plan.seed if into.seed is None else into.seed
    own = {f.name: f.seed if (named := seed_in(f.name)) is None else named for f in found}
    said = {*own.values()} - {None}
    fixed = said.pop() if fixed is None and len(said) == 1 else fixed
    groups = defaultdict(list)
    for each in found:
        seed = own[each.name] if fixed is None else fixed
        if plan.by_folder:
            seed = into.free_seed + folders.index(homes[each.name])
        groups[into.free_seed if seed is None else seed].append(each)
    return groups


def _given_steps(steps: Mapping[str, int], found: Sequence[Found]) -> Numbers:
    """A name may be given by its end, and the only checkpoint by no name at all."""
    given: Numbers = {}
    for wanted, step in steps.items():
        names = [f.name for f in found if f.name == wanted] or [
            f.name for f in found if not wanted or f.name.endswith(f"/{wanted}")
        ]
        if len(names) != 1:
            raise InputError(
                f"A step is given for {wanted or 'no name'}, which fits {len(names)} of the "
                f"checkpoints; name one of them, such as {found[0].name}."
            )
        given[names[0]] = step, "given"
    return given


def _numbers(
    group: Sequence[Found], given: Numbers, growing: bool, clock: Clock | None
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
    steps |= {f.name: given[f.name] for f in group if f.name in given}
    weights = {(epochs[f.name][0], f.tensor_hash) for f in group if f.name in epochs}
    once_each = len(weights) == len({epoch for epoch, _ in weights}) or len({*homes.values()}) > 1
    return {"step": steps, "epoch": epochs if once_each else {}, "position": {}}


@dataclass
class _Timeline:
    """One seed's checkpoints. `hashes` starts as what the run already has."""

    seed: int
    clock: Clock
    plan: ImportPlan
    hashes: dict[int, str]
    others: Mapping[str, int]  # the other seeds that have each hash, after step 0

    def take(self, group: Sequence[Found], numbers: Numbers) -> dict[str, Placed]:
        newest = max(self.hashes, default=-1)
        abandoned = _abandoned(numbers, home_folders(group))
        placed = {}
        # Whatever may turn out to be a copy comes after what it would be a copy of.
        for each in sorted(group, key=lambda f: (f.name not in numbers, f.name in abandoned)):
            if self.clock == "position" and each.tensor_hash not in self.hashes.values():
                numbers.setdefault(each.name, (max(self.hashes, default=0) + 1, "order"))
            step, origin = numbers.get(each.name, (None, None))
            outcome, notes = self._judge(each, step, abandoned.get(each.name))
            if outcome == "added" and step is not None:
                self.hashes[step] = each.tensor_hash or ""
                notes += each.warnings + self._doubts(each, step, origin, newest)
            placed[each.name] = Placed(
                name=each.name,
                outcome=outcome,
                seed=self.seed,
                moment=None if step is None else self._moment(each, step),
                origin=origin,
                notes=notes,
            )
        if len(self.hashes) > CHECKPOINT_LIMIT:
            raise LimitError(f"A run would be over the limit of {CHECKPOINT_LIMIT:,} checkpoints.")
        return placed

    def _judge(
        self, found: Found, step: int | None, successor: str | None
    ) -> tuple[Literal["added", "copy", "skipped"], list[str]]:
        twins = [other for other, known in self.hashes.items() if known == found.tensor_hash]
        if step in twins or (twins and step is None):
            return "copy", []
        if step is None:
            return "skipped", [
                f"Nothing says at which {self.clock} {found.name} was saved; give it one "
                "(--step NAME=N) to add it."
            ]
        where = clock_name(self.clock, step)
        if successor:
            return "skipped", [
                f"{found.name} ({where}) overlaps the steps of {successor}, as when a run is "
                "resumed, so only that folder is drawn there; if they are different seeds, "
                "import each folder as a seed (--by-folder)."
            ]
        if step in self.hashes:
            return "skipped", [
                f"{found.name} has other weights than the run's {where}, as when a resumed run's "
                "steps overlap; the first stays, so import this as another seed or step."
            ]
        return "added", [
            f"{found.name} ({where}) has the very same weights as {clock_name(self.clock, twin)}; "
            "unless training stood still, one of them is mislabelled."
            for twin in twins[:1]
        ]

    def _doubts(self, found: Found, step: int, origin: str | None, newest: int) -> list[str]:
        doubts = []
        named = step_in(own_part(found.name))
        if found.tensor_hash and found.tensor_hash in self.others:
            doubts.append(
                f"{found.name} has the very same weights as a checkpoint of seed "
                f"{self.others[found.tensor_hash]}, so these are not two seeds."
            )
        if origin == "order" and (known := named if found.step is None else found.step) is not None:
            doubts.append(
                f"{found.name} is step {known:,}, but the run has no steps, so it is drawn last; "
                "import all as a new study, each with its step."
            )
        if self.clock == "step" and origin == "name" and named is None:
            doubts.append("No file names its step, so the number in each name is taken for it.")
        if origin == "order" and step > 1:
            doubts.append(
                "No steps are known, so the checkpoints are drawn in the order given, and in a "
                "folder by name."
            )
        if found.step == step and named not in (None, step):
            doubts.append(f"{found.name} says inside that it is step {step:,}, which is used.")
        if self.plan.open and step < newest:
            doubts.append(
                f"{found.name} arrived after {clock_name(self.clock, newest)}, as when a run is "
                "resumed from an earlier step; from there the curves mix two attempts."
            )
        return doubts

    def _moment(self, found: Found, step: int) -> Moment:
        tokens, epoch = found.tokens, found.epoch
        if self.clock == "step" and self.plan.tokens_per_step:
            tokens = step * self.plan.tokens_per_step
        if tokens and tokens > STEP_LIMIT:
            raise InputError(f"{found.name} would be at {tokens:,} tokens; check the steps.")
        if self.clock == "step" and step == 0:
            tokens, epoch = tokens or 0, epoch or 0.0
        return Moment(step=step, tokens=tokens, epoch=step if self.clock == "epoch" else epoch)


def _abandoned(numbers: Numbers, homes: Mapping[str, str]) -> dict[str, str]:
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
