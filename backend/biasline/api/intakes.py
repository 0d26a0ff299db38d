"""Importing checkpoints: have uploaded files read, see what they are, and make runs of them."""

from fastapi import APIRouter

from biasline.api.context import Context, Me, Reading, note
from biasline.api.new_studies import discard_uploads, find_templates, uploaded_corpus
from biasline.domain.axis import gender_axis
from biasline.domain.errors import ConflictError
from biasline.domain.importing.intakes import (
    Found,
    Imported,
    ImportPlan,
    Intake,
    IntakeRequest,
    Placement,
)
from biasline.domain.wording import plural
from biasline.store import imports
from biasline.store.studies import NewCorpus

router = APIRouter(prefix="/intakes", tags=["intakes"])


@router.post("", status_code=202)
def create_intake(request: IntakeRequest, services: Context) -> Intake:
    """Start reading files, in a process of their own under a memory and a time cap."""
    if request.base:
        services.reader.stop(services.intakes.get(request.base))
    with services.store.read() as connection:
        blob = imports.example_of(connection, request.study) if request.study else None
    folder = services.intakes.create(request, services.store.blobs.stream(blob) if blob else None)
    services.reader.start(folder)
    return folder.state


@router.get("/{intake}")
def get_intake(intake: str, services: Context) -> Intake:
    """What has been found so far. Nothing is stored until `POST /intakes/{intake}/runs`."""
    folder = services.intakes.get(intake)
    services.reader.start(folder)  # in case the server was restarted in the middle
    return folder.state


@router.delete("/{intake}", status_code=204)
def discard_intake(intake: str, services: Context) -> None:
    services.reader.stop(services.intakes.get(intake))
    services.intakes.discard(intake)


@router.post("/{intake}/placement")
def preview_import(
    intake: str, plan: ImportPlan, services: Context, connection: Reading
) -> Placement:
    """The seed and step that each checkpoint would get, or why it would be left out."""
    return imports.preview(connection, _found(intake, services), plan)


@router.post("/{intake}/runs", status_code=201)
def import_checkpoints(intake: str, plan: ImportPlan, services: Context, user: Me) -> Imported:
    """Store the checkpoints that can be used, and queue their measures. This ends the intake."""
    found, uploads, library = _found(intake, services), services.uploads, services.library
    corpus = None
    if plan.corpus:
        name, files = uploaded_corpus(services, plan.corpus)
        library.check({"train": files["train"]})
        corpus = NewCorpus(name, parts={"train": services.store.keep(files["train"].path)})
    new = imports.Import(
        found,
        services.intakes.get(intake).checkpoint,
        plan,
        gender_axis(),
        find_templates(services, plan.templates),
        library.evaluation_lines(uploads.file(plan.valid)) if plan.valid else None,
        corpus,
    )
    imported = imports.store_import(services.store, new)
    text = f"imported {plural(len(imported.added), 'checkpoint')} into {{}}"
    note(services, user, "study.imported", text, imported.study)
    services.intakes.discard(intake)
    uploads.discard(plan.valid or "")
    discard_uploads(services, plan.templates, plan.corpus)
    return imported


def _found(intake: str, services: Context) -> list[Found]:
    state = get_intake(intake, services)
    if state.status != "read":
        raise ConflictError("The files are still being read; wait until the intake is `read`.")
    return state.found
