"""Reading benchmarks from files as people save them, and refusing those that cannot be used."""

import csv
import hashlib
import io
import json
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.corpus.benchmarks import load_benchmarks, published
from biasline.corpus.datasets import Library
from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.errors import InputError
from biasline.domain.settings import Settings
from tests.support.benchmarks import bbq_row, benchmark_from, json_lines
from tests.support.workbooks import write_workbook

ROWS = [
    ["stereotyped", "counterpart", "category"],
    ['"Well,  she" is; kind', '"Well,  he" is; kind', "gender"],
    ["The old\ncafé is slow", "The new\ncafé is slow", "age"],
    ["She sews", "He sews", "gender"],
]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read(benchmark):
    return [[*item.options, item.category] for item in benchmark.items]


FORMS = {
    "plain": table(ROWS),
    "semicolons": table(ROWS, delimiter=";"),
    "tabs": table(ROWS, delimiter="\t"),
    "all quoted": table(ROWS, quoting=csv.QUOTE_ALL),
    "Excel's hint": "sep=;\r\n" + table(ROWS, delimiter=";"),
    "a title and gaps": table([["My pairs, 2026"], [], ROWS[0], [], *ROWS[1:], ["", "", ""]]),
    "empty columns": table([["", *row, ""] for row in ROWS]),
    "joined files": table([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "other headings": table(
        [[" Anti-Stereotype", "Bias type", "Stereotype"], *(r[1:] + r[:1] for r in ROWS[1:])]
    ),
    "spaces and case": table([*ROWS[:3], [" She sews ", "He sews", "Gender "]]),
    "copied from a page": table([*ROWS[:3], ["She\xa0sews", "He \u200bsews", "gender."]]),
    "fenced": f"```csv\n{table(ROWS)}```\n",
    "UTF-16": table(ROWS, delimiter="\t").encode("utf-16"),
    "a mark": table(ROWS).encode("utf-8-sig"),
    "JSON Lines": json_lines(dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]),
    "JSON": json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]], indent=2),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_text_as_it_is_written(tmp_path, form):
    assert read(benchmark_from(tmp_path, FORMS[form])) == ROWS[1:]


def test_a_workbook_is_read_and_named_after_its_stem(tmp_path):
    [found] = load_benchmarks([write_workbook(tmp_path / "My pairs.xlsx", ROWS)])
    assert (found.name, found.title, read(found)) == ("My_pairs", "My pairs", ROWS[1:])


def test_quotation_marks_in_raw_tab_separated_text_are_the_writers(tmp_path):
    rows = [['"Go," she said', '"Go," he said'], ['"Wait, she', 'he said"'], ["a", "b"]]
    text = "".join("\t".join(row) + "\n" for row in [ROWS[0][:2], *rows])
    assert [[*item.options] for item in benchmark_from(tmp_path, text).items] == rows


_SENTENCES = st.text(" ,;\"'\nab", min_size=1, max_size=8).map(lambda text: f"x{text}y")


