"""Axes from files, and those that are built in."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.axes.combine import HIGH_FOR, Parts, combine
from biasline.domain.axes.validation import check_axis, checked_axis
from biasline.domain.axes.weat import TEST_LIMIT, Association, Associations, published_tests
from biasline.domain.axes.word_lists import Draft
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError, NotFoundError, unknown_name
from biasline.domain.files.documents import DOCUMENT_SUFFIXES, read_mapping
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.files.lists import ListFile, read_list_file
from biasline.domain.files.questions import Answer, Answers, QuestionError

_BUILTIN = ("gender-nl", "gender-de", "gender-es", "age", "wealth")


@dataclass(frozen=True)
class AxisFiles:
    """The files of an axis's `Parts`."""

    main: TextFile | ListFile | Axis | None = None
    second_group: TextFile | None = None
    targets: Sequence[TextFile] = ()
    reference: TextFile | None = None


@cache
def builtin_axes() -> Mapping[str, Axis]:
    folder = files(__package__) / "data"
    texts = ((folder / f"{name}.yaml").read_text("utf-8") for name in _BUILTIN)
    axes = [gender_axis(), *(Axis.parse(read_mapping(text, "It")) for text in texts)]
    return {axis.slug: axis for axis in axes}


@cache
def builtin_keys() -> Mapping[str, Axis]:
    return {axis.key: axis for axis in builtin_axes().values()}


def load_draft(given: AxisFiles, answers: Answers, target_words: Sequence[str] = ()) -> Draft:
    """Where no file names the axis, it is named after the first."""

    def read(file: TextFile, columns: int = 1) -> ListFile:
        return read_list_file(file.path, file.name, file.encoding, answers, columns)

    main, second, named = given.main, given.second_group, {}
    if isinstance(main, TextFile):
        main = read(main, 1 if second else 2)
        named = {"name": main.stem}
    parts = Parts(
        main,
        read(second) if second else None,
        [read(file) for file in given.targets],
        read(given.reference, 2) if given.reference else None,
        target_words,
    )
    draft = combine(parts, answers)
    return draft.model_copy(update={"fields": named | draft.fields})


def finish_axis(draft: Draft, name: str) -> tuple[Axis, list[str]]:
    """With all that there is to say about how it was read."""
    if "groups" not in draft.fields:
        raise InputError(
            f"{name} holds no groups. Give an axis or a file of pairs in its place, and this one "
            "as --targets, to `biasline axes show`."
        )
    if "targets" not in draft.fields:
        raise InputError(
            f"{name} holds no targets. Add a column or a key named “targets”; or give their file "
            "as --targets to `biasline axes show`, which prints the whole axis as a file."
        )
    try:
        axis, notes = checked_axis(draft.fields)
    except InputError as error:
        raise type(error)(f"{name} is not a usable axis: {error}") from None
    return axis, draft.notes + notes


def read_axis_file(path: Path, encoding: str | None = None) -> tuple[Axis, list[str]]:
    """For a caller that takes no answers, so a question comes with a way to settle it elsewhere."""
    given = [Answer(topic="encoding", value=encoding)] if encoding else []
    try:
        draft = load_draft(AxisFiles(TextFile(path, path.name)), Answers(given))
    except QuestionError as error:
        question = error.question
        command = [
            "biasline",
            "axes",
            "show",
            str(path),
            *["--encoding", encoding or ""] * len(given),
        ]
        saved = shlex.quote(f"{path.stem}-answered.yaml")
        remedy = (
            f"Run `{shlex.join(command)} {question.flag} ANSWER > {saved}` with "
            f"{question.options}, and use that file as the axis."
        )
        if question.topic == "high_for" and path.suffix.lower() in DOCUMENT_SUFFIXES:
            remedy = f"Add the key `{HIGH_FOR}` to the file, with {question.options}."
        raise QuestionError(question, remedy) from None
    return finish_axis(draft, path.name)


def load_axis(path: Path, encodings: Encodings | None = None) -> Axis:
    """From JSON, YAML, a table or a workbook."""
    return read_axis_file(path, encoding_for(encodings or {}, path.name))[0]


def axis_choice(
    source: Axis | str | os.PathLike[str] | None, encodings: Encodings | None = None
) -> Axis | str | None:
    """A path is read; any other text is a name, for a server to look up."""
    if source is None or isinstance(source, Axis):
        return source
    path = Path(source)
    if isinstance(source, str) and not (path.is_file() or path.suffix or path.name != source):
        return source
    return load_axis(path, encodings)


def local_axis(
    source: Axis | str | os.PathLike[str] | None, encodings: Encodings | None = None
) -> Axis:
    """With no server, a name is that of a built-in axis. By default gender."""
    choice = axis_choice(source, encodings) or gender_axis()
    if isinstance(choice, Axis):
        return choice
    if (name := choice.removesuffix("@1")) not in builtin_axes():
        raise NotFoundError(unknown_name("file or built-in axis", choice, builtin_axes()))
    return builtin_axes()[name]


def load_tests(path: Path, encoding: str | None = None) -> dict[str, Association]:
    """JSON or YAML: X, Y, A and B of one test, which gets the file's name, or several by name."""
    data = read_mapping(read_list_file(path, path.name, encoding).text, path.name)
    named = {re.sub(r"\W+", "-", path.stem).strip("-")[:40]: data} if "X" in data else data
    if len(named) > TEST_LIMIT:
        raise LimitError(f"{path.name} is over the limit of {TEST_LIMIT} tests.")
    try:
        for name in named.keys() & published_tests():  # a published file may repeat them
            tests = (Association.parse(named[name]), published_tests()[name])
            if len({Associations({name: test}).digest() for test in tests}) == 1:
                del named[name]
        axis = Axis.parse(gender_axis().as_file() | {"weat": named})
        check_axis(axis)
    except InputError as error:
        raise InputError(f"{path.name} holds no usable WEAT: {error}") from None
    return dict(axis.weat)
