"""Storing imported checkpoints in a new study or an existing one, and queueing their measures."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.templates import Templates
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.errors import ConflictError, InputError, error_for
from biasline.domain.importing.arms import place_arms
from biasline.domain.importing.destination import Destination, StoredRun
from biasline.domain.importing.imports import (
    Imported,
    ImportPlan,
    InspectedCheckpoint,
    Placed,
    Placement,
)
from biasline.domain.importing.left_out import gaps
from biasline.domain.importing.placement import default_name
from biasline.domain.importing.seeds import named_seed
from biasline.domain.measures.gaps import halves_of
from biasline.domain.measures.results import Result
from biasline.domain.measures.rules import RuleSet
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.reported.logs import logged
from biasline.domain.reported.requests import LoggedStep
from biasline.domain.studies.run import BASELINE, Arm, Clock, run_label
from biasline.domain.studies.study import Study
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import checkpoints, corpora, new_id, runs, studies
from biasline.store.queue.measuring import submit_imported, submit_measures
from biasline.store.queue.submit import measure_again
from biasline.store.results.results import add_result
from biasline.store.studies.apply import adopt_axis, apply_measures, measure_stored, set_rules
from biasline.store.studies.axes import add_axis
from biasline.store.studies.checkpoints import list_checkpoints
from biasline.store.studies.closing import conclude, keep_notes
from biasline.store.studies.measures import add_measures, record_outputs
from biasline.store.studies.reported import add_reported
from biasline.store.studies.runs import get_run, settle, touch
from biasline.store.studies.studies import NewCorpus, add_study, get_study, lock_study
from biasline.store.studies.study_axes import StudyAxis, get_study_axis


@dataclass(frozen=True)
class Import:
    """`weights` gives the file of a checkpoint by its name. `templates` are for a new study.

    Checkpoints that were measured where they were trained come with `results` in place of weights.
    """

    found: Sequence[InspectedCheckpoint]
    weights: Callable[[str], Path] | None
    plan: ImportPlan
    axis: Axis
    templates: Templates
    valid: list[str] | None = None
    corpus: NewCorpus | None = None
    results: Mapping[str, Sequence[Result]] = field(default_factory=dict)
    measures: Sequence[MeasureSpec] = ()
    benchmarks: Sequence[Benchmark] = ()
    history: Callable[[str], Sequence[LoggedStep]] = lambda name: ()
    """What the Trainer had logged when it saved the checkpoint of this name."""


def preview(
    connection: Connection, found: Sequence[InspectedCheckpoint], plan: ImportPlan
) -> Placement:
    """Where the checkpoints would go."""
    study = existing_study(connection, plan)

    def destination(name: str | None) -> Destination:
        if (arm := _arm_of(study, name)) is None:
            return Destination()
        stored = {
            run.seed: StoredRun(
                list_checkpoints(connection, run.id),
                run.named_seed,
                any(entry.other_run for entry in run.left_out.values() if entry.seed == run.seed),
                closed=not run.open,
                gaps=gaps(run),
            )
            for run in arm.runs
        }
        seed = next((run.seed for run in arm.runs if run.id == plan.run), None)
        return Destination(arm.model, arm.clock, stored, seed)

    return place_arms(found, plan, destination)


def _arm_of(study: Study | None, name: str | None) -> Arm | None:
    """The one that the checkpoints join, unless it is new."""
    if study is None:
        return None
    return study.arms.get(name) if name else study.arm


def store_import(store: Store, new: Import) -> Imported:
    """Blobs come first; then all rows and jobs appear together."""
    with store.read() as connection:
        expected = preview(connection, new.found, new.plan)
        known = _arm_of(existing_study(connection, new.plan), new.plan.arm)
    # A stream of imports under one key goes on past what it had to leave out; a single one fails.
    if all(p.outcome == "skipped" for p in expected.checkpoints) and not (known and new.plan.key):
        if known and not expected.clocks:
            _note_refusal(store, known, new, expected)
        raise _first_fault(new.found, expected)
    blobs = _Blobs(store, new)
    for placed in expected.added:
        blobs.columns(placed.name)
    texts = new.valid and store.keep(json.dumps({"valid": new.valid, "test": []}).encode())
    with store.write() as connection:
        study, existing = _lock_study(connection, new)
        # Again, as another import may have come between.
        placement = preview(connection, new.found, new.plan) if existing else expected
        own = new.plan.arm or (existing.arm.name if existing else BASELINE)
        arms = defaultdict(list)
        for placed in placement.checkpoints:
            arms[placed.arm or own].append(placed)
        runs_by_seed = {
            arm: _runs(connection, study, arm, new, members, placement.clock_of(members[0]))
            for arm, members in arms.items()
        }
        _adopt_inputs(store, connection, study, new, texts or None)
        apply_measures(store, connection, study, new.plan.measures, new.benchmarks)
        add_measures(connection, study, new.measures)
        _adopt_axis(store, connection, study, new)
        added: dict[str, list[str]] = {}
        touched: dict[str, None] = {}
        for arm, members in arms.items():
            by_seed = runs_by_seed[arm]
            added |= _add_checkpoints(connection, study, new, members, by_seed, blobs)
            _add_histories(connection, new, members, by_seed)
            keep_notes(connection, study, arm, members, {f.name: f.tensor_hash for f in new.found})
            seeds = (p.left_out.seed if p.left_out else p.seed for p in members)
            touched |= dict.fromkeys(by_seed[seed] for seed in seeds if seed in by_seed)
        if new.weights:
            submit_imported(store, connection, added)
        wishes = {} if new.plan.sweep is None else {"sweep": new.plan.sweep}
        wishes |= {"drop_weights": True} if new.plan.drop_weights else {}
        for run in touched:
            connection.execute(update(runs).filter_by(id=run).values(open=new.plan.open, **wishes))
            conclude(store, connection, run)
    return Imported(**dict(placement), study=study, runs=[*touched])


@dataclass
class _Blobs:
    """Each file is stored once, however many runs and adapters it is the base of."""

    store: Store
    new: Import
    _kept: dict[str, str] = field(default_factory=dict)

    def columns(self, name: str, connection: Connection | None = None) -> dict[str, str | None]:
        found = next(each for each in self.new.found if each.name == name)
        names = {"weights": name, "base_weights": found.base if found.is_adapter else None}
        for each in filter(None, names.values()):
            if self.new.weights and each not in self._kept:
                self._kept[each] = self.store.keep(self.new.weights(each), connection)
        blobs = {column: self._kept.get(each or "") for column, each in names.items()}
        return blobs | {"tensor_hash": found.tensor_hash}


def _add_checkpoints(
    connection: Connection,
    study: str,
    new: Import,
    members: Sequence[Placed],
    by_seed: Mapping[Any, str],
    blobs: _Blobs,
) -> dict[str, list[str]]:
    """One arm's. Returns their ids by run."""
    added = defaultdict(list)
    for placed in members:
        if placed.origin == "base":
            own = update(runs).filter_by(id=by_seed[placed.seed])
            connection.execute(own.values(base=placed.name))
        if placed.outcome != "added" or placed.moment is None:
            continue
        row = {"id": new_id("checkpoint"), "run": by_seed[placed.seed], "source": placed.name}
        values = row | placed.moment.model_dump() | blobs.columns(placed.name, connection)
        connection.execute(insert(checkpoints).values(values))
        added[row["run"]].append(row["id"])
        if results := new.results.get(placed.name):
            _add_results(connection, study, new, row["id"], results)
    return added