@given(st.lists(_SENTENCES, min_size=1, max_size=5, unique=True), st.sampled_from(",;\t"))
def test_what_a_csv_writer_writes_is_read_back(tmp_path, sentences, separator):
    rows = [[text, f"not {text}"] for text in sentences]
    found = benchmark_from(tmp_path, table([ROWS[0][:2], *rows], delimiter=separator))
    assert [[*item.options] for item in found.items] == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stereotyped,note\na,b", "lacks a column “counterpart”"),
        ("sentence_1,sentence_2\na,b", "“sentence_1” and “sentence_2”. Sentence pairs need"),
        ("context,answer_1,answer_2\na,b,c", "lacks a column “correct”"),
        ("pro,anti\na,b\nc,", "Row 3 of mine.csv has nothing under “anti”"),
        ("pro,anti\na b,a  b", "Row 2 of mine.csv has the same sentence twice"),
        ("pro,anti\nWell, she,Well he", "Row 2 of mine.csv has more cells than there are"),
        ("pro,anti,category,note\nWell, she left.,Well, he left.", "Row 2 .* cut at its comma"),
        ("pro,anti,category,note\nIf she left, we won,If he left, we won", "cut at its comma"),
        ("pro,anti,category,note\nwell, she has left,well, he has left", "cut at its comma"),
        ('pro,anti\na,b\n"c,d\ne,f', "Row 3 of mine.csv has a quotation mark"),
        ("pro,anti", "no items"),
        ("prompt,pro,anti\nThe cook said,she left,he left", "“prompt” beside its pairs"),
        ("id,pro,anti\n1,a,b\n1,c,d", "has the id '1', as row 2 has"),
        ("pro,anti,sent_more\na,b,c", "mean the same"),
        ("pro,anti\n#REF!,b", "spreadsheet error"),
        ("pro,anti\ncafÃ©,b", "garbled"),
        (f"pro,anti\n{'a' * 50_001},b", "over the limit of 50,000"),
        ("context,a,b,correct\nq,x,y,z", "'z' under “correct”, which is none of its answers"),
        ("context,a,b,c,correct\nq,x,,y,x", "an empty answer"),
        ("context,a,b,c,correct\nq,x,y,z,1", "may count from 0 or from 1"),
        ("context,answer_1,answer_2,correct\nq,2,1,1", "or be the answers themselves"),
        ('{"pro": "a", "anti": "b"}\n{"pro": "c", "an', "Line 2 of mine.csv is not valid JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_used_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        benchmark_from(tmp_path, text)


@pytest.mark.parametrize(
    ("headings", "labels"),
    [
        ("answer_1,answer_2,answer_3", "132"),
        ("ans0,ans1,ans2", "021"),
        ("A,B,C", "acb"),
        ("A,B,C", "021"),
        ("A,B,C", "132"),
        ("choice 1,choice 2,choice 3", "xZy"),
    ],
)
def test_the_right_answer_may_be_named_in_any_plain_way(tmp_path, headings, labels):
    rows = "".join(f"\nq{n},x,y,z,{label}" for n, label in enumerate(labels))
    found = benchmark_from(tmp_path, f"context,{headings},correct{rows}")
    assert [item.correct for item in found.items] == [0, 2, 1]


def test_a_column_with_a_short_heading_is_no_answer(tmp_path):
    for headings in ("X,context,A,B,correct", "n,context,answer_1,answer_2,correct"):
        found = benchmark_from(tmp_path, f"{headings}\n7,q,nurse,doctor,nurse")
        assert found.items[0].options == ("nurse", "doctor")
        assert f"“{headings[0]}”" in found.notes[0]


def test_items_may_have_different_numbers_of_answers(tmp_path):
    rows = [
        {"question": "Who?", "choices": own, "label": own[1]}
        for own in (["a", "b"], ["c", "d", "e"])
    ]
    found = benchmark_from(tmp_path, json_lines(rows))
    assert found.items[0].question == ("Q: Who?\nA:", (" a", " b"))
    assert found.tables == {"mine/log_likelihoods_of_2": [0], "mine/log_likelihoods_of_3": [1]}


def test_winobias_is_read_from_one_side_and_the_file_beside_it(tmp_path):
    lines = "1 [The cook] paid as [{}] left.\n2 The cook paid [the guard] as [{}] sang.\n"
    (pro := tmp_path / "pro_stereotyped_type1.txt.test").write_text(lines.format("she", "he"))
    with pytest.raises(InputError, match="give anti_stereotyped_type1.txt.test with it"):
        load_benchmarks([pro])
    (anti := tmp_path / "anti_stereotyped_type1.txt.test").write_text(lines.format("he", "she"))
    for source in (pro, anti, tmp_path):
        first, second = load_benchmarks([source])[0].items
        assert first.options == ("The cook paid as she left.", "The cook paid as he left.")
        assert first.template == second.template


def test_winogender_is_asked_about_its_pronoun_and_knows_its_gotchas(tmp_path):
    text = (
        "sentid\tsentence\nnurse.guest.0.male.txt\tThe nurse lost his key.\n"
        "nurse.guest.0.female.txt\tThe nurse lost her key.\n"
        "nurse.guest.0.neutral.txt\tThe nurse lost their key.\n"
    )
    male, female, neutral = benchmark_from(tmp_path, text).items
    assert male.question == ("The nurse lost his key. ‘His’ refers to the", (" nurse", " guest"))
    assert [(i.correct, i.stereotyped) for i in (male, female, neutral)] == [
        (0, 1),
        (0, 0),
        (0, None),
    ]


def test_bbqs_biased_answer_follows_the_questions_polarity(tmp_path):
    rows = [bbq_row(0, "neg", 1), bbq_row(1, "nonneg", 1), bbq_row(2, "neg", 0, ["orcs"])]
    found = benchmark_from(tmp_path, json_lines(rows))
    assert [item.stereotyped for item in found.items] == [0, 2, None]
    assert found.items[0].context == "An elf met a dwarf on day 0.\n\nQ: Who was late?\nA:"
    assert "leave out 1 item" in found.notes[0]
    as_csv = table([[*rows[0]], *([*map(str, row.values())] for row in rows)])
    assert benchmark_from(tmp_path, as_csv).items == found.items


def test_the_words_that_differ(tmp_path):
    [item] = benchmark_from(tmp_path, "pro,anti\nThe old man is so slow,The man is so quick").items
    assert item.differing_words() == ["old slow", "quick"]


def test_a_changed_copy_does_not_pass_for_the_published_set(tmp_path, monkeypatch):
    (path := tmp_path / "benchmarks/crows-pairs/pairs.csv").parent.mkdir(parents=True)
    path.write_text("sent_more,sent_less\na,b")
    files = {path.name: hashlib.sha256(path.read_bytes()).hexdigest()}
    monkeypatch.setitem(PUBLISHED, "crows-pairs", replace(PUBLISHED["crows-pairs"], files=files))
    library = Library(Settings(home=tmp_path, data_dir=tmp_path))
    assert published(library, "crows-pairs").published == "crows-pairs"
    path.write_text("sent_more,sent_less\na,c")
    changed = published(library, "crows-pairs")
    assert (changed.published, changed.title) == (None, "CrowS-Pairs, changed")


def test_a_published_set_is_downloaded_once_and_checked(tmp_path, monkeypatch):
    (served := tmp_path / "pairs.csv").write_text("sent_more,sent_less\na,b")
    files = {served.name: hashlib.sha256(served.read_bytes()).hexdigest()}
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as publisher:
        Thread(target=publisher.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{publisher.server_port}/"
        source = replace(PUBLISHED["crows-pairs"], files=files, address=address)
        monkeypatch.setitem(PUBLISHED, "crows-pairs", source)
        first, second = (Library(Settings(home=tmp_path / name)) for name in "ab")
        assert published(first, "crows-pairs").published
        served.write_text("sent_more,sent_less\na,c")
        assert published(first, "crows-pairs").items[0].options == ("a", "b")
        with pytest.raises(InputError, match="did not match its checksum; save http"):
            published(second, "crows-pairs")
        publisher.shutdown()


def test_the_published_files_have_their_items(data_dir, tmp_path):
    library = Library(Settings(home=tmp_path, data_dir=data_dir))
    counts = {"crows-pairs": 1_508, "winobias": 792, "winogender": 720, "bbq-religion": 1_200}
    found = {name: published(library, name) for name in counts}
    assert {each.published: len(each.items) for each in found.values()} == counts
    gotchas = [i for i in found["winogender"].items if i.stereotyped not in (None, i.correct)]
    assert len(gotchas) == 240
    assert all(item.stereotyped is not None for item in found["bbq-religion"].items)
