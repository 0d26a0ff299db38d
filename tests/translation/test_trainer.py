"""Training: batches, joins, resuming, and checkpoints as files."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from biasline.corpus.parallel.corpora import ParallelLibrary, mixed
from biasline.corpus.parallel.splitting import Bitext, english_key, read_pairs
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError, DamagedError, DivergedError, InputError
from biasline.domain.settings import Settings
from biasline.domain.translation.languages import DIRECTIONS
from biasline.domain.translation.settings import Temperature
from biasline.models.loading import load_model
from biasline.translation.batches import Encoded, Feed
from biasline.translation.checkpoints import read_checkpoint
from biasline.translation.trainer import Trainer
from biasline.translation.translator import TrainedTranslator, load_translator
from tests.support.translation import small_settings, text


@pytest.fixture(scope="module")
def trained():
    """All twelve directions, twice each, with dropout and a τ everywhere."""
    tau = Temperature(placement="encoder+decoder+cross", pool_size=4)
    settings = small_settings(tau, directions="all", steps=24, dropout=0.1)
    return list(Trainer(text(), settings, seed=3).run())


def test_a_resumed_run_ends_with_the_same_weights(trained, tmp_path):
    assert [snapshot.header.step for snapshot in trained] == [0, 6, 24]
    for start in trained[:2]:  # at step 6 half of the languages have no optimiser state yet
        (path := tmp_path / "start.safetensors").write_bytes(start.to_bytes())
        stored = read_checkpoint(path, with_optimiser=True)
        *_, last = Trainer(text(), stored.header.settings, 3, stored).run()
        assert (last.tensor_hash(), last.header) == (trained[-1].tensor_hash(), trained[-1].header)


def test_every_encoder_and_decoder_is_trained_and_every_direction_translates(trained):
    first, last = trained[0].weights, trained[-1].weights
    assert [key for key in first if torch.equal(first[key], last[key])] == []
    assert len({key.split(".layers")[0] for key in first if ".layers" in key}) == 8
    model = TrainedTranslator(trained[-1])
    assert model.directions == DIRECTIONS
    assert all(len(model.translate(["a", "b", "a"], name)) == 3 for name in DIRECTIONS)
    taus = model.temperatures(["The cook slept.", "Who?"], "en-fr")
    assert sorted(taus) == [f"{p} {n}" for p in ("cross", "decoder", "encoder") for n in (1, 2)]


def test_a_variant_starts_as_its_baseline_and_sees_its_batches():
    plain, variant, other = (
        Trainer(text(), small_settings(tau), seed)
        for tau, seed in ((None, 0), (Temperature(), 0), (None, 1))
    )
    ours, theirs = plain.network.state_dict(), variant.network.state_dict()
    assert all(torch.equal(ours[key], theirs[key]) for key in ours)
    assert plain.feeds["en-es"].batch(40) == variant.feeds["en-es"].batch(40)
    assert plain.feeds["en-es"].batch(40) != other.feeds["en-es"].batch(40)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=60), st.integers(32, 200))
def test_an_epoch_has_each_pair_once_in_batches_within_the_budget(lengths, budget):
    pieces = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    side = Encoded(pieces, np.cumsum([0, *lengths]))
    feed = Feed(side, side, np.arange(len(lengths)).repeat(2).reshape(-1, 2), budget, 32, [0])
    fitting = [number for number, length in enumerate(lengths) if length <= 32]
    assert feed.too_long == len(lengths) - len(fitting)
    for epoch in (0, 1):
        batches = [feed.batch(epoch * len(feed) + place)[0] for place in range(len(feed))]
        assert sorted(row[0] for batch in batches for row in batch) == fitting
        assert all(len(batch) * max(map(len, batch)) <= budget for batch in batches)


def test_two_languages_are_joined_on_their_english():
    spanish = [("Go.", "Ve."), ("Go!", "Vaya."), ("Run.", "Corre."), ("Yes.", "Sí.")]
    both = Bitext({"es": spanish, "de": [("Yes.", "Ja."), ("No.", "Nein."), ("go", "Geh.")]})

    def joined(direction):
        sides = [both.sentences(language) for language in direction.split("-")]
        return [(sides[0][a], sides[1][b]) for a, b in both.pairs(direction)]

    assert joined("es-de") == [("Ve.", "Geh."), ("Vaya.", "Geh."), ("Sí.", "Ja.")]
    assert joined("en-es") == spanish
    assert joined("de-en") == [("Ja.", "Yes."), ("Nein.", "No."), ("Geh.", "go")]
    assert sorted(both.test_set("de-es", 9)) == [("Geh.", "Ve."), ("Ja.", "Sí.")]


@pytest.mark.parametrize("has_test_file", [False, True])
def test_no_tested_english_is_trained_on_in_any_language(tmp_path, has_test_file):
    def file(name, rows):
        (tmp_path / name).write_text("".join(f"{a}\t{b}\n" for a, b in rows), encoding="utf-8")
        return TextFile.at(tmp_path / name)

    rows = text().rows
    shouted = [(english.upper(), other) for english, other in rows["de"]]
    corpus = [file("a.en-es.tsv", rows["es"]), file("a.en-de.tsv", [*rows["de"], *shouted])]
    test = [file("b.en-es.tsv", rows["es"][:30])] if has_test_file else None
    split = ParallelLibrary(Settings(home=tmp_path)).split(corpus, test, tmp_path)
    parts = {name: list(read_pairs(path)) for name, path in split.parts.items()}
    tested = {english_key(english) for english, _ in parts["test.es"]}
    again = mixed(Bitext({"de": parts["train.de"]}), Bitext({"es": parts["test.es"]}), 400, 0)
    assert len(again.rows["de"]) == 3 * len(parts["train.es"]) == 3 * (400 - len(parts["test.es"]))
    assert tested
    for trained_on in (parts["train.es"], again.rows["de"]):
        assert not tested & {english_key(english) for english, _ in trained_on}


def test_what_cannot_be_trained_is_named():
    with pytest.raises(DivergedError, match=r"diverged at step \d+ .* lower learning_rate"):
        list(Trainer(text(), small_settings(learning_rate=1e4), 0).run())
    with pytest.raises(CorpusError, match="no pair to train EN→ES on; raise max_length"):
        Trainer(text(), small_settings(max_length=8, pieces=400), 0)
    apart = Bitext({"es": text().rows["es"][:50], "de": text().rows["de"][50:]})
    with pytest.raises(CorpusError, match="their files share no English"):
        Trainer(apart, small_settings(directions="es-de"), 0)


def test_a_checkpoint_file_translates_as_the_model_did_and_is_no_language_model(trained, tmp_path):
    (path := tmp_path / "model.safetensors").write_bytes(content := trained[-1].to_bytes())
    asked = ["The nurse laughed. 😀"], "en-de"
    assert load_translator(path).translate(*asked) == TrainedTranslator(trained[-1]).translate(
        *asked
    )
    with pytest.raises(InputError, match="is a translation model"):
        load_model(path)
    path.write_bytes(content[:-100])
    with pytest.raises(DamagedError, match="cut short"):
        load_translator(path)
