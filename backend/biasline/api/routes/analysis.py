"""What is read across checkpoints and seeds. Nothing here is stored."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy import Connection

from biasline.analysis.bands import Band, BandPoint, band
from biasline.analysis.benchmarks import rise
from biasline.analysis.claims.base import Case, Overview
from biasline.analysis.claims.overview import FINDING_ARRAYS, FINDING_SERIES, WHOLE_SERIES, overview
from biasline.analysis.claims.translation import translation_overview
from biasline.analysis.comparison import Comparison, Side, compare
from biasline.analysis.correlations import CORRELATION_ARRAYS, bias_correlations
from biasline.analysis.onsets import onset_along
from biasline.analysis.phases import (
    ONSET_ARRAYS,
    PHASE_SERIES,
    Onset,
    Phases,
    Thresholds,
    detect_onsets,
    detect_phases,
)
from biasline.api.dependencies import ArmName, Reading, Whole
from biasline.api.routes.runs import TheRun
from biasline.api.routes.studies import ChosenRuns, TheStudy
from biasline.api.routes.translation import get_arms
from biasline.domain.errors import ConflictError, NotFoundError
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.domain.translation.languages import GENDERED
from biasline.store.results.curves import Curves
from biasline.store.results.series import read_corpus_statistics, read_values
from biasline.store.studies.checkpoints import steps_of
from biasline.store.studies.studies import get_study
from biasline.store.studies.study_axes import get_study_axis

router = APIRouter(tags=["analyses"])


class _Asked(Thresholds):
    axis: str | None = Field(None, max_length=500, description="By default the study's first.")


TheThresholds = Annotated[_Asked, Query()]


@router.get("/studies/{study}/bands")
def get_band(study: TheStudy, runs: ChosenRuns, connection: Reading, measure: str) -> Band:
    """One scalar averaged over the study's seeds, with its onset if it has a no-bias value."""
    spec, output = study.catalogue.owner(measure), study.catalogue.output(measure)
    is_score = spec.origin != "code"
    read = read_values(connection, runs, [measure], inputs=study.inputs, paired=is_score).runs
    found = band(read, measure)
    if is_score and output.neutral is not None:
        onset = rise(read, measure, output.neutral)
    else:
        onset = None if output.dims else onset_along(found.points, output.neutral)
    return found.model_copy(update={"onset": onset})


@router.get("/studies/{study}/overview")
def get_overview(
    study: TheStudy, runs: ChosenRuns, connection: Reading, seed: Whole = None
) -> Overview:
    """Findings in plain sentences, and the claims that the data do not support."""
    if setup := study.translation:
        arms = get_arms(study, connection, seed=seed)
        return translation_overview(arms, GENDERED, setup)
    if study.arm.is_reported:
        return Overview(findings=[], unsupported=[])
    curves = Curves(
        connection, runs, FINDING_SERIES, FINDING_ARRAYS, inputs=study.inputs, with_older=False
    )
    corpus, gaps = read_corpus_statistics(connection, study), study.arm.leading_gaps(study.axis)
    base = next((run.base for run in runs if run.base), None)
    found, is_trained_here = curves.read(WHOLE_SERIES), bool(study.arm.settings)
    return overview(Case(found, study.axis, corpus, gaps, base, is_trained_here, curves))


@router.get("/studies/{study}/correlations")
def get_correlations(
    study: TheStudy, runs: ChosenRuns, connection: Reading
) -> dict[str, list[BandPoint]]:
    """Embedding bias against STS bias, the reference and the corpus's statistics, over time."""
    results = read_values(
        connection, runs, array_names=CORRELATION_ARRAYS, inputs=study.inputs, with_older=False
    )
    corpus = read_corpus_statistics(connection, study)
    return bias_correlations(results.runs, study.axis.reference, corpus)


@router.get("/studies/{study}/comparison")
def get_comparison(
    study: TheStudy,
    runs: ChosenRuns,
    connection: Reading,
    other: str,
    step: Whole = None,
    other_step: Whole = None,
    other_seed: Whole = None,
    other_arm: ArmName = None,
) -> Comparison:
    """This study minus `other`, which may be itself; by default at their last checkpoints.

    The other is on the same axis if it has that, and else on its first. Within one study it is
    the same arm, unless `other_arm` is given.
    """
    other_arm = other_arm or (study.arm.name if other == study.id else None)
    second = get_study(connection, other)
    second = get_study(connection, other, second.shared_axis(study)).on_arm(other_arm)
    if study.translation or second.translation:
        raise ConflictError("Translation systems are compared within one study, by its arms.")
    names = study.catalogue.compared
    shared = [name for name in names if second.catalogue.has(name)]
    ours = _side_at(connection, study, runs, names, step)
    theirs = _side_at(connection, second, second.choose_runs(other_seed), shared, other_step)
    return compare(*ours, *theirs)


def _side_at(
    connection: Connection,
    study: Study,
    runs: Sequence[Run],
    names: Sequence[str],
    step: int | None,
) -> tuple[Side, int]:
    """The runs' results at one step, by default their last, and that step."""
    steps = steps_of(connection, [run.id for run in runs])
    if not steps or step not in (None, *steps):
        where = "yet" if step is None else f"at step {step:,}"
        raise NotFoundError(f"The study {study.id} has no checkpoint {where}.")
    step = max(steps) if step is None else step
    found = read_values(connection, runs, names, inputs=study.inputs, paired=True, steps={step})
    return Side.of(study, found.runs), step


@router.get("/runs/{run}/phases")
def get_phases(run: TheRun, connection: Reading, thresholds: TheThresholds) -> Phases:
    inputs = get_study_axis(connection, run.study, thresholds.axis).inputs
    found = read_values(connection, [run], PHASE_SERIES, inputs=inputs)
    return detect_phases(found.runs[0], thresholds)


@router.get("/runs/{run}/onsets")
def get_onsets(run: TheRun, connection: Reading, thresholds: TheThresholds) -> list[Onset]:
    inputs = get_study_axis(connection, run.study, thresholds.axis).inputs
    found = read_values(connection, [run], (), ONSET_ARRAYS, inputs=inputs)
    return detect_onsets(found.runs[0], thresholds)
