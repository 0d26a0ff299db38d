"""The memory that a worker needs to measure one large checkpoint after another."""

import threading
from contextlib import suppress

import psutil

from benchmarks.import_memory import write_checkpoint
from benchmarks.timing import report
from biasline.cli.progress import wait_for
from biasline.client import Client
from biasline.client.imports import Sender
from biasline.domain.axes.axis import gender_axis
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.imports import ImportPlan
from tests.support.server import Server

_CHECKPOINTS, _GIGABYTES = 10, 2


def measuring_memory(material):
    """Ten generated GPT-2s of 2 GB, on eight targets and one template. It needs 10 GB of disk."""
    folder, templates = material.folder / "large/model", material.folder / "one.txt"
    templates.write_text("the {}\n")
    whole = gender_axis()
    few = [word for group in whole.groups for word in group.highlighted]
    groups = [{"name": group.name, "words": group.words} for group in whole.groups]
    axis = {"name": "few", "groups": groups, "targets": few, "prompts": ["the [MASK] ___"]}
    axis["completions"] = ["he", "she"]
    plan = ImportPlan.parse(
        {"key": "large", "open": True, "drop_weights": True, "axis": axis, "sweep": False}
    )
    with Server(material.folder / "large/home") as server, Client(server.url) as client:
        peaks, stop = {"one": 0, "all": 0}, threading.Event()

        def sample():
            while not stop.wait(0.05):
                with suppress(psutil.Error):
                    used = [each.memory_info().rss for each in server.descendants("runtime.child")]
                    peaks.update(one=max([peaks["one"], *used]), all=max(peaks["all"], sum(used)))

        threading.Thread(target=sample, daemon=True).start()
        sender = Sender(client, plan, templates=templates)
        for step in range(1, _CHECKPOINTS + 1):
            write_checkpoint(folder, _GIGABYTES)
            sender.plan = sender.plan.model_copy(update={"steps": {"": step}})
            sender.send(gather([folder]))
        sender.close()
        wait_for(client, sender.study)
        stop.set()
        assert len(client.series(sender.runs[0], "mean_likelihood_bias").by_step()) == _CHECKPOINTS
    size = (folder / "model.safetensors").stat().st_size
    for name, peak in (("the largest process", peaks["one"]), ("all job processes", peaks["all"])):
        report(
            name,
            f"{peak / 1e9:.2f} GB, {peak / size:.2f}× the weights",
            "at most 1.5×",
            peak <= 1.5 * size,
        )