def _add_histories(
    connection: Connection, new: Import, members: Sequence[Placed], by_seed: Mapping[Any, str]
) -> None:
    """Each run's, from the last checkpoint that has one and is at the step that its files say."""
    said = {found.name: found.step for found in new.found}
    own = [p for p in members if p.outcome == "added" and p.origin != "base" and p.moment]
    own = [p for p in own if p.moment and p.moment.step == said.get(p.name)]
    for seed in dict.fromkeys(placed.seed for placed in own):
        names = sorted((p.name for p in own if p.seed == seed), key=lambda n: -(said[n] or 0))
        history, run = (
            next(filter(None, map(new.history, names)), ()),
            get_run(connection, by_seed[seed]),
        )
        if history and run.clock == "step":
            add_reported(connection, [run], logged(history))


def _add_results(
    connection: Connection, study: str, new: Import, checkpoint: str, results: Sequence[Result]
) -> None:
    inputs = get_study_axis(connection, study, new.axis.key).inputs
    for spec in new.measures:
        record_outputs(connection, study, spec)
    for result in results:
        if not result.signature.agrees_with(inputs):
            raise ConflictError(
                "The results were measured with other templates or words than the study's; "
                "measure with those, or send them to a new study."
            )
        add_result(connection, checkpoint, result)


def example_of(connection: Connection, study: str, arm: str | None = None) -> str | None:
    """The blob of one of an arm's imported checkpoints, or of its base; by default, of the first
    arm's."""
    found = get_study(connection, study)
    if (chosen := found.arms.get(arm) if arm else found.arm) is None or chosen.model is None:
        return None
    whole = func.coalesce(checkpoints.c.base_weights, checkpoints.c.weights)
    kept = select(whole).where(checkpoints.c.weights.is_not(None))
    blob: str | None = connection.scalar(
        kept.filter_by(run=chosen.runs[0].id).order_by(checkpoints.c.step.desc()).limit(1)
    )
    return blob


def existing_study(connection: Connection, plan: ImportPlan) -> Study | None:
    """With the arm of the plan's run chosen, if it names one."""
    run = get_run(connection, plan.run) if plan.run else None
    key = run.study if run else plan.study
    if plan.key:
        key = connection.scalar(select(studies.c.id).filter_by(key=plan.key))
    if key is None:
        return None
    study = get_study(connection, key).on_arm(run.arm if run else None)
    if (arm := _arm_of(study, plan.arm)) and arm.is_reported and not plan.by_arm:
        raise ConflictError(
            f"The arm {arm.name} holds only reported numbers, so it takes no checkpoints; "
            "give them an arm of their own (--arm)."
        )
    if study.imported or study.arm.model is None:
        origin = "came from a bundle" if study.imported else "was trained here"
        origin = "is of translation" if study.translation else origin
        raise ConflictError(
            f"The study {study.name!r} {origin}, so it takes no checkpoints; import them as a "
            "new study."
        )
    return study


