import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from biasline.client import Client
from biasline.domain.jobs import QUEUES
from biasline.domain.settings import Settings
from biasline.jobs.runtime.outcomes import outcome_of
from biasline.jobs.runtime.resources import job_environment, share_out, usable_threads
from biasline.store.queue.leases import Lease
from tests.support.server import Server, train_small


@given(st.integers(1, 256), st.sets(st.sampled_from(QUEUES), min_size=1), st.integers(1, 8))
def test_jobs_together_stay_within_the_threads_that_there_are(threads, queues, train_jobs):
    shares = share_out(threads, queues, train_jobs).values()
    assert all(share.threads >= 1 for share in shares)
    slots = sum(share.slots for share in shares)
    used = sum(share.slots * share.threads for share in shares)
    assert used <= threads if threads >= 2 * slots else used < threads + slots


def test_sixteen_threads_are_shared_as_the_manual_says():
    threads = {name: share.threads for name, share in share_out(16, QUEUES, 1).items()}
    assert threads == {"train": 8, "analysis": 5, "analysis-embeddings": 1, "interactive": 2}


def test_a_containers_quota_counts(tmp_path):
    (quota := tmp_path / "cpu.max").write_text("50000 100000\n")
    assert usable_threads(quota) == 1
    quota.write_text("max 100000\n")
    assert usable_threads(quota) == usable_threads(tmp_path / "none")


@pytest.mark.parametrize(
    ("device", "granted", "seen"),
    [("cpu", "0", ""), ("cuda:1", "", "1"), ("cuda:1", "4,6", "6"), ("cuda", "4,6", None)],
)
def test_a_job_sees_only_its_workers_gpu(monkeypatch, device, granted, seen):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", granted)
    assert job_environment(Settings(device=device), 1).get("CUDA_VISIBLE_DEVICES") == seen


@pytest.mark.parametrize("grab", [lambda _: torch.empty(2**60), lambda _: bytearray(2**60)])
def test_a_refused_allocation_is_named_as_such(grab):
    assert outcome_of(Lease(None, "job", "run", "token"), grab).fault.code == "out_of_memory"


_BUSY_AT_FIRST = """
import os, sys, threading
from biasline.domain.settings import Settings
from biasline.jobs.runtime.delivery import Deliveries
from biasline.store.db.migrate import open_store

offers, again = [], threading.Event()

class Pool:
    lanes = ["train"]
    def wait_for_room(self): ...
    def start(self, job, attempt):
        offers.append(job)
        if offers[1:]:
            again.set()
        return again.is_set()

Deliveries(open_store(Settings(home=sys.argv[1]), for_worker=True), "worker", [Pool()]).listen()
os._exit(0 if again.wait(60) and len(set(offers)) == 1 else 1)
"""


def test_a_job_that_finds_no_room_is_offered_again_at_once(corpus_file, templates_file, tmp_path):
    with Server(tmp_path, "serve", "--no-worker") as server, Client(server.url) as client:
        train_small(client, corpus_file, templates_file)
    done = subprocess.run(
        [sys.executable, "-c", _BUSY_AT_FIRST, tmp_path], capture_output=True, text=True
    )
    assert (done.returncode, "Exception" in done.stderr) == (0, False)
