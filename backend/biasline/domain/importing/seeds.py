"""Which seed each imported checkpoint belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from biasline.domain.errors import InputError
from biasline.domain.formatting import listing
from biasline.domain.importing.destination import Destination, StoredRun
from biasline.domain.importing.imports import ImportPlan, InspectedCheckpoint
from biasline.domain.importing.names import own_part, seed_in


def named_seed(found: InspectedCheckpoint) -> int | None:
    """The seed in its path, or else in its files."""
    return found.seed if (named := seed_in(found.name)) is None else named


def home_folders(found: Sequence[InspectedCheckpoint]) -> dict[str, str]:
    """The folder of each one's run. A Trainer's final model is that very folder."""
    above = {f.name: f.name.removesuffix(own_part(f.name)).rstrip("/") for f in found}
    parents = set(above.values())
    return {name: name if name in parents else folder for name, folder in above.items()}


def assign_seeds(
    found: Sequence[InspectedCheckpoint], plan: ImportPlan, into: Destination
) -> dict[str, int]:
    """By name. Unreadable checkpoints get one too, so that their run knows what it lacks."""
    homes, said = home_folders(found), _said(found)
    if into.seed is not None:
        return dict.fromkeys(homes, into.seed)
    if plan.seed is not None:
        if len(said) > 1:
            raise InputError(
                f"The files name the seeds {listing(list(map(str, said)), 5)}, so they cannot all "
                f"be seed {plan.seed}; give no seed, or import the files of each by themselves."
            )
        return dict.fromkeys(homes, plan.seed)
    first_free = 0 if plan.key else max(into.runs, default=-1) + 1
    if plan.by_folder:
        folders = [*dict.fromkeys(homes[f.name] for f in sorted(found, key=lambda f: not f.model))]
        return {name: first_free + folders.index(home) for name, home in homes.items()}
    in_folder = defaultdict(list)
    for each in found:
        in_folder[homes[each.name]].append(each)
    folder_seeds = {home: _said(members) or said for home, members in in_folder.items()}
    groups: dict[int | None, list[InspectedCheckpoint]] = defaultdict(list)
    for each in found:
        nearby = _said([each]) or folder_seeds[homes[each.name]]
        groups[nearby[0] if len(nearby) == 1 else None].append(each)
    free = (seed for seed in count(first_free) if seed not in said)
    seeds: dict[str, int] = {}
    for named, group in groups.items():
        seed = _in_study(group, named, plan, into) if plan.study else named
        seeds |= dict.fromkeys((each.name for each in group), next(free) if seed is None else seed)
    return seeds


def of_another_seed(found: Sequence[InspectedCheckpoint], into: Destination) -> dict[str, str]:
    """Those that are added to one run although they name another seed, each with the reason."""
    if into.seed is None:
        return {}
    run = into.runs[into.seed]
    own = {into.seed if run.named_seed is None else run.named_seed, into.seed, None}
    own |= {named_seed(each) for each in found if _repeats([each], run)}
    return {
        each.name: f"{each.name} names seed {named_seed(each)}, but the run is seed {into.seed}; "
        f"add it to the study as a new seed (--study). If it does belong to this run, add it to "
        f"the study and give its seed as {into.seed} (--seed)."
        for each in found
        if named_seed(each) not in own
    }


def _said(found: Iterable[InspectedCheckpoint]) -> list[int]:
    return sorted({seed for each in found if (seed := named_seed(each)) is not None})


def _in_study(
    group: Sequence[InspectedCheckpoint], named: int | None, plan: ImportPlan, into: Destination
) -> int | None:
    """For files that are added to a study as a new seed; None if they need an unused number."""
    for seed, run in into.runs.items():
        is_all_of_it = [f.tensor_hash for f in group] == [*run.hashes.values()] and not plan.open
        if is_all_of_it or _repeats(group, run):
            return seed
    # A watcher sends one checkpoint at a time, and those in `seed-1/` must stay together.
    follows_folder = plan.open and seed_in(group[0].name) is not None
    return named if named not in into.runs or follows_folder else None


def _repeats(group: Sequence[InspectedCheckpoint], run: StoredRun) -> bool:
    """Whether these are files of that run again. Runs from one base share their first weights."""
    stored = [each.tensor_hash for each in run.checkpoints]
    sent = {each.tensor_hash for each in group if each.tensor_hash}
    return bool(sent & {*stored[1:]}) and (sent <= {*stored} or stored[-1] in sent)
