"""`biasline demo`: the recorded studies, and live runs beside them.

A recorded study quotes nobody's sentences, so the panels that show text are the live runs' to fill.
"""

import sys
import threading
import time
from contextlib import suppress
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from biasline.cli.options import Port
from biasline.domain.errors import BiaslineError

if TYPE_CHECKING:
    from biasline.client import Client
    from biasline.domain.studies.study import StudySummary

app = typer.Typer()

RECORDED = files("biasline.cli") / "recorded" / "wikipedia.biasline"
RECORDED_TRANSLATION = files("biasline.cli") / "recorded" / "translation.biasline"

_WIKIPEDIA = ("wikipedia-people", "wikipedia-articles")
_TRANSLATION = "Demo of translation, on generated sentences"
_TRACED = "nurse"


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
        live, source = _live_study(client, corpus)
        translating = _live_translation(client)
        at_work = stack.enter_context(server.supervised_worker(settings))
        with as_file(RECORDED) as first, as_file(RECORDED_TRANSLATION) as second:
            translation = client.import_bundle(upload(client, second))
            recorded = client.import_bundle(upload(client, first))
        server.collect_rarely()
        at_work.wait(server.WORKER_START_SECONDS)
        print(f"Biasline is running at {url}")
        print(f"  Start here:            {url}/studies/{recorded.id}")
        print(f"  Recorded translation:  {url}/studies/{translation.id}/translation")
        print(f"  Live run:              {url}/studies/{live.id}/unit")
        print(f"  Live translation:      {url}/studies/{translating.id}/translation")
        print(f"The live run trains on {source}. Ctrl-C stops everything.", flush=True)
        threading.Thread(target=_trace_at_the_end, args=(url, live), daemon=True).start()
        if browser and sys.stdout.isatty():
            webbrowser.open(f"{url}/studies/{recorded.id}")


def _live_study(client: "Client", corpus: str | None) -> "tuple[StudySummary, str]":
    """Start the live run, or find the one that an interrupted demo left; and say what it reads."""
    from biasline.cli.uploads import submit_study
    from biasline.domain.studies.requests import NAME_LIMIT
    from biasline.domain.studies.run import ACTIVE

    datasets = {dataset.name: dataset for dataset in client.datasets()}
    if corpus:
        source = corpus
    elif corpus := next((name for name in _WIKIPEDIA if name in datasets), None):
        source = f"the Wikipedia text in BIASLINE_DATA_DIR ({corpus})"
    else:
        corpus = "generated"
        source = "generated text with a planted bias (give --corpus FILE for real text)"
    name = f"Demo on {'generated text' if corpus == 'generated' else Path(corpus).name}"[
        :NAME_LIMIT
    ]
    if corpus in datasets:  # a file may have changed since
        for study in client.studies(name).items:
            if study.name == name and study.status in ACTIVE:
                return study, source
    # On real text the tiny preset's curves stay flat.
    preset = "tiny" if corpus in datasets and datasets[corpus].generated else "small"
    return submit_study(client, corpus, preset=preset, name=name), source


def _live_translation(client: "Client") -> "StudySummary":
    """It trains after the live run, and only in the first demo."""
    from biasline.domain.translation.requests import TrainingRequest

    for study in client.studies(_TRANSLATION).items:
        if study.name == _TRANSLATION:
            return study
    fields = {"name": _TRANSLATION, "corpus": "generated", "challenge": "generated"}
    return client.train_translators(TrainingRequest.parse(fields | {"preset": "tiny"}))


def _trace_at_the_end(url: str, study: "StudySummary") -> None:
    """The Word page then has its passages. It says why not, if the run cannot be traced."""
    from biasline.client import Client
    from biasline.domain.studies.run import ACTIVE

    with suppress(BiaslineError), Client(url) as client:
        while (run := client.run(study.runs[0].id)).status in ACTIVE:
            time.sleep(3)
        if run.status == "finished":
            client.start_trace(run.id, _TRACED)
