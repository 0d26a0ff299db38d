"""Axes: keeping their versions, looking their words up in a model, applying them to a study."""

from fastapi import APIRouter

from biasline.api.dependencies import Context, Me, Reading, Writing
from biasline.api.routes.studies import TheStudy
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.coverage import Coverage
from biasline.domain.axes.files import AxisFiles, load_draft
from biasline.domain.axes.requests import PASTED, DraftRequest
from biasline.domain.axes.word_lists import Draft
from biasline.domain.files.lists import ListFile
from biasline.domain.files.questions import Answers, QuestionError
from biasline.domain.studies.requests import AxisRequest
from biasline.domain.studies.study import AxisEntry, Study
from biasline.store.studies import apply, axes
from biasline.store.team.audit_log import record

router = APIRouter(tags=["axes"])


@router.get("/axes")
def list_axes(connection: Reading) -> list[AxisEntry]:
    return axes.list_axes(connection)


@router.post("/axes", status_code=201)
def add_axis(axis: Axis, user: Me, connection: Writing) -> AxisEntry:
    """As the next version of its name. The same axis again gives the version that it has."""
    known = {entry.key for entry in axes.list_axes(connection)}
    entry = AxisEntry.of(axes.add_axis(connection, axes.admit_axis(connection, axis)))
    if entry.key not in known:
        record(
            connection, user.id, "axis.added", f"added the axis “{entry.label}”", None, entry.key
        )
    return entry


@router.post("/axis-drafts")
def read_axis_files(request: DraftRequest, services: Context) -> Draft:
    """What uploaded lists hold of an axis. Nothing is stored, and the uploads are used up."""
    file, answers = services.uploads.file, Answers(request.answers)
    pasted = ListFile(request.text, PASTED) if request.text else None
    given = AxisFiles(
        file(request.upload) if request.upload else pasted,
        file(request.second_group) if request.second_group else None,
        [file(upload) for upload in request.targets],
        file(request.reference) if request.reference else None,
    )
    try:
        return load_draft(given, answers, request.target_words)
    except QuestionError:
        if not request.ask:
            raise
        return Draft(fields={}, questions=answers.asked)
    finally:
        for upload in () if request.ask else request.uploads:
            services.uploads.discard(upload)


@router.get("/axes/{name:path}")
def get_axis(name: str, connection: Reading) -> Axis:
    """By key, `NAME@VERSION` or name."""
    return axes.find_axis(connection, name)


@router.delete("/axes/{name:path}")
def remove_axis(name: str, user: Me, connection: Writing) -> AxisEntry:
    """One version, unless a study is measured on it. The activity log keeps its definition."""
    axis = axes.remove_axis(connection, name)
    text, before = f"removed the axis “{axis.label}”", {"axis": axis.as_file()}
    record(connection, user.id, "axis.removed", text, None, axis.key, before)
    return AxisEntry.of(axis)


@router.post("/studies/{study}/coverage")
def preview_axis(
    study: TheStudy, request: AxisRequest, connection: Reading, services: Context
) -> Coverage:
    """Which of an axis's words the study's model has. Nothing is stored."""
    axis = axes.find_axis(connection, request.axis)
    files = [*map(services.store.blobs.path, apply.stored_weights(connection, study))]
    return services.coverage(files, axis, study.arm.family)


@router.post("/studies/{study}/axes", status_code=202)
def apply_axis(
    study: str, request: AxisRequest, user: Me, connection: Writing, services: Context
) -> Study:
    """Measure every checkpoint with weights on it, and those to come. Returns the study on it."""
    axis = axes.admit_axis(connection, request.axis)
    found = apply.apply_axis(services.store, connection, study, axis)
    text = f"applied the axis “{found.axis.label}” to “{found.name}”"
    record(connection, user.id, "study.axis", text, found.id, found.id)
    return found
