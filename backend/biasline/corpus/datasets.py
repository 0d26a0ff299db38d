"""Named corpora and templates: generated, found in the data folder, or downloaded on first use."""

from pathlib import Path

from biasline.corpus import publishers
from biasline.corpus.download import DownloadError, Progress, download
from biasline.corpus.filtering import focus
from biasline.corpus.lines import as_plain, read_lines
from biasline.corpus.planted import write_planted
from biasline.corpus.validation import check_corpus, check_readable
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.templates import (
    BUILTIN,
    STS_B,
    STS_B_LICENCE,
    Templates,
    builtin_templates,
    load_templates,
)
from biasline.domain.corpora import CorpusFiles, Dataset, TextFile, find_corpus
from biasline.domain.errors import (
    CorpusError,
    EncodingError,
    InputError,
    LimitError,
    NotFoundError,
    unknown_name,
)
from biasline.domain.presets import TrainingSettings
from biasline.domain.settings import Settings

EVALUATION_LIMIT = 10_000_000

_WIKIPEDIA = "CC BY-SA 3.0"

_GENERATED = {
    "generated": "Generated text whose pronouns follow the labour statistics",
    "generated-unbiased": "Generated text with no bias planted",
}
_PUBLISHED = {
    "wikitext-2": "WikiText-2 (Merity et al. 2016), 2M tokens",
    "wikitext-103": "WikiText-103 (Merity et al. 2016), 103M tokens",
    "gulordava-en": "The paper's Wikipedia corpus (Gulordava et al. 2018), 90M tokens",
}
_LOCAL = {
    "wikipedia-people": ("wikipedia/people.txt.xz", "Wikipedia sentences about people", True),
    "wikipedia-articles": ("wikipedia/articles.txt.xz", "Whole Wikipedia articles", False),
}


class Library:
    """Looks in `BIASLINE_DATA_DIR`, then among earlier downloads, before it downloads anything."""

    def __init__(self, settings: Settings) -> None:
        self.downloads = settings.home / "data"
        self.roots = [root for root in (settings.data_dir, self.downloads) if root]

    def datasets(self) -> list[Dataset]:
        found = [
            Dataset(name=name, description=text, licence="MIT", generated=True)
            for name, text in _GENERATED.items()
        ]
        found += [
            Dataset(name=name, description=text, licence=_WIKIPEDIA, selected=selected)
            for name, (path, text, selected) in _LOCAL.items()
            if self.find(path)
        ]
        return found + [
            Dataset(
                name=name, description=text, licence=_WIKIPEDIA, at_hand=bool(self._folder(name))
            )
            for name, text in _PUBLISHED.items()
        ]

    def dataset(self, name: str) -> Dataset:
        known = {dataset.name: dataset for dataset in self.datasets()}
        if name in _LOCAL and name not in known:
            raise NotFoundError(
                f"The corpus {name} is not at hand; put it at {_LOCAL[name][0]} in the folder "
                "that BIASLINE_DATA_DIR names."
            )
        if name not in known:
            raise NotFoundError(unknown_name("file or named corpus", name, known))
        return known[name]

    def files(self, name: str, scratch: Path, progress: Progress | None = None) -> CorpusFiles:
        """A named corpus's text. Generated text is written into the folder `scratch`."""
        dataset = self.dataset(name)
        if dataset.generated:
            path = write_planted(scratch / f"{name}.txt", biased=name == "generated")
            return {"train": TextFile.at(path)}
        if name in _LOCAL and (local := self.find(_LOCAL[name][0])):
            return find_corpus(local)
        folder = self._folder(name)
        if folder is None:
            folder = self.downloads / name
            try:
                publishers.fetch(name, folder, f"Downloading {name} ({dataset.licence})", progress)
            except DownloadError as error:
                raise InputError(
                    f"Could not download {name}, as {error}; put "
                    f"{publishers.where_to_get(name)} in {self.roots[0] / name}."
                ) from None
        if not (folder / "train.txt").is_file() and (shards := publishers.parquet_shards(folder)):
            folder = self.downloads / name  # the data folder may be read-only
            folder.mkdir(parents=True, exist_ok=True)
            for part in ("test", "valid", "train"):
                if not (folder / f"{part}.txt").is_file():
                    publishers.write_parquet_text(shards[part], folder / f"{part}.txt")
        return find_corpus(folder)

    def prepare(
        self,
        files: CorpusFiles,
        axis: Axis,
        settings: TrainingSettings,
        focused: bool,
        scratch: Path,
    ) -> CorpusFiles:
        """The text to train on, or `CorpusError` if no model could learn the axis from it."""
        files = self.as_text(files, scratch)
        if focused:
            files = {
                part: focus(file, axis, scratch / f"focused-{part}") for part, file in files.items()
            }
            check_readable(files)
        check_corpus(files["train"], axis, settings)
        return files

    def as_text(self, files: CorpusFiles, scratch: Path) -> CorpusFiles:
        """Checked, and as the plain UTF-8 text that is stored."""
        try:
            files = {part: as_plain(file, scratch / f"text-{part}") for part, file in files.items()}
        except EncodingError:  # the file is good, so its upload is kept
            raise
        except InputError as error:
            raise CorpusError(str(error)) from None
        check_readable(files)
        return files

    def evaluation_lines(self, file: TextFile) -> list[str]:
        """The text on which imported checkpoints' perplexity is measured, all of it."""
        lines, room = [], EVALUATION_LIMIT
        for line in read_lines(file):
            if (room := room - len(line)) < 0:
                raise LimitError(
                    f"{file.name} is over the limit of {EVALUATION_LIMIT:,} characters for "
                    "perplexity; give its first few thousand lines."
                )
            lines.append(line)
        if not lines:
            raise InputError(f"{file.name} is empty; give a file with text in it.")
        return lines

    def templates(self, name: str | None = None, progress: Progress | None = None) -> Templates:
        """`builtin` or `sts-b`; with no name, `sts-b` if it is at hand and else the built-in."""
        relative = "templates/sts-b.txt"
        path = self.find(relative)
        if name == BUILTIN or (name is None and path is None):
            return builtin_templates()
        if name not in (None, STS_B):
            raise NotFoundError(unknown_name("file or set of templates", name, [BUILTIN, STS_B]))
        try:
            label = f"Downloading {STS_B} ({STS_B_LICENCE})"
            path = path or download(publishers.STS_B, self.downloads / relative, label, progress)
        except DownloadError as error:
            raise InputError(
                f"Could not download the {STS_B} templates, as {error}; save "
                f"{publishers.STS_B.url} as {self.roots[0] / relative}."
            ) from None
        return Templates(name=STS_B, sentences=load_templates(path).sentences)

    def find(self, relative: str) -> Path | None:
        return next((root / relative for root in self.roots if (root / relative).is_file()), None)

    def _folder(self, name: str) -> Path | None:
        """Where a published corpus lies whole. Its training text is the last file to arrive."""
        folders = (root / name for root in self.roots)
        whole = (f for f in folders if (f / "train.txt").is_file() or publishers.parquet_shards(f))
        return next(whole, None)
