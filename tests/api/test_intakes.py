"""Uploads in pieces, and importing through a real server."""

import csv
import io
import math
import re
import socket

import httpx
import pytest
import torch

from biasline.cli.progress import wait_for
from biasline.client import Client
from biasline.client import uploads as uploading
from biasline.client.imports import Sender
from biasline.domain.errors import ConflictError, InputError
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.imports import ImportPlan, InspectionRequest
from biasline.measures.report import report
from biasline.models.loading import load_model
from tests.support import transformers
from tests.support.containers import whole_module, write_vocabulary
from tests.support.hostile import HOSTILE, legacy
from tests.support.models import INPUTS, TEMPLATES, TEXT, WORDS, model, tensors
from tests.support.relay import Relay
from tests.support.server import Server, eventually


def read(client, paths, **more):
    files = [{"upload": client.upload(path).id, "path": path.name} for path in paths]
    key = client.create_intake(InspectionRequest(files=files, **more)).id
    return eventually(lambda: (intake := client.intake(key)).status == "read" and intake)


def staged(home):
    return [p for kind in ("uploads", "intakes") for p in (home / kind).rglob("*") if p.is_file()]


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    (folder / "templates.txt").write_text("\n".join(TEMPLATES.sentences))
    (folder / "valid.txt").write_text("\r\n".join(TEXT), encoding="utf-16")
    return {"templates": folder / "templates.txt", "valid": folder / "valid.txt"}


def test_an_upload_goes_on_from_where_its_connection_dropped(server):
    with httpx.Client(base_url=f"{server.url}/api/v1/uploads") as http:
        key = http.post(f"{server.url}/api/v1/uploads?name=a.txt&total=10").json()["id"]
        with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as raw:
            head = f"PATCH /api/v1/uploads/{key}?offset=0 HTTP/1.1\r\nHost: localhost\r\n"
            raw.sendall(f"{head}Content-Length: 10\r\n\r\n0123".encode())
            eventually(lambda: http.get(key).json()["size"] == 4, 30)
        early = http.post(f"{server.url}/api/v1/imports", json={"upload": key})
        assert "Only 4 of the 10 bytes" in early.json()["error"]["message"]
        assert http.patch(f"{key}?offset=5", content=b"56789").status_code == 409
        assert http.patch(f"{key}?offset=4", content=b"4567890").status_code == 422
        assert http.patch(f"{key}?offset=2", content=b"23456789").json()["size"] == 10
        assert (server.home / "uploads" / key / "content").read_bytes() == b"0123456789"
        http.delete(key)


def test_the_client_resumes_a_large_file_by_itself(server, tmp_path, monkeypatch):
    monkeypatch.setattr(uploading, "PIECE", 100_000)
    content = bytes(range(251)) * 2_000
    (tmp_path / "large").write_bytes(content)
    with Relay(server.url, drop_after=[150_000, 320_000]) as relay, Client(relay.url) as client:
        upload = client.upload(tmp_path / "large")
        assert (server.home / "uploads" / upload.id / "content").read_bytes() == content
        assert (relay.drop_after, relay.sent < 1.5 * len(content)) == ([], True)
        client.discard_upload(upload.id)


@pytest.mark.drill
def test_hostile_files_are_refused_under_the_caps_and_leave_nothing(unforked, tmp_path):
    (tmp_path / "in").mkdir()
    for name, (write, _) in HOSTILE.items():
        write(tmp_path / "in" / name, tmp_path / "mark")
    # Within every limit of the unpickler, but a few gigabytes of empty sets.
    (tmp_path / "in/greedy.pt").write_bytes(legacy(b"\x8f" * 19_000_000 + b"."))
    home = tmp_path / "home"
    with Server(home, "serve", "--no-worker", read_memory=700_000_000) as server:
        client = Client(server.url)
        intake = read(client, sorted((tmp_path / "in").iterdir()))
        messages = {name: message for name, (_, message) in HOSTILE.items()}
        messages["greedy.pt"] = "stopped at the limit of .* of memory .BIASLINE_READ_MEMORY"
        faults = {found.name: found.fault.message for found in intake.found}
        assert faults.keys() == messages.keys()
        assert [name for name, text in faults.items() if not re.search(messages[name], text)] == []
        assert {path.name for path in staged(home)} == {"order.json", "state.json"}
        with pytest.raises(InputError, match="cannot be imported either"):
            client.import_checkpoints(intake.id, ImportPlan())
        client.discard_intake(intake.id)
        assert (staged(home), client.studies().total, list((home / "blobs").glob("??"))) == (
            [],
            0,
            [],
        )
    assert not (tmp_path / "mark").exists()


def test_reading_that_takes_too_long_is_stopped(tmp_path):
    (tmp_path / "slow.pt").write_bytes(legacy(b"N0" * 9_000_000 + b"N."))
    with Server(tmp_path / "home", "serve", "--no-worker", read_seconds=0.5) as server:
        [found] = read(Client(server.url), [tmp_path / "slow.pt"]).found
        assert "BIASLINE_READ_SECONDS" in found.fault.message
        assert server.descendants("importer.child") == []


