"""Telling the recipes among one import's checkpoints apart, and placing each as an arm."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import combinations
from posixpath import commonpath, dirname

from biasline.domain.errors import LimitError
from biasline.domain.importing.bases import find_base
from biasline.domain.importing.destination import Destination
from biasline.domain.importing.imports import (
    ARM_LIMIT,
    ImportPlan,
    InspectedCheckpoint,
    Placed,
    Placement,
)
from biasline.domain.importing.names import epoch_in, own_part, repository_of, series_of, step_in
from biasline.domain.importing.placement import place
from biasline.domain.importing.seeds import home_folders, named_seed
from biasline.domain.importing.steps import given_steps
from biasline.domain.studies.requests import NAME_LIMIT

Group = list[InspectedCheckpoint]

_SEED = re.compile(r"[-_/. ]?(?<![a-z])seed[-_= ]?[0-9]+", re.IGNORECASE)
_REPEAT = re.compile(r"(?:^|[-_/])(?:run|s|rep|trial|fold|version|v)?[-_]?[0-9]+$", re.IGNORECASE)
_NUMBERED = re.compile(r"(?<![a-z])(?:run|s|rep|trial|fold|version)[-_]?[0-9]+$", re.IGNORECASE)
_FILE = re.compile(r"\.[a-z][a-z0-9]*$", re.IGNORECASE)


def place_arms(
    found: Sequence[InspectedCheckpoint],
    plan: ImportPlan,
    into: Callable[[str | None], Destination],
) -> Placement:
    """`into` gives what an arm holds already, by its name or as the plan's own."""
    chosen = None if plan.base is None else find_base(found, plan.base)
    by_name = {each.name: each for each in found}
    # One recipe may start from a checkpoint of another, which then stays in its own run too.
    homes = home_folders([each for each in found if not each.is_base])
    named = {each.base for each in found if each.base}
    runs = {
        homes[f.name]
        for f in found
        if f.name in homes and f.name not in named and _step(f) and not f.base
    }
    bases = {name for name in named if homes.get(name) not in runs} | {chosen and chosen.name}
    tuned = [each for each in found if each.name not in bases and not each.is_base]
    steps = {name: step for name, (step, _) in given_steps(plan.steps, tuned or found).items()}
    arms = split_arms(tuned, plan)
    placements: dict[str, Placement] = {}
    for arm, group in arms.items():
        base, strangers = _base_of(group, by_name, chosen)
        ours = [each for each in group if each not in strangers and each is not base]
        own = {"steps": {each.name: steps[each.name] for each in ours if each.name in steps}}
        narrowed = plan.model_copy(update=own | {"base": base and base.name})
        placement = place([*ours, *filter(None, [base])], narrowed, into(arm or plan.arm))
        placed = [*placement.checkpoints, *map(_of_another_base, strangers)]
        placed = [each.model_copy(update={"arm": arm or None}) for each in placed]
        placements[arm] = Placement(clock=placement.clock, checkpoints=placed)
    return Placement(
        clock=next(iter(placements.values())).clock,
        clocks={arm: each.clock for arm, each in placements.items() if arm},
        checkpoints=[placed for each in placements.values() for placed in each.checkpoints],
    )


def split_arms(found: Sequence[InspectedCheckpoint], plan: ImportPlan) -> dict[str, Group]:
    """By name; or all under the empty name, if they are of one recipe."""
    recipes = recipes_of(found, bool(plan.by_arm))
    is_free = not (plan.run or plan.arm or plan.by_folder or plan.open)
    readable = [[each for each in group if each.model] for group in recipes.values()]
    pairs = combinations(filter(None, readable[: 2 * ARM_LIMIT]), 2)
    is_split = plan.by_arm
    if is_split is None:
        is_split = is_free and any(_are_two_recipes(*pair) for pair in pairs)
    if not is_split or not found:
        return {"": [*found]}
    arms: dict[str, Group] = defaultdict(list)
    for recipe, name in arm_names(recipes).items():
        arms[plan.arm_names.get(name, name)] += recipes[recipe]
    if len(arms) > ARM_LIMIT:
        raise LimitError(f"The import is over the limit of {ARM_LIMIT} arms.")
    return arms


