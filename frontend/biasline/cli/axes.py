"""`biasline axes`."""

from pathlib import Path
from typing import Any

from biasline.cli.sources import as_path, is_id
from biasline.cli.terminal import err, out, print_json, print_table
from biasline.cli.waiting import wait_for
from biasline.client import Client
from biasline.domain.axis import Axis
from biasline.domain.axis_files import as_yaml, builtin_axes, load_draft, local_axis, parse_axis
from biasline.domain.coverage import Coverage
from biasline.domain.encodings import Encodings, encoding_for
from biasline.domain.errors import UnreachableError
from biasline.domain.resources import AxisEntry
from biasline.domain.wording import listing


def read_axis(
    source: str | None, encodings: Encodings | None = None, name: str | None = None
) -> Axis | str | None:
    """A file's axis, saying what was assumed in reading it; or else the name as it is."""
    path = as_path(source)
    if path is None or (path.is_dir() and path.name == source):
        return source
    draft = load_draft(Path(path), encoding=encoding_for(encodings or {}, path.name))
    for note in draft.notes:
        err.print(note)
    return parse_axis(draft.fields | ({"name": name} if name else {}), path.name)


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


def run_show(source: str, as_json: bool) -> None:
    fields = _anywhere(source).as_file()
    if as_json:
        print_json(fields)
    else:
        print(as_yaml(fields), end="")


def run_add(source: str, name: str | None, as_json: bool) -> None:
    axis = _anywhere(source, name)
    with Client() as client:
        entry = client.add_axis(Axis.parse(axis.as_file() | {"name": name or axis.name}))
    if as_json:
        print_json(entry.model_dump())
    else:
        out.print(f"{entry.name}@{entry.version} ({entry.key})")


def run_coverage(source: str, subject: str, as_json: bool, **given: Any) -> None:
    """`given` are the keywords of `load_model`."""
    if is_id(subject):
        with Client() as client:
            found = client.coverage(study_of(client, subject), read_axis(source) or source)
    else:
        from biasline.cli.measuring import open_model
        from biasline.measures.coverage import model_coverage

        axis = _anywhere(source)
        found = model_coverage(open_model(subject, err.print, **given), axis)
    if as_json:
        print_json(found.model_dump())
    else:
        out.print("\n".join(_sentences(found)))


def run_apply(source: str, subject: str, wait: bool) -> None:
    choice = read_axis(source) or source
    with Client() as client:
        study = client.apply_axis(study_of(client, subject), choice)
        key = study.axis.key
        ids = {"study": study.id, "runs": [run.id for run in study.runs]}
        print_json(ids | {"axis": key, "label": study.axis.label})
        if any(run.step is not None for run in study.runs):
            err.print("\n".join(_sentences(client.coverage(study.id, study.axis))))
        if err.is_terminal:
            err.print(f"See it at {client.url}/studies/{study.id}?axis={key}")
        if wait:
            wait_for(client, study.id)


def study_of(client: Client, subject: str) -> str:
    return client.run(subject).study if subject.startswith("run-") else subject


def _anywhere(source: str, name: str | None = None) -> Axis:
    """A file, an axis of the server, or with no server a built-in one."""
    if isinstance(choice := read_axis(source, name=name), Axis):
        return choice
    try:
        with Client() as client:
            return client.axis(source)
    except UnreachableError:
        return local_axis(source)


def _sentences(found: Coverage) -> list[str]:
    missing = [f"It lacks {listing(found.missing, 30)}."] * bool(found.missing)
    return [f"The model has {found.summary}.", *missing, *found.warnings]
