"""`biasline axes`."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from biasline.cli.sources import as_path, is_id
from biasline.cli.terminal import err, out, print_json, print_table
from biasline.cli.waiting import wait_for
from biasline.client import Client
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.coverage import Coverage
from biasline.domain.axes.files import (
    AxisFiles,
    builtin_axes,
    finish_axis,
    load_draft,
    local_axis,
    read_axis_file,
)
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, UnreachableError
from biasline.domain.files.documents import as_yaml
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.files.questions import Answer, Answers, QuestionError, Topic
from biasline.domain.formatting import listing
from biasline.domain.studies.study import AxisEntry, Study

_BIAS_MEASURES = ("mean_abs_embedding_bias", "mean_abs_sts_bias", "mean_likelihood_bias")


@dataclass(frozen=True)
class AxisArguments:
    """An axis as the `axes` commands take it: a file or a name, more files, and answers."""

    source: str
    second_group: Path | None = None
    targets: Sequence[Path] = ()
    reference: Path | None = None
    answers: Mapping[Topic, Sequence[str]] = field(default_factory=dict)
    """Each is `VALUE` or `FILE=VALUE`."""

    @property
    def paths(self) -> list[Path]:
        paths = (_file_of(self.source), self.second_group, *self.targets, self.reference)
        return [path for path in paths if path]


def read_axis(source: str | None, encodings: Encodings | None = None) -> Axis | str | None:
    """For `--axis`: a file's axis, saying what was left out of it; or else the name as it is."""
    if (path := _file_of(source)) is None:
        return source
    axis, notes = read_axis_file(path, encoding_for(encodings or {}, path.name))
    for note in notes:
        err.print(note)
    return axis


def run_list(as_json: bool) -> None:
    try:
        with Client() as client:
            entries = client.axes()
    except UnreachableError:
        err.print("No server answers, so these are only the built-in axes.")
        entries = [AxisEntry.of(axis) for axis in builtin_axes().values()]
    if as_json:
        return print_json({"items": [entry.model_dump() for entry in entries]})
    rows = (
        [e.label, " / ".join(e.groups), f"{e.targets:,}", e.origin.split(", ")[-1], e.key]
        for e in entries
    )
    return print_table("Axes", ["name", "groups", "targets", "origin", "key"], rows)


def run_show(given: AxisArguments, as_json: bool) -> None:
    fields = _read(given).as_file()
    if as_json:
        print_json(fields)
    else:
        print(as_yaml(fields), end="")


def run_add(given: AxisArguments, name: str | None, as_json: bool) -> None:
    axis = _read(given, name)
    with Client() as client:
        entry = client.add_axis(Axis.parse(axis.as_file() | {"name": name or axis.name}))
    if as_json:
        print_json(entry.model_dump())
    else:
        out.print(f"{entry.name}@{entry.version} ({entry.key})")


def run_coverage(given: AxisArguments, subject: str, as_json: bool, **model: Any) -> None:
    """`model` are the keywords of `load_model`."""
    axis = _read(given)
    if is_id(subject):
        with Client() as client:
            found = client.coverage(study_of(client, subject), axis)
    else:
        from biasline.cli.measuring import open_model
        from biasline.measures.coverage import model_coverage

        found = model_coverage(open_model(subject, err.print, **model), axis)
    if as_json:
        print_json(found.model_dump())
    else:
        out.print("\n".join(_sentences(found)))


def run_apply(given: AxisArguments, subject: str, wait: bool) -> None:
    axis = _read(given)
    with Client() as client:
        study_id = study_of(client, subject)
        coverage = client.require_words(study_id, axis)
        study = client.apply_axis(study_id, axis)
        key = study.axis.key
        ids = {"study": study.id, "runs": [run.id for run in study.runs]}
        print_json(ids | {"axis": key, "label": study.axis.label})
        if coverage:
            err.print("\n".join(_sentences(coverage)))
        if err.is_terminal:
            err.print(f"See it at {client.url}/studies/{study.id}?axis={key}")
        if wait:
            wait_for(client, study.id)
            _require_values(client.on_axis(key), study)


def study_of(client: Client, subject: str) -> str:
    return client.run(subject).study if subject.startswith("run-") else subject


def _require_values(client: Client, study: Study) -> None:
    reason = None
    for measure in _BIAS_MEASURES:
        for run in study.runs:
            points = client.series(run.id, measure).points
            if any(point.value is not None for point in points):
                return
            reason = reason or (points[-1].reason if points else None)
    raise InputError(
        f"No bias could be measured on the axis {study.axis.label}: "
        f"{reason or 'no checkpoint has weights'}. `biasline axes coverage` lists the words that "
        "the model lacks."
    )


def _file_of(source: str | None) -> Path | None:
    path = as_path(source)
    return None if path is None or (path.is_dir() and path.name == source) else path


def _read(given: AxisArguments, name: str | None = None) -> Axis:
    """From files; or an axis of the server, or with no server a built-in one."""
    path = _file_of(given.source)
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


def _sentences(found: Coverage) -> list[str]:
    missing = [f"It lacks {listing(found.missing, 30)}."] * bool(found.missing)
    return [f"The model has {found.summary}.", *missing, *found.warnings]
