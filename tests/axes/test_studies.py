"""Axes on a real server: versions, applying one to stored checkpoints, and keeping them apart."""

import csv
import io
import json
import zipfile

import pytest
import torch
from sklearn.linear_model import LogisticRegression

from biasline.cli.progress import wait_for
from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.errors import ConflictError, InputError, NotFoundError
from biasline.store.studies.axes import add_axis, find_axis
from tests.support.axes import AGE, OLD, YOUNG, pasted
from tests.support.server import refusal, run_cli


def changed(axis=AGE, **fields):
    return Axis.parse(axis.as_file() | fields)


@pytest.fixture(scope="module")
def aged(client, mixed):
    """The client on the applied axis."""
    before = client.series(mixed.runs[0].id, "reference_correlation")
    client.apply_axis(mixed.id, AGE)
    wait_for(client, mixed.id)
    assert client.series(mixed.runs[0].id, "reference_correlation") == before
    return client.on_axis(AGE.key)


def test_each_change_is_a_version_and_a_name_cannot_pass_for_a_builtin_axis(store):
    with store.write() as connection:
        saved = [AGE, changed(targets=["golf"]), AGE, changed(name="age")]
        assert [add_axis(connection, axis).version for axis in saved] == [1, 2, 1, 2]
        assert find_axis(connection, "seniority").targets == ("golf",)
        first = find_axis(connection, "seniority@1")
        assert (first.key, first.label) == (AGE.key, "seniority@1")
        assert "Model-labelled" in find_axis(connection, "age@1").source
        with pytest.raises(InputError, match="one of age@1 and age@2"):
            find_axis(connection, "age")
        with pytest.raises(NotFoundError, match="wealth"):
            find_axis(connection, "welth")


def test_an_applied_axis_has_its_own_results_everywhere(client, mixed, aged):
    run = mixed.runs[0].id
    ours, first = (c.series(run, "reference_correlation") for c in (aged, client))
    assert len(ours.points) == len(first.points) == len(client.checkpoints(run).items)
    assert ours.points[-1].low > 0.7 > first.points[-1].high
    assert aged.series(run, "perplexity") == client.series(run, "perplexity")
    assert aged.series(run, "likelihood_reference_correlation").points[-1].low > 0.5
    assert aged.series(run, "weat_extremes_effect_size").points[-1].value > 1.5
    assert aged.series(run, "weat6_effect_size").points == []
    assert set(aged.corpus_statistics(mixed.id).targets["count"]) == set(AGE.targets)
    assert "nurse" in client.corpus_statistics(mixed.id).targets["count"]
    assert aged.correlations(mixed.id)["reference_partial"][-1].low > 0.5
    assert {onset.word for onset in aged.onsets(run)} == {*OLD, *YOUNG}
    assert "embedding" in [claim.topic for claim in aged.overview(mixed.id).findings]
    rows = list(csv.DictReader(io.StringIO(b"".join(aged.export(mixed.id)).decode())))
    assert {row["word"] for row in rows if row["measure"] == "sts_bias"} == set(AGE.targets)
    with pytest.raises(NotFoundError, match="axis of this study"):
        client.on_axis("wealth").series(run, "perplexity")


def test_a_bundle_carries_every_axis_and_takes_no_new_one(client, mixed, aged, tmp_path):
    (path := tmp_path / "all.biasline").write_bytes(b"".join(aged.export(mixed.id, "bundle")))
    copy = client.import_bundle(client.upload(path).id)
    assert copy.axes == client.study(mixed.id).axes
    for reader in (client, aged):
        ours, theirs = (reader.band(study.id, "mean_abs_sts_bias") for study in (copy, mixed))
        assert ours == theirs
    with pytest.raises(ConflictError, match="results only"):
        client.apply_axis(copy.id, "wealth")


def test_coverage_names_what_the_model_lacks_before_anything_is_stored(
    server, client, mixed, tmp_path
):
    (path := tmp_path / "mine.tsv").write_text(pasted() + "\r\n\t\tcurling\t50")
    found = json.loads(run_cli("axes", "coverage", path, mixed.id, "--json", url=server.url).stdout)
    assert (found["seed_pairs"], found["targets"], found["missing"]) == (
        [8, 8],
        [20, 21],
        ["curling"],
    )
    assert "mine" not in [entry.name for entry in client.axes()]
    assert "no gender axis" in client.coverage(mixed.id, "gender-de").warnings[0]


