"""Which rows of an embedding a word list names, when it has fewer words than there are rows."""

from biasline.corpus.vocabulary_files import WordList
from biasline.domain.formatting import plural
from biasline.domain.importing.options import ReadingOptions
from biasline.models.checkpoints.errors import IncompleteError
from biasline.models.checkpoints.lazy_tensors import LazyTensor

AT_THE_END = {"The extra rows at the end are padding": ReadingOptions(padded=True)}
_FAIRSEQ_SPECIALS = 4


def first_row(listed: WordList, matrix: LazyTensor, options: ReadingOptions) -> int | None:
    """The row of the list's first word, if the files or the user say it and all words then fit."""
    words, rows, first_id = len(listed.words), matrix.shape[0], listed.first_id
    extra = rows - words
    if not words or extra < 0:
        return None
    if options.first_row is not None:
        return options.first_row if options.first_row <= extra else None
    if not extra:
        return 0
    if first_id == 1:  # the rows themselves as in Keras, or rows counted from 1 as in Lua
        return 1 if extra == 1 and not matrix.read()[0].any() else None
    if first_id:
        return first_id if first_id == extra or (options.padded and first_id < extra) else None
    is_rounded = first_id == 0 and rows % 64 == 0 and extra < 128
    return 0 if options.padded or is_rounded or not matrix.read()[words:].any() else None


def question(counts: str, listed: WordList, rows: int, known: str) -> IncompleteError:
    """`counts` is a clause that gives both sizes."""
    extra = rows - len(listed.words)
    advice = f"{counts}; give the vocabulary that the model was trained with"
    if extra <= 0 or not listed.words:
        no_room = ", and no first row" * (extra == 0)
        return IncompleteError(f"{advice}{no_room}.", "vocabulary", known)
    fairseq = ", as with fairseq's dict.txt" * (extra == _FAIRSEQ_SPECIALS)
    end = "--first-row 0" if listed.first_id else "--padded"
    answers = {
        f"The list starts after {plural(extra, 'extra row')}": ReadingOptions(first_row=extra),
        "The extra rows at the end are padding": ReadingOptions(first_row=0),
    }
    return IncompleteError(
        f"{advice}, or say where the extra rows lie: before the first word{fairseq} (--first-row "
        f"{extra}), after the last ({end}), or some at each end (--first-row N).",
        "padding",
        known,
        answers=answers,
    )
