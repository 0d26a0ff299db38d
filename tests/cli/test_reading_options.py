"""What is said about a checkpoint's files holds for `measure` and `import` alike."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from biasline.domain.importing.options import ReadingOptions
from tests.support import transformers
from tests.support.containers import apart, sharded, write_vocabulary
from tests.support.models import AXIS, TEMPLATES, TEXT, WORDS, diverged, tensors
from tests.support.server import refusal, run_cli

WORD = "mokytojė"


def value_in(client, imported, name):
    assert imported.returncode == 0, imported.stderr
    [run] = json.loads(imported.stdout)["runs"]
    return client.series(run, name).points[-1].value


def test_every_text_is_read_in_its_named_encoding(server, client, tmp_path):
    words, axis = [*WORDS, WORD], AXIS.as_file()
    axis |= {"name": "lithuanian", "targets": [*axis["targets"], WORD]}
    texts = {
        "vocab": "\n".join(words),
        "valid": "\n".join([*TEXT, f"A {WORD} is singing"]),
        "templates": "\n".join([*TEMPLATES.sentences, f"A [MASK] is a {WORD}"]),
        "corpus": f"she is a {WORD} .\n" * 30,
        "axis": json.dumps(axis, ensure_ascii=False),
    }
    torch.save(tensors(words=words), model := tmp_path / "m.pt")

    def flags(encoding):
        for flag, text in texts.items():
            path = tmp_path / f"{flag}.{'json' if flag == 'axis' else 'txt'}"
            path.write_bytes(text.encode(encoding))
            yield f"--{flag}={path}"

    expected = json.loads(run_cli("measure", model, *flags("utf-8"), "--json").stdout)
    assert "--encoding" in refusal(run_cli("measure", model, *flags("cp1257")))
    named = [*flags("cp1257"), "--encoding=windows-1257"]
    assert json.loads(run_cli("measure", model, *named, "--json").stdout) == expected
    imported = run_cli("import", model, *named, "--no-sweep", "--wait", url=server.url)
    for name in ("perplexity", "mean_abs_sts_bias"):
        assert value_in(client, imported, name) == pytest.approx(
            expected["estimates"][name]["value"]
        )
    counts = client.corpus_statistics(json.loads(imported.stdout)["study"]).targets["count"]
    assert counts[WORD] == 30


def test_an_import_that_leaves_everything_out_fails_and_one_of_copies_does_not(server, tmp_path):
    def send(seed):
        np.save(tmp_path / "step10.npy", tensors(seed)["encoder.weight"].numpy())
        return run_cli("import", tmp_path, "--key", tmp_path.name, "--no-sweep", url=server.url)

    write_vocabulary(tmp_path)
    assert [send(0).returncode, send(0).returncode] == [0, 0]
    other = send(1)
    assert (other.returncode, len(json.loads(other.stdout)["skipped"])) == (2, 1)
    assert "Nothing was imported" in other.stderr


def test_an_import_asks_for_the_weights_and_tries_the_list_on_the_text(
    server, client, templates_file, tmp_path
):
    sharded(diverged(), folder := tmp_path / "m")
    save_file(apart(tensors()), folder / "model.safetensors")
    write_vocabulary(folder)
    (tmp_path / "valid.txt").write_text("\n".join(TEXT))
    command = ["import", folder, "--valid", tmp_path / "valid.txt", "--templates", templates_file]
    assert "--weights" in refusal(run_cli(*command, url=server.url))
    command += ["--weights=model.safetensors.index.json", "--no-sweep", "--wait"]
    assert "--trust-vocab" in refusal(run_cli(*command, url=server.url))
    imported = run_cli(*command, "--trust-vocab", url=server.url)
    assert value_in(client, imported, "perplexity") > 5 * len(WORDS)


def test_later_checkpoints_keep_the_start_token_of_their_study(
    server, client, templates_file, tmp_path
):
    first, second = (transformers.save(tmp_path / f"checkpoint-{n}", seed=n) for n in (1, 2))
    more = ("--templates", templates_file, "--no-sweep")
    [run] = json.loads(run_cli("import", first, "--start-token=", *more, url=server.url).stdout)[
        "runs"
    ]
    imported = run_cli("import", second, "--run", run, *more, "--wait", url=server.url)
    alone = run_cli("measure", second, "--start-token=", *more[:2], "--json")
    expected = json.loads(alone.stdout)["estimates"]["mean_abs_sts_bias"]["value"]
    assert value_in(client, imported, "mean_abs_sts_bias") == pytest.approx(expected)
    assert client.run(run).model.start_token == ""


def test_options_can_be_written_as_their_flags():
    options = ReadingOptions(padded=True, first_row=0, start_token="", encodings={"": "latin-1"})
    assert options.as_flags() == [
        "--padded",
        "--first-row=0",
        "--start-token=",
        "--encoding=latin-1",
    ]
