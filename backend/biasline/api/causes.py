"""Why a word became biased: traces to the text, and forks that change it."""

from typing import Annotated

from fastapi import APIRouter, Query

from biasline.analysis.branches import ARRAYS, OF_THE_MODEL, branches
from biasline.api.context import AxisName, Context, Me, Paging, Reading, note
from biasline.api.runs import AxisInputs, TheRun
from biasline.domain.resources import Page, Run
from biasline.domain.traces import QUOTED, Branch, ForkRequest, Trace, TraceRequest, TraceSummary
from biasline.domain.words import Word
from biasline.store import traces
from biasline.store.forks import create_forks
from biasline.store.runs import runs_of
from biasline.store.study_axes import applied
from biasline.store.timelines import read_results

router = APIRouter(tags=["traces and forks"])


@router.post("/runs/{run}/traces", status_code=202)
def trace_word(
    run: str, request: TraceRequest, services: Context, axis: AxisName = None
) -> TraceSummary:
    """Have a worker estimate how each passage pushed a word. Asking again gives the same trace."""
    return traces.request_trace(services.store, run, request, axis)


@router.get("/runs/{run}/traces")
def list_traces(
    run: TheRun,
    connection: Reading,
    paging: Paging,
    word: Word | None = None,
    axis: AxisName = None,
) -> Page[TraceSummary]:
    """Newest first."""
    key = applied(connection, run.study, axis).axis.key
    return traces.page_traces(connection, run.id, key, word, paging.limit, paging.offset)


@router.get("/traces/{trace}")
def get_trace(
    trace: str,
    connection: Reading,
    top: Annotated[int, Query(ge=0, le=QUOTED)] = 100,
    towards: str | None = None,
) -> Trace:
    """With the passages of largest absolute effect; with `towards`, only one group's."""
    return traces.get_trace(connection, trace, top, towards)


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
) -> list[Branch]:
    """Each against its control: for the whole model, and for `word` if that is a target."""
    forks = [r for r in runs_of(connection, run.study) if r.fork and r.fork.parent == run.id]
    arrays = ARRAYS if word else ()
    found = read_results(connection, [run, *forks], OF_THE_MODEL, arrays, inputs=inputs)
    return branches(forks, {each.run: each for each in found.runs}, word)
