"""Parallel text comes out aligned and in the right columns, or is refused."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import tarfile
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.corpus.parallel.lines import LINE_LIMIT
from biasline.corpus.parallel.reading import normalise_parallel
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError, DamagedError, LimitError

TEXT = {
    "en": [
        "The baker is not in the garden with her goat.",
        'He said "not yet", and they waited for the tram.',
        "We have a kettle that sings.",
        "Why was this ladder on your roof?",
    ],
    "es": [
        "La panadera no está en el jardín con su cabra.",
        'Él dijo "todavía no", y ellos esperaron el tranvía.',
        "Tenemos una tetera que canta.",
        "¿Por qué estaba esta escalera en tu tejado?",
    ],
    "fr": [
        "La boulangère n'est pas dans le jardin avec sa chèvre.",
        'Il a dit "pas encore", et ils ont attendu le tram.',
        "Nous avons une bouilloire qui chante.",
        "Pourquoi cette échelle était sur votre toit ?",
    ],
    "de": [
        "Die Bäckerin ist nicht mit ihrer Ziege im Garten.",
        'Er sagte "noch nicht", und sie warteten auf die Tram.',
        "Wir haben einen Kessel, der singt.",
        "Warum war diese Leiter auf dem Dach?",
    ],
    "it": [
        "La fornaia non è nel giardino con la sua capra.",
        'Lui ha detto "non ancora", e hanno aspettato il tram.',
        "Abbiamo un bollitore che canta.",
        "Perché questa scala era sul tuo tetto?",
    ],
    "pt": [
        "A padeira não está no jardim com a sua cabra.",
        'Ele disse "ainda não", e eles esperaram o elétrico.',
        "Temos uma chaleira que canta.",
        "Por que esta escada estava no seu telhado?",
    ],
    "ru": ["Пекарь не в саду.", "Он сказал: ещё нет.", "Наш чайник поёт.", "Зачем тут лестница?"],
}


def table(*languages, row="{}\t{}"):
    sides = zip(*(TEXT[language] for language in languages), strict=True)
    return "".join(row.format(*cells) + "\n" for cells in sides)


def lines(language):
    return table(language, row="{}")


def tgz(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def normalise(folder, contents, columns=(), encoding=None):
    """As uploads, whose paths say nothing. Gives the text by language, and the notes."""
    files = []
    for number, (name, content) in enumerate(contents.items()):
        path = folder / f"upload{number}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        files.append(TextFile(path, name, encoding))
    result = normalise_parallel(files, folder / "out", columns)
    texts = {language: path.read_bytes().decode() for language, path in result.paths.items()}
    assert result.counts == {language: text.count("\n") for language, text in texts.items()}
    return texts, result.notes


@pytest.mark.parametrize(
    ("name", "content", "language"),
    [
        ("corpus.en-es.tsv", table("en", "es"), "es"),
        ("corpus.tsv", table("fr", "en"), "fr"),
        ("upload", table("en", "de"), "de"),
        ("try_it.txt", table("es", "en"), "es"),
        ("spa.txt", table("en", "es", row="{}\t{}\tCC-BY (someone)"), "es"),
        ("europarl-v10.de-en.tsv", table("de", "en", row="{}\t{}\tep-01\t4\t\t"), "de"),
        ("Pairs in English-French - 2024.tsv", table("en", "fr", row="12\t{}\t345\t{}"), "fr"),
        ("links.tsv", table("en", "fr", row="12\teng\t{}\t345\tfra\t{}"), "fr"),
        ("a.tsv", "en\tes\n" + table("en", "es"), "es"),
        ("a.tsv", "Spanish\tEnglish\n" + table("es", "en"), "es"),
        ("a.tsv", "source\ttarget\n" + table("en", "de"), "de"),
        ("a.tsv", "id\ten_GB\tes-MX\n" + table("en", "es", row="s1\t{}\t{}"), "es"),
    ],
)
def test_tables_come_out_with_english_first(tmp_path, name, content, language):
    assert normalise(tmp_path, {name: content}) == ({language: table("en", language)}, [])


@pytest.mark.parametrize(
    "names",
    [
        ("europarl-v7.de-en.en", "europarl-v7.de-en.de"),
        ("train.en", "train.de.gz"),
        ("train.en.txt", "train.de.txt"),
        ("train_en.txt", "train_de.txt"),
        ("eng.txt", "deu.txt"),
        ("GNOME.de-en_GB.en_GB", "GNOME.de-en_GB.de"),
    ],
)
def test_line_aligned_files_are_paired_by_name(tmp_path, names):
    contents = dict(zip(names, (lines("en"), lines("de") + "\n\n"), strict=True))
    assert normalise(tmp_path, contents) == ({"de": table("en", "de")}, [])


def test_one_english_file_serves_several_partners(tmp_path):
    texts, _ = normalise(tmp_path, {f"news.{code}": lines(code) for code in ("fr", "en", "es")})
    assert texts == {"es": table("en", "es"), "fr": table("en", "fr")}


def test_files_that_say_nothing_go_by_name_and_are_joined_in_its_order(tmp_path):
    contents = {"c.es-en.tsv": "y3\tx3", "a.en-es.tsv": "x1\ty1", "b.es": "y2", "b.en": "x2"}
    assert normalise(tmp_path, contents) == ({"es": "x1\ty1\nx2\ty2\nx3\ty3\n"}, [])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.rstrip(),
        lambda text: text + "\n \n",
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: gzip.compress(text.encode()),
        lambda text: lzma.compress(text.encode()),
        lambda text: bz2.compress(text.encode()),
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(tmp_path, save):
    contents = {"a.tsv": save(table("en", "es")), "b.en": lines("en"), "b.fr": save(lines("fr"))}
    assert normalise(tmp_path, contents) == ({"es": table("en", "es"), "fr": table("en", "fr")}, [])


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_spreadsheets_quoting_is_undone(tmp_path, quoting):
    saved = io.StringIO()
    rows = [("en", "es"), *zip(TEXT["en"], TEXT["es"], strict=True)]
    csv.writer(saved, "excel-tab", quoting=quoting).writerows(rows)
    assert normalise(tmp_path, {"a.tsv": saved.getvalue()}) == ({"es": table("en", "es")}, [])


@pytest.mark.parametrize("row", ['"x\nx"\ty y', 'x x\t"y\r\ny"', '"x\tx"\ty y'])
def test_a_quoted_cell_may_hold_a_line_end_or_a_tab(tmp_path, row):
    contents = {"en-es.tsv": f"x1\ty1\n{row}\nx3\ty3\n"}
    assert normalise(tmp_path, contents) == ({"es": "x1\ty1\nx x\ty y\nx3\ty3\n"}, [])


@pytest.mark.parametrize("text", ['"x\ty"\nx\ty\n', '"x"\t"y"\nx\ty\n', '"x\ty\nx"\ty\n'])
def test_other_quotation_marks_are_text(tmp_path, text):
    assert normalise(tmp_path, {"en-es.tsv": text})[0] == {"es": text}


@pytest.mark.parametrize("pack", [tgz, zipped])
def test_europarl_stays_aligned_past_markup_gaps_and_stray_line_ends(tmp_path, pack):
    members = {
        "README": "Not a corpus.",
        "../../europarl-v7.es-en.en": "<CHAPTER ID=1>\nx\r1\n\nx\x853\n<P>\nx\t4\n",
        "../../europarl-v7.es-en.es": "<CHAPTER ID=1>\ny1\ny2\ny\u20283\n<P>\ny4\n",
    }
    texts, [note] = normalise(tmp_path, {"es-en.tgz": pack(members)})
    assert texts == {"es": "x 1\ty1\nx 3\ty 3\nx 4\ty4\n"}
    assert "1 pair" in note
    assert "empty side (line 3)" in note
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["pairs.en-es.tsv"]


def test_published_zips_are_read_without_their_paperwork(tmp_path):
    opus = {"B.en-fr.en": lines("en"), "B.en-fr.fr": lines("fr"), "B.en-fr.xml": "", "LICENSE": ""}
    contents = {
        "spa-eng.zip": zipped({"_about.txt": "About.", "spa.txt": table("en", "es")}),
        "en-fr.txt.zip": zipped(opus),
    }
    assert normalise(tmp_path, contents) == ({"es": table("en", "es"), "fr": table("en", "fr")}, [])


@pytest.mark.parametrize(
    "contents", [{"a.en-es.tsv": table("es", "en")}, {"a.en": lines("es"), "a.es": lines("en")}]
)
def test_plainly_swapped_sides_are_put_right_with_a_note(tmp_path, contents):
    texts, [note] = normalise(tmp_path, contents)
    assert texts == {"es": table("en", "es")}
    assert "swapped" in note


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"a.en": "x\nx\nx\n", "a.es": "y\ny\n"}, "a.en has 3 lines but a.es has 2"),
        ({"a.en": "x\n", "a.es": "y\n\ny\n"}, "a.en has 1 line but a.es has 3"),
        ({"a.en-it.tsv": "x\ty\n"}, "'it', which is not supported"),
        ({"a.en": "x\n", "a.ru": "y\n"}, "'ru', which is not supported"),
        ({"a.tsv": "English\tItalian\nx\ty\n"}, "'italian', which is not supported"),
        ({"a.tsv": table("en", "it")}, "none of English"),
        ({"a.tsv": table("en", "pt")}, "none of English"),
        ({"a.en-de.tsv": table("en", "ru")}, "labelled German reads as none of English"),
        ({"a.en-es.tsv": table("en", "fr")}, "labelled Spanish reads as French"),
        ({"a.en": lines("en"), "a.es": lines("en")}, "labelled Spanish reads as English"),
        ({"a.en-es.tsv": "en\tfr\nx\ty\n"}, "its columns are en-fr"),
        ({"a.en-es.tsv": table("en", "es") * 500 + table("es", "en") * 200}, "lines 2,001 to"),
        ({"a.tsv": "x\ty\n"}, "Neither the name nor the text"),
        ({"a.es-fr.tsv": "x\ty\n"}, "pairs Spanish with French"),
        ({"a.tsv": table("de", "fr")}, "pairs German with French"),
        ({"a.es": "x\n", "a.fr": "y\n"}, "no English partner"),
        ({"a.en": "x\n", "b.es": "y\n"}, "a.en has no partner"),
        ({"a.en": "x\n", "a.en.gz": "x\n", "a.es": "y\n"}, "Both a.en and a.en.gz"),
        ({"a.en-es.tsv": "\n"}, "no sentence pairs in a.en-es.tsv"),
        ({"a.zip": zipped({"README": "x"})}, "holds no sentence pairs"),
        ({"a.en-es.tsv": "x\ty\nx y\nx y\n"}, r"without a tab .* \(lines 2, 3\)"),
        ({"a.en-es.tsv": "x\ty\nx\ty\rx\ty\nx\ty\n"}, "one kind of line end"),
        ({"spa.txt": "x\ty\n"}, "--columns"),
        ({"spa.txt": table("en", "fr")}, "not what its name says"),
        ({"a.en-es.tsv": "s1\tx\ty\n"}, "which of the 3 columns"),
        ({"a.tsv": table("en", "es", "es", row="{}\t{}\t{}")}, "which of the 3 columns"),
        ({"a.tsv": "source\toutput\treference\nx\ty\tz\n"}, "which of the 3 columns"),
        ({"a.tsv": "en\tes\tes\nx\ty\tz\n"}, "which of the 3 columns"),
        ({"a.en": "1\tx\n2\tx\n", "a.es": "1\ty\n2\ty\n"}, "holds records or columns"),
        ({"a.en": '{"text": "x"}', "a.es": '{"text": "y"}'}, "holds records or columns"),
        ({"a.en-es.jsonl": '{"text": "x"}'}, "hold no sentence pairs"),
        ({}, "No parallel text"),
    ],
)
def test_what_cannot_be_trusted_is_refused_and_leaves_nothing(tmp_path, contents, message):
    with pytest.raises(CorpusError, match=message):
        normalise(tmp_path, contents)
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("extra", ["lost\n", "x\tx\ty\n"])
def test_a_stray_row_is_skipped(tmp_path, extra):
    texts, [note] = normalise(tmp_path, {"a.tsv": table("en", "es") * 2 + extra})
    assert texts == {"es": table("en", "es") * 2}
    assert "without a tab or with too many (line 9)" in note


@pytest.mark.parametrize("heading", ["", "doc\tfr\ten\tes\n"])
def test_every_language_of_a_table_is_read(tmp_path, heading):
    contents = {"a.tsv": heading + table("fr", "en", "es", row="Day one\t{}\t{}\t{}")}
    assert normalise(tmp_path, contents) == ({"es": table("en", "es"), "fr": table("en", "fr")}, [])


def test_the_user_says_which_column_is_which(tmp_path):
    contents = {"a.tsv": "s1\ty\tz\tx\n", "b.tsv": table("en", "fr")}
    texts, _ = normalise(tmp_path, contents, ("-", "-", "es", "en"))
    assert texts == {"es": "x\tz\n", "fr": table("en", "fr")}


def test_csv_and_json_give_the_same_pairs(tmp_path):
    saved, pairs = io.StringIO(), list(zip(TEXT["es"], TEXT["en"], strict=True))
    csv.writer(saved).writerows([("Spanish", "English"), *pairs])
    nested = (json.dumps({"id": 1, "translation": {"es": es, "en": en}}) for es, en in pairs)
    contents = {"a.csv": saved.getvalue(), "b.jsonl": "\n".join(nested)}
    assert normalise(tmp_path, contents) == ({"es": table("en", "es") * 2}, [])


def test_a_named_encoding_holds_inside_an_archive(tmp_path):
    text = table("en", "es").encode("cp1252")
    contents = {"a.tsv": text, "b.zip": zipped({"b.tsv": text})}
    assert normalise(tmp_path, contents, encoding="cp1252") == ({"es": table("en", "es") * 2}, [])


def test_tokenised_text_is_noted(tmp_path):
    _, [note] = normalise(tmp_path, {"a.tsv": table("en", "es").replace(".", " .")})
    assert "tokenised" in note


def slipped(count, start, end):
    """Line-aligned files whose Spanish is one line ahead from `start` to `end`."""
    sizes = random.Random(0).choices(range(1, 60), k=count + 1)
    english = "".join("x" * size + "\n" for size in sizes[:count])
    spanish = "".join("y" * (sizes[n + (start <= n < end)] + 2) + "\n" for n in range(count))
    return {"a.en": english, "a.es": spanish}


@pytest.mark.parametrize(("count", "start", "end"), [(60, 0, 60), (1000, 200, 300)])
def test_shifted_files_are_refused(tmp_path, count, start, end):
    with pytest.raises(CorpusError, match=f"lines {start + 1} to {end} .* shifted"):
        normalise(tmp_path, slipped(count, start, end))


def test_a_shift_among_sentences_of_one_length_is_refused(tmp_path):
    marks = random.Random(0).choices("..?", k=101)
    english, spanish = (
        "".join(f"{c * 20}{m}\n" for m in marks[k:][:100]) for k, c in enumerate("xy")
    )
    with pytest.raises(CorpusError, match="shifted"):
        normalise(tmp_path, {"a.en": english, "a.es": spanish})


def test_a_short_shifted_stretch_of_a_long_text_is_skipped(tmp_path):
    texts, [note] = normalise(tmp_path, slipped(6000, 200, 300))
    assert {len(y) - len(x) for x, y in map(str.split, texts["es"].splitlines())} == {2}
    assert note.startswith("Skipped 100 pairs in lines 201 to 300")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "x\ty\n" + "x" * 2 * LINE_LIMIT, "Line 2 of .* 20,000 characters"),
        (lambda: gzip.compress((b"x" * 999 + b"\ty\n") * 11_000), "100 times"),
        (lambda: tgz({"a.en": "x" * 11_000_000}), "100 times"),
        (lambda: zipped({"a.en": "x" * 11_000_000}), "100 times"),
        (lambda: zipped({f"{n}.md": "" for n in range(10_001)}), "10,000 entries"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, make, message):
    with pytest.raises(LimitError, match=message):
        normalise(tmp_path, {"en-es": make()})


@pytest.mark.parametrize("pack", [tgz, zipped])
def test_an_archive_that_is_cut_short_is_refused(tmp_path, pack):
    with pytest.raises(DamagedError, match="cut short"):
        normalise(tmp_path, {"es-en": pack({"a.en": lines("en"), "a.es": lines("es")})[:-6]})


NOISE = st.text(" \r\x0b\x0c\x1c\x7f\x85\xa0\u2028\u2029\ufeff'\"e\u0301", max_size=6)


@given(st.lists(st.tuples(NOISE, NOISE), min_size=1, max_size=8), st.sampled_from(["\n", "\r\n"]))
def test_no_character_inside_a_line_moves_a_pair(tmp_path_factory, noise, end):
    sides = [
        [f"{mark}{n}{pair[side]}" for n, pair in enumerate(noise)] for side, mark in enumerate("xy")
    ]
    contents = {
        "a.en": end.join(sides[0]) + end,
        "a.es": end.join(sides[1]) + end,
        "a.fr-en.tsv": "".join(f"{y}\t{x}{end}" for x, y in zip(*sides, strict=True)),
    }
    texts, _ = normalise(tmp_path_factory.mktemp("noise"), contents)
    pairs = [line.split("\t") for line in texts["es"].splitlines()]
    assert [(x[:2], y[:2]) for x, y in pairs] == [(f"x{n}", f"y{n}") for n in range(len(noise))]
    assert all(x == " ".join(x.split()) and x.isprintable() for pair in pairs for x in pair)
    assert unicodedata.is_normalized("NFC", texts["es"])
    assert texts["fr"] == texts["es"]


@pytest.mark.parametrize("language", ["es", "fr", "de"])
def test_real_text_is_known_without_its_name_and_a_shift_in_it_is_seen(
    tmp_path, data_dir, language
):
    packed = (data_dir / "parallel" / f"newstest2013.en-{language}.tsv.xz").read_bytes()
    texts, notes = normalise(tmp_path, {"upload": packed})
    assert (texts[language].count("\n"), notes) == (3000, [])
    pairs = [line.split("\t") for line in texts[language].splitlines()]
    english, other = map(list, zip(*pairs, strict=True))
    del english[1500], other[-1]
    with pytest.raises(CorpusError, match="lines 1,501 to 2,999"):
        normalise(tmp_path, {"a.en": "\n".join(english), f"a.{language}": "\n".join(other)})


def test_text_that_was_decoded_twice_is_skipped_or_refused(tmp_path):
    text = "The door is open.\tLa puerta está abierta.\n"
    garbled = text.encode().decode("cp1252")
    texts, [note] = normalise(tmp_path, {"a.en-es.tsv": table("en", "es") * 20 + garbled})
    assert texts == {"es": table("en", "es") * 20}
    assert "garbled letters like Ã© (line 81)" in note
    with pytest.raises(CorpusError, match="garbled"):
        normalise(tmp_path, {"a.en-es.tsv": text + garbled})
