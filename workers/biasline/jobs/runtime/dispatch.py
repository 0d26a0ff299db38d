"""Doing the work of one job of any kind. Each kind imports its code, most of which needs torch."""

from biasline.store.queue.jobs import get_job
from biasline.store.queue.leases import Lease
from biasline.store.studies.runs import get_run


def perform(lease: Lease) -> None:
    with lease.store.read() as connection:
        job, run = get_job(connection, lease.job), get_run(connection, lease.run)
    if job.kind == "train" and run.system and run.system.settings:
        from biasline.jobs.tasks.train_translator import train_translator

        train_translator(lease, run.system.settings, run.seed)
    elif job.kind == "train":
        from biasline.jobs.tasks.train import train_run

        train_run(lease)
    elif job.kind == "corpus":
        from biasline.jobs.tasks.corpus import count_corpus

        count_corpus(lease)
    elif job.kind == "debias":
        from biasline.jobs.tasks.debias import write_debiased

        write_debiased(lease, job)
    elif job.kind == "trace":
        from biasline.jobs.tasks.attribute import trace_word

        trace_word(lease, job, run)
    elif job.kind == "fetch":
        from biasline.jobs.tasks.fetch_translator import fetch_translator

        fetch_translator(lease)
    elif job.kind == "translate":
        from biasline.jobs.tasks.score_translations import answer_inquiry

        answer_inquiry(lease, job, run)
    elif run.system:
        from biasline.jobs.tasks.score_translations import score_system

        score_system(lease, job, run, run.system)
    else:
        from biasline.jobs.tasks.measure import measure_checkpoint

        measure_checkpoint(lease)
