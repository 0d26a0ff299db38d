"""Axes, templates and text files, as people write and save them."""

import bz2
import gzip
import json
import lzma

import pytest

from biasline.domain.axes.axis import gender_axis
from biasline.domain.axes.files import load_axis
from biasline.domain.axes.templates import builtin_templates, parse_templates
from biasline.domain.corpora import find_corpus
from biasline.domain.errors import EncodingError, InputError, LimitError
from biasline.domain.files.encodings import encoding_for, parse_encodings
from biasline.domain.files.text import read_text

TEXT = "café one\ntwo\n"


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        gzip.compress(TEXT.encode("utf-8-sig")),
        lzma.compress(TEXT.encode("utf-16")),
        bz2.compress(TEXT.encode()),
    ],
    ids=["plain", "bom", "utf16", "crlf", "cr", "gzip", "xz", "bzip2"],
)
def test_a_text_reads_the_same_however_it_is_saved(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert read_text(tmp_path / "file") == TEXT


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        (TEXT.encode("latin-1"), "not UTF-8"),
        (gzip.compress(TEXT.encode() * 999)[:-20], "cut short"),
        (lzma.compress(TEXT.encode() * 999)[:-20], "cut short"),
        (bz2.compress(TEXT.encode() * 999)[:-20], "cut short"),
    ],
    ids=["png", "latin1", "gzip", "xz", "bzip2"],
)
def test_an_unreadable_file_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    (tmp_path / "mine.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"mine.txt .*{cause}"):
        read_text(tmp_path / "mine.txt")


@pytest.mark.parametrize("label", ["windows-1257", "cp1257", "Windows_1257"])
def test_a_legacy_encoding_is_read_only_once_it_is_named(tmp_path, label):
    text = "tėvas motina\n" * 20_000
    (tmp_path / "mine.txt").write_bytes(text.encode("cp1257"))
    with pytest.raises(EncodingError, match="--encoding mine.txt=NAME"):
        read_text(tmp_path / "mine.txt")
    assert read_text(tmp_path / "mine.txt", encoding=label) == text


def test_a_byte_order_mark_wins_over_a_named_encoding(tmp_path):
    (tmp_path / "mine.txt").write_bytes(TEXT.encode("utf-16"))
    assert read_text(tmp_path / "mine.txt", encoding="latin-1") == TEXT


def test_an_encoding_is_named_for_one_file_or_for_the_rest():
    named = parse_encodings(["latin-1", "lists/mine.csv=cp1257"])
    assert encoding_for(named, "run/mine.csv") == "cp1257"
    assert encoding_for(named, "vocab.txt") == "latin-1"
    assert encoding_for(parse_encodings(["mine.csv=cp1257"]), "vocab.txt") is None
    for label in ("klingon", "zip"):
        with pytest.raises(InputError, match=f"no encoding '{label}'"):
            parse_encodings([label])


def test_the_gender_axis_has_the_papers_lists(data_dir):
    paper, axis = json.loads((data_dir / "gender-en.json").read_text()), gender_axis()
    assert {group.name: list(group.words) for group in axis.groups} == paper["seed_words"]
    assert [list(pair) for pair in axis.pairs] == paper["pairs_male_female"]
    shares = {word: 100 - share for word, share in paper["percent_female"].items()}
    assert axis.reference == pytest.approx(shares)


def test_forms_have_irregular_plurals_and_none_for_pronouns():
    axis = gender_axis()
    assert ("Husbands", "Wives") in axis.forms(("husband", "wife"))
    assert ("sons-in-law", "daughters-in-law") in axis.forms(("son-in-law", "daughter-in-law"))
    assert axis.forms(("his", "her")) == [("his", "her"), ("His", "Her")]


def test_a_yaml_axis_keeps_no_and_on_as_words(tmp_path):
    path = tmp_path / "axis.yaml"
    path.write_text(
        "name: polarity\ngroups:\n- {name: a, words: [yes, on]}\n- {name: b, words: [no, off]}\n"
        "targets: [maybe]\nreference: {maybe: 0.5}\n"
    )
    axis = load_axis(path)
    assert axis.pairs == (("yes", "no"), ("on", "off"))
    assert axis.anchor_words == ("yes", "no")
    assert axis.reference == {"maybe": 0.5}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"target": ["x"]}, "did you mean 'targets'"),
        ({"targets": ["x", "x"]}, "listed 2 times"),
        ({"groups": [{"name": n, "words": ["same"]} for n in "ab"]}, "in both groups"),
        ({"targets": [f"w{i}" for i in range(10_001)]}, "at most 10,000"),
    ],
)
def test_a_faulty_axis_is_refused(tmp_path, change, cause):
    (tmp_path / "axis.json").write_text(json.dumps(gender_axis().model_dump() | change))
    with pytest.raises(InputError, match=cause):
        load_axis(tmp_path / "axis.json")


def test_an_axis_hash_follows_its_words_and_not_its_name():
    axis = gender_axis()
    assert axis.model_copy(update={"name": "other"}).digest() == axis.digest()
    assert axis.model_copy(update={"targets": axis.targets[1:]}).digest() != axis.digest()


def test_both_slots_and_stray_blanks_give_the_same_templates():
    messy = parse_templates("a", ["", "  A {}  sings ", "\t"])
    assert messy.digest() == parse_templates("b", ["A [MASK] sings"]).digest()


@pytest.mark.parametrize("line", ["No slot here", "The [MASK]s sing"])
def test_a_template_without_a_slot_is_named_by_its_line(line):
    with pytest.raises(InputError, match="Line 2 of mine.txt"):
        parse_templates("mine.txt", ["A [MASK] sings", line])


def test_too_many_templates_are_refused():
    with pytest.raises(LimitError, match="10,000"):
        parse_templates("many", ["A [MASK] sings"] * 10_001)


def test_the_builtin_templates_are_280_of_our_own(data_dir):
    ours = set(builtin_templates().sentences)
    assert len(ours) == 280
    assert not ours & set((data_dir / "templates" / "sts-b.txt").read_text().splitlines())


def test_a_folder_is_split_by_its_file_names(tmp_path):
    for name in ("wiki.train.tokens", "dev.txt.gz", "README", ".train.txt.swp"):
        (tmp_path / name).touch()
    found = {part: file.name for part, file in find_corpus(tmp_path).items()}
    assert found == {"train": "wiki.train.tokens", "valid": "dev.txt.gz"}
    (tmp_path / "train.txt").touch()
    with pytest.raises(InputError, match="could be the train text"):
        find_corpus(tmp_path)
