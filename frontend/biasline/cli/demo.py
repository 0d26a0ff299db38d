"""`biasline demo`: the recorded study, and a live run beside it."""

import sys
import webbrowser
from importlib.resources import as_file, files

from biasline.cli.serving import serving, supervised_worker, until_interrupted
from biasline.cli.training import submit_study, upload
from biasline.client import Client
from biasline.domain.resources import ACTIVE, StudySummary
from biasline.domain.settings import load_settings

RECORDED = files("biasline.cli") / "recorded" / "wikipedia.biasline"

_WIKIPEDIA = ("wikipedia-people", "wikipedia-articles")


def run_demo(corpus: str | None, port: int, open_browser: bool) -> None:
    settings = load_settings()
    with until_interrupted() as stack:
        url = stack.enter_context(serving(settings, port=port))
        client = stack.enter_context(Client(url))
        live, source = _live_study(client, corpus)
        stack.enter_context(supervised_worker(settings))
        with as_file(RECORDED) as path:
            recorded = client.import_bundle(upload(client, path))
        print(f"Biasline is running at {url}")
        print(f"  Recorded study: {url}/studies/{recorded.id}")
        print(f"  Live run:       {url}/studies/{live.id}/unit")
        print(f"The live run trains on {source}. Ctrl-C stops everything.", flush=True)
        if open_browser and sys.stdout.isatty():
            webbrowser.open(f"{url}/studies/{recorded.id}")


def _live_study(client: Client, corpus: str | None) -> tuple[StudySummary, str]:
    """Start the live run, or find the one that an interrupted demo left unfinished."""
    named = {dataset.name for dataset in client.datasets()}
    if corpus:
        return _start(client, corpus, "Demo"), corpus
    if wikipedia := next((name for name in _WIKIPEDIA if name in named), None):
        corpus, source = wikipedia, f"the Wikipedia text in BIASLINE_DATA_DIR ({wikipedia})"
    else:
        corpus = "generated"
        source = "generated text with a planted bias (give --corpus FILE for real text)"
    name = f"Demo on {corpus}"
    earlier = (s for s in client.studies(name).items if s.name == name and s.status in ACTIVE)
    return next(earlier, None) or _start(client, corpus, name), source


def _start(client: Client, corpus: str, name: str) -> StudySummary:
    # On real text the tiny preset's curves stay flat.
    preset = "tiny" if corpus.startswith("generated") and "." not in corpus else "small"
    return submit_study(client, corpus, preset=preset, name=name)
