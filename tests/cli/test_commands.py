import json
import socket
import subprocess
import sys

import pytest
import torch

from biasline.client import Client
from biasline.corpus.planted import write_planted
from biasline.domain.team.review import StudyChange
from tests.support.models import WORDS, tensors
from tests.support.ports import free_port
from tests.support.server import Server, refusal, run_cli


def files_in(home):
    return {*home.glob("blobs/??/*"), *(home / "uploads").rglob("*")}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (bytes(range(256)) * 99, "is a binary file"),
        (b"he and she\n" * 50, "is too small: it has 200 tokens"),
        (b"the cat sat on the mat .\n" * 5000, "lacks the gender words"),
    ],
    ids=["empty", "blank", "binary", "small", "no gendered words"],
)
def test_a_bad_corpus_gets_one_sentence_and_leaves_nothing(
    server, client, tmp_path, content, cause
):
    (tmp_path / "mine.txt").write_bytes(content)
    before = client.studies().total, files_in(server.home)
    result = run_cli("train", "--corpus", tmp_path / "mine.txt", url=server.url)
    assert refusal(result).startswith(f"mine.txt {cause}")
    assert result.stdout == ""
    assert (client.studies().total, files_in(server.home)) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train --corpus generated --set dropuot=0.1", "did you mean 'dropout'?"),
        ("train --corpus generated --preset smal", "did you mean 'small'?"),
        ("train --corpus generated --sedes 2", "--seeds"),
        ("train --corpus generated --seeds 101", "limit of 100"),
        ("train --corpus nowhere.txt", "no file or folder nowhere.txt"),
        ("train --corpus generated", "start one with `biasline serve`"),
        ("export study-1 --format xls", "no format 'xls'"),
        ("import pyproject.toml", "There is no checkpoint in pyproject.toml"),
        ("serve --host 0.0.0.0", "There are no accounts"),
        ("worker --queue trian", "did you mean 'train'?"),
    ],
)
def test_a_wrong_argument_gets_one_sentence(arguments, cause):
    assert cause in refusal(run_cli(*arguments.split(), url=f"http://127.0.0.1:{free_port()}"))


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_port_in_use_gets_one_sentence_and_creates_nothing(command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run_cli(command, "--port", port, home=tmp_path / "home")
    assert refusal(result) == f"Port {port} is in use on 127.0.0.1; choose another with --port."
    assert not (tmp_path / "home").exists()


def test_an_exported_checkpoint_measures_as_it_did_in_the_study(
    server, client, study, templates_file, tmp_path
):
    run, path = study.runs[0], tmp_path / "weights.safetensors"
    assert run_cli("export", run.id, "-o", path, url=server.url).returncode == 0
    result = run_cli(
        "measure", path, "--templates", templates_file, "--json", home=tmp_path / "home"
    )
    found = json.loads(result.stdout)
    for name in ("probe_accuracy", "reference_correlation", "mean_abs_sts_bias"):
        stored = client.series(run.id, name)
        assert found["estimates"][name]["value"] == pytest.approx(stored.points[-1].value)
    assert (found["perplexity"], found["inlp"]) == (None, [])
    assert not (tmp_path / "home").exists()


def test_measure_prints_tables_for_a_state_dict_on_another_axis(tmp_path):
    words = [*WORDS, "[bold]x"]
    torch.save(tensors(words=words), tmp_path / "model.pt")
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    groups = [
        {"name": "royal", "words": ["king", "queen", "duke"]},
        {"name": "plain", "words": ["man", "woman", "boy"]},
    ]
    axis = {
        "name": "rank",
        "groups": groups,
        "targets": ["[bold]x", "nurse"],
        "templates": ["A {} left"],
    }
    (tmp_path / "axis.json").write_text(json.dumps(axis))
    options = ["--vocab", tmp_path / "vocab.txt", "--axis", tmp_path / "axis.json", "--inlp", 1]
    printed = run_cli("measure", tmp_path / "model.pt", *options).stdout
    for text in (
        "← plain · royal →",
        "[bold]x",
        "INLP, k = 1",
        "3 word families",
        "Templates: rank axis",
    ):
        assert text in " ".join(printed.split())


def test_corpus_stats_labels_generated_text_and_leaves_undefined_values_null(tmp_path):
    assert run_cli("corpus", "stats", "generated").stdout.endswith("tokens of generated text.\n")
    (tmp_path / "text.txt").write_text("The nurse said she left. It rained.")
    found = json.loads(
        run_cli("corpus", "stats", tmp_path / "text.txt", "--focus", "--json").stdout
    )
    assert (found["tokens"], found["selected"]) == (6, True)
    nurse = {"count": 1, "pmi_a": None, "pmi_b": 0, "pmi_difference": None}
    assert found["targets"]["nurse"] == nurse | {"reason": "there is no co-occurrence"}


def test_a_failed_export_leaves_the_older_file(server, tmp_path):
    (tmp_path / "out.csv").write_text("older")
    result = run_cli("export", "study-none", "-o", tmp_path / "out.csv", url=server.url)
    assert "no study 'study-none'" in refusal(result)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def test_export_writes_no_csv_under_the_name_of_an_archive(server, study, tmp_path):
    result = run_cli("export", study.id, "-o", tmp_path / "out.zip", url=server.url)
    assert "no .zip file; end its name in one of .csv, .json, .biasline" in refusal(result)
    assert not any(tmp_path.iterdir())


def test_import_reads_what_export_wrote(server, study, tmp_path):
    path = tmp_path / "run.biasline"
    run_cli("export", study.runs[1].id, "--format", "bundle", "-o", path, url=server.url)
    ids = json.loads(run_cli("import", path, "--wait", url=server.url).stdout)
    with Client(server.url) as client:
        ours, theirs = (
            client.series(run, "perplexity") for run in (*ids["runs"], study.runs[1].id)
        )
    assert ours == theirs


def test_the_demo_prefers_wikipedia_when_it_is_at_hand(tmp_path, data_dir):
    with Server(tmp_path, "demo", data_dir=data_dir) as demo, Client(demo.url) as client:
        live = client.study([s for s in client.studies().items if not s.imported][1].id)
        assert (live.corpus.name, live.preset, live.templates.name) == (
            "wikipedia-people",
            "small",
            "sts-b",
        )
        demo.process.terminate()
        assert "the Wikipedia text in BIASLINE_DATA_DIR" in demo.process.stdout.read()


def test_help_describes_each_command_in_full_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "biasline.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Train a study on the server at BIASLINE_URL" in " ".join(result.stdout.split())
    assert "...\n" not in result.stdout.partition("Commands:")[2]
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "rich.markdown", "sqlalchemy", "torch"}


def test_the_demo_started_again_resumes_its_studies_and_a_changed_text_gets_its_own(tmp_path):
    corpus = write_planted(tmp_path / "text.txt", lines=12_000)

    def start():
        """Whether each live study is at work. They are left cancelled and renamed."""
        with Server(tmp_path, "demo", "--corpus", corpus) as demo, Client(demo.url) as client:
            live = [client.study(s.id) for s in client.studies().items if not s.imported]
            for study in live:
                if study.status != "cancelled":
                    client.cancel_study(study.id)
                client.change_study(study.id, StudyChange(version=study.version, name="Mine"))
            return {study.id: study.status != "cancelled" for study in live}

    first = start()
    assert [*first.values()] == [True, True]
    assert start() == first
    write_planted(corpus, lines=13_000)
    assert len(start().keys() - first.keys()) == 1
