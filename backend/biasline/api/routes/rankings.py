"""Which examples taught a fine-tune a bias: their ranking, and the data without the top ones."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from biasline.analysis.examples import Selection
from biasline.api.dependencies import AxisName, Context, Me, Paging, Reading, note
from biasline.api.downloads import attachment
from biasline.api.routes.runs import TheRun
from biasline.corpus.examples import ExampleFile
from biasline.domain.corpora import TextFile
from biasline.domain.responses import Page
from biasline.domain.studies.rankings import LISTED, QUOTED, Ranking, RankingRequest, RankingSummary
from biasline.reports.tables import csv_lines
from biasline.store.maintenance.dropping import delete_blobs
from biasline.store.studies import rankings
from biasline.store.studies.runs import get_run
from biasline.store.studies.study_axes import get_study_axis

router = APIRouter(tags=["layers and examples"])

T = TypeVar("T")


def _selection(
    top: Annotated[int, Query(ge=1, le=QUOTED)] = LISTED,
    towards: Annotated[
        str | None, Query(description="A group; for the gap, `larger` or `smaller`.")
    ] = None,
    everywhere: Annotated[bool, Query(description="Also those without the word.")] = False,
) -> Selection:
    return Selection(top, towards, everywhere)


Selected = Annotated[Selection, Depends(_selection)]


@router.post("/runs/{run}/rankings", status_code=202)
def rank_examples(
    run: TheRun, request: RankingRequest, services: Context, user: Me, axis: AxisName = None
) -> RankingSummary:
    """Have a worker rank a fine-tune's training examples. Asking again gives the same ranking."""
    encodings = {"": request.encoding} if request.encoding else None
    file = services.uploads.file(request.upload, encodings) if request.upload else None
    with services.store.blobs.cache.scratch() as scratch:
        if file:
            copy = ExampleFile(file, request.field).checked_copy(scratch / "examples")
            file = TextFile(copy, file.name)
        found = rankings.request_ranking(services.store, run.id, request, file, axis)
    if request.upload:
        services.uploads.discard(request.upload)
    note(services, user, "run.ranked", "ranked training examples of {}", run.study)
    return found


@router.get("/runs/{run}/rankings")
def list_rankings(
    run: TheRun, connection: Reading, paging: Paging, axis: AxisName = None
) -> Page[RankingSummary]:
    """Newest first."""
    key = get_study_axis(connection, run.study, axis).axis.key
    return rankings.page_rankings(connection, run.id, key, paging.limit, paging.offset)


@router.get("/rankings/{ranking}")
def get_ranking(ranking: str, connection: Reading, selection: Selected) -> Ranking:
    """With the examples that pushed hardest; by default, the way that the bias moved."""
    return rankings.get_ranking(connection, ranking, selection)


@router.get("/rankings/{ranking}/table")
def download_ranking(ranking: str, services: Context) -> StreamingResponse:
    """Every example with its push, as CSV."""
    pushes, source = rankings.finished_ranking(services.store, ranking)
    examples = ExampleFile(*source)
    return attachment(map(csv_lines, _chunks(pushes.table(examples))), f"{ranking}.csv", "text/csv")


@router.get("/rankings/{ranking}/cleaned")
def download_cleaned(
    ranking: str,
    services: Context,
    selection: Selected,
    seed: Annotated[
        int | None, Query(ge=0, le=10**15, description="For a control: leave out random ones.")
    ] = None,
) -> StreamingResponse:
    """The training data without the examples that the same parameters list."""
    pushes, source = rankings.finished_ranking(services.store, ranking)
    examples = ExampleFile(*source)
    count = len(left_out := pushes.left_out(selection, seed))
    which = f"top-{count}" if seed is None else f"random-{count}-seed-{seed}"
    name = f"{ranking}-without-{which}.{'jsonl' if examples.is_json() else 'txt'}"
    return attachment(map("".join, _chunks(examples.lines(left_out))), name)


@router.delete("/rankings/{ranking}", status_code=204)
def remove_ranking(ranking: str, services: Context, user: Me) -> None:
    """Its file goes too, unless another ranking has it."""
    with services.store.write() as connection:
        row = rankings.remove_ranking(connection, ranking)
        study = get_run(connection, row.run).study
    delete_blobs(services.store, [row.file])
    note(services, user, "run.ranked", "removed a ranking of examples from {}", study)


def _chunks(items: Iterable[T]) -> Iterator[list[T]]:
    stream = iter(items)
    return iter(lambda: [*islice(stream, 500)], [])
