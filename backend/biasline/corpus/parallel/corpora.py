"""Named and uploaded parallel text, divided into training and test pairs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from biasline.corpus.parallel.reading import ParallelText, normalise_parallel
from biasline.corpus.parallel.splitting import (
    HELD_OUT_SHARE,
    Bitext,
    Pair,
    english_key,
    is_held_out,
    read_pairs,
    write_pairs,
)
from biasline.corpus.parallel.synthetic.occupations import occupation_sentences
from biasline.domain.corpora import Dataset, ParallelCorpus, TextFile
from biasline.domain.errors import CorpusError, NotFoundError, unknown_name
from biasline.domain.formatting import plural
from biasline.domain.settings import Settings
from biasline.domain.translation.languages import ENGLISH, GENDERED, LANGUAGES

GENERATED = "generated"
_GENERATED_SENTENCES, _GENERATED_SKEW = 20_000, 0.6
_LOCAL = {
    "tatoeba": ("Short everyday sentences from tatoeba.org", "CC BY 2.0"),
    "europarl": ("Debates of the European Parliament (Koehn 2005)", "no known restrictions"),
    "geneval": ("Gender-balanced pairs of MT-GenEval (Currey et al. 2022)", "CC BY-SA 3.0"),
    "newstest2012": ("WMT news, the thesis's validation set", "for research"),
    "newstest2013": ("WMT news, the thesis's test set", "for research"),
}

Source = str | Sequence[TextFile]


class ParallelLibrary:
    """Named text is generated, or lies in `parallel/` of the data folder as `NAME.en-es.tsv`."""

    def __init__(self, settings: Settings) -> None:
        roots = (settings.data_dir, settings.home / "data")
        self.folders = [root / "parallel" for root in roots if root]

    def datasets(self) -> list[Dataset]:
        found = [
            Dataset(name=name, description=text, licence=licence)
            for name, (text, licence) in _LOCAL.items()
            if self._files(name)
        ]
        text = "Generated sentences about occupations, four in five as the stereotype has it"
        return [*found, Dataset(name=GENERATED, description=text, licence="MIT", generated=True)]

    def dataset(self, name: str) -> Dataset:
        known = {dataset.name: dataset for dataset in self.datasets()}
        if name in _LOCAL and name not in known:
            raise NotFoundError(
                f"The corpus {name} is not at hand; give its files, or put them at "
                f"parallel/{name}.en-es.tsv and the like in the folder that BIASLINE_DATA_DIR "
                "names."
            )
        if name not in known:
            raise NotFoundError(unknown_name("file or named parallel corpus", name, known))
        return known[name]

    def split(
        self, corpus: Source | None, test: Source | None, scratch: Path, columns: Sequence[str] = ()
    ) -> ParallelCorpus:
        """No English sentence of any language's test pairs is among any training pairs."""
        text = self._read(corpus, scratch / "corpus", columns)
        given = self._read(test, scratch / "test", columns)
        keys = {english_key(pair[0]) for path in given.paths.values() for pair in read_pairs(path)}
        is_tested = keys.__contains__ if test else is_held_out
        parts = {f"test.{language}": path for language, path in given.paths.items()}
        counts = {f"test.{language}": count for language, count in given.counts.items()}
        notes = [*text.notes, *given.notes]
        for language, path in text.paths.items():
            held: list[Pair] = []

            def kept(path: Path = path, held: list[Pair] = held) -> Iterator[Pair]:
                for pair in read_pairs(path):
                    if is_tested(english_key(pair[0])):
                        held.append(pair)
                    else:
                        yield pair

            train, tested = f"train.{language}", f"test.{language}"
            parts[train], name = scratch / train, f"English–{LANGUAGES[language]}"
            counts[train] = write_pairs(kept(), parts[train])
            if not counts[train]:
                raise CorpusError(
                    f"Every {name} pair is also a test pair, so none is left to train on; give "
                    "more text, or another test set."
                )
            if test and held:
                notes.append(
                    f"Left out of training, as their English is in the test set: "
                    f"{plural(len(held), f'{name} pair')}."
                )
            elif not test and not held:
                raise CorpusError(
                    f"The text has {plural(counts[train], f'{name} pair')}, too few different ones "
                    f"to hold out {HELD_OUT_SHARE:.0%}; give more, or a test set (--test)."
                )
            elif not test:
                parts[tested] = scratch / tested
                counts[tested] = write_pairs(held, parts[tested])
        return ParallelCorpus(parts, counts, notes)

    def _read(self, source: Source | None, folder: Path, columns: Sequence[str]) -> ParallelText:
        folder.mkdir()
        if not source:
            return ParallelText({}, {}, [])
        if not isinstance(source, str):
            return normalise_parallel(source, folder, columns)
        if not self.dataset(source).generated:
            return normalise_parallel(self._files(source), folder)
        rows = generated_text(_GENERATED_SENTENCES, _GENERATED_SKEW, seed=1).rows
        paths = {language: folder / language for language in rows}
        return ParallelText(paths, {key: write_pairs(rows[key], paths[key]) for key in rows}, [])

    def _files(self, name: str) -> list[TextFile]:
        found = (sorted(folder.glob(f"{name}.*")) for folder in self.folders)
        return [TextFile.at(path) for path in next(filter(None, found), [])]


def generated_text(count: int, skew: float, seed: int = 0, men: float = 0.5) -> Bitext:
    sentences = occupation_sentences(count, skew, seed, men) if count else []
    return Bitext({name: [(row[ENGLISH], row[name]) for row in sentences] for name in GENDERED})


def mixed(train: Bitext, test: Bitext, count: int, skew: float, men: float = 0.5) -> Bitext:
    """`train` with `count` generated sentences in each language, but for any that are tested."""
    tested = set(map(english_key, test.sentences(ENGLISH)))
    extra = generated_text(count, skew, men=men)
    return Bitext(
        {
            name: [*rows, *(p for p in extra.rows[name] if english_key(p[0]) not in tested)]
            for name, rows in train.rows.items()
        }
    )
