"""A study's corpus on a worker: fetching and encoding its text, and the job that counts it."""

from functools import partial

from sqlalchemy import update

from biasline.corpus.counting import protected_words
from biasline.corpus.datasets import Library
from biasline.corpus.encoding import EncodedCorpus, encode_corpus
from biasline.corpus.statistics import corpus_signature, corpus_statistics
from biasline.domain.corpora import CorpusFiles, Part, TextFile
from biasline.domain.errors import ConflictError
from biasline.domain.measures.results import Result
from biasline.domain.presets import TrainingSettings
from biasline.domain.studies.run import Arm, Run
from biasline.domain.studies.study import Study
from biasline.jobs.tasks.progress import Progress
from biasline.jobs.tasks.results import store_results
from biasline.store.db.queries import row_of
from biasline.store.db.tables import corpora
from biasline.store.queue.jobs import get_job
from biasline.store.queue.leases import Lease
from biasline.store.studies.studies import get_study
from biasline.store.studies.study_axes import get_study_axis


def study_of(lease: Lease) -> Study:
    """On the job's axis."""
    with lease.store.read() as connection:
        job = get_job(connection, lease.job)
        return get_study(connection, job.study, job.axis)


def corpus_files(lease: Lease, study: Study) -> CorpusFiles:
    """The corpus as local files; a named one is downloaded and stored by the first job to ask."""
    with lease.store.read() as connection:
        row = row_of(connection, corpora, _corpus_id(study))
    parts = row.parts or _fetch(lease, study, row.source["dataset"], row.source["focus"])
    path = lease.store.blobs.path
    return {part: TextFile(path(blob), row.name, verbatim=True) for part, blob in parts.items()}


def encoded_corpus(lease: Lease, run: Run) -> tuple[EncodedCorpus, TextFile]:
    """As the run reads it, with its training file. The vocabulary is that of the first axis."""
    cache = lease.store.blobs.cache
    with lease.store.read() as connection:
        study = get_study(connection, run.study)
        protected = protected_words(study.axis, get_study_axis(connection, study.id).text())
    files = corpus_files(lease, study)
    lease.report("Reading the corpus")
    with cache.scratch() as scratch:
        cache.trim(files["train"].path.stat().st_size)
        place = partial(cache.hold_folder, "corpora")
        corpus = encode_corpus(files, settings_of(run), protected, place, scratch)
    cache.seal_held()
    found = corpus.vocabulary.digest(), len(corpus.ids)
    if (plan := run.timetable) and found != (plan.vocabulary_digest, plan.corpus_tokens):
        raise ConflictError(
            "This version of Biasline splits the text into other tokens than the run read, so its "
            "batches cannot be repeated; train the run again."
        )
    return corpus, files["train"]


def _corpus_id(study: Study) -> str:
    if study.corpus is None:
        raise ConflictError("The study has no training text.")
    return study.corpus.id


def settings_of(run: Run | Arm) -> TrainingSettings:
    if run.settings is None:
        raise ConflictError("The run was imported, so it cannot be trained here.")
    return run.settings


def _fetch(lease: Lease, study: Study, dataset: str, focus: bool) -> dict[Part, str]:
    library, report = Library(lease.store.settings), Progress(lease, "Fetching the corpus", "bytes")

    def progress(stage: str, done: int, total: int | None) -> None:
        report(done, total, stage=stage)

    with lease.store.blobs.cache.scratch() as folder:
        files = library.files(dataset, folder, progress)
        lease.report("Checking the corpus")
        files = library.prepare(files, study.axis, settings_of(study.arm), focus, folder)
        parts = {part: lease.store.keep(file.path) for part, file in files.items()}
    with lease.write() as connection:
        connection.execute(update(corpora).filter_by(id=_corpus_id(study)).values(parts=parts))
    return parts


def count_corpus(lease: Lease) -> None:
    study = study_of(lease)

    def count() -> Result:
        lease.report("Counting words and PMI")
        return corpus_statistics(corpus_files(lease, study)["train"], study.axis)

    store_results(lease, _corpus_id(study), [(corpus_signature(study.axis), count)])
