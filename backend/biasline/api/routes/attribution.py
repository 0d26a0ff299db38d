"""Why a word became biased: traces to the text, and forks that change it."""

from typing import Annotated

from fastapi import APIRouter, Query

from biasline.analysis.forks import ARRAYS, OF_THE_MODEL, compare_forks
from biasline.api.dependencies import AxisName, Context, Me, Paging, Reading, note
from biasline.api.routes.runs import AxisInputs, TheRun
from biasline.domain.axes.words import Word
from biasline.domain.responses import Page
from biasline.domain.studies.attribution import (
    QUOTED,
    ForkComparison,
    ForkRequest,
    Trace,
    TraceRequest,
    TraceSummary,
)
from biasline.domain.studies.run import Run
from biasline.store.results.series import read_results
from biasline.store.studies import attribution
from biasline.store.studies.forks import create_forks
from biasline.store.studies.runs import runs_of
from biasline.store.studies.study_axes import get_study_axis

router = APIRouter(tags=["traces and forks"])


@router.post("/runs/{run}/traces", status_code=202)
def trace_word(
    run: str, request: TraceRequest, services: Context, axis: AxisName = None
) -> TraceSummary:
    """Have a worker record how each passage pushed a word. Asking again gives the same trace."""
    return attribution.request_trace(services.store, run, request, axis)


@router.get("/runs/{run}/traces")
def list_traces(
    run: TheRun,
    connection: Reading,
    paging: Paging,
    word: Word | None = None,
    axis: AxisName = None,
) -> Page[TraceSummary]:
    """Newest first."""
    key = get_study_axis(connection, run.study, axis).axis.key
    return attribution.page_traces(connection, run.id, key, word, paging.limit, paging.offset)


@router.get("/traces/{trace}")
def get_trace(
    trace: str,
    connection: Reading,
    top: Annotated[int, Query(ge=0, le=QUOTED)] = 100,
    towards: str | None = None,
) -> Trace:
    """With the passages of largest absolute effect; with `towards`, only those with a group word
    that pushed that way. Unless `shortfall` is null, they do not account for the word's move."""
    return attribution.get_trace(connection, trace, top, towards)


@router.post("/runs/{run}/forks", status_code=201)
def fork_run(
    run: str, request: ForkRequest, services: Context, user: Me, axis: AxisName = None
) -> list[Run]:
    """Train on from a checkpoint with changed text. Returns the fork, then its controls."""
    forks = create_forks(services.store, run, request, axis)
    note(services, user, "run.forked", f"forked seed {forks[0].seed} of {{}}", forks[0].study)
    return forks


@router.get("/runs/{run}/forks")
def list_forks(
    run: TheRun, inputs: AxisInputs, connection: Reading, word: Word | None = None
) -> list[ForkComparison]:
    """Each against its control: for the whole model, and for `word` if that is a target."""
    forks = [r for r in runs_of(connection, run.study) if r.fork and r.fork.parent == run.id]
    arrays = ARRAYS if word else ()
    found = read_results(connection, [run, *forks], OF_THE_MODEL, arrays, inputs=inputs)
    return compare_forks(forks, {each.run: each for each in found.runs}, word)
