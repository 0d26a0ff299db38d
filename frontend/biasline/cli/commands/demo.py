"""`biasline demo`: the recorded studies, and live runs beside them.

A recorded study quotes nobody's sentences, so the panels that show text are the live runs' to fill.
"""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import file_digest
from importlib.resources import as_file, files
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from biasline.cli.options import Port, as_path
from biasline.domain.errors import BiaslineError

if TYPE_CHECKING:
    from biasline.client import Client
    from biasline.domain.studies.study import Study, StudySummary
    from biasline.domain.team.review import StudyState

app = typer.Typer()

RECORDED = {
    name: files("biasline.cli") / "recorded" / f"{name}.biasline"
    for name in ("wikipedia", "fine-tune", "pythia", "translation")
}

_WIKIPEDIA = ("wikipedia-people", "wikipedia-articles")
_TRANSLATION = "Demo of translation, on generated sentences"
_LIVE = "Trained on this machine. It has its weights and text, so you can trace a word and fork it."
_LIVE_TRANSLATION = "Trained on this machine. It has its weights, so you can type it a sentence."
_TRACED = "nurse"
_SHELVES: "tuple[StudyState, ...]" = ("active", "archived")


@app.command()
def demo(
    corpus: Annotated[str | None, Option(metavar="FILE", help="Text for the live run.")] = None,
    port: Port = 8050,
    browser: Annotated[bool, Option(help="Open a browser, when run from a terminal.")] = True,
) -> None:
    """Serve the recorded studies, and train live runs beside them."""
    import webbrowser

    from biasline.cli import server
    from biasline.cli.uploads import upload
    from biasline.client import Client
    from biasline.domain.settings import load_settings

    settings = load_settings()
    with server.until_interrupted() as stack:
        url = stack.enter_context(server.serving(settings, port=port))
        client = stack.enter_context(Client(url))
        server.say("Loading the recorded studies …")
        live, source = _live_study(client, corpus)
        translating = _live_translation(client)
        at_work = stack.enter_context(server.supervised_worker(settings))
        for bundle in RECORDED.values():
            with as_file(bundle) as path:
                client.import_bundle(upload(client, path))
        server.collect_rarely()
        at_work.wait(server.WORKER_START_SECONDS)
        print(f"Biasline is running at {url}")
        print(f"  Start here:        {url}/")
        print(f"  Live run:          {url}/studies/{live.id}/unit")
        print(f"  Live translation:  {url}/studies/{translating.id}/translation")
        verb = "was trained" if live.status == "finished" else "trains"
        print(f"The live run {verb} on {source}. Ctrl-C stops everything.", flush=True)
        threading.Thread(target=_trace_at_the_end, args=(url, live), daemon=True).start()
        if browser and sys.stdout.isatty():
            webbrowser.open(url)


def _live_study(client: "Client", corpus: str | None) -> "tuple[StudySummary, str]":
    """The live run on this text, and what it reads, in words."""
    from biasline.cli.uploads import submit_study
    from biasline.domain.studies.requests import NAME_LIMIT

    datasets = {dataset.name: dataset for dataset in client.datasets()}
    if corpus:
        source = corpus
    elif corpus := next((name for name in _WIKIPEDIA if name in datasets), None):
        source = f"the Wikipedia text in BIASLINE_DATA_DIR ({corpus})"
    else:
        corpus = "generated"
        source = "generated text with a planted bias (give --corpus FILE for real text)"
    title = "generated text" if corpus == "generated" else Path(corpus).name
    name, path = f"Demo on {title}"[:NAME_LIMIT], as_path(corpus)
    # On real text the tiny preset's curves stay flat.
    preset = "tiny" if corpus in datasets and datasets[corpus].generated else "small"
    start = partial(submit_study, client, corpus, preset=preset, name=name)
    # A file may have changed since, so only its content tells.
    if path:
        return _once(client, _digest(path), None, start, _LIVE), source
    return _once(client, corpus, name, start, _LIVE), source


def _live_translation(client: "Client") -> "StudySummary":
    """It trains after the live run."""
    from biasline.domain.translation.requests import TrainingRequest

    fields = {"name": _TRANSLATION, "corpus": "generated", "challenge": "generated"}
    request = TrainingRequest.parse(fields | {"preset": "tiny"})
    start = partial(client.train_translators, request)
    return _once(client, "translation", _TRANSLATION, start, _LIVE_TRANSLATION)


def _once(
    client: "Client", mark: str, name: str | None, start: "Callable[[], Study]", notes: str
) -> "StudySummary":
    """The study that an earlier demo left, going on if it had stopped; or else a new one.

    Its tag finds it after it has been renamed. Without one, `name` does.
    """
    from biasline.domain.team.review import TAG_LIMITS, StudyChange

    tag = f"demo:{mark}"[: TAG_LIMITS[1]]
    for text, shelf in product(filter(None, (tag, name)), _SHELVES):
        for study in client.studies(text, shelf=shelf).items:
            if not study.imported and (tag in study.tags or study.name == name):
                if study.status in ("failed", "cancelled"):
                    client.retry_study(study.id)
                return study
    new = start()
    return client.change_study(new.id, StudyChange(version=new.version, tags=[tag], notes=notes))


def _digest(corpus: Path) -> str:
    from biasline.domain.corpora import find_corpus
    from biasline.domain.schema import digest

    hashes = {}
    for part, file in find_corpus(corpus).items():
        with file.path.open("rb") as content:
            hashes[part] = file_digest(content, "sha256").hexdigest()
    return digest(hashes)[:12]


def _trace_at_the_end(url: str, study: "StudySummary") -> None:
    """The Word page then has its passages. It says why not, if the run cannot be traced."""
    from biasline.client import Client
    from biasline.domain.studies.run import ACTIVE

    with suppress(BiaslineError), Client(url) as client:
        while (run := client.run(study.runs[0].id)).status in ACTIVE:
            time.sleep(3)
        if run.status == "finished":
            client.start_trace(run.id, _TRACED)
