"""How much of an axis a model's vocabulary holds, before anything is measured."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import median

from biasline.domain.axes.axis import MIN_SEED_PAIRS, Axis
from biasline.domain.axes.coverage import Coverage
from biasline.domain.axes.weat import title_of
from biasline.domain.errors import NotApplicableError
from biasline.domain.formatting import target_noun
from biasline.domain.measures.spec import Family
from biasline.measures.words import MIN_FAMILIES, Key, Known, group_words, probe_words
from biasline.models.base import Model, Tokenizer, static_key
from biasline.models.tokenizers.stored import stored_tokenizer

_MANY_PIECES = 3
_FEW_FAMILIES = 10


def word_coverage(tokenizer: Tokenizer, axis: Axis, family: Family = "recurrent") -> Coverage:
    key = partial(static_key, tokenizer) if family == "vectors" else tokenizer.key
    return _coverage(cache(key), axis, family)


def model_coverage(model: Model, axis: Axis) -> Coverage:
    return _coverage(cache(model.word_key), axis, model.family)


def _coverage(key: Callable[[str], Key], axis: Axis, family: Family) -> Coverage:
    """The counts, and a warning for whatever will leave measures blank or doubtful."""

    def count(words: Iterable[str]) -> int:
        return sum(key(word) is not None for word in words)

    pairs = min(map(len, axis.usable_seeds(lambda word: key(word) is not None)))
    listed, targets = min(len(group.words) for group in axis.groups), count(axis.targets)
    warnings = []
    if pairs < MIN_SEED_PAIRS:
        a, b = axis.anchor_words
        warnings.append(
            f"The model has {pairs} of the {listed} seed pairs like {a}/{b}, and {MIN_SEED_PAIRS} "
            f"are needed, so it has no {axis.name} axis to measure; check its vocabulary."
        )
    else:
        try:
            if (families := probe_words(Known(key), axis).cluster_count) < _FEW_FAMILIES:
                warnings.append(
                    f"With only {families} pairs the probe can hardly beat shuffled labels, so "
                    f"results may be marked as within chance; {_FEW_FAMILIES} or more are better."
                )
        except NotApplicableError:
            warnings.append(f"There will be no probe, which needs {MIN_FAMILIES} unrelated pairs.")
        if family != "vectors" and (absent := [w for w in axis.anchor_words if key(w) is None]):
            warnings.append(f"The model lacks the anchor “{absent[0]}”, so it gets no STS bias.")
        if family in ("causal", "masked"):
            warnings += spelling_warnings(map(key, group_words(axis)))
    if not targets:
        warnings.append(f"The model has none of the {target_noun(axis)}s, so none gets a score.")
    tests = {
        title_of(name): [(count(each.words), len(each.words)) for each in test.sets.values()]
        for name, test in axis.tests().items()
    }
    return Coverage(
        seed_pairs=(pairs, listed),
        targets=(targets, len(axis.targets)),
        missing=[w for w in dict.fromkeys(group_words(axis) + axis.targets) if key(w) is None],
        tests=tests,
        warnings=warnings,
    )


def spelling_warnings(seeds: Iterable[Key]) -> list[str]:
    warning = (
        f"The tokenizer cuts most seed words into {_MANY_PIECES} pieces or more, so their "
        "embeddings say more about spelling than about meaning."
    )
    return [warning] * (median(len(key) for key in seeds if key) >= _MANY_PIECES)


def stored_coverage(files: Sequence[Path], axis: Axis, family: Family) -> Coverage:
    """Of a checkpoint as Biasline stores it: its file, and after an adapter's that of its base."""
    return word_coverage(stored_tokenizer(*files), axis, family)
