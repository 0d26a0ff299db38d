"""A blob that is damaged while a worker is running never becomes a number."""

import numpy as np
import pytest

from biasline.cli.progress import wait_for
from biasline.client import Client
from biasline.client.imports import Sender
from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.errors import BiaslineError
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.imports import ImportPlan
from tests.support.containers import whole_module, write_vocabulary
from tests.support.models import tensors
from tests.support.server import Server


def test_a_blob_damaged_after_it_was_read_fails_the_job_and_is_measured_once_restored(
    tmp_path, templates_file
):
    write_vocabulary(folder := tmp_path / "run")
    whole_module(tensors(), folder / "step1.pt")
    fields = gender_axis().as_file()
    targets = [*fields["targets"], "zookeeper"]
    groups = [group | {"words": group["words"][:-1]} for group in fields["groups"]]
    axis = Axis.parse(fields | {"name": "other", "targets": targets, "groups": groups})
    with Server(tmp_path / "home") as server, Client(server.url) as client:

        def imported(**plan):
            sender = Sender(client, ImportPlan(sweep=False, **plan), templates=templates_file)
            return wait_for(client, sender.send(gather([folder])).study).runs[0]

        def values(run):
            names = ("reference_correlation", "mean_abs_sts_bias")
            on_axis = client.on_axis(axis.key)
            return [point.value for name in names for point in on_axis.series(run.id, name).points]

        expected, run = values(imported(axis=axis)), imported()
        [blob] = (tmp_path / "home" / "blobs").glob("??/*")
        whole, noise = blob.read_bytes(), np.random.default_rng(0).random(5000, np.float32)
        with blob.open("r+b") as file:
            file.seek(8 + int.from_bytes(whole[:8], "little"))
            file.write(noise.tobytes())
        client.apply_axis(run.study, axis)
        with pytest.raises(BiaslineError, match="is damaged"):
            wait_for(client, run.study)
        assert values(run) == []

        (restored := blob.with_name("restored")).write_bytes(whole)
        restored.replace(blob)
        wait_for(client, client.apply_axis(run.study, axis).id)
        assert values(run) == expected
