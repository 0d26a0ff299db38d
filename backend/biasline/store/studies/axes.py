"""The server's axes. A version is never changed, so a key names the same words for good."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, select

from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.axes.files import builtin_axes, builtin_keys
from biasline.domain.axes.validation import check_axis
from biasline.domain.errors import ConflictError, InputError, NotFoundError, unknown_name
from biasline.domain.formatting import listing
from biasline.domain.studies.study import AxisEntry
from biasline.store.db.queries import insert_new
from biasline.store.db.tables import axes, studies, study_axes


def list_axes(connection: Connection) -> list[AxisEntry]:
    """Those that are built in, then the others by name and version."""
    stored = connection.scalars(select(axes.c.entry).order_by(axes.c.name, axes.c.version))
    return [*map(AxisEntry.of, builtin_axes().values()), *map(AxisEntry.model_validate, stored)]


def add_axis(connection: Connection, axis: Axis) -> Axis:
    """As the next version of its name; the same axis again is the version that it was."""
    key = axis.key
    while (known := _by_key(connection, key)) is None:
        last = connection.scalar(select(func.max(axes.c.version)).filter_by(name=axis.slug))
        version = (last or int(axis.slug in builtin_axes())) + 1
        numbered = axis.model_copy(update={"version": version})
        entry, definition = AxisEntry.of(numbered).model_dump(), numbered.model_dump(mode="json")
        row = {"key": key, "name": axis.slug, "version": version}
        insert_new(connection, axes, entry=entry, definition=definition, **row)
    return known


def remove_axis(connection: Connection, name: str) -> Axis:
    """A deleted study has its own copy, so it does not stand in the way."""
    axis = find_axis(connection, name)
    if axis.key in builtin_keys():
        raise ConflictError(f"The axis “{axis.label}” is built in, so it cannot be removed.")
    users = select(studies.c.name).join(study_axes).where(study_axes.c.key == axis.key)
    if names := connection.scalars(users.where(studies.c.deleted_at.is_(None))).all():
        raise ConflictError(
            f"The axis is in use in {listing([f'“{each}”' for each in names], 3)}; remove it on "
            "the study's Contents page first, or delete the study if it was made on it."
        )
    connection.execute(delete(axes).filter_by(key=axis.key))
    return axis


def find_axis(connection: Connection, choice: Axis | str | None) -> Axis:
    """By key, `NAME@VERSION` or name; by default gender. An axis itself is not stored by this."""
    if choice is None or isinstance(choice, Axis):
        return choice or gender_axis()
    key = choose_entry(list_axes(connection), choice, "axis").key
    return _by_key(connection, key) or gender_axis()


def admit_axis(connection: Connection, choice: Axis | str | None) -> Axis:
    """As `find_axis`, for one to be measured on. If it is new here it must pass today's checks."""
    axis = find_axis(connection, choice)
    if _by_key(connection, axis.key) is None:
        check_axis(axis)
    return axis


def choose_entry(entries: Sequence[AxisEntry], wanted: str, noun: str) -> AxisEntry:
    """A name alone is its newest version, unless that could pass for the built-in axis."""
    exact = [e for e in entries if wanted in (e.key, f"{e.name}@{e.version}")]
    named = exact or [entry for entry in entries if entry.name == wanted]
    if not named:
        raise NotFoundError(unknown_name(noun, wanted, [entry.label for entry in entries]))
    if len({entry.builtin for entry in named}) > 1:
        versions = listing([f"{entry.name}@{entry.version}" for entry in named])
        raise InputError(f"{wanted} names a built-in axis and your own; write one of {versions}.")
    return max(named, key=lambda entry: entry.version)


def _by_key(connection: Connection, key: str) -> Axis | None:
    stored = connection.scalar(select(axes.c.definition).filter_by(key=key))
    return builtin_keys().get(key) or (Axis.model_validate(stored) if stored else None)
