"""A model's word list, as programs and spreadsheets write it."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biasline.corpus.vocabulary_files import WordList, read_word_list
from biasline.domain.corpora import TextFile
from biasline.domain.errors import EncodingError, InputError

WORDS = ["<unk>", "the", ",", '"', "niño", "1999", "3.5", ";", "New York", "a\xa0b", "word"]
WORDS += [f"w{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
COUNTS = [90_000 // (rank + 1) ** 3 + 1 for rank in range(len(WORDS))]
COUNTED = list(zip(WORDS, COUNTS, strict=True))


def by_spelling(first):
    return sorted((word, row) for row, word in enumerate(WORDS, start=first))


def lines(form, pairs):
    return "".join(form.format(*pair) + "\n" for pair in pairs)


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "v.txt"

    def read(text, rows=None, written="utf-8", named=None):
        path.write_bytes(text.encode(written))
        return read_word_list(TextFile.at(path, named), rows or len(WORDS))

    return read


WITHOUT_IDS = {
    "plain": "\n".join(WORDS),
    "empty lines": "\n\n".join(WORDS),
    "title": "\n".join(["Words of run 3", "", "token", *WORDS]),
    "one column of a sheet": table([word] for word in WORDS),
    "pandas, one column": table([word] for word in [0, *WORDS]),
    "pandas, two columns": table([(0, 1), *COUNTED]),
    "counts": lines("{} {}", COUNTED),
    "counts in thousands": lines("{}\t{:,}", COUNTED),
    "uniq -c": lines("{1:7} {0}", COUNTED),
    "fairseq": lines("{} {}", COUNTED).replace("\n", " #fairseq:overwrite\n", 1),
    "a special token without a count": "<unk>\n" + lines("{} {}", COUNTED[1:]),
    "scores": lines("{}\t-{}.25", COUNTED),
    "header": table([("word", "count"), *COUNTED]),
    "quoted semicolons": table(COUNTED, delimiter=";", quoting=csv.QUOTE_ALL),
    "remarks": table((*pair, "checked", "") for pair in COUNTED),
    "trailing tabs": lines("{}\t{}\t", COUNTED),
    "pairs": json.dumps(COUNTED),
}


@pytest.mark.parametrize("form", WITHOUT_IDS)
def test_without_ids_the_lines_are_the_rows(form, read):
    assert read(WITHOUT_IDS[form]) == WordList(WORDS)


@pytest.mark.parametrize("first", [0, 1, 4])
@pytest.mark.parametrize(
    "write",
    [
        lambda pairs: lines("{}\t{}", pairs),
        lambda pairs: lines("{1} {0}", pairs),
        lambda pairs: table([("token", "id", "count"), *((*pair, 500) for pair in pairs)]),
        lambda pairs: json.dumps(dict(pairs)),
        lambda pairs: json.dumps({row: word for word, row in pairs}),
        lambda pairs: json.dumps({"model": {"type": "WordLevel", "vocab": dict(pairs)}}),
        lambda pairs: "\n".join(json.dumps({"word": word, "id": row}) for word, row in pairs),
    ],
)
def test_ids_give_the_order_wherever_they_start(write, first, read):
    assert read(write(by_spelling(first))) == WordList(WORDS, first)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.permutations(range(len(WORDS))), st.integers(0, 5), st.sampled_from(",;\t"))
def test_the_order_of_lines_with_ids_does_not_matter(read, order, first, separator):
    text = table(((WORDS[row], row + first) for row in order), delimiter=separator)
    assert read(text).words == WORDS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines("{} {}", [(w, n + (n > 9)) for w, n in by_spelling(0)]), "no word has the id 10"),
        (lines("{} {}", zip(WORDS, range(len(WORDS), 0, -1), strict=True)), "counts or ids"),
        (table((n, *pair) for n, pair in enumerate(by_spelling(0))), "two columns of ids"),
        (
            lines("{} {}", COUNTED).replace("wz 2", "wz n/a"),
            "Line 37 .* not a word with its number",
        ),
        (lines("{0}\tNOUN", COUNTED), "several columns"),
        (str(WORDS), "many words on a line"),
        (str(dict(by_spelling(0))), "many words on a line"),
        (" ".join(WORDS), "many words on a line"),
        (json.dumps(dict(COUNTED)), "map each word to its row"),
    ],
)
def test_a_list_whose_order_or_words_are_not_plain_is_refused(text, message, read):
    with pytest.raises(InputError, match=message):
        read(text)


def test_an_empty_line_is_a_word_where_the_embedding_has_a_row_for_it(read):
    assert read("a\n\nb\n", rows=3).words == ["a", "", "b"]


def test_a_first_zero_is_a_word_unless_it_is_one_too_many(read):
    assert read("0\na\nb\n", rows=3).words == ["0", "a", "b"]
    assert read("0\na\n0\n", rows=8).words == ["a", "0"]


def test_another_encoding_is_read_once_it_is_named(read):
    with pytest.raises(EncodingError, match="--encoding v.txt=NAME"):
        read("\n".join(WORDS), written="cp1252")
    assert read("\n".join(WORDS), written="cp1252", named="windows-1252").words == WORDS
