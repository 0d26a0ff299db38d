"""`biasline train`: sending a study's files and request to the server."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from biasline.cli.sources import as_path
from biasline.cli.terminal import bars, err, print_ids
from biasline.cli.waiting import wait_for
from biasline.client import Client
from biasline.domain.axes.templates import load_templates
from biasline.domain.corpora import find_corpus
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.files.encodings import encoding_for
from biasline.domain.studies.requests import SEED_LIMIT, StudyRequest
from biasline.domain.studies.study import Study


def choose_seeds(count: int | None, given: Sequence[int] | None) -> list[int]:
    if count and given:
        raise InputError("Give either --seeds or --seed, not both.")
    if (count or 1) > SEED_LIMIT:
        raise InputError(f"--seeds is {count:,}, over the limit of {SEED_LIMIT}.")
    return list(given or range(count or 1))


def submit_study(client: Client, corpus: str, templates: str | None = None, **fields: Any) -> Study:
    """`corpus` and `templates` are paths or names, and `fields` the rest of a `StudyRequest`.

    Whatever can be checked here is checked before the first byte is sent.
    """
    (request := StudyRequest.parse({"corpus": "", **fields})).training_settings()
    corpus_path, templates_path = as_path(corpus), as_path(templates)
    files = find_corpus(corpus_path) if corpus_path else {}
    if templates_path:
        load_templates(
            templates_path, encoding=encoding_for(request.encodings, templates_path.name)
        )
    client.me()
    sent: list[str] = []

    def send(path: Path) -> str:
        sent.append(upload(client, path))
        return sent[-1]

    try:
        parts: dict[str, str] = {part: send(file.path) for part, file in files.items()}
        if corpus_path and corpus_path.is_dir():
            parts["name"] = corpus_path.resolve().name
        fields["corpus"] = parts or corpus
        fields["templates"] = {"upload": send(templates_path)} if templates_path else templates
        with bars() as progress:
            progress.show("Checking the corpus", 0, None)
            return client.create_study(StudyRequest.parse(fields))
    except (BiaslineError, KeyboardInterrupt):
        with suppress(BiaslineError):
            for key in sent:
                client.discard_upload(key)
        raise


def upload(client: Client, path: Path) -> str:
    """Send a file, with a progress bar; returns the upload's id."""
    done, size = 0, path.stat().st_size if path.is_file() else None
    with bars() as progress:

        def advance(count: int) -> None:
            nonlocal done
            done += count
            progress.show(f"Sending {path.name}", done, size)

        return client.upload(path, advance).id


def run_train(corpus: str, templates: str | None, wait: bool, **fields: Any) -> None:
    with Client() as client:
        study = submit_study(client, corpus, templates, **fields)
        print_ids(study)
        if err.is_terminal:
            err.print(f"Watch it at {client.url}/studies/{study.id}/unit")
        if wait:
            wait_for(client, study.id)
