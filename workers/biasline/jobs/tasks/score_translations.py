"""The jobs that score a translator or a file of translations, and answer a typed sentence."""

from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import update

from biasline.domain.jobs import MeasureTask, TranslateTask
from biasline.domain.measures.results import Result, Signature
from biasline.domain.studies.run import Run
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.study import System
from biasline.jobs.tasks.corpus import study_of
from biasline.jobs.tasks.fetch_translator import translator_of
from biasline.jobs.tasks.progress import Progress
from biasline.jobs.tasks.results import store_results
from biasline.jobs.tasks.train_translator import stored_text
from biasline.store.db.queries import row_of
from biasline.store.db.tables import inquiries
from biasline.store.queue.leases import Lease
from biasline.store.studies.translation import read_challenge, read_files, setup_of
from biasline.translation.measures import TRANSLATOR_MEASURES, Benchmark
from biasline.translation.scoring import gender_readings, gender_signature


def score_system(lease: Lease, run: Run, system: System, task: MeasureTask) -> None:
    study = study_of(lease)
    with lease.store.read() as connection:
        challenge = read_challenge(lease.store, connection, study.id)
    if system.kind == "file":
        return _score_file(lease, challenge, task)
    setup = setup_of(study)
    name = setup.test or (f"{study.corpus.name}, held out" if study.corpus else "none")
    test = stored_text(lease, study, "test")
    benchmark = Benchmark(challenge, test, name, setup.scoring, system.directions)

    def work(name: str) -> tuple[Signature, Callable[[], Result]]:
        measure = TRANSLATOR_MEASURES[name]
        signature = measure.signature(benchmark)

        def compute() -> Result:
            model = translator_of(lease, run, task.checkpoint, "scoring")
            progress = Progress(lease, measure.spec.title, "sentences")
            return measure.result(signature, model, replace(benchmark, on_progress=progress))

        return signature, compute

    names = [task.measure] if task.measure else benchmark.measures
    return store_results(lease, task.checkpoint, map(work, names))


def _score_file(lease: Lease, challenge: ChallengeSet, task: MeasureTask) -> None:
    language = (task.measure or "").rpartition("_")[2]
    signature = gender_signature(challenge, language, None)

    def compute() -> Result:
        with lease.store.read() as connection:
            file = read_files(lease.store, connection, lease.run)[language]
        readings = gender_readings(challenge, file["lines"], language)
        readings.warnings[:0] = file["warnings"]
        return Result(signature, readings)

    store_results(lease, task.checkpoint, [(signature, compute)])


def translate_sentence(lease: Lease, run: Run, task: TranslateTask) -> None:
    with lease.store.read() as connection:
        asked = row_of(connection, inquiries, task.request).request
    model = translator_of(lease, run, task.checkpoint, "typed sentences")
    beam = setup_of(study_of(lease)).scoring.beam
    answer = model.inspect(asked["text"], asked["direction"], beam).model_dump()
    with lease.write() as connection:
        connection.execute(update(inquiries).filter_by(id=task.request).values(answer=answer))
