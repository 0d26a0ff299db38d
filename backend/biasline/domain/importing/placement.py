"""Putting checkpoints on a timeline: the seed and step of each, and which must be left out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from posixpath import basename, commonpath

from biasline.domain.errors import LimitError
from biasline.domain.formatting import listing
from biasline.domain.importing.bases import find_base, place_base
from biasline.domain.importing.destination import Destination, StoredRun
from biasline.domain.importing.imports import ImportPlan, InspectedCheckpoint, Placed, Placement
from biasline.domain.importing.names import repository_of
from biasline.domain.importing.seeds import assign_seeds, of_another_seed
from biasline.domain.importing.steps import given_steps, read_clocks
from biasline.domain.importing.timeline import Timeline
from biasline.domain.studies.requests import NAME_LIMIT, SEED_LIMIT
from biasline.domain.studies.run import Clock, LeftOut, ModelDescription

SMALL_MODEL = 8_000_000
"""Up to this many weights outside the embedding, a model is swept without being asked."""
MEDIUM_MODEL = 500_000_000
"""Up to this many, the erasers are still tried on its predictions."""
_ELSEWHERE = "import it as its own study, or as another arm with --arm"


def place(found: Sequence[InspectedCheckpoint], plan: ImportPlan, into: Destination) -> Placement:
    """Every checkpoint comes back, added or with the reason why it is not."""
    base = None if plan.base is None else find_base(found, plan.base)
    found = [each for each in found if each is not base]
    strangers = of_another_seed(found, into)
    placed = {name: _stranger(name, reason) for name, reason in strangers.items()}
    ours = [each for each in found if each.name not in strangers]
    faults, given = (
        _faults(ours, into.model or commonest_model(found)),
        given_steps(plan.steps, found),
    )
    seeds, groups = (
        assign_seeds(ours, plan, into),
        defaultdict[int, list[InspectedCheckpoint]](list),
    )
    for each in ours:
        groups[seeds[each.name]].append(each)
    runs = {seed: StoredRun() for seed in groups} | dict(into.runs)
    usable = {seed: [f for f in group if f.name not in faults] for seed, group in groups.items()}
    options = {s: read_clocks(usable[s], given, plan.open, into.clock, runs[s]) for s in groups}
    clocks: tuple[Clock, ...] = ("step", "epoch")
    known = (clock for clock in clocks if any(option[clock] for option in options.values()))
    clock: Clock = into.clock or next(known, "position")
    hashes = {seed: run.hashes for seed, run in runs.items()}
    for seed, group in groups.items():
        others = {h: s for s, own in hashes.items() if s != seed for at, h in own.items() if at}
        timeline = Timeline(seed, clock, plan, runs[seed], hashes[seed], others)
        placed |= timeline.take(usable[seed], options[seed][clock])
        # What cannot be read is numbered among the rest, but has no say in their numbers.
        numbers = read_clocks(group, given, plan.open, into.clock, runs[seed])[clock]
        position = max(runs[seed].hashes, default=0)
        for each in group:
            if each.name in faults:
                until = numbers.get(each.name, (position if clock == "position" else None,))[0]
                if until in runs[seed].hashes:  # it may be of a later attempt at the whole run
                    until = max(runs[seed].hashes)
                entry = LeftOut(seed=seed, until=until)
                placed[each.name] = Placed(
                    name=each.name, outcome="skipped", notes=[faults[each.name]], left_out=entry
                )
            elif moment := placed[each.name].moment:
                position = max(position, moment.step)
    if sum(map(bool, hashes.values())) > SEED_LIMIT:
        raise LimitError(f"The study would be over the limit of {SEED_LIMIT} seeds.")
    everyone = [placed[f.name] for f in found]
    if base:
        chosen = {*groups} or {into.seed} & {*hashes} or {*hashes}
        tuned = {seed: own for seed, own in hashes.items() if seed in chosen and own}
        if tuned or not found:  # else their own faults say why nothing is imported
            everyone += place_base(base, into.model or commonest_model(found), clock, tuned)
    ordered = sorted(
        everyone,
        key=lambda p: (p.seed is None, p.seed, p.moment is None, p.moment and p.moment.step),
    )
    return Placement(clock=clock, checkpoints=ordered)


def commonest_model(found: Sequence[InspectedCheckpoint]) -> ModelDescription | None:
    models = [f.model for f in found if f.model]
    counts = Counter(model.identity for model in models)
    return max(models, key=lambda m: (counts[m.identity], m.body_parameters), default=None)


def default_name(found: Sequence[InspectedCheckpoint]) -> str:
    """What the checkpoints' paths have in common, or else the model."""
    found = [each for each in found if not each.is_base] or found
    names = [each.name for each in found if each.model] or [each.name for each in found]
    if len(repositories := dict.fromkeys(filter(None, map(repository_of, names)))) > 1:
        return listing([each.rpartition("/")[2] for each in repositories], 4)[:NAME_LIMIT]
    repository, at, _ = names[0].partition("@")
    model = commonest_model(found)
    shared = repository if at else basename(commonpath(names))
    return (shared or (model.architecture if model else names[0]))[:NAME_LIMIT]


def _stranger(name: str, reason: str) -> Placed:
    """It is of another run, so this one lacks nothing."""
    return Placed(name=name, outcome="skipped", notes=[reason])


def _faults(found: Sequence[InspectedCheckpoint], model: ModelDescription | None) -> dict[str, str]:
    """By name, why a checkpoint is of no use at any step."""
    others = (f for f in found if f.model and model and f.model.identity != model.identity)
    faults = {f.name: f.fault.message for f in found if f.fault}
    return faults | {f.name: _mismatch(f, model) for f in others}


def _mismatch(found: InspectedCheckpoint, model: ModelDescription | None) -> str:
    ours, theirs = (m.architecture if m else "" for m in (found.model, model))
    if ours != theirs:
        return f"{found.name} is a {ours}, but the run is a {theirs}; {_ELSEWHERE}."
    if found.model and model and found.model.dtype != model.dtype:
        return (
            f"{found.name} is to run in {found.model.dtype}, but its arm runs in {model.dtype}; "
            f"give --dtype {model.dtype}, or {_ELSEWHERE}."
        )
    if found.model and model and found.model.identity[:-1] == model.identity[:-1]:
        start = model.start_token
        way = "leave out --start-token" if start is None else f"give --start-token {start!r}"
        return (
            f"{found.name} is read with another start token than the rest of its arm; {way}, or "
            f"{_ELSEWHERE}."
        )
    return (
        f"{found.name} has another vocabulary or other layer sizes than the rest of the run; "
        f"{_ELSEWHERE}."
    )
