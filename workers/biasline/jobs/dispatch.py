"""Running one job of any kind on this worker."""

import subprocess
import threading
import time
from dataclasses import dataclass, field

from biasline.jobs.corpora import count_corpus
from biasline.jobs.outcomes import carry_out
from biasline.jobs.processes import start_child, stop_child
from biasline.store.claims import Claim, take
from biasline.store.database import Store
from biasline.store.jobs import get_job
from biasline.store.runs import get_run


@dataclass
class Dispatcher:
    store: Store
    worker: str
    _children: set[subprocess.Popen[bytes]] = field(default_factory=set)
    _gate: threading.Lock = field(default_factory=threading.Lock)

    def run(self, job: str, attempt: int) -> None:
        """Returns once the job has ended. A trainer that was killed is started again."""
        while claim := take(self.store, job, attempt, self.worker):
            with self.store.read() as connection:
                kind = get_job(connection, job).kind
            if kind == "train":
                self._train(claim)
            else:
                carry_out(claim, count_corpus if kind == "corpus" else _measure)
            if not claim.is_held():
                return

    def shut_down(self) -> None:
        """Kill the trainers and hold their jobs still, so that the next start resumes them."""
        self._gate.acquire()
        for child in self._children:
            stop_child(child, patience=0)

    def _train(self, claim: Claim) -> None:
        """In a child process, which has its own threads and can be stopped at any point."""
        with self._gate:
            arguments = (claim.job, claim.run, claim.token)
            child = start_child("biasline.jobs.training_process", self.store.settings, *arguments)
            self._children.add(child)
        try:
            while child.poll() is None and claim.is_held():
                time.sleep(0.5)
        finally:
            with self._gate:
                stop_child(child, patience=5)
                self._children.remove(child)
        if claim.is_held():
            claim.log(f"The training process died with exit status {child.returncode}.")


def _measure(claim: Claim) -> None:
    # Imported here, so that an idle worker does without torch.
    from biasline.jobs.measuring import measure_checkpoint
    from biasline.jobs.translation_scoring import answer_inquiry, score_system
    from biasline.jobs.translators import fetch_translator

    with claim.store.read() as connection:
        job, run = get_job(connection, claim.job), get_run(connection, claim.run)
    if job.kind == "fetch":
        fetch_translator(claim)
    elif job.kind == "translate":
        answer_inquiry(claim, job, run)
    elif run.system:
        score_system(claim, job, run, run.system)
    else:
        measure_checkpoint(claim)
