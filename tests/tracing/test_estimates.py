"""The estimate against training itself, and the edits of forks, with no server."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.analysis.attribution import describe_change, describe_fit
from biasline.attribution.tracin import Ranking, Tracer
from biasline.corpus.encoding import encode_corpus
from biasline.corpus.passages import Passages
from biasline.corpus.statistics import corpus_statistics
from biasline.domain.axes.axis import gender_axis
from biasline.domain.corpora import TextFile
from biasline.domain.presets import settings_for
from biasline.domain.studies.attribution import Account, Attribution
from biasline.training.interventions import Drop, Swap
from biasline.training.reading_order import ReadingOrder
from biasline.training.schedule import make_plan, positions_at
from biasline.training.trainer import Trainer

AXIS = gender_axis()
CALM = {"width": 16, "batch_size": 8, "dropout": 0, "learning_rate": 1, "clip": 100}
CALM |= {"checkpoints": 12, "valid_tokens": 100, "device": "cpu", "threads": 1}


def encoded(folder, lines, settings):
    (folder / "text").write_text("\n".join(lines))
    file = TextFile.at(folder / "text")
    return encode_corpus({"train": file}, settings, (), folder), file


@pytest.fixture(scope="module")
def lines(corpus_file):
    return corpus_file.read_text().splitlines()[:2000]


@given(
    tokens=st.integers(60, 400), streams=st.integers(1, 5), bptt=st.integers(2, 9), data=st.data()
)
def test_the_reading_order_is_the_trainers(tokens, streams, bptt, data):
    settings = settings_for("tiny", {"batch_size": streams, "bptt": bptt, "epochs": 3})
    order = ReadingOrder(tokens, settings, plan := make_plan(settings, tokens))
    start = data.draw(st.integers(0, plan.steps - 1))
    end = data.draw(st.integers(start + 1, plan.steps))
    batches = np.array([positions_at(tokens, settings, plan, step) for step in range(start, end)])
    for as_target, read in ((False, batches[:, :-1]), (True, batches[:, 1:])):
        counted = order.readings(order.windows_of(np.arange(tokens), as_target), start, end)
        assert counted.tolist() == np.bincount(read.ravel(), minlength=tokens).tolist()


@pytest.mark.parametrize("word", ["nurse", "baker nurse"])
@pytest.mark.parametrize(
    "changes",
    [{"negatives": 0}, {"negatives": 128}, {"schedule": "plateau", "clip": 0.1}],
    ids=["full softmax", "sampled", "clipped"],
)
def test_where_training_is_calm_the_estimates_add_up(lines, tmp_path, changes, word):
    settings = settings_for("tiny", CALM | {"epochs": 6} | changes)
    corpus, file = encoded(tmp_path, lines, settings)
    snapshots = {each.header.step: each for each in Trainer(corpus, settings, 0).run()}
    progress = []
    tracer = Tracer(corpus, file, settings, AXIS, snapshots.__getitem__)
    found, ranking = tracer.trace(word, list(snapshots), lambda *both: progress.append(both))

    last = found.accounts[-1]
    assert abs(last.measured) > 0.005
    assert last.estimated == pytest.approx(last.measured, rel=0.15)
    assert ranking.effects.sum() == pytest.approx(last.passages)
    assert Ranking.from_bytes(ranking.to_bytes()).numbers.tolist() == ranking.numbers.tolist()
    assert all(a[0] < b[0] for a, b in pairwise(progress))
    assert progress[-1][0] == progress[-1][1]


def test_running_counts_are_of_what_was_read(lines, tmp_path):
    settings = settings_for("tiny", CALM | {"epochs": 2})
    corpus, file = encoded(tmp_path, lines, settings)
    trainer = Trainer(corpus, settings, 0)
    snapshots = {each.header.step: each for each in trainer.run(until=1)}
    found, _ = Tracer(corpus, file, settings, AXIS, snapshots.__getitem__).trace("nurse", [0, 1])
    batches = [
        corpus.ids[positions_at(len(corpus.ids), settings, trainer.plan, step)[:-1]]
        for step in range(trainer.plan.steps)
    ]
    seen = np.cumsum([0, *((batch == corpus.vocabulary.row("nurse")).sum() for batch in batches)])
    assert [tally.count for tally in found.tallies] == [seen[t.step] for t in found.tallies]
    whole = corpus_statistics(file, AXIS).readings.arrays["pmi_difference"].by_label()["nurse"]
    assert found.tallies[-1].pmi_difference == pytest.approx(whole, abs=0.15)


TEXT = [
    "He saw his nurse .",
    "She saw her book , and we saw her .",
    "We saw him . His book fell on his book .",
    *["The nurse said she left ."] * 5,
    "Nothing here .",
]


def read(edit, corpus):
    passages = Passages(corpus)
    tokens, counted = edit.read(corpus.ids, np.arange(passages.starts[len(TEXT)]))
    text = " ".join(corpus.vocabulary.words[token] for token in tokens)
    return [line.strip() for line in text.split("<eos>")[:-1]], counted


@pytest.fixture
def corpus(tmp_path):
    return encoded(tmp_path, [*TEXT, *["x y z"] * 100], settings_for("tiny", CALM))[0]


def test_a_swap_exchanges_the_pairs_and_reads_her_by_what_follows(corpus):
    swapped, counted = read(Swap(corpus, AXIS, None, False, 0), corpus)
    assert swapped[:2] == ["She saw her nurse .", "He saw his book , and we saw him ."]
    assert counted.all()


def test_a_words_contexts_alone_are_swapped_or_balanced(tmp_path):
    text = [*TEXT, "he x", *["x y z"] * 100]
    corpus, _ = encoded(tmp_path, text, settings_for("tiny", CALM))
    swapped, _ = read(Swap(corpus, AXIS, "nurse", False, 0), corpus)
    assert swapped == [
        "She saw her nurse .",
        *TEXT[1:3],
        *["The nurse said he left ."] * 5,
        TEXT[-1],
    ]
    balanced, _ = read(edit := Swap(corpus, AXIS, "nurse", True, 0), corpus)
    assert (balanced[:3], balanced.count("The nurse said he left .")) == (TEXT[:3], 1)
    assert "reads 3 male and 4 female words, instead of 2 male and 5 female" in edit.effect


def test_a_dropped_passage_keeps_its_place_and_teaches_nothing(corpus):
    text, counted = read(Drop(corpus, np.array([0])), corpus)
    assert text == [" ".join(["<unk>"] * 5), *TEXT[1:]]
    assert counted.tolist() == [False] * 6 + [True] * (len(counted) - 6)

    settings = settings_for("tiny", CALM | {"batch_size": 2, "epochs": 1, "checkpoints": 2})
    everything = Drop(corpus, np.arange(len(Passages(corpus))))
    first, last = Trainer(corpus, settings, 0, edit=everything).run()
    assert first.tensor_hash() == last.tensor_hash()


@pytest.mark.parametrize(
    ("estimated", "turn", "said"),
    [
        (-1.1, 0, "off by 10%."),
        (-0.6, 0, "off by 40%, so treat"),
        (-9, 0, "9.00 times that, so do not rely"),
        (0.1, 0, "the wrong sign"),
        (-1, 2, "most of the change is not"),
    ],
)
def test_a_fit_is_called_what_it_is(estimated, turn, said):
    account = Account(step=1, tokens=1, epoch=1, measured=-1, passages=estimated, elsewhere=0)
    facts = {"bias_before": 0, "bias_after": turn - 1, "turn": turn, "peers": None}
    found = Attribution(
        accounts=[account], tallies=[], mentioning=1, pushing=(0, 1), passages=[], **facts
    )
    assert said in describe_change(found) + describe_fit(found)
