"""Turning the parallel files that people have into one clean file of pairs for each language."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from biasline.corpus.parallel.archives import is_archive, unpack
from biasline.corpus.parallel.language_id import describe, settle_languages
from biasline.corpus.parallel.language_names import is_paperwork
from biasline.corpus.parallel.lines import is_markup
from biasline.corpus.parallel.skipping import Row, Tally
from biasline.corpus.parallel.sources import Source, find_sources
from biasline.corpus.parallel.validation import BLOCK, Inspection
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError
from biasline.domain.translation.languages import ENGLISH, GENDERED

_LANGUAGE_SAMPLE = 5_000


@dataclass(frozen=True)
class ParallelText:
    paths: dict[str, Path]
    """By language: a UTF-8 file with one `English<TAB>translation` pair a line."""
    counts: dict[str, int]
    notes: list[str]
    """Sentences for the user on what was skipped or noticed."""


def normalise_parallel(
    files: Sequence[TextFile], folder: Path, columns: Sequence[str] = ()
) -> ParallelText:
    """Write `pairs.en-es.tsv` and the like into `folder`; a refusal leaves nothing there."""
    if not files:
        raise CorpusError("No parallel text is given; give a file like corpus.en-es.tsv.")
    folder.mkdir(parents=True, exist_ok=True)
    notes: list[str] = []
    counts: Counter[str] = Counter()
    with TemporaryDirectory(dir=folder, prefix=".reading-") as temporary:
        scratch = Path(temporary)
        for source in find_sources(_texts(files, scratch, notes), columns):
            language, count = _append(source, scratch, notes)
            counts[language] += count
        paths = {code: folder / f"pairs.en-{code}.tsv" for code in GENDERED if code in counts}
        for language, path in paths.items():
            (scratch / language).replace(path)
    return ParallelText(
        paths, {language: counts[language] for language in paths}, list(dict.fromkeys(notes))
    )


def _texts(files: Sequence[TextFile], scratch: Path, notes: list[str]) -> list[TextFile]:
    """The files, with each archive replaced by its members."""
    paperwork = [file for file in files if is_paperwork(file.name.rpartition("/")[2])]
    texts = []
    for file in sorted(files, key=lambda file: file.name):
        if file in paperwork and len(paperwork) < len(files):
            notes.append(f"Ignored {file.name}, which is not named like parallel text.")
        else:
            texts += unpack(file, scratch, notes) if is_archive(file) else [file]
    return texts


def _append(source: Source, scratch: Path, notes: list[str]) -> tuple[str, int]:
    """Add a source's pairs to the file of its language. Gives that language, and how many."""
    with closing(source.rows(notes)) as rows:
        pairs = _complete(rows, source.name, notes)
        start = list(islice(pairs, _LANGUAGE_SAMPLE))
        if not start:
            raise CorpusError(
                f"There are no sentence pairs in {source.name}; give English sentences with "
                "their translations, one pair a line."
            )
        sample = [(first, second) for _, first, second in start]
        left, right = settle_languages(source.name, source.named, sample, notes)
        if not source.expected <= {left, right}:
            raise CorpusError(
                f"{source.name} reads as {describe(left)} and {describe(right)}, which is not what "
                "its name says; correct the name."
            )
        language, pairs = (right if left == ENGLISH else left), chain(start, pairs)
        if left != ENGLISH:
            pairs = ((number, second, first) for number, first, second in pairs)
        inspection, count = Inspection(source.name, language), 0
        with (scratch / language).open("a", encoding="utf-8", newline="\n") as output:
            while block := list(islice(pairs, BLOCK)):
                block = inspection.sound(block)
                output.write("".join([f"{english}\t{other}\n" for _, english, other in block]))
                count += len(block)
    notes += inspection.finish()
    return language, count


def _complete(rows: Iterator[Row], name: str, notes: list[str]) -> Iterator[Row]:
    """The rows that have a sentence on both sides."""
    empty, lopsided = Tally(), Tally()
    for row in rows:
        number, first, second = row
        has_first = bool(first) and not is_markup(first)
        has_second = bool(second) and not is_markup(second)
        if has_first and has_second:
            yield row
        elif has_first or has_second:
            (lopsided if first and second else empty).add(number)
    empty.report(notes, "Skipped {count} of {name} with an empty side ({lines}).", "pair", name)
    sentence = "Skipped {count} of {name} with markup on one side and text on the other ({lines})."
    lopsided.report(notes, sentence, "pair", name)