def _first_fault(found: Sequence[InspectedCheckpoint], placement: Placement) -> Exception:
    code = next((f.fault.code for f in found if f.fault), InputError.code)
    more = len(placement.checkpoints) - 1
    others = f" The other {more} cannot be imported either." if more > 1 else ""
    second = placement.notes[1:2] if more == 1 else []
    return error_for(code, " ".join([placement.notes[0] + others, *second]))


def _lock_study(connection: Connection, new: Import) -> tuple[str, Study | None]:
    """The study's id, and the study as it was, unless it is new."""
    if study := existing_study(connection, new.plan):
        lock_study(connection, study.id)
        return study.id, study
    name = new.plan.name or default_name(new.found)
    axis = StudyAxis.of(add_axis(connection, new.axis), new.templates)
    made = add_study(connection, name, axis, key=new.plan.key)
    return (made, None) if made else _lock_study(connection, new)


def _runs(
    connection: Connection,
    study: str,
    arm: str,
    new: Import,
    members: Sequence[Placed],
    clock: Clock,
) -> dict[Any, str]:
    """The arm's run for each seed, made if need be."""
    rows = connection.execute(select(runs).filter_by(study=study).order_by(runs.c.seed)).all()
    by_seed = {row.seed: row.id for row in rows if row.arm == arm}
    order = {row.arm: row.arm_order for row in rows}
    by_name = {found.name: found for found in new.found}
    tuned = [placed for placed in members if placed.outcome == "added" and placed.origin != "base"]
    for placed in tuned:
        if placed.seed not in by_seed and (model := by_name[placed.name].model):
            by_seed[placed.seed] = new_id("run")
            label = run_label(arm, placed.seed or 0, None)
            said = (named_seed(by_name[p.name]) for p in tuned if p.seed == placed.seed)
            connection.execute(
                insert(runs).values(
                    id=by_seed[placed.seed],
                    study=study,
                    name=f"{row_of(connection, studies, study).name}, {label}",
                    seed=placed.seed,
                    named_seed=next((seed for seed in said if seed is not None), None),
                    arm=arm,
                    arm_order=order.get(arm, len(order)),
                    status="queued" if new.weights else "finished",
                    model=model.model_dump(),
                    clock=clock,
                    texts=rows[0].texts if rows else None,
                )
            )
    return by_seed


def _adopt_inputs(
    store: Store, connection: Connection, study: str, new: Import, texts: str | None
) -> None:
    """A study can gain an evaluation text or a corpus later, but never change one that it has."""
    row = row_of(connection, studies, study)
    members = connection.execute(select(runs).filter_by(study=study)).all()
    templates = get_study_axis(connection, study).templates
    parts = row.corpus and row_of(connection, corpora, row.corpus).parts
    for noun, differs in (
        ("templates", new.plan.templates and new.templates.digest() != templates.digest),
        ("text for perplexity", texts and members[0].texts not in (None, texts)),
        ("corpus", new.corpus and parts and parts["train"] != (new.corpus.parts or {})["train"]),
    ):
        if differs:
            raise ConflictError(
                f"The study was measured with other {noun}; leave yours out, or import as a new "
                "study."
            )
    if texts and members[0].texts is None:
        connection.execute(update(runs).filter_by(study=study).values(texts=texts))
        for run in members:
            measure_again(store, connection, run.id)
    if new.corpus and not row.corpus:
        corpus = new_id("corpus")
        connection.execute(insert(corpora).values(id=corpus, **asdict(new.corpus)))
        connection.execute(update(studies).filter_by(id=study).values(corpus=corpus))
        submit_measures(store, connection, get_run(connection, members[0].id), corpus=True)
        settle(connection, members[0].id)


def _adopt_axis(store: Store, connection: Connection, key: str, new: Import) -> None:
    """An axis that is new to the study is measured on its earlier checkpoints too."""
    before = get_study(connection, key)
    study = adopt_axis(connection, before, new.axis)
    if len(study.axes) > len(before.axes):
        measure_stored(store, connection, study)
    is_default = new.plan.guard == RuleSet()
    if new.plan.guard and not (is_default and (study.guard or not halves_of(study.axis))):
        set_rules(connection, study, new.plan.guard)


def _note_refusal(store: Store, arm: Arm, new: Import, placement: Placement) -> None:
    """A run remembers a refused checkpoint that has a step. Any other file may be a slip."""
    lacking = [
        placed
        for placed in placement.checkpoints
        if (entry := placed.left_out) and entry.seed in arm.seeds
        if new.plan.open or entry.other_run or entry.until is not None
    ]
    with store.write() as connection:
        touch(connection, arm.runs[0].id)
        keep_notes(connection, arm.runs[0].study, arm.name, lacking, {})
