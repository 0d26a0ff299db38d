"""The jobs that score a translator or a file of translations, and answer a typed sentence."""

import time
from functools import cache

from sqlalchemy import update

from biasline.domain.catalogue import MEASURES
from biasline.domain.jobs import Job
from biasline.domain.resources import Run, Study
from biasline.domain.results import Result
from biasline.domain.translation.setups import System
from biasline.jobs.corpora import study_of
from biasline.jobs.translation_training import stored_text
from biasline.jobs.translators import translator_of
from biasline.store.claims import Claim
from biasline.store.results import add_result, has_result
from biasline.store.rows import row_of
from biasline.store.tables import inquiries
from biasline.store.translation import read_challenge, read_files, setup_of
from biasline.translation.measures import Benchmark
from biasline.translation.scoring import gender_readings, gender_signature
from biasline.translation.translator import Progress


def score_system(claim: Claim, job: Job, run: Run, system: System) -> None:
    """Store each measure as it is done, skipping what an earlier attempt stored."""
    study, checkpoint = study_of(claim), job.checkpoint or ""
    language = (job.measure or "").rpartition("_")[2]
    if system.kind == "file":
        return _score_file(claim, study, checkpoint, language)
    with claim.store.read() as connection:
        challenge = read_challenge(claim.store, connection, study.id)
    setup = setup_of(study)
    name = setup.test or (f"{study.corpus.name}, held out" if study.corpus else "none")
    benchmark = Benchmark(challenge, stored_text(claim, study, "test"), name, setup.scoring)
    model = cache(lambda: translator_of(claim, run, checkpoint))
    for task in [benchmark.sweep(language)] if language else benchmark.tasks(system.directions):
        with claim.store.read() as connection:
            if has_result(connection, checkpoint, task.signature):
                continue
        title = MEASURES[task.signature.measure].title
        claim.report(title)
        readings = task.run(model(), _reporter(claim, title))
        with claim.write() as connection:
            add_result(connection, checkpoint, Result(task.signature, readings))
    return None


def answer_inquiry(claim: Claim, job: Job, run: Run) -> None:
    with claim.store.read() as connection:
        row = row_of(connection, inquiries, job.measure or "")
    model, beam = (
        translator_of(claim, run, row.checkpoint, kept=True),
        setup_of(study_of(claim)).scoring.beam,
    )
    answer = model.inspect(row.request["text"], row.request["direction"], beam)
    with claim.write() as connection:
        connection.execute(
            update(inquiries).filter_by(id=row.id).values(answer=answer.model_dump())
        )


def _score_file(claim: Claim, study: Study, checkpoint: str, language: str) -> None:
    with claim.store.read() as connection:
        challenge = read_challenge(claim.store, connection, study.id)
        file = read_files(claim.store, connection, claim.run)[language]
    readings = gender_readings(challenge, file["lines"], language)
    readings.warnings[:0] = file["warnings"]
    with claim.write() as connection:
        add_result(
            connection, checkpoint, Result(gender_signature(challenge, language, None), readings)
        )


def _reporter(claim: Claim, title: str) -> Progress:
    """Reports at most once a second. Reporting also notices a cancel."""
    started = reported = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal reported
        if (now := time.monotonic()) - reported > 1:
            reported = now
            claim.report(title, done, total, "sentences", done / (now - started))

    return report