def recipe_of(path: str) -> str:
    """A run's folder or repository, without its seed."""
    return _SEED.sub("", path).strip("/-_. ")


def arm_names(recipes: Collection[str]) -> dict[str, str]:
    """Each one's path below what they share. Hub models keep their owner only if they need it."""
    lasts = {recipe: recipe.rpartition("/")[2] for recipe in recipes}
    if len({*lasts.values()}) < len(lasts):
        shared = commonpath([*map(dirname, recipes)])
        lasts = {recipe: recipe.removeprefix(shared).lstrip("/") for recipe in recipes}
    return {recipe: name[-NAME_LIMIT:] or "top folder" for recipe, name in lasts.items()}


def recipes_of(found: Sequence[InspectedCheckpoint], are_several: bool = False) -> dict[str, Group]:
    """By their folder or repository, without its seed. If they `are_several`, they never make
    one."""
    homes = home_folders(found)
    with_steps = {homes[each.name] for each in found if _has_moment(each)}
    folders: dict[str, Group] = defaultdict(list)
    for each in found:
        # A Hugging Face folder that lies beside no checkpoint with a step is a run by itself.
        is_run = homes[each.name] not in with_steps and not _FILE.search(each.name)
        folder = each.name if is_run else homes[each.name]
        folder = series_of(repository) if (repository := repository_of(each.name)) else folder
        folders[recipe_of(folder)].append(each)
    repeats: dict[str, list[str]] = defaultdict(list)
    for folder in folders:
        repeats[_REPEAT.sub("", folder)].append(folder)
    recipes: dict[str, Group] = {}
    for stem, members in repeats.items():  # `lora-1` and `lora-2`, if their files name two seeds
        seeds = [seed for folder in members for seed in _seeds(folders[folder])]
        together = [each for folder in members for each in folders[folder]]
        are_seeds = None not in seeds and len({*seeds}) == len(seeds)
        are_seeds |= all(map(_NUMBERED.search, members))
        are_seeds &= len(_kinds(together)) == 1 and len(seeds) == len(members)
        recipes |= (
            {stem: together} if members[1:] and are_seeds else {m: folders[m] for m in members}
        )
    return folders if are_several and len(recipes) < 2 else recipes


def _are_two_recipes(a: Group, b: Group) -> bool:
    """Whether the two can be neither one run that was resumed, nor seeds of one recipe."""
    if repository_of(a[0].name) or not _kinds(a) & _kinds(b):
        return True
    ours, theirs = _seeds(a), _seeds(b)
    if not ours & theirs:
        return len(ours) > 1 and len(theirs) > 1
    first, other = _first_step(a), _first_step(b)
    if first is None or other is None:
        return first == other and len(ours & theirs) > 1
    starts = ({each.tensor_hash for each in group if _step(each) == first} for group in (a, b))
    return first == other and not set.intersection(*starts)


def _kinds(group: Iterable[InspectedCheckpoint]) -> set[object]:
    return {(each.model.identity, each.is_adapter, each.base) for each in group if each.model}


def _seeds(group: Group) -> set[int | None]:
    return {seed for each in group if (seed := named_seed(each)) is not None} or {None}


def _step(found: InspectedCheckpoint) -> int | None:
    return step_in(own_part(found.name)) if found.step is None else found.step


def _first_step(group: Group) -> int | None:
    """Past step 0, which two recipes may share."""
    return min(filter(None, map(_step, group)), default=None)


def _has_moment(found: InspectedCheckpoint) -> bool:
    part = own_part(found.name)
    return step_in(part) is not None or epoch_in(part) is not None


def _base_of(
    group: Group, by_name: dict[str, InspectedCheckpoint], chosen: InspectedCheckpoint | None
) -> tuple[InspectedCheckpoint | None, Group]:
    """That which most of them were read with, or else the chosen one; and those of another."""
    for name, _ in Counter(each.base for each in group if each.base).most_common(1):
        base = by_name[name]
        return base, [
            f for f in group if f.base and by_name[f.base].tensor_hash != base.tensor_hash
        ]
    return chosen, []


def _of_another_base(found: InspectedCheckpoint) -> Placed:
    note = f"{found.name} has another base than the rest; import it as another arm with --arm."
    return Placed(name=found.name, outcome="skipped", notes=[note])
