"""The jobs that score a translator or a file of translations, and answer a typed sentence."""

import time
from functools import cache

from sqlalchemy import update

from biasline.domain.jobs import Job
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.results import Result
from biasline.domain.studies.study import Run, Study
from biasline.domain.translation.study import System
from biasline.jobs.tasks.corpus import study_of
from biasline.jobs.tasks.fetch_translator import translator_of
from biasline.jobs.tasks.train_translator import stored_text
from biasline.store.db.queries import row_of
from biasline.store.db.tables import inquiries
from biasline.store.queue.leases import Lease
from biasline.store.results.results import add_result, has_result
from biasline.store.studies.translation import read_challenge, read_files, setup_of
from biasline.translation.measures import Benchmark
from biasline.translation.scoring import gender_readings, gender_signature
from biasline.translation.translator import Progress


def score_system(lease: Lease, job: Job, run: Run, system: System) -> None:
    """Store each measure as it is done, skipping what an earlier attempt stored."""
    study, checkpoint = study_of(lease), job.checkpoint or ""
    language = (job.measure or "").rpartition("_")[2]
    if system.kind == "file":
        return _score_file(lease, study, checkpoint, language)
    with lease.store.read() as connection:
        challenge = read_challenge(lease.store, connection, study.id)
    setup = setup_of(study)
    name = setup.test or (f"{study.corpus.name}, held out" if study.corpus else "none")
    benchmark = Benchmark(challenge, stored_text(lease, study, "test"), name, setup.scoring)
    model = cache(lambda: translator_of(lease, run, checkpoint))
    for task in [benchmark.sweep(language)] if language else benchmark.tasks(system.directions):
        with lease.store.read() as connection:
            if has_result(connection, checkpoint, task.signature):
                continue
        title = MEASURES[task.signature.measure].title
        lease.report(title)
        readings = task.run(model(), _reporter(lease, title))
        with lease.write() as connection:
            add_result(connection, checkpoint, Result(task.signature, readings))
    return None


def answer_inquiry(lease: Lease, job: Job, run: Run) -> None:
    with lease.store.read() as connection:
        row = row_of(connection, inquiries, job.measure or "")
    model, beam = (
        translator_of(lease, run, row.checkpoint, kept=True),
        setup_of(study_of(lease)).scoring.beam,
    )
    answer = model.inspect(row.request["text"], row.request["direction"], beam)
    with lease.write() as connection:
        connection.execute(
            update(inquiries).filter_by(id=row.id).values(answer=answer.model_dump())
        )


def _score_file(lease: Lease, study: Study, checkpoint: str, language: str) -> None:
    with lease.store.read() as connection:
        challenge = read_challenge(lease.store, connection, study.id)
        file = read_files(lease.store, connection, lease.run)[language]
    readings = gender_readings(challenge, file["lines"], language)
    readings.warnings[:0] = file["warnings"]
    with lease.write() as connection:
        add_result(
            connection, checkpoint, Result(gender_signature(challenge, language, None), readings)
        )


def _reporter(lease: Lease, title: str) -> Progress:
    """Reports at most once a second. Reporting also notices a cancel."""
    started = reported = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal reported
        if (now := time.monotonic()) - reported > 1:
            reported = now
            lease.report(title, done, total, "sentences", done / (now - started))

    return report