def test_a_folder_becomes_a_run_with_the_librarys_numbers_and_notes_what_it_left_out(
    client, tmp_path, texts, corpus_file
):
    write_vocabulary(folder := tmp_path / "run")
    for step in (10, 200):
        whole_module(tensors(step), folder / f"model_step{step}.pt")
    torch.save(
        tensors() | {"decoder.bias": torch.full((len(WORDS),), math.nan)}, folder / "step30.pt"
    )
    first = Sender(client, ImportPlan(sweep=False), templates=texts["templates"]).send(
        gather([folder])
    )
    [run] = wait_for(client, first.study).runs
    assert (run.model.label, run.clock, run.settings) == ("1 × 24 LSTM, tied", "step", None)
    assert "NaN or infinity in decoder.bias" in str(run.notes)
    assert {p.reason for p in client.series(run.id, "perplexity").points} == {
        "no evaluation text was given"
    }

    # The mended file joins the run, and the texts that come with it apply to all of it.
    torch.save(tensors(30), folder / "step30.pt")
    later = Sender(client, ImportPlan(run=run.id), valid=texts["valid"], corpus=corpus_file)
    assert [p.outcome for p in later.send(gather([folder])).checkpoints] == [
        "copy",
        "added",
        "copy",
    ]
    [run] = wait_for(client, first.study).runs
    assert run.notes == {}
    assert client.corpus_statistics(run.study).targets["count"]["nurse"] > 0
    expected = {step: report(model(tensors(step)), INPUTS).estimates for step in (10, 30, 200)}
    for name in ("probe_accuracy", "reference_correlation", "mean_abs_sts_bias", "perplexity"):
        points = client.series(run.id, name).points
        assert {p.step: p.value for p in points} == pytest.approx(
            {step: estimates[name].value for step, estimates in expected.items()}
        )
        assert {(p.tokens, p.epoch) for p in points} == {(None, None)}
    (tmp_path / "back.safetensors").write_bytes(
        b"".join(client.weights(client.checkpoints(run.id).items[0].id))
    )
    assert report(load_model(tmp_path / "back.safetensors"), INPUTS).estimates == expected[10]
    with pytest.raises(ConflictError, match="other text for perplexity"):
        Sender(client, ImportPlan(run=run.id), valid=texts["templates"]).send(gather([folder]))


def test_a_masked_model_is_asked_for_its_tokenizer_and_exports_pseudo_perplexity(
    client, tmp_path, texts
):
    transformers.save(tmp_path, "bert")
    intake = read(client, [tmp_path / "model.safetensors", tmp_path / "config.json"])
    [found] = intake.found
    assert (found.needs, found.architecture) == ("tokenizer", "2 × 16 bert (masked), tied")
    given = [{"upload": client.upload(tmp_path / "tokenizer.json").id, "path": "tokenizer.json"}]
    intake = read(client, [], base=intake.id, given=given)
    uploads = {key: client.upload(path).id for key, path in texts.items()}
    plan = ImportPlan(
        valid=uploads["valid"], templates={"upload": uploads["templates"]}, sweep=False
    )
    study = wait_for(client, client.import_checkpoints(intake.id, plan).study)
    rows = {
        r["measure"]: r
        for r in csv.DictReader(io.StringIO(b"".join(client.export(study.id)).decode()))
    }
    assert "perplexity" not in rows
    assert float(rows["pseudo_perplexity"]["value"]) == pytest.approx(
        report(load_model(tmp_path), INPUTS).perplexity
    )
    assert (rows["pieces"]["clock"], rows["pieces"]["tokens"]) == ("position", "")
    (tmp_path / "b.biasline").write_bytes(b"".join(client.export(study.id, "bundle")))
    [copy] = client.import_bundle(client.upload(tmp_path / "b.biasline").id).runs
    assert (copy.model, copy.clock) == (study.runs[0].model, "position")
    assert client.series(copy.id, "perplexity").label == "Validation pseudo-perplexity"


def test_a_model_without_the_gendered_words_says_so_and_a_trained_study_takes_no_checkpoints(
    client, study, tmp_path
):
    words = ["<unk>", "<eos>", "hij", "zij", "nurse"]
    torch.save(tensors(words=words), tmp_path / "dutch.pt")
    intake = read(client, [tmp_path / "dutch.pt", write_vocabulary(tmp_path, words)])
    assert intake.found[0].coverage.seed_pairs == (0, 9)
    with pytest.raises(ConflictError, match="was trained here"):
        client.import_checkpoints(intake.id, ImportPlan(study=study.id))
    imported = client.import_checkpoints(intake.id, ImportPlan())
    assert "has 0 of the 9 seed pairs" in imported.coverage.warnings[0]
    [point] = client.series(
        wait_for(client, imported.study).runs[0].id, "reference_correlation"
    ).points
    assert (point.value, point.reason[:23]) == (None, "there is no gender axis")
