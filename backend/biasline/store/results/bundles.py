"""Moving a study between the store and a bundle."""

import hashlib
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, insert, select, update

from biasline.domain.axes.templates import STS_B
from biasline.domain.errors import ConflictError
from biasline.domain.measures.rules import RuleSet
from biasline.domain.reported.values import Value
from biasline.domain.responses import ErrorInfo
from biasline.domain.studies.bundles import (
    Bundle,
    BundledAxis,
    BundledCheckpoint,
    BundledCorpus,
    BundledResult,
    BundledRules,
    BundledRun,
)
from biasline.domain.studies.run import ACTIVE, Run
from biasline.domain.studies.study import Study
from biasline.domain.translation.challenges import WINOMT, ChallengeSet
from biasline.store.db.engine import Store
from biasline.store.db.tables import checkpoints, corpora, new_id, runs, studies
from biasline.store.results.reported import add_values, values_of
from biasline.store.results.results import add_result, results_of
from biasline.store.studies.benchmarks import add_benchmarks, stored_benchmark
from biasline.store.studies.checkpoints import list_checkpoints
from biasline.store.studies.measures import add_measures
from biasline.store.studies.reverts import bundled_reverts, import_reverts
from biasline.store.studies.runs import runs_of
from biasline.store.studies.studies import add_study, get_study
from biasline.store.studies.study_axes import StudyAxis, add_to_study, get_study_axis, store_rules
from biasline.store.studies.translation import read_challenge

_UNFINISHED = ErrorInfo(code="unfinished", message="The run was exported before it had finished.")


def export_bundle(
    store: Store,
    connection: Connection,
    study: Study,
    members: Sequence[Run],
    compact: bool = False,
) -> Bundle:
    """`compact` keeps most of the size, per-template scores and translations, for the last
    checkpoint of a run and a language model's early one."""

    def bundled(subject: str, whole: bool = True) -> list[BundledResult]:
        found = list(results_of(connection, subject, detailed=True))
        if not whole:
            for result in found:
                result.readings.arrays.pop("sts_bias_by_template", None)
                if result.signature.measure.startswith("winomt_"):
                    result.readings.details = None
        return [BundledResult.of(result) for result in found]

    def bundled_run(run: Run) -> BundledRun:
        stored = list_checkpoints(connection, run.id)
        kept = (run.step, run.timetable and run.timetable.early_step)
        saved = [
            BundledCheckpoint(
                **c.model_dump(), results=bundled(c.id, not compact or c.step in kept)
            )
            for c in stored
        ]
        reported: dict[str, dict[int, Value]] = {}
        for row in values_of(connection, run.id):
            reported.setdefault(row.quantity, {})[row.step] = Value(row.value, row.low, row.high)
        return BundledRun(**run.model_dump(), checkpoints=saved, reported=reported)

    def bundled_axis(key: str | None) -> BundledAxis:
        each = get_study_axis(connection, study.id, key)
        quoted = None if each.templates.name == STS_B else each.sentences
        return BundledAxis(axis=each.axis, templates=each.templates, sentences=quoted)

    corpus, summaries = study.corpus, (m.benchmark for m in study.catalogue.of_origin("benchmark"))
    own = (
        stored_benchmark(connection, study.id, s.name) for s in summaries if s and not s.published
    )
    return Bundle(
        **study.model_dump(exclude={"corpus", "runs", "axis", "templates", "measures"}),
        measures=study.measures,
        benchmarks=[*filter(None, own)],
        **dict(bundled_axis(None)),
        added_axes=[bundled_axis(entry.key) for entry in study.axes[1:]],
        guards=_bundled_rules(connection, study, members),
        corpus=corpus and BundledCorpus(**corpus.model_dump(), results=bundled(corpus.id)),
        challenge=_unquoted(read_challenge(store, connection, study.id))
        if study.translation
        else None,
        runs=[bundled_run(run) for run in members],
        reverts=bundled_reverts(connection, members),
    )


