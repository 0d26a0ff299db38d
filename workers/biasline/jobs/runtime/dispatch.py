"""Doing the work of one job of any kind. Each kind imports its code, most of which needs torch."""

from biasline.domain.jobs import (
    CorpusTask,
    DebiasTask,
    MeasureTask,
    RankTask,
    RevertTask,
    RunTask,
    TraceTask,
    TranslateTask,
)
from biasline.store.queue.jobs import get_job
from biasline.store.queue.leases import Lease
from biasline.store.studies.runs import get_run


def perform(lease: Lease) -> None:
    with lease.store.read() as connection:
        job, run = get_job(connection, lease.job), get_run(connection, lease.run)
    match task := job.task:
        case RunTask(kind="fetch"):
            from biasline.jobs.tasks.fetch_translator import fetch_translator

            fetch_translator(lease)
        case RunTask() if run.system and run.system.settings:
            from biasline.jobs.tasks.train_translator import train_translator

            train_translator(lease, run.system.settings, run.seed)
        case RunTask():
            from biasline.jobs.tasks.train import train_run

            train_run(lease, run)
        case CorpusTask():
            from biasline.jobs.tasks.corpus import count_corpus

            count_corpus(lease)
        case MeasureTask() if run.system:
            from biasline.jobs.tasks.score_translations import score_system

            score_system(lease, run, run.system, task)
        case MeasureTask():
            from biasline.jobs.tasks.measure import measure_checkpoint

            measure_checkpoint(lease, job, run, task)
        case TranslateTask():
            from biasline.jobs.tasks.score_translations import translate_sentence

            translate_sentence(lease, run, task)
        case DebiasTask():
            from biasline.jobs.tasks.debias import write_debiased

            write_debiased(lease, job, task)
        case TraceTask():
            from biasline.jobs.tasks.attribute import trace_word

            trace_word(lease, run, task)
        case RevertTask():
            from biasline.jobs.tasks.two_checkpoints import revert

            revert(lease, job, task)
        case RankTask():
            from biasline.jobs.tasks.two_checkpoints import rank

            rank(lease, job, task)
