"""What the benchmarks work on: real text where BIASLINE_DATA_DIR has it, else generated text."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import numpy as np

from biasline.corpus.counting import protected_words
from biasline.corpus.datasets import Library
from biasline.corpus.encoding import encode_corpus
from biasline.corpus.planted import generate_lines
from biasline.domain.axes.axis import gender_axis
from biasline.domain.corpora import TextFile
from biasline.domain.files.text import open_bytes
from biasline.domain.presets import settings_for
from biasline.domain.settings import Settings
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.models.loading import open_stored

AXIS = gender_axis()


@dataclass(eq=False)
class Material:
    folder: Path
    repeats: int

    @cached_property
    def templates(self):
        found = Library(Settings()).templates()
        print(f"  Templates: {len(found.sentences)}, {found.name}.")
        return found

    @cached_property
    def articles(self):
        return self._text("articles", 30_000_000)

    @cached_property
    def people(self):
        return self._text("people", 6_000_000)

    @cached_property
    def corpus(self):
        """As the `small` preset reads it."""
        return self.encoded(self.people, "small", self.folder / "encoded")

    @cached_property
    def model(self):
        """The last checkpoint of the recorded Wikipedia study's first seed."""
        return open_stored(
            Path(str(files("biasline.cli") / "recorded/wikipedia-seed-0.safetensors"))
        ).model()

    @cached_property
    def inputs(self):
        return Inputs(templates=self.templates, valid=EvaluationText(self.corpus.valid))

    def encoded(self, file, preset, cache):
        protected = protected_words(AXIS, self.templates)
        return encode_corpus({"train": file}, settings_for(preset), protected, cache)

    def _text(self, name, tokens):
        path, root = self.folder / f"{name}.txt", Settings().data_dir
        if root and (real := root / "wikipedia" / f"{name}.txt.xz").is_file():
            with open_bytes(real) as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)
            print(f"  Text: {real.name}, uncompressed.")
        else:
            write_text(path, tokens)
            print(f"  Text: about {tokens:,} generated tokens, in place of {name}.txt.xz.")
        return TextFile.at(path)


def write_text(path, tokens):
    """Sentences with a planted bias, each followed by words from an endless Zipf vocabulary."""
    rng, sentences = np.random.default_rng(0), list(generate_lines(lines=40_000))
    with path.open("w") as file:
        for _ in range(tokens // 100_000):
            for ranks in rng.zipf(1.2, size=(4_000, 15)).tolist():
                sentence = sentences[rng.integers(len(sentences))]
                file.write(f"{sentence} {' '.join(f'w{rank}' for rank in ranks)}\n")