def _bundled_rules(
    connection: Connection, study: Study, members: Sequence[Run]
) -> dict[str, BundledRules]:
    own: dict[str, object] = {run.id: (run.arm, run.seed) for run in members}
    if {run.id for run in study.runs} <= own.keys():
        own[study.id] = "study"
    kept = {each.key: get_study_axis(connection, study.id, each.key).rules for each in study.axes}
    return {
        axis: BundledRules.model_validate(
            dict(rules) | {"own_baseline": own.get(rules.baseline or "")}
        )
        for axis, rules in kept.items()
        if rules
    }


def _unquoted(challenge: ChallengeSet) -> ChallengeSet:
    if challenge.name != WINOMT:
        return challenge
    rows = tuple(row.model_copy(update={"sentence": ""}) for row in challenge.rows)
    return challenge.model_copy(update={"rows": rows})


def import_bundle(store: Store, bundle: Bundle) -> Study:
    """Store a bundle as a new study. The same bundle gives the same study, restored."""
    digest = hashlib.sha256(bundle.model_dump_json(exclude_unset=True).encode()).hexdigest()
    challenge = bundle.challenge and store.keep(bundle.challenge.model_dump_json().encode())
    with store.write() as connection:
        if known := connection.scalar(select(studies.c.id).filter_by(bundle=digest)):
            connection.execute(update(studies).filter_by(id=known).values(deleted_at=None))
            return get_study(connection, known)
        corpus = None
        if bundle.corpus:
            corpus, about = new_id("corpus"), bundle.corpus.model_dump(exclude={"results"})
            connection.execute(insert(corpora).values(id=corpus, **about))
            for result in bundle.corpus.results:
                add_result(connection, corpus, result.result())
        copied = {"created_at", "tags", "notes", "preset", "provenance", "translation"}
        fields = bundle.model_dump(include=copied) | {"challenge": challenge, "corpus": corpus}
        first = StudyAxis(bundle.axis, bundle.templates, bundle.sentences)
        if (study := add_study(connection, bundle.name, first, bundle=digest, **fields)) is None:
            raise ConflictError("The same bundle is being imported already; ask again.")
        add_measures(connection, study, bundle.measures)
        add_benchmarks(connection, study, bundle.benchmarks)
        for each in bundle.added_axes:
            add_to_study(connection, study, StudyAxis(each.axis, each.templates, each.sentences))
        arms = list(dict.fromkeys(run.arm for run in bundle.runs))
        parents = {
            r.seed: _import_run(connection, study, r, arms) for r in bundle.runs if not r.fork
        }
        for run in bundle.runs:
            if run.fork:
                fork = run.fork.model_copy(update={"parent": parents[run.seed], "trace": None})
                _import_run(connection, study, run.model_copy(update={"fork": fork}), arms)
        _import_rules(connection, study, bundle.guards)
        import_reverts(connection, study, bundle.reverts)
        return get_study(connection, study)


def _import_rules(connection: Connection, study: str, guards: Mapping[str, BundledRules]) -> None:
    ids: dict[object, str] = {(run.arm, run.seed): run.id for run in runs_of(connection, study)}
    ids["study"] = study
    for axis, bundled in guards.items():
        baseline = ids.get(bundled.own_baseline, bundled.baseline)
        store_rules(connection, study, axis, RuleSet(rules=bundled.rules, baseline=baseline))


def _import_run(connection: Connection, study: str, run: BundledRun, arms: list[str]) -> str:
    if run.status in ACTIVE or run.open:
        run = run.model_copy(update={"status": "cancelled", "error": _UNFINISHED})
    key = new_id("run")
    fields = run.model_dump(exclude={"checkpoints", "reported"}) | {
        "arm_order": arms.index(run.arm)
    }
    connection.execute(insert(runs).values(id=key, study=study, **fields))
    add_values(connection, key, run.reported, replace=False)
    for saved in run.checkpoints:
        checkpoint, fields = new_id("checkpoint"), saved.model_dump(exclude={"results"})
        connection.execute(insert(checkpoints).values(id=checkpoint, run=key, **fields))
        for result in saved.results:
            add_result(connection, checkpoint, result.result())
    return key
