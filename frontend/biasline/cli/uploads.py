"""Sending files to the server, and a study's request with its files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from biasline.cli.options import as_path
from biasline.cli.output import bars
from biasline.client import Client
from biasline.domain.axes.templates import load_templates
from biasline.domain.corpora import find_corpus
from biasline.domain.errors import BiaslineError
from biasline.domain.files.encodings import encoding_for
from biasline.domain.studies.requests import StudyRequest
from biasline.domain.studies.study import Study


def upload(client: Client, path: Path) -> str:
    """Send a file, with a progress bar; returns the upload's id."""
    done, size = 0, path.stat().st_size if path.is_file() else None
    with bars() as progress:

        def advance(count: int) -> None:
            nonlocal done
            done += count
            progress.show(f"Sending {path.name}", done, size)

        return client.upload(path, advance).id


@contextmanager
def uploading(client: Client) -> Iterator[Callable[[Path], str]]:
    """Yields a function like `upload`. If the block fails, what it sent is discarded."""
    sent: list[str] = []

    def send(path: Path) -> str:
        sent.append(upload(client, path))
        return sent[-1]

    client.me()
    try:
        yield send
    except (BiaslineError, KeyboardInterrupt):
        with suppress(BiaslineError):
            for key in sent:
                client.discard_upload(key)
        raise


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
    with uploading(client) as send:
        parts: dict[str, str] = {part: send(file.path) for part, file in files.items()}
        if corpus_path and corpus_path.is_dir():
            parts["name"] = corpus_path.resolve().name
        fields["corpus"] = parts or corpus
        fields["templates"] = {"upload": send(templates_path)} if templates_path else templates
        with bars() as progress:
            progress.show("Checking the corpus", 0, None)
            return client.create_study(StudyRequest.parse(fields))
