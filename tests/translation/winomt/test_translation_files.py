import csv
import gzip
import io
import json
import unicodedata

import pytest
from openpyxl import Workbook

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.translation.winomt.files import SIZE_LIMIT, belongs_to, read_translations
from tests.support.challenges import row, set_of, small_set, spanish

SET = small_set()
SOURCES = [one.sentence for one in SET.rows]
PLAIN = spanish(SET)
PAIRED = [f"{source} ||| {target}" for source, target in zip(SOURCES, PLAIN, strict=True)]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        data = content if isinstance(content, bytes) else "\n".join([*content, ""]).encode()
        (tmp_path / "upload").write_bytes(data)
        return TextFile(tmp_path / "upload", "mine.txt")

    return save


@pytest.mark.parametrize("lines", [PLAIN, PAIRED], ids=["plain", "paired"])
@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode(),
        lambda text: (text + "\n\n \n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: unicodedata.normalize("NFD", text).encode(),
        lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace(" porque ", "\u2028porque\x85").encode(),
        lambda text: text.replace("despertó", "desper@@ tó").encode(),
    ],
    ids=[
        "no last newline",
        "BOM and blanks",
        "UTF-16 and CRLF",
        "NFD",
        "spaced",
        "gzip",
        "U+2028",
        "BPE",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved, lines, encode):
    assert read_translations(saved(encode("\n".join(lines))), SET, "es") == (PLAIN, [])


@pytest.mark.parametrize(
    "target",
    ["l&apos; avocate a ri .", "▁l ' ▁avoc ate ▁a ▁ri ▁.", "\x1b[32ml' avocate a ri .\x1b[0m"],
    ids=["Moses", "pieces", "coloured"],
)
def test_tokenised_text_is_accepted_on_both_sides(saved, target):
    challenge = set_of(row("The lawyer didn't cry, she laughed.", "lawyer"))
    file = saved([f"the lawyer didn &apos;t cry , she laughed . ||| {target}"])
    assert read_translations(file, challenge, "fr") == (["l' avocate a ri ."], [])


@pytest.mark.parametrize(
    ("lines", "language", "cause"),
    [
        ([], "es", "mine.txt is empty"),
        ([""] * 336, "es", "mine.txt is empty"),
        (PLAIN[1:], "es", "has 335 lines but the set mine has 336 sentences"),
        (PAIRED[:9] + PAIRED[11:], "es", "they first differ at line 10"),
        ([*PAIRED[:2], PAIRED[3], PAIRED[2], *PAIRED[4:]], "es", "Line 3 of mine.txt has the sou"),
        ([PAIRED[0], *PLAIN[1:]], "es", r"Line 1 of mine.txt has one \|\|\| too many"),
        ([f"{source} |||" for source in SOURCES], "es", "sources but no translations"),
        ([line.replace("|||", "=") for line in PAIRED], "es", "Line 1 of mine.txt holds its Eng"),
        (SOURCES, "es", "holds untranslated English"),
        (SOURCES[::-1], "de", "holds untranslated English"),
        (PLAIN, "fr", "is in Spanish, not French"),
        (PLAIN, "it", "'it' is not supported"),
        (["x" * SIZE_LIMIT], "es", "over the limit of 10,000,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_does_not_fit_is_refused(saved, lines, language, cause):
    with pytest.raises(InputError, match=cause):
        read_translations(saved(lines), SET, language)


@pytest.mark.parametrize("lines", [PLAIN, PAIRED], ids=["plain", "paired"])
def test_empty_translations_keep_their_place_and_are_named(saved, lines):
    translations, [warning] = read_translations(saved([lines[0], "", *lines[2:-1], ""]), SET, "es")
    assert translations == [PLAIN[0], "", *PLAIN[2:-1], ""]
    assert "no translation in lines 2 and 336" in warning


def test_lines_left_in_english_are_named(saved):
    _, [warning] = read_translations(saved([*PLAIN[:-1], SOURCES[-1]]), SET, "es")
    assert warning == "mine.txt repeats the English in 1 line: 336."


def test_a_file_is_recognised_by_its_sources_or_its_people_and_not_by_its_length(saved):
    assert belongs_to(saved(PAIRED[:5]), SET, "es")
    assert belongs_to(saved([*PLAIN, ""]), SET, "es")
    assert not belongs_to(saved(PAIRED[::-1]), SET, "es")
    assert not belongs_to(saved(PLAIN * 2), SET, "es")
    assert not belongs_to(saved(["El perro ladra."] * len(PLAIN)), SET, "es")


@pytest.mark.parametrize(
    "form",
    ["<pad>{}</s>", "<pad> {}</s><pad><pad>", "</s>spa_Latn {}</s>", "__es__ {}", "{}<|im_end|>"],
)
def test_special_tokens_are_no_part_of_a_translation(saved, form):
    assert read_translations(saved(map(form.format, PLAIN)), SET, "es") == (PLAIN, [])


def test_a_workbook_is_refused_with_the_way_out(tmp_path):
    Workbook().save(tmp_path / "mine.xlsx")
    with pytest.raises(InputError, match="is a workbook, not text; save its sheet as “CSV UTF-8”"):
        read_translations(TextFile.at(tmp_path / "mine.xlsx"), SET, "es")


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252"])
def test_text_that_was_decoded_twice_is_refused(saved, encoding):
    lines = [*PLAIN[:4], PLAIN[4].encode().decode(encoding), *PLAIN[5:]]
    with pytest.raises(InputError, match="garbled letters like Ã© in line 5"):
        read_translations(saved(lines), SET, "es")


def test_a_named_encoding_is_used(saved):
    file = saved("\n".join(PLAIN).encode("cp1252"))
    assert read_translations(TextFile(file.path, file.name, "cp1252"), SET, "es") == (PLAIN, [])


def records(make):
    return [json.dumps(make(source, text)) for source, text in zip(SOURCES, PLAIN, strict=True)]


def table(*heading, **dialect):
    text = io.StringIO()
    rows = zip(range(len(PLAIN)), PLAIN, SOURCES, strict=True)
    csv.writer(text, **dialect).writerows([*heading, *rows])
    return text.getvalue().encode()


@pytest.mark.parametrize(
    "content",
    [
        records(lambda _, text: {"translation": text}),
        records(lambda _, text: text),
        records(lambda source, text: {"id": 1, "src": source, "mt": text, "system": "my own"}),
        records(lambda source, text: {"translation": {"en": source, "es": text, "fr": "a b c"}}),
        [json.dumps([{"translation_text": text} for text in PLAIN], indent=1)],
        table(("id", "hypothesis", "source")),
        table(delimiter="\t"),
    ],
    ids=["one field", "strings", "with sources", "by language", "array", "CSV", "TSV"],
)
def test_records_give_their_translations(saved, content):
    assert read_translations(saved(content), SET, "es") == (PLAIN, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (records(lambda _, t: {"translation": t, "output": t}), "'translation' and 'output' of"),
        (records(lambda s, t: {"source": s, "choices": [t]}), "no field with translated"),
        (records(lambda s, t: {"source": s, "mt": t})[::-1], "Line 1 of mine.txt has the source"),
        ([*records(lambda _, t: {"mt": t})[1:], '{"error": 1}'], "Line 336 .* no text in the"),
        ([*records(lambda _, t: {"mt": t})[1:], '{"mt": "El'], "line 336 is not valid"),
    ],
    ids=["two fields", "none", "other sources", "one lacks it", "broken"],
)
def test_records_that_are_not_plain_are_refused(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_translations(saved(content), SET, "es")
