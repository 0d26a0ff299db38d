"""The axis that an `axes` command is given: a file or a name, more files, and answers."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from biasline.cli.options import axis_path
from biasline.cli.output import err
from biasline.client import Client
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import AxisFiles, finish_axis, load_draft, local_axis
from biasline.domain.corpora import TextFile
from biasline.domain.errors import UnreachableError
from biasline.domain.files.questions import Answer, Answers, QuestionError, Topic


@dataclass(frozen=True)
class AxisArguments:
    source: str
    second_group: Path | None = None
    targets: Sequence[Path] = ()
    reference: Path | None = None
    answers: Mapping[Topic, Sequence[str]] = field(default_factory=dict)
    """Each is `VALUE` or `FILE=VALUE`."""

    @property
    def paths(self) -> list[Path]:
        paths = (axis_path(self.source), self.second_group, *self.targets, self.reference)
        return [path for path in paths if path]


def load_axis(given: AxisArguments, name: str | None = None) -> Axis:
    """From files; or an axis of the server, or with no server a built-in one."""
    path = axis_path(given.source)
    main = TextFile.at(path) if path else _named_axis(given.source)
    if isinstance(main, Axis) and not given.paths and not _changes_axis(given):
        return main
    files = AxisFiles(
        main,
        TextFile.at(given.second_group) if given.second_group else None,
        [TextFile.at(each) for each in given.targets],
        TextFile.at(given.reference) if given.reference else None,
    )
    try:
        draft = load_draft(files, _answers(given))
    except QuestionError as error:
        question = error.question
        is_shared = len(given.paths) > 1 and question.topic != "high_for"
        value = shlex.quote(f"{question.file}=ANSWER") if is_shared else "ANSWER"
        remedy = f"Add `{question.flag} {value}`, with {question.options}."
        raise QuestionError(question, remedy) from None
    draft = draft.model_copy(update={"fields": draft.fields | ({"name": name} if name else {})})
    axis, notes = finish_axis(draft, main.name)
    for note in notes:
        err.print(note)
    return axis


def _changes_axis(given: AxisArguments) -> bool:
    return bool(given.answers.get("high_for") or given.answers.get("groups"))


def _answers(given: AxisArguments) -> Answers:
    """A heading may hold `=` too, so only the name of a given file counts as one."""
    names = {path.name for path in given.paths}
    answers = []
    for topic, arguments in given.answers.items():
        for argument in arguments:
            file, _, value = argument.partition("=")
            if value and PurePath(file).name in names:
                answers.append(Answer(topic=topic, file=PurePath(file).name, value=value))
            elif not (value and topic == "encoding"):  # that one is for a checkpoint's files
                only = given.paths[0].name if len(given.paths) == 1 else ""
                answers.append(
                    Answer(topic=topic, file=only * (topic == "headings"), value=argument)
                )
    return Answers(answers)


def _named_axis(name: str) -> Axis:
    try:
        with Client() as client:
            return client.axis(name)
    except UnreachableError:
        return local_axis(name)
