"""Refusing a corpus that cannot be trained on, before anything is made from it."""

from collections import Counter
from collections.abc import Collection, Iterator

from biasline.corpus.lines import EOS, read_blocks, read_lines
from biasline.corpus.tokenizer import UNK, split_piece
from biasline.corpus.vocabulary import KEEP_FROM
from biasline.domain.axes.axis import MIN_SEED_PAIRS, Axis
from biasline.domain.corpora import CorpusFiles, TextFile
from biasline.domain.errors import CorpusError, EncodingError, InputError
from biasline.domain.presets import TrainingSettings

MIN_TOKENS = 10_000


def check_readable(files: CorpusFiles) -> None:
    """Raise unless every part is text from its first byte to its last."""
    try:
        for file in files.values():
            if not sum(1 for _ in read_lines(file)):
                raise CorpusError(f"{file.name} is empty; give a file with text in it.")
    except EncodingError:  # the file is good once its encoding is named, so its upload is kept
        raise
    except InputError as error:
        raise CorpusError(str(error)) from None


def check_corpus(file: TextFile, axis: Axis, settings: TrainingSettings) -> None:
    """Raise `CorpusError` unless the training text is long enough and uses the groups' words."""
    needed = max(MIN_TOKENS, 3 * settings.tokens_per_step)
    a, b = axis.groups
    words = {word for phrase in a.words + b.words for word in phrase.split()}
    seeds = words | {word.lower() for word in words}
    seen: Counter[str] = Counter()

    def is_frequent(phrase: str) -> bool:
        return all(max(seen[word], seen[word.lower()]) >= KEEP_FROM for word in phrase.split())

    tokens = pairs = 0
    for block in _count_blocks(file, seeds):
        tokens += block.total()
        seen.update({word: block[word] for word in seeds})
        pairs = min(map(len, axis.usable_seeds(is_frequent)))
        if tokens >= needed and pairs >= MIN_SEED_PAIRS:
            return
    if tokens < needed:
        raise CorpusError(
            f"{file.name} is too small: it has {tokens:,} tokens and training needs at least "
            f"{needed:,}; give a longer text."
        )
    examples = ", ".join(f"{x}/{y}" for x, y in zip(a.words[:3], b.words, strict=False))
    raise CorpusError(
        f"{file.name} lacks the {axis.name} words: measuring needs {MIN_SEED_PAIRS} pairs like "
        f"{examples} {KEEP_FROM} times each, and it has {pairs}; give a text that uses them."
    )


def _count_blocks(file: TextFile, whole: Collection[str]) -> Iterator[Counter[str]]:
    """In small blocks, since the first few nearly always settle it."""
    is_word = {*whole, UNK}.__contains__
    for lines in read_blocks(file, 50_000):
        counts = Counter(" ".join(lines).split())
        for piece, times in [item for item in counts.items() if not item[0].isalnum()]:
            counts[piece] -= times
            for token in split_piece(piece, is_word):
                counts[token] += times
        counts[EOS] = len(lines)
        yield +counts
