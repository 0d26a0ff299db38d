"""Turning requests into translation studies. Everything is checked before anything is stored."""

from collections.abc import Iterable, Sequence

from biasline.api.dependencies import Services
from biasline.corpus.parallel.language_names import target_language
from biasline.domain.corpora import TextFile
from biasline.domain.errors import ConflictError, CorpusError, InputError
from biasline.domain.formatting import listing
from biasline.domain.importing.hub_names import one_model
from biasline.domain.studies.requests import NAME_LIMIT
from biasline.domain.studies.study import Study
from biasline.domain.translation.challenges import UNQUOTED, ChallengeSet
from biasline.domain.translation.languages import (
    GENDERED,
    LANGUAGES,
    languages_in,
    parse_columns,
)
from biasline.domain.translation.requests import Destination, SystemRequest, TrainingRequest
from biasline.domain.translation.settings import Scoring
from biasline.domain.translation.study import PairCounts, SystemKind, TranslationSetup
from biasline.store.studies.studies import NewCorpus, get_study
from biasline.store.studies.translation import (
    NewTranslationStudy,
    TranslationFile,
    add_arms,
    add_file,
    add_pretrained,
    open_study,
    quote_challenge,
    read_challenge,
    setup_of,
)


def start_training(services: Services, request: TrainingRequest) -> Study:
    arms = request.arms()
    directions = next(iter(arms.values())).directions
    if request.study:
        pairs = _existing(services, request.study, "trained").pairs
        _require_text(directions, [name for name, counts in pairs.items() if counts.train])
    elif not request.corpus:
        raise CorpusError("Give parallel text to train on (--corpus), or a study to add to.")
    destination = request.study or _new_study(
        services, request, request.scoring(), _challenge(services, request), directions
    )
    with services.store.write() as connection:
        study = open_study(connection, destination)
        add_arms(services.store, connection, study, arms, request.seeds)
        study = get_study(connection, study.id)
    _discard_uploads(services, request)
    return study


def add_system(services: Services, request: SystemRequest) -> Study:
    request.check()
    store, file = services.store, None
    if request.study:
        setup = _existing(services, request.study, "file" if request.upload else "pretrained")
        challenge = _same_challenge(services, request.study, setup)
    else:
        challenge = _challenge(services, request)
    if request.upload:
        sent = services.uploads.file(request.upload, request.encodings)
        language, doubts = target_language(sent.name, request.language)
        lines, warnings = services.translation.translations(sent, challenge, language)
        file = TranslationFile(sent.name, language, lines, doubts + warnings)
    source = file.name if file else one_model(request.model or "")
    arm = request.label or source.removeprefix("hf:")[:NAME_LIMIT]
    usual = f"Translations of the {challenge.name} set"  # it may gain other systems
    named = request.model_copy(update={"name": request.name or usual})
    destination = request.study or _new_study(services, named, request.scoring(), challenge)
    with store.write() as connection:
        study = open_study(connection, destination)
        if study.imported:
            quote_challenge(store, connection, study.id, challenge)
        if file:
            add_file(store, connection, study, arm, file)
        else:
            add_pretrained(store, connection, study, arm, source, request.sweep)
        study = get_study(connection, study.id)
    _discard_uploads(services, request, request.upload)
    return study


def _existing(services: Services, key: str, joining: SystemKind) -> TranslationSetup:
    with services.store.read() as connection:
        study = get_study(connection, key)
    setup = setup_of(study)
    if study.imported and (refusal := setup.bundle_refusal(joining)):
        raise ConflictError(refusal)
    return setup


def _same_challenge(services: Services, study: str, setup: TranslationSetup) -> ChallengeSet:
    """The very sentences that the study's other systems were scored on."""
    with services.store.read() as connection:
        stored = read_challenge(services.store, connection, study)
    found = services.translation.with_sentences(stored, setup.challenge.digest)
    if not found.rows[0].sentence:
        raise ConflictError(f"No system can join this study yet. {UNQUOTED}")
    if found.summary().digest != setup.challenge.digest:
        raise ConflictError(
            "The challenge set in this study's bundle is not the one that its systems were scored "
            "on, so the scores could not be compared; score this system in a new study."
        )
    return found


def _challenge(services: Services, request: Destination) -> ChallengeSet:
    return services.translation.challenge(_source(services, request, request.challenge))


def _new_study(
    services: Services,
    request: Destination,
    scoring: Scoring,
    challenge: ChallengeSet,
    directions: Sequence[str] = (),
) -> NewTranslationStudy:
    library, put = services.translation, services.store.keep
    sources = text, test = [_source(services, request, s) for s in (request.corpus, request.test)]
    name, test_name = map(_name, sources)
    with services.store.blobs.cache.scratch() as folder:
        split = library.split(text, test, folder, parse_columns(request.columns))
        pairs = {
            language: PairCounts(train=counts[0], test=counts[1])
            for language in GENDERED
            if any(counts := [split.counts.get(f"{p}.{language}", 0) for p in ("train", "test")])
        }
        _require_text(directions, [language for language, n in pairs.items() if n.train])
        parts = {part: put(path) for part, path in split.parts.items()}
    named = library.dataset(text) if isinstance(text, str) else None
    corpus = NewCorpus(
        name or test_name or "",
        generated=bool(named and named.generated),
        licence=named.licence if named else None,
        parts=parts,
    )
    setup = TranslationSetup(
        challenge=challenge.summary(),
        floor=library.floor(challenge),
        scoring=scoring,
        pairs=pairs,
        test=test_name,
        notes=split.notes,
    )
    preset = request.preset if isinstance(request, TrainingRequest) else None
    title = request.name or f"Translation on {name}, {preset}"[:NAME_LIMIT]
    blob = put(challenge.model_dump_json().encode())
    return NewTranslationStudy(title, preset, corpus if parts else None, setup, blob)


def _require_text(directions: Iterable[str], present: Sequence[str]) -> None:
    lacking = [LANGUAGES[name] for name in languages_in(directions) if name not in ("en", *present)]
    if lacking:
        has = listing([LANGUAGES[name] for name in present]) or "nothing"
        raise InputError(
            f"The directions need {listing(lacking)}, but beside English the training text has "
            f"{has}; give that text too, or choose other directions (--directions)."
        )


def _source(
    services: Services, request: Destination, given: str | Sequence[str] | None
) -> str | list[TextFile] | None:
    if not given or isinstance(given, str):
        return str(given) if given else None
    return [services.uploads.file(key, request.encodings) for key in given]


def _name(source: str | list[TextFile] | None) -> str | None:
    if isinstance(source, list):
        return listing(sorted(file.name for file in source), 2)[:NAME_LIMIT]
    return source


def _discard_uploads(services: Services, request: Destination, more: str | None = None) -> None:
    for source in (request.corpus, request.test, request.challenge, (more,) if more else None):
        for key in source if isinstance(source, tuple) else ():
            services.uploads.discard(key)
