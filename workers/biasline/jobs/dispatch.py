"""Doing the work of one job of any kind. Each kind imports its code, most of which needs torch."""

from biasline.store.claims import Claim
from biasline.store.jobs import get_job
from biasline.store.runs import get_run


def perform(claim: Claim) -> None:
    with claim.store.read() as connection:
        job, run = get_job(connection, claim.job), get_run(connection, claim.run)
    if job.kind == "train" and run.system and run.system.settings:
        from biasline.jobs.translation_training import train_translator

        train_translator(claim, run.system.settings, run.seed)
    elif job.kind == "train":
        from biasline.jobs.training import train_run

        train_run(claim)
    elif job.kind == "corpus":
        from biasline.jobs.corpora import count_corpus

        count_corpus(claim)
    elif job.kind == "debias":
        from biasline.jobs.debiasing import write_debiased

        write_debiased(claim, job)
    elif job.kind == "trace":
        from biasline.jobs.tracing import trace_word

        trace_word(claim, job, run)
    elif job.kind == "fetch":
        from biasline.jobs.translators import fetch_translator

        fetch_translator(claim)
    elif job.kind == "translate":
        from biasline.jobs.translation_scoring import answer_inquiry

        answer_inquiry(claim, job, run)
    elif run.system:
        from biasline.jobs.translation_scoring import score_system

        score_system(claim, job, run, run.system)
    else:
        from biasline.jobs.measuring import measure_checkpoint

        measure_checkpoint(claim)
