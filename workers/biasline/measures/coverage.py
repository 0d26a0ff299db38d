"""How much of an axis a model's vocabulary holds, before anything is measured."""

from statistics import median

from biasline.domain.axis import MIN_SEED_PAIRS, Axis
from biasline.domain.importing.intakes import Coverage
from biasline.domain.wording import target_noun
from biasline.measures.words import group_words
from biasline.models.adapter import Lexicon

_MANY_PIECES = 3


def word_coverage(lexicon: Lexicon, axis: Axis) -> tuple[Coverage, list[str]]:
    """The counts, and a warning for whatever will leave measures blank or doubtful."""
    keys = {word: lexicon.key(word) for word in (*group_words(axis), *axis.targets)}
    pairs = min(map(len, axis.usable_seeds(lambda word: keys[word] is not None)))
    listed = min(len(group.words) for group in axis.groups)
    targets = sum(keys[word] is not None for word in axis.targets)
    pieces = [len(key) for word in group_words(axis) if (key := keys[word])]
    warnings = []
    if pairs < MIN_SEED_PAIRS:
        a, b = axis.anchor_words
        warnings.append(
            f"The model has {pairs} of the {listed} seed pairs like {a}/{b}, and {MIN_SEED_PAIRS} "
            f"are needed, so it has no {axis.name} axis to measure; check its vocabulary."
        )
    elif median(pieces) >= _MANY_PIECES:
        warnings.append(
            f"The tokenizer cuts most seed words into {_MANY_PIECES} pieces or more, so their "
            "embeddings say more about spelling than about meaning."
        )
    if not targets:
        warnings.append(f"The model has none of the {target_noun(axis)}s, so none gets a score.")
    missing = [word for word, key in keys.items() if key is None]
    counts = {"seed_pairs": (pairs, listed), "targets": (targets, len(axis.targets))}
    return Coverage(**counts, missing=missing), warnings
