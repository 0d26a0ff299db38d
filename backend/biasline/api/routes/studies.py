"""Studies, and their stored results."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from biasline.api.dependencies import (
    ArmName,
    AxisName,
    Context,
    Me,
    Paging,
    Reading,
    Whole,
    Writing,
    note,
)
from biasline.api.routes.studies_create import start_study
from biasline.domain.axes.templates import STS_B, Templates
from biasline.domain.errors import ConflictError, NotFoundError
from biasline.domain.importing.imports import Step
from biasline.domain.measures.series import CorpusStatistics, StudyResults
from biasline.domain.operations import Freed, Pruning
from biasline.domain.responses import Page
from biasline.domain.studies.requests import NAME_LIMIT, StudyRequest
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study, StudySummary
from biasline.domain.team.review import StudyChange, StudyState
from biasline.store.maintenance.gc import collect, require_sole_owner
from biasline.store.maintenance.retention import KEEP_TAG, prune_runs
from biasline.store.results.series import read_corpus_statistics, read_results
from biasline.store.studies import edit, studies
from biasline.store.studies.study_axes import get_study_axis

router = APIRouter(prefix="/studies", tags=["studies"])


@router.get("")
def list_studies(
    connection: Reading,
    paging: Paging,
    search: Annotated[str | None, Query(max_length=NAME_LIMIT)] = None,
    shelf: StudyState = "active",
) -> Page[StudySummary]:
    return studies.page_studies(connection, search, paging.limit, paging.offset, shelf)


@router.post("", status_code=201)
def create_study(request: StudyRequest, services: Context, user: Me) -> Study:
    """Check the corpus, then queue one run for each seed."""
    study = start_study(services, request)
    note(services, user, "study.started", "started training {}", study.id)
    return study


@router.get("/{study}")
def get_study(study: str, connection: Reading, axis: AxisName = None, arm: ArmName = None) -> Study:
    return studies.get_study(connection, study, axis).on_arm(arm)


@router.patch("/{study}")
def change_study(study: str, change: StudyChange, user: Me, connection: Writing) -> Study:
    """Rename, tag, annotate or archive it. What an edit replaces stays in the activity log."""
    return edit.change_study(connection, user, study, change)


@router.delete("/{study}", status_code=204)
def delete_study(study: str, user: Me, connection: Writing) -> None:
    """It can be restored. Refused while an approved finding rests on it."""
    edit.delete_study(connection, user, study)


@router.post("/{study}/restore")
def restore_study(study: str, user: Me, connection: Writing) -> Study:
    return edit.restore_study(connection, user, study)


@router.post("/{study}/prune")
def prune_study(study: str, request: Pruning, user: Me, services: Context) -> Freed:
    """Delete all but a few checkpoints' weights, for good, as `biasline prune` does for all."""
    store = services.store
    with store.read() as connection:
        studies.require_study(connection, study)
    require_sole_owner(store)
    pruned = prune_runs(store, timedelta(0), request.keep, study=study, actor=user.id)
    if not pruned:
        raise ConflictError(
            f"Nothing was deleted. No finished and idle run has more than {request.keep} "
            f"checkpoints with weights, or the study has an approved finding or the tag {KEEP_TAG}."
        )
    return Freed(checkpoints=sum(len(run.steps) for run in pruned), size=collect(store).size)


TheStudy = Annotated[Study, Depends(get_study)]


def _chosen_runs(study: TheStudy, seed: Whole = None) -> list[Run]:
    return study.choose_runs(seed)


ChosenRuns = Annotated[list[Run], Depends(_chosen_runs)]


@router.get("/{study}/results")
def get_results(
    study: TheStudy,
    runs: ChosenRuns,
    connection: Reading,
    measure: Annotated[list[str], Query(default_factory=list)],
    array: Annotated[list[str], Query(default_factory=list)],
    word: str | None = None,
    checkpoints: Annotated[bool, Query(description="False leaves their lists empty.")] = True,
    paired: Annotated[bool, Query(description="Adds what paired differences need.")] = False,
    step: Annotated[list[Step] | None, Query(max_length=1000, description="Only at these.")] = None,
    points: Annotated[
        int | None, Query(ge=2, le=10**6, description="Thins a logged curve to about so many.")
    ] = None,
) -> StudyResults:
    """Any scalars and arrays, run by run. `word` narrows the arrays to one word."""
    return read_results(
        connection,
        runs,
        measure,
        array,
        None,
        word,
        study.inputs,
        with_checkpoints=checkpoints,
        paired=paired,
        steps=step or None,
        most_points=points,
    )


@router.get("/{study}/corpus")
def get_corpus_statistics(study: TheStudy, connection: Reading) -> CorpusStatistics:
    """Counts and PMI in the study's training text."""
    found = read_corpus_statistics(connection, study)
    if study.corpus is None:
        raise NotFoundError("The checkpoints were imported without their training text.")
    if found is None:
        raise NotFoundError("The corpus has not been counted yet; that follows the start of a run.")
    return found


@router.get("/{study}/templates")
def get_templates(study: TheStudy, connection: Reading, services: Context) -> Templates:
    """The sentences, in the order of the per-template scores."""
    if sentences := get_study_axis(connection, study.id, study.added_axis).sentences:
        return Templates(name=study.templates.name, sentences=sentences)
    at_hand = services.library.templates()
    if at_hand.digest() != study.templates.digest:
        raise NotFoundError(
            f"This study came without the {STS_B} templates; to see them, put them at "
            "templates/sts-b.txt in the folder that BIASLINE_DATA_DIR names."
        )
    return at_hand
