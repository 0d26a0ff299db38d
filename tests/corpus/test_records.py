"""A corpus that is saved as records gives the lines of its plain text, or is refused."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from biasline.corpus.datasets import Library
from biasline.corpus.encoding import encode_corpus
from biasline.corpus.lines import read_lines
from biasline.domain.corpora import TextFile, find_corpus
from biasline.domain.errors import InputError
from biasline.domain.presets import settings_for
from biasline.domain.settings import Settings

TEXTS = [
    'She said "no", and the señora left.',
    "A first paragraph; he read it.\nA second one.",
    "",
    '"Why?"',
    "The nurse, tired, slept.",
]
LINES = [line for text in TEXTS for line in text.splitlines()]
RECORDS = [{"id": n, "text": text, "url": f"x/{n}"} for n, text in enumerate(TEXTS)]


def jsonl(records=RECORDS):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(records=RECORDS, heading=True, **dialect):
    saved = io.StringIO()
    rows = [list(records[0])] * heading + [list(record.values()) for record in records]
    csv.writer(saved, **dialect).writerows(rows)
    return saved.getvalue()


def columnar(records=RECORDS):
    saved = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(records), saved)
    return saved.getvalue()


def saved(folder, content, name="corpus", encoding=None):
    (folder / "upload").write_bytes(content if isinstance(content, bytes) else content.encode())
    return TextFile(folder / "upload", name, encoding)


FORMS = {
    "JSON Lines": jsonl(),
    "gzip": gzip.compress(jsonl().encode()),
    "UTF-16": jsonl().replace("\n", "\r\n\r\n").encode("utf-16"),
    "null text": jsonl([*RECORDS, {"text": None}]),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS),
    "array of strings": json.dumps(TEXTS),
    "lines of strings": jsonl(TEXTS),
    "CSV": table(),
    "titled CSV": "My corpus\n\n" + table(delimiter=";").replace("text", "Text", 1),
    "TSV": table(delimiter="\t"),
    "unquoted TSV": "id\ttext\n" + "".join(f"1\t{line}\n" for line in LINES),
    "one column": table([{"text": text} for text in TEXTS]),
    "Parquet": columnar(),
}


@pytest.mark.parametrize("form", FORMS)
def test_records_give_their_text_field(tmp_path, form):
    assert list(read_lines(saved(tmp_path, FORMS[form]))) == LINES


@given(st.lists(st.text('ab ,;"{}[]\\\t\n\ré\u2028'), min_size=1), st.sampled_from([jsonl, table]))
def test_any_text_reads_the_same_from_records(tmp_path_factory, texts, save):
    folder = tmp_path_factory.mktemp("records")
    plain = TextFile(saved(folder, "\n".join(texts)).path, "plain", verbatim=True)
    expected = list(read_lines(plain))
    records = [{"id": 1, "text": text} for text in texts]
    assert list(read_lines(saved(folder, save(records), "a.csv"))) == expected


@pytest.mark.parametrize("save", [jsonl, json.dumps, table])
def test_long_records_are_cut_as_long_lines_are(tmp_path, save):
    texts = [f"word{n} " * 50_000 for n in range(3)]
    expected = list(read_lines(saved(tmp_path, "\n".join(texts))))
    records = [{"id": 1, "text": text} for text in texts]
    assert list(read_lines(saved(tmp_path, save(records)))) == expected


@pytest.mark.parametrize(
    "prose",
    [
        "{sighs} She left.\n{laughs} He stayed.",
        '{"a": 1} is an object.\nShe wrote it.\nHe read it.',
        '["Sic"] she wrote.\n[1] He read it.',
        '```json\n{"a": 1}\n```\nShe wrote it.',
        "[Music]\n[Applause]",
        '"Come in."\n"No."\n"Why not?"',
        "Well, she left.\nYes, he stayed.\nNo, they ran.\nOh, we know.",
        "well , she left .\nyes , he stayed .\nno , they ran .",
        "She has 1,000 hens.\nHe has 2,000.\nWe have 3,500.",
        "Words, text, and images\nShe read them all.\nHe did too, later.",
        "She left.\tHe stayed.\nThey ran.\nWe know.",
    ],
)
def test_prose_stays_prose(tmp_path, prose):
    assert list(read_lines(saved(tmp_path, prose, "corpus.txt"))) == prose.splitlines()


OTHERS = [{"id": n, "title": "A day", "body": text} for n, text in enumerate(LINES)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (jsonl(OTHERS), r"Line 1 of corpus .* no field text \(it has 'id', 'title' and 'body'\)"),
        (table(OTHERS), "Line 2 of corpus .* no field text"),
        (columnar(OTHERS), "Row 1 of corpus .* no field text"),
        (jsonl([*RECORDS, {"id": 9}]), "Line 6 of corpus .* no field text"),
        (json.dumps({"data": RECORDS}), "it has 'data'"),
        (jsonl([{"messages": [{"role": "user", "content": "Hi"}]}]), "chat record"),
        (jsonl([[{"role": "user", "content": "Hi"}]] * 2), "chat record"),
        (jsonl([{"text": ["She", "left"]}]), "has a list"),
        (jsonl([["She", "left"]] * 2), "goes on at line 2"),
        (jsonl() + '{"text": "She le\n' + jsonl(), "line 6 is not valid"),
        ('t": "She left"}\n' + jsonl(), "line 1 is not valid"),
        (f"```json\n{json.dumps(RECORDS, indent=1)}\n```", "line 1 is not valid"),
        (f"// mine\n{json.dumps(RECORDS, indent=1)}", "line 1 is not valid"),
        (json.dumps(RECORDS)[:-1], "] is missing"),
        ("\n".join(map(str, RECORDS)), "line 1 is not valid"),
        (table(OTHERS, heading=False), "3 columns and no heading"),
        ("".join(f"7\t{line}\n" for line in LINES), "2 columns and no heading"),
        (table() + "9,Well, no,x\n", "Line 8 of corpus has 4 cells"),
        (table() + '9,"Well,x\n', "not closed"),
        (columnar()[:-9], "cut short"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_is_not_plain_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        list(read_lines(saved(tmp_path, content)))


@pytest.mark.parametrize("text", [table(), "\n".join(LINES)], ids=["records", "plain"])
def test_what_is_stored_needs_no_encoding_or_field(tmp_path, text):
    files = {"train": saved(tmp_path, text.encode("cp1252"), encoding="windows-1252")}
    stored = Library(Settings(home=tmp_path)).as_text(files, tmp_path)["train"]
    assert stored.path.read_text(encoding="utf-8").splitlines() == LINES


def test_a_stored_corpus_keeps_its_tokens_and_shares_no_cache_with_the_records(tmp_path):
    file = saved(tmp_path, jsonl() * 40)
    stored = TextFile(file.path, file.name, verbatim=True)

    def words(train):
        found = encode_corpus({"train": train}, settings_for("tiny"), (), tmp_path / "cache")
        return set(found.vocabulary.words)

    assert [("{" in words(train)) for train in (stored, file, stored)] == [True, False, True]


def test_a_folder_from_the_hub_has_its_parts(tmp_path):
    for split in ("train", "validation"):
        (tmp_path / f"{split}-00000-of-00001.parquet").write_bytes(columnar())
    assert [list(read_lines(file)) for file in find_corpus(tmp_path).values()] == [LINES] * 2


def test_wikiextractors_tags_are_no_text_unless_a_stored_corpus_has_them(tmp_path):
    tagged = ['<doc id="1" url="https://x.org/?curid=1" title="A > B">', *LINES, "</doc>"] * 2
    file = saved(tmp_path, "\n".join(tagged))
    stored = Library(Settings(home=tmp_path)).as_text({"train": file}, tmp_path)["train"]
    assert list(read_lines(file)) == list(read_lines(stored)) == LINES * 2
    assert list(read_lines(TextFile(file.path, file.name, verbatim=True))) == tagged
