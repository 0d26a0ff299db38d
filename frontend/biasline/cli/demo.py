"""`biasline demo`: the recorded studies, and a live run beside them."""

import sys
import webbrowser
from importlib.resources import as_file, files
from pathlib import Path

from biasline.cli.serving import (
    WORKER_START_SECONDS,
    collect_rarely,
    serving,
    supervised_worker,
    until_interrupted,
)
from biasline.cli.training import submit_study, upload
from biasline.client import Client
from biasline.domain.requests import NAME_LIMIT
from biasline.domain.resources import ACTIVE, StudySummary
from biasline.domain.settings import load_settings

RECORDED = files("biasline.cli") / "recorded" / "wikipedia.biasline"
RECORDED_TRANSLATION = files("biasline.cli") / "recorded" / "translation.biasline"

_WIKIPEDIA = ("wikipedia-people", "wikipedia-articles")


def run_demo(corpus: str | None, port: int, open_browser: bool) -> None:
    settings = load_settings()
    with until_interrupted() as stack:
        url = stack.enter_context(serving(settings, port=port))
        client = stack.enter_context(Client(url))
        live, source = _live_study(client, corpus)
        at_work = stack.enter_context(supervised_worker(settings))
        with as_file(RECORDED) as first, as_file(RECORDED_TRANSLATION) as second:
            translation = client.import_bundle(upload(client, second))
            recorded = client.import_bundle(upload(client, first))
        collect_rarely()
        at_work.wait(WORKER_START_SECONDS)
        print(f"Biasline is running at {url}")
        print(f"  Recorded study: {url}/studies/{recorded.id}")
        print(f"  Translation:    {url}/studies/{translation.id}/translation")
        print(f"  Live run:       {url}/studies/{live.id}/unit")
        print(f"The live run trains on {source}. Ctrl-C stops everything.", flush=True)
        if open_browser and sys.stdout.isatty():
            webbrowser.open(f"{url}/studies/{recorded.id}")


def _live_study(client: Client, corpus: str | None) -> tuple[StudySummary, str]:
    """Start the live run, or find the one that an interrupted demo left; and say what it reads."""
    datasets = {dataset.name: dataset for dataset in client.datasets()}
    if corpus:
        source = corpus
    elif corpus := next((name for name in _WIKIPEDIA if name in datasets), None):
        source = f"the Wikipedia text in BIASLINE_DATA_DIR ({corpus})"
    else:
        corpus = "generated"
        source = "generated text with a planted bias (give --corpus FILE for real text)"
    name = f"Demo on {Path(corpus).name}"[:NAME_LIMIT]
    if corpus in datasets:  # a file may have changed since
        for study in client.studies(name).items:
            if study.name == name and study.status in ACTIVE:
                return study, source
    # On real text the tiny preset's curves stay flat.
    preset = "tiny" if corpus in datasets and datasets[corpus].generated else "small"
    return submit_study(client, corpus, preset=preset, name=name), source
