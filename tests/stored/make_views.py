"""Keep what the first release showed and stored on every page and card.

    git archive 2cf48d1 | tar -x -C FOLDER
    python -m tests.stored.make_views FOLDER CHROMIUM

The release runs on its stored sample and trains a study of two seeds. Chromium then opens each of
`VIEWS` there, and a comment and a finding are made on every card, in the view that it names.
"""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from playwright.sync_api import sync_playwright

from biasline.corpus.planted import write_planted
from tests.stored.make import MINUTE, keep, unpack
from tests.support.server import Server, eventually, run_cli

# The study, the page, and the query of its address.
VIEWS = [
    ("seeds", "", "step=0&unit=step&scale=linear"),
    ("seeds", "unit", "split=plain&seed=1"),
    ("seeds", "occupations", "step=0&words=nurse&words=engineer&y=sts_bias"),
    ("trained", "word", "word=nurse&top=20"),
    ("seeds", "corpus", "band=seeds"),
    ("trained", "lenses", "step=0"),
    ("trained", "debiasing", "eraser=inlp_input&k=5"),
    ("trained", "compare", "other={seeds}&other_seed=1&other_step=0"),
    ("translation", "translation", "head=1&tau=2"),
]
_SHOWN = """() => {
  const { content, stop } = Biasline.study();
  const cards = [...document.querySelectorAll("[data-card]")];
  const state = (card) => (card.hidden ? "hidden" : card.dataset.state);
  return {
    view: Biasline.exactView().search.slice(1),
    step: stop.step,
    controls: Object.fromEntries(Object.entries(content.choices).map(([key, c]) => [key, c.value])),
    cards: Object.fromEntries(cards.map((card) => [card.dataset.card, state(card)])),
  };
}"""
_DRAWN = (
    """window.Biasline?.study?.() && !document.querySelector("[data-card]:not([data-state])")"""
)


def train_two_seeds(folder, url, token):
    corpus, templates = write_planted(folder / "planted.txt", lines=3_000), folder / "few.txt"
    templates.write_text("The {} opened the letter\nA {} tells a joke\n")
    flags = ["--corpus", corpus, "--templates", templates, "--preset", "tiny", "--seeds", 2]
    flags += [f"--set={name}={value}" for name, value in MINUTE.items()]
    result = run_cli("train", *flags, "--name", "Two seeds", "--wait", url=url, token=token)
    assert result.returncode == 0, result.stderr


def discuss(http, page, study, slug, query):
    address = f"/studies/{study}/{slug}".rstrip("/") + f"?{query}"
    page.goto(address)
    page.wait_for_function(_DRAWN, timeout=120_000)
    shown = page.evaluate(_SHOWN) | {"study": study, "address": address}
    shown |= {"threads": {}, "findings": {}}
    for key, state in shown["cards"].items():
        place = {"study": study, "page": slug, "view": shown["view"], "chart": key}
        thread = {"place": place, "about": "chart", "label": f"{slug}/{key}", "body": "A comment"}
        shown["threads"][key] = http.post("threads", json=thread).raise_for_status().json()["id"]
        if state == "ready":
            made = http.post("findings", json={"place": place, "claim": f"On {slug}/{key}"})
            shown["findings"][key] = [
                made.raise_for_status().json()[k] for k in ("id", "fingerprint")
            ]
    return shown


def fill(folder, chromium):
    studies, home = unpack("store-0007", folder)["studies"], folder / "home"
    token = run_cli("users", "token", "admin", home=home).stdout.strip()
    headers = {"Authorization": f"Bearer {token}"}
    with (
        Server(home) as server,
        httpx.Client(base_url=f"{server.url}/api/v1/", headers=headers, timeout=120) as http,
        sync_playwright() as playwright,
    ):
        train_two_seeds(folder, server.url, token)
        eventually(lambda: not http.get("jobs?status=queued&status=running").json()["total"])
        [two] = (s for s in http.get("studies").json()["items"] if s["name"] == "Two seeds")
        studies["seeds"] = two["id"]
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(base_url=server.url, extra_http_headers=headers)
        return {
            slug: discuss(http, page, studies[kind], slug, query.format_map(studies))
            for kind, slug, query in VIEWS
        }


if __name__ == "__main__":
    release, chromium = sys.argv[1:]
    parts = ("backend", "workers", "frontend", "migrations")
    os.environ["PYTHONPATH"] = os.pathsep.join(str(Path(release, part)) for part in parts)
    with TemporaryDirectory() as name:
        expected, home = fill(Path(name), chromium), Path(name, "home")
        with closing(sqlite3.connect(home / "biasline.sqlite", isolation_level=None)) as database:
            assert database.execute("SELECT * FROM alembic_version").fetchall() == [("0007",)]
            database.execute("VACUUM")
        for part in ("cache", "workers"):
            shutil.rmtree(home / part, ignore_errors=True)
        keep("views-0007", expected, home)
