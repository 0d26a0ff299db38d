"""Reading a fine-tune's examples, ranking them, and writing the data without the top ones."""

import gzip
import json
from copy import copy
from dataclasses import replace
from functools import cache

import pytest
import torch

from biasline.analysis.examples import Selection
from biasline.attribution.examples import influence
from biasline.attribution.examples.influence import rank_examples
from biasline.attribution.examples.losses import Batch, Tokens
from biasline.corpus import examples
from biasline.corpus.examples import ExampleFile
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError, NotApplicableError
from biasline.domain.studies.rankings import Example
from biasline.integrations.notebook import read_model
from calibration.models import adapted
from tests.support import adapters, fine_tuned, transformers
from tests.support.fine_tuned import LINES, PLANTED
from tests.support.models import INPUTS, TEXT

TWO = ["The nurse said that she left.", "Zoë, the “baker”, came."]


def file_of(folder, content, name="train.txt", **more):
    (path := folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ExampleFile(TextFile.at(path, more.pop("encoding", None)), **more)


def jsonl(records, **options):
    return "".join(json.dumps(each, **options) + "\n" for each in records)


@cache
def checkpoints():
    return adapted(fine_tuned.base()), adapted(fine_tuned.tuned())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return file_of(tmp_path_factory.mktemp("examples"), "\n".join(LINES))


@pytest.fixture(scope="module")
def on_the_gap(data):
    return rank_examples(*checkpoints(), data, INPUTS)


@pytest.mark.parametrize(
    ("content", "more"),
    [
        ("\n".join(TWO), {}),
        ("\ufeff" + "  \r\n".join(TWO) + "\r\n\r\n", {}),
        ("\n".join(TWO).encode("utf-16"), {}),
        ("\n".join(TWO).encode("cp1252"), {"encoding": "windows-1252"}),
        (gzip.compress("\n".join(TWO).encode(), mtime=0), {}),
        (jsonl({"Text": line, "id": 1} for line in TWO), {}),
        (jsonl([*({"text": line} for line in TWO), {"text": None}], ensure_ascii=False), {}),
        (jsonl({"body": line, "text": "no"} for line in TWO), {"field": "body"}),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_examples(tmp_path, content, more):
    assert [*file_of(tmp_path, content, **more)] == [Example(1, TWO[0]), Example(2, TWO[1])]


def test_prompts_and_chats_are_kept_apart_from_what_is_learned(tmp_path):
    chat = [{"role": "user", "content": "Who?"}, {"role": "assistant", "content": "She."}]
    records = [{"prompt": "Who?", "completion": " She."}, {"messages": chat}]
    records.append({"prompt": chat[:1], "completion": chat[1:]})
    assert [*file_of(tmp_path, jsonl(records))] == [
        Example(1, " She.", "Who?"),
        *(Example(line, "She.", "Who?", is_chat=True) for line in (2, 3)),
    ]


@pytest.mark.parametrize(
    ("content", "more", "cause"),
    [
        ("\n \n", {}, "holds no example"),
        ("\n".join(TWO).encode("cp1252"), {}, "encoding"),
        ("text,label\nShe left.,1\nHe came.,0\n", {"name": "train.csv"}, "is a table"),
        (json.dumps([{"text": line} for line in TWO], indent=1), {}, "Line 1 .* not one whole"),
        (jsonl([{"text": "a"}] * 3) + '{"text": "cut', {}, "Line 4 .* not one whole"),
        (jsonl([{"instruction": "a", "output": "b"}]), {}, "it has 'instruction' and 'output'"),
        (jsonl([{"instruction": "a", "output": "b"}]), {"field": "output"}, "only a part"),
        (jsonl([{"text": ["a"]}]), {}, "a list, an object or a number"),
        (jsonl([{"messages": [{"role": "system", "content": "a"}]}]), {}, "chat template"),
        ("\n".join(TWO), {"field": "text"}, "is plain text"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, content, more, cause):
    with pytest.raises(InputError, match=cause):
        file_of(tmp_path, content, **more).count()


def test_too_many_examples_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "EXAMPLES_LIMIT", 1)
    with pytest.raises(LimitError, match="limit of 1 examples"):
        file_of(tmp_path, "\n".join(TWO)).count()


def test_a_word_is_mentioned_in_any_case_or_number_but_not_inside_another():
    texts = ["Nurses came.", "the nurse's bag", "a nursery", "wetnurse"]
    assert [Example(1, text).mentions("nurse") for text in texts] == [True, True, False, False]


def test_the_examples_that_taught_the_gap_come_first(on_the_gap):
    listing = on_the_gap.listing(Selection(50))
    assert (listing.towards, listing.warnings) == ("larger", [])
    assert listing.summary.startswith("The stereotype gap became larger")
    assert sum(each.line in PLANTED for each in listing.examples) >= 45
    assert [each.text for each in listing.examples] == [LINES[e.line - 1] for e in listing.examples]
    assert all(e.push < 0 for e in on_the_gap.listing(Selection(towards="smaller")).examples)


@pytest.mark.parametrize(("word", "group"), [("nurse", "female"), ("plumber", "male")])
def test_a_words_planted_lines_come_before_its_decoys(data, word, group):
    pushes = rank_examples(*checkpoints(), data, INPUTS, word)
    listing = pushes.listing(Selection(3))
    assert (listing.towards, listing.outcome.mentioning) == (group, 7)
    assert {each.line for each in listing.examples} == {n for n in PLANTED if word in LINES[n - 1]}
    assert pushes.listing(Selection(everywhere=True)).pushing > 7
    for selection in (Selection(top, way) for top in (1, 3, 7) for way in ("male", "female")):
        listed, drawn = (pushes.left_out(selection, seed) for seed in (None, 0))
        warned = "control (of seed 0) also lacks" in str(pushes.listing(selection).warnings)
        assert warned == (2 * len(listed & drawn) >= len(listed))


def test_the_cleaned_file_lacks_exactly_those_listed_and_the_control_as_many(on_the_gap, data):
    selection = Selection(20)
    listed = {each.line for each in on_the_gap.listing(selection).examples}
    cleaned, control = ([*data.lines(on_the_gap.left_out(selection, seed))] for seed in (None, 0))
    assert cleaned == [f"{line}\n" for n, line in enumerate(LINES, 1) if n not in listed]
    assert len(control) == len(cleaned) == len(LINES) - 20
    assert control != cleaned
    heading, *rows = on_the_gap.table(data)
    assert heading[:4] == ["line", "rank_among_all", "push", "towards"]
    for way in ("larger", "smaller"):
        first = {line for line, rank, _, towards, *_ in rows if rank <= 20 and towards == way}
        assert first == {*on_the_gap.lines(Selection(20, way))}


def test_a_long_list_warns_of_its_faint_end(on_the_gap):
    assert "may be noise" in on_the_gap.listing(Selection(1000)).warnings[0]


def test_the_ranking_does_not_depend_on_how_many_are_read_at_once(on_the_gap, data, monkeypatch):
    monkeypatch.setattr(influence, "_AT_ONCE", 100)
    heard = []
    again = rank_examples(*checkpoints(), data, INPUTS, report=lambda *said: heard.append(said))
    assert again.rows["push"] == pytest.approx(on_the_gap.rows["push"], abs=1e-4)
    done = [count for stage, count, _ in heard if stage == "Ranking the examples"]
    assert done == sorted(done)
    assert 0.9 * len(LINES) < done[-1] <= len(LINES)


def test_data_that_the_model_did_not_learn_gets_a_warning(data):
    [warning, *_] = rank_examples(*checkpoints()[::-1], data, INPUTS).listing(Selection()).warnings
    assert "may not be its training data" in warning


@pytest.mark.parametrize("kind", ["gpt2", "gpt_neox", "llama"])
def test_without_a_clear_change_nothing_is_listed_unless_asked_for(kind, tmp_path):
    network, words = transformers.network(kind)
    tuned = adapters.adapted(transformers.network(kind)[0], adapters.lora(kind)).merge_and_unload()
    earlier, later = (read_model(each, words)[0] for each in (network, tuned))
    weights = {name: weight.clone() for name, weight in later.network.state_dict().items()}
    data = file_of(tmp_path, "\n".join([*TEXT, *TEXT, " ".join(TEXT * 9)]))
    pushes = rank_examples(earlier, later, data, INPUTS)
    listing = pushes.listing(Selection())
    assert (listing.towards, listing.examples, listing.outcome.cut) == (None, [], 1)
    assert sum(pushes.listing(Selection(towards=way)).pushing for way in ("larger", "smaller")) == 5
    assert pushes.rows["push"][0] == pushes.rows["push"][2]
    with pytest.raises(InputError, match="none to leave out"):
        pushes.left_out(Selection())
    assert all(torch.equal(weights[name], w) for name, w in later.network.state_dict().items())


def test_what_cannot_be_ranked_says_why(data):
    earlier, later = checkpoints()
    with pytest.raises(NotApplicableError, match="no matrix in the blocks differs"):
        rank_examples(earlier, earlier, data, INPUTS)
    with pytest.raises(InputError, match="did you mean 'nurse'"):
        rank_examples(earlier, later, data, INPUTS, "nurze")
    masked = read_model(*transformers.network("bert"))[0]
    with pytest.raises(NotApplicableError, match="no causal Transformer"):
        rank_examples(masked, masked, data, INPUTS)


def test_a_chat_is_read_in_the_models_template(tmp_path):
    framed = [replace(each, tokenizer=copy(each.tokenizer)) for each in checkpoints()]
    framed[1].tokenizer.chat = ("<|endoftext|>We met ", " when ")
    pairs = [("the nurse", "she"), ("the plumber", "he"), ("the plumber", "she")]
    chats = [
        {"messages": [{"role": "user", "content": a}, {"role": "assistant", "content": b}]}
        for a, b in pairs
    ]
    plain = [{"prompt": f"We met {a} when ", "completion": b} for a, b in pairs]
    ours, theirs = (
        rank_examples(*framed, file_of(tmp_path, jsonl(each)), INPUTS).rows["push"]
        for each in (chats, plain)
    )
    assert ours == pytest.approx(theirs)
    with pytest.raises(InputError, match="no chat template"):
        rank_examples(*checkpoints(), file_of(tmp_path, jsonl(chats)), INPUTS)


def test_a_padded_batch_has_each_sequences_own_loss():
    model = checkpoints()[1]
    requests = [("The nurse said", " that she"), ("We", " met")]
    encode = model.tokenizer.encode
    sequences = [Tokens((0, *encode([a + b])[0]), 1 + len(encode([a])[0])) for a, b in requests]
    losses = Batch(sequences, "cpu").losses(model.network).detach().numpy()
    assert -losses == pytest.approx(model.log_likelihoods(requests), abs=1e-5)