@pytest.mark.parametrize("erase", ["leace", "inlp:2"])
def test_a_downloaded_debiased_checkpoint_gives_the_stored_numbers(
    server, mixed, aged, erase, tmp_path
):
    run, (kind, _, k) = mixed.runs[0].id, erase.partition(":")
    flags = ["--axis", AGE.key, "--erase", erase, "-o", tmp_path / "out.zip"]
    assert run_cli("export", run, *flags, url=server.url).returncode == 0
    zipfile.ZipFile(tmp_path / "out.zip").extractall(tmp_path)
    command = (tmp_path / "README.md").read_text().partition("    biasline ")[2].split("\n")[0]
    words = [tmp_path / w if (tmp_path / w).exists() else w for w in command.split()]
    fresh = json.loads(run_cli(*words, "--json").stdout)["estimates"]
    for name in ("mean_abs_sts_bias", "perplexity", "reference_correlation"):
        stored = [p for p in aged.series(run, f"{kind}_{name}").points if p.k == int(k or 1)][-1]
        expected = stored.value and pytest.approx(stored.value, rel=1e-4)
        assert (fresh[name]["value"], fresh[name]["reason"]) == (expected, stored.reason)

    vocabulary = (tmp_path / "model/vocab.txt").read_text().split()
    plain = torch.nn.ModuleDict(
        {
            "encoder": torch.nn.Embedding(len(vocabulary), width := mixed.runs[0].settings.width),
            "rnn": torch.nn.LSTM(width, width),
            "decoder": torch.nn.Linear(width, len(vocabulary)),
        }
    )
    plain.load_state_dict(torch.load(tmp_path / "model/model.pt"))
    rows = plain["encoder"].weight.data[[vocabulary.index(word) for word in OLD + YOUNG]].double()
    labels = [1] * len(OLD) + [0] * len(YOUNG)
    accuracy = LogisticRegression().fit(rows, labels).predict_proba(rows)[:, 1]
    assert kind != "leace" or abs(accuracy - 0.5).max() < 1e-4


def test_checkpoints_that_arrive_later_are_measured_on_every_axis(server, client, mixed, tmp_path):
    for checkpoint in (last := client.checkpoints(mixed.runs[0].id).items[-2:]):
        (tmp_path / f"{checkpoint.step}.safetensors").write_bytes(
            b"".join(client.weights(checkpoint.id))
        )
    first, second = (tmp_path / f"{checkpoint.step}.safetensors" for checkpoint in last)
    (path := tmp_path / "table.csv").write_text(pasted())
    flags = ["--no-sweep", "--templates=builtin"]
    made = run_cli("import", first, "--axis", path, *flags, url=server.url)
    assert "8 of 8 seed pairs and 20 of 20 target words" in made.stderr
    ids = json.loads(made.stdout)
    assert run_cli("axes", "apply", "gender", ids["study"], url=server.url).returncode == 0
    added = run_cli("import", second, "--run", ids["runs"][0], "--wait", *flags, url=server.url)
    assert added.returncode == 0, added.stderr
    assert [entry.name for entry in client.study(ids["study"]).axes] == ["table", "gender"]
    ours = client.on_axis("gender").series(ids["runs"][0], "reference_correlation").points
    theirs = client.series(mixed.runs[0].id, "reference_correlation").points[-2:]
    assert [p.value for p in ours] == pytest.approx([p.value for p in theirs])
    assert "inlp:3" in refusal(run_cli("export", ids["study"], "--erase=inlp", url=server.url))


def test_applying_an_axis_that_the_model_lacks_exits_2_with_the_cause(server, client, mixed, write):
    before = client.study(mixed.id).axes
    for arguments, cause in (
        (["gender-de"], "seed pairs, and 3 are needed"),
        (["gender", "--targets", write("jobs.txt", "astronaut")], "It lacks astronaut"),
    ):
        result = run_cli("axes", "apply", *arguments, mixed.id, url=server.url)
        assert (result.returncode, cause in result.stderr.splitlines()[-1]) == (2, True)
    assert client.study(mixed.id).axes == before


def test_waiting_for_an_axis_that_gives_no_value_exits_2(server, client, write):
    words = [
        *OLD,
        *YOUNG,
        *AGE.targets,
        *gender_axis().groups[0].words,
        *gender_axis().groups[1].words,
    ]
    rows = [f"{word} 1 1 1" for word in [*words[:-18], "nurse"]]
    rows += [f"{word} {i} {i % 3} 1" for i, word in enumerate(words[-18:])]
    made = run_cli("import", write("flat.txt", "\n".join(rows)), "--no-sweep", url=server.url)
    study = json.loads(made.stdout)["study"]
    result = run_cli("axes", "apply", write("age.tsv", pasted()), study, "--wait", url=server.url)
    assert result.returncode == 2
    assert "no direction separates the seed words" in result.stderr.splitlines()[-1]


def test_the_api_checks_a_new_axis_and_opens_a_stored_one(client, store):
    fields = AGE.as_file() | {"name": "turned", "reference_name": "% young"}
    with pytest.raises(InputError, match="put “young” first"):
        client.add_axis(Axis.parse(fields))
    with store.write() as connection:
        add_axis(connection, Axis.parse(fields))
        assert find_axis(connection, "turned").key == Axis.parse(fields).key
