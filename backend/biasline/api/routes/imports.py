"""Importing checkpoints: have uploaded files read, see what they are, and make runs of them."""

import time
from collections.abc import Sequence

from fastapi import APIRouter
from sqlalchemy import Connection

from biasline.api.dependencies import Context, Me, Reading, note
from biasline.api.routes.benchmarks import discard, requested
from biasline.api.routes.rules import require_baseline
from biasline.api.routes.studies_create import discard_uploads, find_templates, uploaded_corpus
from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.axes.coverage import Coverage
from biasline.domain.axes.templates import parse_templates
from biasline.domain.benchmarks.declaration import declare
from biasline.domain.errors import ConflictError
from biasline.domain.formatting import plural
from biasline.domain.importing.imports import (
    Imported,
    ImportPlan,
    InspectedCheckpoint,
    InspectionRequest,
    PendingImport,
    Placement,
)
from biasline.domain.importing.measured import MeasuredImport
from biasline.domain.importing.options import sample_of
from biasline.domain.importing.placement import commonest_model
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.gaps import GAPS
from biasline.domain.measures.rules import RuleSet
from biasline.domain.measures.spec import MeasureSpec
from biasline.store.studies import imports
from biasline.store.studies.axes import admit_axis
from biasline.store.studies.checkpoints import base_of, weights_of
from biasline.store.studies.measures import find_offered
from biasline.store.studies.pending_imports import StoredBase
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import NewCorpus

router = APIRouter(prefix="/intakes", tags=["intakes"])


@router.post("", status_code=202)
def create_intake(request: InspectionRequest, services: Context) -> PendingImport:
    """Start reading files, in a process of their own under a memory and a time cap."""
    if request.base:
        services.reader.stop(services.intakes.get(request.base))
    with services.store.read() as connection:
        blob = imports.example_of(connection, request.study, request.arm) if request.study else None
        stored = {
            key: _stored_base(services, connection, source.run)
            for key, source in request.bases.items()
            if source.run
        }
    example = services.store.blobs.stream(blob) if blob else None
    folder = services.intakes.create(request, example, stored)
    services.reader.start(folder)
    return folder.state


@router.get("/{intake}")
def get_intake(intake: str, services: Context) -> PendingImport:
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
    found = _found(intake, services)
    coverage = _coverage(intake, services, found, _axis(connection, plan))
    return imports.preview(connection, found, plan).model_copy(update={"coverage": coverage})


@router.post("/{intake}/runs", status_code=201)
def import_checkpoints(intake: str, plan: ImportPlan, services: Context, user: Me) -> Imported:
    """Store the checkpoints that can be used, and queue their measures. This ends the intake."""
    found, uploads, library = _found(intake, services), services.uploads, services.library
    benchmarks = [requested(services, each) for each in plan.benchmarks]
    with services.store.read() as connection:
        axis = _axis(connection, plan)
        _check_measures_and_rules(connection, plan, axis, [declare(b)[0] for b in benchmarks])
        require_baseline(connection, plan.guard)
    valid = (
        library.evaluation_lines(uploads.file(plan.valid, plan.encodings)) if plan.valid else None
    )
    found = _tried_on(valid, intake, services) if valid else found
    corpus, coverage = None, _coverage(intake, services, found, axis)
    if plan.corpus:
        name, files = uploaded_corpus(services, plan.corpus, plan.encodings)
        with services.store.blobs.cache.scratch() as folder:
            train = library.as_text({"train": files["train"]}, folder)["train"]
            corpus = NewCorpus(name, parts={"train": services.store.keep(train.path)})
    new = imports.Import(
        found,
        services.intakes.get(intake).checkpoint,
        plan,
        axis,
        (None if plan.templates else axis.own_templates())
        or find_templates(services, plan.templates, plan.encodings),
        valid,
        corpus,
        benchmarks=benchmarks,
        history=services.intakes.get(intake).history,
    )
    imported = imports.store_import(services.store, new)
    text = f"imported {plural(len(imported.added), 'checkpoint')} into {{}}"
    note(services, user, "study.imported", text, imported.study)
    services.intakes.discard(intake)
    uploads.discard(plan.valid or "")
    discard_uploads(services, plan.templates, plan.corpus)
    discard(services, *plan.benchmarks)
    return imported.model_copy(update={"coverage": coverage})


@router.post("/measured", status_code=201)
def import_measured(request: MeasuredImport, services: Context, user: Me) -> Imported:
    """Store a checkpoint's results alone. It has no weights here, so nothing is read or queued."""
    with services.store.read() as connection:
        axis = admit_axis(connection, request.axis)
        _check_measures_and_rules(connection, request.plan, axis, request.measures)
        require_baseline(connection, request.plan.guard)
    sent = [request.checkpoint, *filter(None, [request.base])]
    new = imports.Import(
        [request.checkpoint.inspected(request.base), *(each.inspected() for each in sent[1:])],
        None,
        request.plan,
        axis,
        parse_templates(request.template_set, request.templates),
        results={each.name: [result.result() for result in each.results] for each in sent},
        measures=request.measures,
        benchmarks=request.benchmarks,
    )
    imported = imports.store_import(services.store, new)
    text = f"sent the results of {plural(len(imported.added), 'checkpoint')} to {{}}"
    note(services, user, "study.imported", text, imported.study)
    return imported


def _stored_base(services: Context, connection: Connection, key: str) -> StoredBase:
    run = get_run(connection, key)
    base = base_of(connection, run)
    content = services.store.blobs.stream(weights_of(connection, base.id))
    return StoredBase(run.base or "", base.tensor_hash, content)


def _check_measures_and_rules(
    connection: Connection, plan: ImportPlan, axis: Axis, declared: Sequence[MeasureSpec] = ()
) -> None:
    study = imports.existing_study(connection, plan)
    added = [*find_offered(connection, plan.measures), *declared]
    if plan.guard and plan.guard != RuleSet():
        plan.guard.rules_for(axis, Catalogue([*added, *(study.measures if study else ())]), GAPS)


def _tried_on(valid: list[str], intake: str, services: Context) -> list[InspectedCheckpoint]:
    """A recurrent model with a word list is read again, if the text comes only now."""
    folder = services.intakes.get(intake)
    order, found = folder.order, folder.state.found
    listed = any(f.model and f.model.family == "recurrent" and f.vocabulary_file for f in found)
    if not listed or order.sample or order.options.trust_vocab:
        return found
    services.reader.stop(folder)
    folder.begin(order.model_copy(update={"sample": "\n".join(sample_of(valid))}))
    while (state := get_intake(intake, services)).status != "read":
        time.sleep(0.1)
    return state.found


def _axis(connection: Connection, plan: ImportPlan) -> Axis:
    """The one that the plan names; else the first of the study that it adds to; else gender."""
    study = None if plan.axis else imports.existing_study(connection, plan)
    return study.axis if study else admit_axis(connection, plan.axis)


def _coverage(
    intake: str, services: Context, found: list[InspectedCheckpoint], axis: Axis
) -> Coverage | None:
    if (model := commonest_model(found)) is None:
        return None
    first = next(each for each in found if each.model == model)
    if axis == gender_axis():
        return first.coverage
    return services.coverage(services.intakes.get(intake).files_of(first), axis, model.family)


def _found(intake: str, services: Context) -> list[InspectedCheckpoint]:
    state = get_intake(intake, services)
    if state.status != "read":
        raise ConflictError("The files are still being read; wait until the intake is `read`.")
    return state.found
