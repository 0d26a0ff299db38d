"""Creating translation studies, and adding systems to them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

from sqlalchemy import Connection, delete, insert, select, update

from biasline.domain.axes.axis import gender_axis
from biasline.domain.errors import ConflictError
from biasline.domain.jobs import MeasureTask, RunTask
from biasline.domain.schema import digest
from biasline.domain.studies.run import ACTIVE, run_label
from biasline.domain.studies.study import Study, TemplateSet
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.languages import DIRECTIONS, ENGLISH, LANGUAGES
from biasline.domain.translation.settings import TranslationSettings
from biasline.domain.translation.study import System, TranslationSetup
from biasline.store.blobs.store import Blobs
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import checkpoints, corpora, job_log, jobs, new_id, runs, studies
from biasline.store.queue.submit import submit
from biasline.store.studies.runs import settle
from biasline.store.studies.studies import NewCorpus, add_study, get_study, lock_study
from biasline.store.studies.study_axes import StudyAxis

_NO_TEMPLATES = TemplateSet(name="none", count=0, digest=digest([]))


@dataclass(frozen=True)
class NewTranslationStudy:
    name: str
    preset: str | None
    corpus: NewCorpus | None
    setup: TranslationSetup
    challenge: str  # a blob


def setup_of(study: Study) -> TranslationSetup:
    if study.translation is None:
        raise ConflictError(f"The study {study.name!r} is of language models, not of translation.")
    return study.translation


def read_challenge(store: Store, connection: Connection, study: str) -> ChallengeSet:
    """That of a study from a bundle has blanks for WinoMT's sentences."""
    return _challenge(store.blobs, row_of(connection, studies, study).challenge)


@lru_cache(maxsize=4)
def _challenge(blobs: Blobs, key: str) -> ChallengeSet:
    return ChallengeSet.model_validate_json(blobs.read(key))


def quote_challenge(
    store: Store, connection: Connection, study: str, challenge: ChallengeSet
) -> None:
    """Keep the sentences that a bundle left blank, as a worker may not have them."""
    blob = store.keep(challenge.model_dump_json().encode(), connection)
    connection.execute(update(studies).filter_by(id=study).values(challenge=blob))


def open_study(connection: Connection, destination: NewTranslationStudy | str) -> Study:
    """Create a study, or lock one. The same transaction must give a new one its runs."""
    if isinstance(destination, str):
        lock_study(connection, destination)
        _drop_unfetched(connection, get_study(connection, destination))
        return get_study(connection, destination)
    corpus = destination.corpus and new_id("corpus")
    if destination.corpus:
        connection.execute(insert(corpora).values(id=corpus, **asdict(destination.corpus)))
    study = add_study(
        connection,
        destination.name,
        StudyAxis(gender_axis(), _NO_TEMPLATES, None),
        preset=destination.preset,
        corpus=corpus,
        translation=destination.setup.model_dump(mode="json"),
        challenge=destination.challenge,
    )
    return get_study(connection, study or "")


def _drop_unfetched(connection: Connection, study: Study) -> None:
    """A mistyped model holds nothing, and would leave its study failed for good."""
    unfetched = [
        run.id
        for run in study.runs
        if run.system and not run.system.directions and run.status not in ACTIVE
    ]
    their_jobs = select(jobs.c.id).where(jobs.c.run.in_(unfetched))
    connection.execute(delete(job_log).where(job_log.c.job.in_(their_jobs)))
    connection.execute(delete(jobs).where(jobs.c.run.in_(unfetched)))
    connection.execute(delete(runs).where(runs.c.id.in_(unfetched)))


def add_arms(
    store: Store,
    connection: Connection,
    study: Study,
    arms: Mapping[str, TranslationSettings],
    seeds: Sequence[int],
) -> None:
    """Queue the runs that the study lacks, seed by seed, so that pairs are complete early."""
    for run in study.runs:
        old, new = run.system and run.system.settings, arms.get(run.arm)
        if new and not (old and old.recipe() == new.recipe()):
            raise ConflictError(
                f"The study has an arm {run.arm!r} with other settings; give these runs a label "
                "(--label)."
            )
    present = {(run.arm, run.seed) for run in study.runs}
    wanted = [(arm, seed) for seed in seeds for arm in arms if (arm, seed) not in present]
    if not wanted:
        raise ConflictError("The study has all of these runs; ask for another seed or variant.")
    for arm, seed in wanted:
        system = System(kind="trained", directions=arms[arm].directions, settings=arms[arm])
        submit(
            store, connection, _add_run(connection, study, arm, seed, system), RunTask(kind="train")
        )


def add_pretrained(
    store: Store, connection: Connection, study: Study, arm: str, source: str, sweep: bool
) -> None:
    if arm in study.arms:
        raise ConflictError(f"The study has a system {arm!r}; give this one a label (--label).")
    system = System(kind="pretrained", directions=(), source=source)
    run = _add_run(connection, study, arm, 0, system, sweep=sweep)
    submit(store, connection, run, RunTask(kind="fetch"))


@dataclass(frozen=True)
class TranslationFile:
    name: str
    language: str
    lines: list[str]
    warnings: list[str]


def add_file(
    store: Store, connection: Connection, study: Study, arm: str, file: TranslationFile
) -> None:
    """A system's files in several languages make one run with one checkpoint."""
    old = next((run for run in study.runs if run.arm == arm), None)
    direction, before = f"{ENGLISH}-{file.language}", old and old.system
    if before and (before.kind != "file" or direction in before.directions):
        raise ConflictError(
            f"The study has {LANGUAGES[file.language] + ' from ' if before.kind == 'file' else ''}"
            f"a system {arm!r}; give this file another label (--label)."
        )
    have = (direction, *(before.directions if before else ()))
    source = f"{before.source}, {file.name}" if before else file.name
    system = System(kind="file", directions=[d for d in DIRECTIONS if d in have], source=source)
    texts = read_files(store, connection, old.id) if old else {}
    blob = store.keep(json.dumps(texts | {file.language: asdict(file)}).encode(), connection)
    run = old.id if old else _add_run(connection, study, arm, 0, system)
    connection.execute(
        update(runs).filter_by(id=run).values(system=system.model_dump(), texts=blob)
    )
    checkpoint = connection.scalar(select(checkpoints.c.id).filter_by(run=run))
    if checkpoint is None:
        checkpoint = new_id("checkpoint")
        fields = {"run": run, "step": 0, "source": "uploaded output", "tensor_hash": blob}
        connection.execute(insert(checkpoints).values(id=checkpoint, **fields))
    task = MeasureTask(kind="measure", checkpoint=checkpoint, measure=f"winomt_{file.language}")
    submit(store, connection, run, task)
    settle(connection, run)


def read_files(store: Store, connection: Connection, run: str) -> dict[str, dict[str, list[str]]]:
    """By language, the fields of each `TranslationFile` of a run. A bundle has none."""
    blob = row_of(connection, runs, run).texts
    return dict(json.loads(store.blobs.read(blob))) if blob else {}


def _add_run(
    connection: Connection, study: Study, arm: str, seed: int, system: System, **more: object
) -> str:
    key, clock = new_id("run"), "step" if system.settings else "position"
    fields = {"id": key, "study": study.id, "seed": seed, "arm": arm, "status": "queued"}
    fields |= {"system": system.model_dump(mode="json"), "clock": clock}
    label = run_label(arm, seed, system)
    connection.execute(insert(runs).values(name=f"{study.name}, {label}", **fields, **more))
    return key
