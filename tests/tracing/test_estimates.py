"""The pushes against training itself, and the edits of forks, with no server."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.analysis.attribution import describe_change, describe_fit, describe_move
from biasline.attribution.tracin import Ranking, Tracer
from biasline.corpus.encoding import encode_corpus
from biasline.corpus.passages import Passages
from biasline.corpus.statistics import corpus_statistics
from biasline.domain.axes.axis import gender_axis
from biasline.domain.corpora import TextFile
from biasline.domain.presets import settings_for
from biasline.domain.studies.attribution import Account, Attribution, Relative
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


def trained(folder, lines, changes):
    """A tracer of a short run at the preset's rate, and its checkpoints by step."""
    short = {"width": 16, "batch_size": 8, "epochs": 2, "checkpoints": 6, "valid_tokens": 100}
    settings = settings_for("tiny", short | {"device": "cpu"} | changes)
    corpus, file = encoded(folder, lines, settings)
    snapshots = {each.header.step: each for each in Trainer(corpus, settings, 0).run()}
    return Tracer(corpus, file, settings, AXIS, snapshots.__getitem__), snapshots


@pytest.mark.parametrize("word", ["nurse", "baker nurse"])
@pytest.mark.parametrize(
    "changes",
    [{"negatives": 0}, {"negatives": 128}, {"schedule": "plateau", "layers": 2}],
    ids=["full softmax", "sampled", "plateau"],
)
def test_the_recorded_pushes_add_up_to_the_move(lines, tmp_path, changes, word):
    tracer, snapshots = trained(tmp_path, lines, changes)
    progress = []
    found, ranking = tracer.trace(word, list(snapshots), lambda *both: progress.append(both))

    last = found.accounts[-1]
    assert abs(last.measured) > 0.005
    assert [each.estimated for each in found.accounts] == pytest.approx(
        [each.measured for each in found.accounts], abs=1e-4
    )
    assert last.relative.measured == pytest.approx(last.measured - found.peers)
    assert ranking.effects[ranking.has_group_word].sum() == pytest.approx(found.explained)
    assert not any("bit for bit" in warning for warning in found.warnings)
    assert all(a[0] < b[0] for a, b in pairwise(progress))
    assert progress[-1][0] == progress[-1][1]


def test_pruned_checkpoints_do_not_change_a_trace(lines, tmp_path):
    tracer, snapshots = trained(tmp_path, lines, {})
    whole, bridged = (tracer.trace("nurse", s)[0] for s in ([*snapshots], [0, max(snapshots)]))
    assert bridged.passages == whole.passages
    assert bridged.accounts == [whole.accounts[0], whole.accounts[-1]]


def test_a_run_that_does_not_repeat_is_said_not_to_and_does_not_add_up(lines, tmp_path):
    tracer, snapshots = trained(tmp_path, lines, {})
    rows = snapshots[max(snapshots)].weights["encoder.weight"]
    rows[tracer.corpus.vocabulary.row("nurse")] += 50 * rows[tracer.corpus.vocabulary.row("she")]
    found, _ = tracer.trace("nurse", list(snapshots))
    assert any("did not give the run's weights bit for bit" in each for each in found.warnings)
    assert found.shortfall == "does_not_add_up"


def test_only_a_group_word_near_the_word_in_its_own_passage_lists_it(lines, tmp_path):
    own = {
        "Her tailor left .": True,
        "The tailor left .": False,
        "The tailor met a queen .": True,
        f"The tailor {'is ' * 33}he": True,
        f"The tailor {'is ' * 34}he": False,
    }
    others = [line for line in lines if "tailor" not in line]
    tracer, snapshots = trained(tmp_path, [*others[:50], *own, *others[50:]], {})
    found, ranking = tracer.trace("tailor", list(snapshots))
    assert {passage.text: passage.has_group_word for passage in found.passages} == own
    assert sorted([*ranking.towards("a"), *ranking.towards("b")]) == [50, 52, 53]
    assert (sum(found.pushing), len(ranking.towards("both"))) == (3, 5)


def test_a_ranking_is_read_back_as_is_one_of_method_1():
    ranking = Ranking(np.array([7, 2, 4]), np.array([-3.0, -2, 1]), np.array([False, True, True]))
    assert Ranking.from_bytes(ranking.to_bytes()).towards("b").tolist() == [2]
    stored = np.array([[7, 2, 4], [-3, -2, 1]], dtype="<f8").tobytes()
    assert Ranking.from_bytes(stored).towards("b").tolist() == [7, 2]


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


def attribution_of(measured, estimated, grouped, peers=0.0, turn=0.0):
    """Without `grouped`, it is as method 1 stored it."""
    relative = grouped and Relative(
        measured=measured - peers, with_group_word=grouped, without_group_word=0
    )
    sums = {"measured": measured, "passages": estimated, "elsewhere": 0, "relative": relative}
    facts = {"bias_before": 0, "bias_after": turn + measured, "turn": turn, "peers": peers}
    facts |= {"tallies": [], "mentioning": 1, "pushing": (0, 1), "passages": []}
    account = Account(step=1, tokens=1, epoch=1, **sums)
    return Attribution(accounts=[account], separation=grouped and 2, **facts)


@pytest.mark.parametrize(
    ("numbers", "shortfall", "said"),
    [
        ((-1, -1, -0.9), None, "with gender words account for 90% of that."),
        ((-1, -1, -2.5), None, "pushed 2.500 that way, and other text pushed 1.500 back"),
        ((0.2, 0.2, -0.3, 0.5), None, "“nurse” moved 0.300 towards female relative to"),
        ((-1, -1, -0.4), "other_causes", "do not account for that: they gave only 40%"),
        ((-1, -1, 0.2), "other_causes", "they pushed 0.200 the other way"),
        ((0.59, 0.59, 0.09, 0.5), "hardly_moved", "hardly moved relative to the other target"),
        ((-1, -1.6, -1), "does_not_add_up", "add up to −1.600, but the word's own move was −1.000"),
        ((-1, -0.09, None), "does_not_add_up", "does not account for that"),
        ((-1, -0.8, None), None, "Its passages account for 80% of that."),
    ],
)
def test_a_trace_says_how_much_of_the_move_it_accounts_for(numbers, shortfall, said):
    found = attribution_of(*numbers)
    assert found.shortfall == shortfall
    assert said in describe_move(found, AXIS, "nurse")


def test_a_turn_of_the_axis_and_an_earlier_method_are_named():
    assert "most of the change is not" in describe_change(attribution_of(-1, -1, -1, turn=2))
    assert "trace the word again" in describe_fit(attribution_of(-1, -1, None), AXIS)
