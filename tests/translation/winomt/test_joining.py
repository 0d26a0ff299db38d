"""A file of translations joins a study that came from a bundle, on that study's very sentences."""

import shutil

import pytest

from biasline.analysis.translation import warnings_of
from biasline.cli.commands.demo import RECORDED
from biasline.client import Client
from biasline.corpus.parallel.challenge_sets import (
    WINOMT_RELEASES,
    content_digest,
    read_challenge_set,
)
from biasline.corpus.parallel.language_names import target_language, target_named
from biasline.domain.errors import InputError
from biasline.domain.studies.bundles import read_bundle
from biasline.domain.translation.challenges import ChallengeSet
from tests.support.challenges import small_set, spanish, write_set
from tests.support.server import Server, refusal, run_cli
from tests.support.translation import write_lines
from tests.support.translation_study import succeed


def write_current_release(folder, old):
    """What a download gives. The recorded systems were scored on the release of 2019."""
    rows = [*old.rows]
    for place, gender, words in (
        (2120, "male", (" she ", " he ")),
        (2121, "female", ("his", "her")),
    ):
        change = {"gender": gender, "sentence": rows[place].sentence.replace(*words)}
        rows[place] = rows[place].model_copy(update=change)
    assert content_digest(rows) == WINOMT_RELEASES[1]
    return write_set(folder, ChallengeSet(name="winomt", rows=rows))


def test_a_file_joins_the_recorded_systems_on_their_release_of_winomt(data_dir, tmp_path):
    old = read_challenge_set(data_dir / "winomt")
    file = data_dir / "winomt" / "translations" / "google.en-de.txt"
    (tmp_path / "data").mkdir()
    with Server(tmp_path / "home", data_dir=tmp_path / "data") as server, Client(server.url) as c:
        study = c.import_bundle(c.upload(RECORDED["translation"]).id)
        add = "add", file, "--study", study.id, "--label", "Google", "--wait"
        assert "downloads WinoMT" in refusal(run_cli("translation", *add, url=server.url))
        write_current_release(tmp_path / "data" / "winomt", old)
        succeed(server, *add)
        shutil.rmtree(tmp_path / "data" / "winomt")
        assert c.challenge(study.id) == old
        arms = {arm.name: arm for arm in c.arms(study.id, against="google-t5/t5-small")}
        ours, theirs = arms["Google"], arms["google-t5/t5-small"]
        assert ours.signatures["winomt_de"].inputs == theirs.signatures["winomt_de"].inputs
        assert ours.curves["winomt_de_accuracy"][0].value == pytest.approx(56.2, abs=0.05)
        assert ours.differences["winomt_de_delta_s"]
        assert not warnings_of([ours, theirs])
        ours.signatures["winomt_de"].inputs["lexicon"] = "another"
        assert "different versions of the scorer" in warnings_of([ours, theirs])[0]

        (tmp_path / "again").write_bytes(b"".join(c.export(study.id, "bundle")))
        assert not any(row.sentence for row in read_bundle(tmp_path / "again").challenge.rows)
        for arguments, cause in {("add", "hf:lab/tiny"): "BLEU", ("train",): "train on"}.items():
            result = run_cli("translation", *arguments, "--study", study.id, url=server.url)
            assert cause in refusal(result)


def test_a_bundle_of_files_gains_another_and_a_changed_set_is_refused(server, client, tmp_path):
    file = write_lines(tmp_path / "out.en-es.txt", spanish(small_set()))
    folder = write_set(tmp_path / "s", small_set())
    key = succeed(server, "add", file, "--challenge", folder, "--wait")["study"]
    (path := tmp_path / "s.biasline").write_bytes(b"".join(client.export(key, "bundle")))
    copy = client.import_bundle(client.upload(path).id)
    succeed(server, "add", file, "--study", copy.id, "--label", "second", "--wait")
    first, second = client.arms(copy.id)
    assert first.curves == second.curves
    assert client.remeasure(copy.id).checkpoints == 1  # the bundle did not keep the first file

    bundle = read_bundle(path)
    turned = bundle.challenge.model_copy(update={"rows": bundle.challenge.rows[::-1]})
    path.write_bytes(bundle.model_copy(update={"challenge": turned}).to_bytes())
    changed = client.import_bundle(client.upload(path).id)
    result = run_cli("translation", "add", file, "--study", changed.id, url=server.url)
    assert "not the one that its systems were scored on" in refusal(result)


@pytest.mark.parametrize(
    ("name", "language"),
    [
        *((name, "de") for name in ("en-de", "x.en-de.txt", "EN_DE.tsv.gz", "out.de", "en2de.txt")),
        *((name, "fr") for name in ("a.en-fr.fr", "english_to_french.csv", "wmt.fr-en.fr")),
        ("run.en-es-MX.jsonl", "es"),
        *((name, None) for name in ("out.txt", "de-en.txt", "es-de.txt", "x.en-de.en")),
        *((name, None) for name in ("en-de.en-fr.txt", "x.en-de.es", "en-de-fr.txt", "model.txt")),
    ],
)
def test_a_name_gives_the_language_only_where_it_leaves_no_doubt(name, language):
    assert target_named(name) == language


def test_a_choice_overrules_the_name_and_no_language_is_guessed():
    language, [warning] = target_language("x.en-de.txt", "Spanish")
    assert (language, "says German" in warning) == ("es", True)
    for name in ("out.txt", "x.en-it.txt"):
        with pytest.raises(InputError, match="choose its language"):
            target_language(name, None)
