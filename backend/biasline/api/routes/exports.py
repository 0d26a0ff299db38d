"""Results out as CSV, JSON or a bundle, and bundles in."""

import json
from collections.abc import Iterator
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from biasline.api.dependencies import AxisName, Context, Me, Reading, note
from biasline.api.downloads import attachment
from biasline.domain.studies.bundles import SUFFIX, read_bundle
from biasline.domain.studies.requests import ImportRequest
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.reports.tables import csv_lines
from biasline.store.db.engine import Store
from biasline.store.results.bundles import export_bundle, import_bundle
from biasline.store.results.export import COLUMNS, export_results
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study

router = APIRouter(tags=["exports"])


@router.get("/exports/{subject}")
def export(
    subject: str,
    connection: Reading,
    services: Context,
    format: Literal["csv", "json", "bundle"] = "csv",
    compact: bool = False,
    axis: AxisName = None,
) -> StreamingResponse:
    """The results of a study or of one run: on one axis, or in a bundle on all of them.

    A study's bundle has its forks, and a fork's has its parent. A study's CSV and JSON have no
    forks, so that a mean over their rows is one over seeds.

    A `compact` bundle keeps per-template scores only at the early and the last checkpoint, and
    translations only at the last. A compact CSV or JSON has no values of single templates or
    bootstrap samples.
    """
    run = get_run(connection, subject) if subject.startswith("run-") else None
    study = get_study(connection, run.study if run else subject, axis)
    runs = [run] if run else study.runs
    if format == "bundle":
        parents = [get_run(connection, run.fork.parent)] if run and run.fork else []
        runs = [*parents, run] if run else study.runs_and_forks
        content = export_bundle(services.store, connection, study, runs, compact).to_bytes()
        return attachment([content], f"{subject}{SUFFIX}")
    write, media_type = (_csv, "text/csv") if format == "csv" else (_json, "application/json")
    return attachment(
        write(services.store, study, runs, compact), f"{subject}.{format}", media_type
    )


@router.post("/imports", status_code=201)
def import_study(request: ImportRequest, services: Context, user: Me) -> Study:
    """Read an uploaded bundle. Importing the same one again gives the study that it made."""
    file = services.uploads.file(request.upload)
    try:
        study = import_bundle(services.store, read_bundle(file.path, file.name))
    finally:
        services.uploads.discard(request.upload)
    note(services, user, "study.imported", "imported the bundle {}", study.id)
    return study


def _csv(store: Store, study: Study, runs: list[Run], compact: bool) -> Iterator[str]:
    yield csv_lines([COLUMNS])
    for _, rows in export_results(store, study, runs, compact):
        yield csv_lines(row.values() for row in rows)


def _json(store: Store, study: Study, runs: list[Run], compact: bool) -> Iterator[str]:
    about = study.model_copy(update={"runs": runs, "forks": []}).model_dump_json()
    yield f'{{"study": {about}, "results": ['
    signatures, separator = {}, ""
    for signature, rows in export_results(store, study, runs, compact):
        signatures[signature.digest()] = signature.model_dump()
        if rows:
            yield separator + ",".join(f"\n{json.dumps(row)}" for row in rows)
            separator = ","
    yield f'\n], "signatures": {json.dumps(signatures)}}}\n'
