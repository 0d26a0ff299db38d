"""Checkpoints that were meant for a run and are not in it. They may be its end."""

from collections.abc import Collection, Mapping, Sequence

from biasline.domain.importing.imports import Placed, Unsent
from biasline.domain.importing.names import own_part, seed_in, stage_in, step_in
from biasline.domain.studies.run import LeftOut, Run

_NOTE = " (left out)"


def lacking(run: Run) -> dict[str, LeftOut]:
    """By name. For what was left out before schema 0008, only the note says anything."""
    noted = {
        key.removesuffix(_NOTE): LeftOut(
            until=None
            if run.clock != "step" or "has other weights than" in " ".join(notes)
            else step_in(own_part(key.removesuffix(_NOTE)))
        )
        for key, notes in run.notes.items()
        if key.endswith(_NOTE)
    }
    return noted | run.left_out


def gaps(run: Run) -> set[int]:
    """The steps at which a checkpoint was damaged or never came."""
    own = (entry for entry in lacking(run).values() if entry.seed in (None, run.seed))
    return {entry.until for entry in own if entry.until is not None and not entry.tensor_hash}


def unseen_end(run: Run, seeds: Collection[int] = ()) -> str | None:
    """Why the run's newest checkpoint may not be its last, and the way out; None if it is.

    If a whole study is asked about, `seeds` are those that it has: one that it lacks counts too.
    """
    if run.settings:
        is_whole = run.timetable and run.step == run.timetable.end.step
        return None if is_whole else "the run has not trained to its end; wait for it, or retry it"
    if run.open:
        return (
            "the run is still open, so later checkpoints may come; close its logger or watcher "
            f"or, if that was killed, import the rest (--run {run.id})"
        )
    for name, entry in sorted(lacking(run).items(), key=lambda item: not item[1].other_run):
        if entry.seed not in (None, run.seed):
            if seeds and entry.seed not in seeds:
                return f"all of seed {entry.seed} was left out, such as {name}; import it again"
        elif entry.until is None or (run.step or 0) <= entry.until:
            return f"{name} was left out, {_cause_and_way_out(entry, run)}"
    return None


def _cause_and_way_out(entry: LeftOut, run: Run) -> str:
    elsewhere = f"as another seed (--study {run.study} --seed N)"
    if entry.other_run:
        return (
            "because it has other weights than this run, as when a key is reused; import its run "
            f"under a new key and check it there, or {elsewhere}, which also clears this run"
        )
    if entry.tensor_hash and entry.until is not None:
        return (
            "because the run has other weights at that point; import its later checkpoints if the "
            f"run was resumed, and else import it {elsewhere}"
        )
    newer = "and may be newer than the run's last checkpoint"
    if entry.until is None:
        return (
            f"{newer}; import it again from the same folder, whole and with its step "
            f"(--run {run.id}), or resume a logged run under its key"
        )
    return f"{newer}; import a good copy of it (--run {run.id})"


def undelivered(unsent: Unsent, run: Run) -> Placed | None:
    """As a checkpoint that the run lacks; None if its name gives it to another seed."""
    if seed_in(unsent.name) not in (None, run.seed, run.named_seed):
        return None
    named = step_in(own_part(unsent.name)) if run.clock == "step" else None
    restarts = (stage_in(unsent.name) or 0) > 1  # its step is then not the one that is drawn
    until = unsent.step if unsent.step is not None or restarts else named
    entry = LeftOut(seed=run.seed, until=until)
    return Placed(name=unsent.name, outcome="skipped", notes=[unsent.reason], left_out=entry)


def updated(
    run: Run, placed: Sequence[Placed], hashes: Mapping[str, str | None], seeds: Collection[int]
) -> tuple[dict[str, list[str]], dict[str, LeftOut]]:
    """The run's notes and what it lacks, after an import into its study, which has `seeds`.

    A file that is imported after all is struck off. One of no known run is noted on every run.
    """
    notes, entries = dict(run.notes), lacking(run)
    kept = {each.name: each for each in placed if each.outcome != "skipped"}
    weights = {hashes.get(name) for name in kept} - {None}
    for name, entry in list(entries.items()):
        if entry.tensor_hash in weights or any(_mends(each, name, entry) for each in kept.values()):
            del entries[name]
            notes.pop(name + _NOTE, None)
    for each in placed:
        if each.left_out and (each.left_out.seed == run.seed or each.left_out.seed not in seeds):
            entries[each.name] = each.left_out
            notes[each.name + _NOTE] = [f"Left out: {note}" for note in each.notes]
        elif each.notes and each.outcome != "skipped" and each.seed == run.seed:
            notes[each.name] = each.notes
    return notes, entries


def _mends(kept: Placed, name: str, entry: LeftOut) -> bool:
    """It has the name of what was left out or, if that could not be read, its step."""
    if entry.seed not in (None, kept.seed):
        return False
    if kept.name == name:
        return True
    if entry.tensor_hash or entry.until is None or kept.moment is None:
        return False
    if kept.outcome == "added":
        return kept.moment.step == entry.until
    # For a step that the run had already, `until` is the run's last, so only the name tells.
    return own_part(kept.name) == own_part(name) and step_in(own_part(name)) is not None
