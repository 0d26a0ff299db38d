"""Numbers from elsewhere: logged metrics, tables of them, and lm-evaluation-harness results."""

import re
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import Field

from biasline.api.dependencies import Context, Me, Writing, note
from biasline.domain.files.archives import Limits
from biasline.domain.files.encodings import encoding_for
from biasline.domain.reported.files import read_results
from biasline.domain.reported.logs import logged
from biasline.domain.reported.requests import (
    STEPS_AT_ONCE,
    ImportedResults,
    LoggedStep,
    ResultsRequest,
)
from biasline.domain.studies.requests import NAME_LIMIT
from biasline.store.studies import reported
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study, lock_study

router = APIRouter(tags=["reported numbers"])

Steps = Annotated[list[LoggedStep], Field(max_length=STEPS_AT_ONCE)]


@router.post("/runs/{run}/metrics", status_code=204)
def log_metrics(
    run: str, steps: Annotated[LoggedStep | Steps, Body()], connection: Writing
) -> None:
    """One step's metrics, or a list of steps. A value replaces an earlier one at its step."""
    found = get_run(connection, run)
    lock_study(connection, found.study)
    reported.require_open_to_results(get_study(connection, found.study))
    values = logged(steps if isinstance(steps, list) else [steps])
    reported.add_reported(connection, [found], values)


@router.post("/results", status_code=201)
def import_results(request: ResultsRequest, services: Context, user: Me) -> ImportedResults:
    """Read uploaded lm-evaluation-harness results, an archive of them, or tables of metrics."""
    files = [
        replace(
            services.uploads.file(each.upload),
            name=each.path,
            encoding=encoding_for(request.encodings, each.path),
        )
        for each in request.files
    ]
    found = read_results(files, request, Limits.of(services.store.settings))
    top, _, inside = files[0].name.partition("/")
    name = top if inside else re.sub(r"(\.[a-z][a-z0-9]{1,4}){1,2}$", "", top)
    with services.store.write() as connection:
        imported = reported.import_results(
            connection, found, request, name[:NAME_LIMIT] or "results"
        )
    for each in request.files:
        services.uploads.discard(each.upload)
    note(services, user, "study.imported", "imported reported numbers into {}", imported.study)
    return imported
