"""Turning a request into a study. Everything is checked before anything is stored."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from biasline.api.dependencies import Services
from biasline.domain.axes.templates import BUILTIN, Templates, load_templates
from biasline.domain.corpora import CorpusFiles, Part
from biasline.domain.errors import CorpusError
from biasline.domain.files.encodings import Encodings
from biasline.domain.studies.requests import StudyRequest, UploadedCorpus, UploadedTemplates
from biasline.domain.studies.study import Study
from biasline.store.studies.axes import admit_axis
from biasline.store.studies.measures import find_offered
from biasline.store.studies.studies import NewCorpus, NewStudy, create_study


def start_study(services: Services, request: StudyRequest) -> Study:
    """Uploads are used up by success or a fault of their own; a wrong setting leaves them."""
    settings = request.training_settings()
    with services.store.read() as connection:
        axis = admit_axis(connection, request.axis)
        find_offered(connection, request.measures)
    with services.store.blobs.cache.scratch() as folder:
        corpus, files = _find_corpus(services, request, folder)
        # Generated text has the words of the built-in templates, and few others.
        default = BUILTIN if corpus.generated else None
        own = None if request.templates else axis.own_templates()
        templates = own or find_templates(services, request.templates or default, request.encodings)
        if files:
            try:
                files = services.library.prepare(files, axis, settings, request.focus, folder)
            except CorpusError:
                discard_uploads(services, request.corpus)
                raise
            put = services.store.keep
            corpus = replace(corpus, parts={part: put(file.path) for part, file in files.items()})
    name = request.name or f"{corpus.name}, {request.preset}"
    new = NewStudy(
        name, request.preset, settings, request.seeds, corpus, axis, templates, request.measures
    )
    study = create_study(services.store, new)
    discard_uploads(services, request.corpus, request.templates)
    return study


def _find_corpus(
    services: Services, request: StudyRequest, scratch: Path
) -> tuple[NewCorpus, CorpusFiles | None]:
    """No files come back for a corpus that a worker has yet to download."""
    if isinstance(request.corpus, UploadedCorpus):
        name, files = uploaded_corpus(services, request.corpus, request.encodings)
        return NewCorpus(name, selected=request.focus), files
    dataset = services.library.dataset(request.corpus)
    corpus = NewCorpus(
        dataset.name,
        generated=dataset.generated,
        selected=dataset.selected or request.focus,
        licence=dataset.licence,
        source={"dataset": dataset.name, "focus": request.focus},
    )
    return corpus, services.library.files(dataset.name, scratch) if dataset.at_hand else None


def uploaded_corpus(
    services: Services, corpus: UploadedCorpus, encodings: Encodings
) -> tuple[str, CorpusFiles]:
    """Its name and its files."""
    keys: dict[Part, str | None] = {part: getattr(corpus, part) for part in get_args(Part)}
    files = {part: services.uploads.file(key, encodings) for part, key in keys.items() if key}
    if "train" not in files:
        raise CorpusError("The corpus has no training text; upload one.")
    return corpus.name or files["train"].name, files


def find_templates(
    services: Services, source: UploadedTemplates | str | None, encodings: Encodings
) -> Templates:
    if isinstance(source, UploadedTemplates):
        file = services.uploads.file(source.upload, encodings)
        return load_templates(file.path, file.name, file.encoding)
    return services.library.templates(source or None)


def discard_uploads(
    services: Services, *sources: UploadedCorpus | UploadedTemplates | str | None
) -> None:
    for source in sources:
        if isinstance(source, UploadedCorpus | UploadedTemplates):
            for upload in source.model_dump(exclude={"name"}, exclude_none=True).values():
                services.uploads.discard(upload)
