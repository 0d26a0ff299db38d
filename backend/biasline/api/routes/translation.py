"""Translation studies: starting them, their scores, their sentences, and typed ones."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from biasline.analysis.translation import ArmScores, quantities_of, summarise
from biasline.api.dependencies import Context, Me, Paging, Reading, Whole, note
from biasline.api.downloads import attachment
from biasline.api.routes.checkpoints import get_checkpoint
from biasline.api.routes.runs import TheRun
from biasline.api.routes.studies import TheStudy
from biasline.api.routes.translation_create import add_system, start_training
from biasline.domain.corpora import Dataset
from biasline.domain.errors import InputError, NotFoundError
from biasline.domain.studies.requests import NAME_LIMIT
from biasline.domain.studies.study import Study
from biasline.domain.translation.challenges import FETCH_WINOMT, UNQUOTED, ChallengeSet
from biasline.domain.translation.languages import GENDERED, language_of
from biasline.domain.translation.requests import SentenceRequest, SystemRequest, TrainingRequest
from biasline.domain.translation.sentences import (
    Examples,
    Outcome,
    SentencePage,
    TranslationRequest,
)
from biasline.domain.translation.settings import TRANSLATION_PRESETS, TranslationPreset
from biasline.store.results.sentences import choose_sentences, read_examples, read_renderings
from biasline.store.results.series import read_results
from biasline.store.studies import translation_requests
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study
from biasline.store.studies.translation import read_challenge, setup_of

router = APIRouter(tags=["translation"])

Short = Annotated[str | None, Query(max_length=NAME_LIMIT)]


@router.get("/translation/presets")
def list_translation_presets() -> list[TranslationPreset]:
    return list(TRANSLATION_PRESETS.values())


@router.get("/translation/datasets")
def list_parallel_corpora(services: Context) -> list[Dataset]:
    """The parallel corpora that a study can name."""
    return services.translation.datasets()


@router.get("/translation/sentences", response_class=StreamingResponse)
def get_english(
    connection: Reading,
    services: Context,
    study: Short = None,
    challenge: Literal["winomt", "generated"] | None = None,
) -> StreamingResponse:
    """One a line, for your own system to translate: a study's challenge set, or one at hand."""
    if study:
        found = get_challenge(get_study(connection, study), connection, services)
    else:  # with no name, nothing is downloaded
        found = services.translation.challenge(None if challenge == "winomt" else challenge)
        if challenge not in (None, found.name):
            raise NotFoundError(f"The server does not have WinoMT yet. {FETCH_WINOMT}")
    if not found.rows[0].sentence:
        raise NotFoundError(UNQUOTED)
    return attachment([f"{row.sentence}\n" for row in found.rows], "english.txt", "text/plain")


@router.post("/translation/trainings", status_code=201)
def train_translators(request: TrainingRequest, services: Context, user: Me) -> Study:
    """Check the text, then queue a baseline and each variant for each seed."""
    study = start_training(services, request)
    note(services, user, "study.started", "started training {}", study.id)
    return study


@router.post("/translation/systems", status_code=201)
def score_system(request: SystemRequest, services: Context, user: Me) -> Study:
    """Score a model from the hub, or an uploaded file of translations."""
    study = add_system(services, request)
    note(services, user, "study.imported", "added a translation system to {}", study.id)
    return study


@router.get("/studies/{study}/translation")
def get_arms(
    study: TheStudy, connection: Reading, against: str | None = None, seed: Whole = None
) -> list[ArmScores]:
    """Each arm's scores, and their differences from its baseline or from the arm `against`.

    `seed` narrows the arms that have it to that seed.
    """
    setup_of(study)
    study.choose_runs(arm=against)
    systems, results = {}, {}
    for name, arm in study.arms.items():
        runs = [run for run in arm.runs if run.seed == seed] or arm.runs
        if arm.system:
            systems[name] = arm.system
            results[name] = read_results(connection, runs, *quantities_of(arm.system))
    return summarise(systems, results, against)


@router.get("/studies/{study}/challenge")
def get_challenge(study: TheStudy, connection: Reading, services: Context) -> ChallengeSet:
    """In a study from a bundle, WinoMT's sentences are blank unless the server has them."""
    digest = setup_of(study).challenge.digest
    stored = read_challenge(services.store, connection, study.id)
    return services.translation.with_sentences(stored, digest)


@router.get("/checkpoints/{checkpoint}/sentences")
def list_sentences(
    checkpoint: str,
    language: str,
    connection: Reading,
    services: Context,
    paging: Paging,
    beside: str | None = None,
    entity: Short = None,
    outcome: Outcome = "all",
    search: Short = None,
) -> SentencePage:
    """The challenge set as this checkpoint translated it, and as the checkpoint `beside` did."""
    language = language_of(language, GENDERED)
    chosen = [get_checkpoint(key, connection) for key in (checkpoint, beside) if key]
    runs = [get_run(connection, found.run) for found in chosen]
    if len({run.study for run in runs}) > 1:
        raise InputError("The two checkpoints are of different studies; give two of one.")
    challenge = get_challenge(get_study(connection, runs[0].study), connection, services)
    columns = [
        read_renderings(connection, *pair, language) for pair in zip(runs, chosen, strict=True)
    ]
    rows = choose_sentences(challenge, columns, entity, outcome, search)
    return SentencePage(
        items=rows[paging.offset :][: paging.limit],
        total=len(rows),
        limit=paging.limit,
        offset=paging.offset,
        entities=sorted({row.entity.lower() for row in challenge.rows}),
        note=None if challenge.rows[0].sentence else UNQUOTED,
    )


@router.get("/runs/{run}/attention")
def get_attention(run: TheRun, connection: Reading) -> list[Examples]:
    """The encoder's attention on the example sentences, at each checkpoint."""
    return read_examples(connection, run)


@router.post("/checkpoints/{checkpoint}/inquiries", status_code=202)
def translate_sentence(
    checkpoint: str, request: SentenceRequest, services: Context
) -> TranslationRequest:
    """Have a worker translate one sentence."""
    return translation_requests.inquire(services.store, checkpoint, request)


@router.get("/inquiries/{inquiry}")
def get_inquiry(inquiry: str, connection: Reading) -> TranslationRequest:
    return translation_requests.get_inquiry(connection, inquiry)
