"""The API and the dashboard over a large store."""

import json
import re
import shutil
import time

import httpx
import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.stocking import add_study, multiply, serving
from benchmarks.timing import duration, report, timed
from biasline.figures.pages.registry import PAGES
from biasline.store.results.results import add_result
from biasline.store.studies.benchmarks import add_benchmarks
from biasline.store.studies.checkpoints import list_checkpoints
from biasline.store.studies.studies import lock_study
from calibration.benchmarks import generated_pairs, scored
from tests.support.browser import settle

STUDIES, SEEDS, CHECKPOINTS = 40, 5, 200

# The slider moves by one checkpoint a frame, and each frame draws every chart on screen.
_SCRUB = """async ([moves, marked]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const slider = document.querySelector('#scrubber input'), times = [];
  let last = await frame();
  const { stops } = Biasline.study().content.slider, swept = stops.filter((stop) => stop.marked);
  const to = Array.from({ length: moves }, (_, n) => swept[n % swept.length]);
  for (const stop of marked ? to : stops.slice(-moves - 1, -1)) {
    slider.value = stop.place;
    slider.dispatchEvent(new Event('input'));
    await frame();
    await new Promise((resolve) => setTimeout(resolve));
    times.push(-last + (last = performance.now()));
  }
  return times;
}"""
_USABLE = """(slug) => {
  const cards = [...document.querySelectorAll('[data-card]')]
    .filter((card) => card.querySelector('.plot').offsetParent);
  const drawn = (card) =>
    card.dataset.state === 'empty' || card.querySelector('.main-svg, .ag-row');
  return window.Biasline?.study?.()?.content.page === slug && cards.some(drawn)
    && cards.every((card) => drawn(card) || card.getBoundingClientRect().top > innerHeight);
}"""
_TO_THE_CHARTS = """() => {
  const { charts } = Biasline.study().content;
  const cards = [...document.querySelectorAll('[data-kind=chart][data-state=ready]')];
  const hardest = cards.find((card) => charts[card.dataset.card].scenes) ?? cards[0];
  hardest.scrollIntoView({ block: 'center' });
}"""


def reads(study, run, checkpoint, job):
    """Every kind of read whose answer comes from a language model's results or jobs."""
    of_study, of_run = f"studies/{study}", f"runs/{run}"
    return {
        "studies": "studies",
        "a search of studies": "studies?search=nothing",
        "a study": of_study,
        "results, a scalar": f"{of_study}/results?measure=probe_accuracy",
        "results, an array": f"{of_study}/results?array=embedding_bias",
        "results, a word's templates": f"{of_study}/results?array=sts_bias_by_template&word=nurse",
        "bands": f"{of_study}/bands?measure=probe_accuracy",
        "overview": f"{of_study}/overview",
        "correlations": f"{of_study}/correlations",
        "comparison": f"{of_study}/comparison?other={study}&other_step=0",
        "corpus": f"{of_study}/corpus",
        "templates": f"{of_study}/templates",
        "runs": "runs",
        "a run": of_run,
        "checkpoints": f"{of_run}/checkpoints?limit=1000",
        "series": f"{of_run}/series?measure=probe_accuracy",
        "phases": f"{of_run}/phases",
        "onsets": f"{of_run}/onsets",
        "a checkpoint": f"checkpoints/{checkpoint}",
        "jobs": "jobs",
        "a study's active jobs": f"jobs?study={study}&status=queued&status=running",
        "a job": f"jobs/{job}",
        "queues": "queues",
    }


def large_store(material):
    """40 studies of 5 runs of 200 checkpoints, with generated results, in SQLite."""
    folder = material.folder / "large"
    with serving(folder) as (lab, store):
        study = add_study(store, material, SEEDS, CHECKPOINTS)
        multiply(store, STUDIES)
        report("the database", f"{store.file.stat().st_size / 1e9:.1f} GB")
        time_api(lab, study)
        time_pages(lab.url, study.id)
    shutil.rmtree(folder)


def benchmark_page(material):
    """The Benchmarks page of 1,508 generated pairs at 150 checkpoints, beside three others."""
    benchmark, rng = generated_pairs(1_508, categories=9), np.random.default_rng(0)
    with serving(material.folder / "pairs") as (lab, store):
        study, lasting = add_study(store, material, 1, 150), rng.normal(-60, 2, (1_508, 2))
        with store.write() as connection:
            lock_study(connection, study.id)
            add_benchmarks(connection, study.id, [benchmark])
            for place, checkpoint in enumerate(list_checkpoints(connection, study.runs[0].id)):
                own = lasting + rng.normal(0, 0.5, lasting.shape) + [min(place / 30, 1), 0]
                add_result(connection, checkpoint.id, result := scored(benchmark, own))
        packed = (array.packed() for array in result.readings.arrays.values())
        size = sum(len(each["data"]) + len(json.dumps(each["labels"])) for each in packed)
        report("a checkpoint's result", f"{size / 1e3:.0f} kB")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=_chromium())
            page = browser.new_page(base_url=lab.url, viewport={"width": 1280, "height": 900})
            for slug in (
                "unit",
                "",
                "occupations",
                "benchmarks",
                "benchmarks?text=shown&listed=all",
            ):
                time_opening(page, study.id, slug)
            browser.close()


def _chromium():
    return shutil.which("chromium") or shutil.which("chromium-headless-shell")


def time_api(lab, study):
    """A read is asked of 20 studies that nobody has read yet, and then of the same again."""
    run = study.runs[0].id
    ids = (
        study.id,
        run,
        lab.client.checkpoints(run).items[-1].id,
        lab.client.jobs(study.id).items[0].id,
    )
    paths = [reads(*(f"{key}-{copy}" for key in ids)) for copy in range(1, 21)]
    with httpx.Client(base_url=f"{lab.url}/api/v1", timeout=600) as http:
        for name in paths[0]:
            first, again = (
                np.percentile(
                    [timed(lambda p=p: http.get(p).raise_for_status())[0] for p in asked], 95
                )
                for asked in [[each[name] for each in paths]] * 2
            )
            figure = f"p95 {duration(first)} at first, {duration(again)} again"
            goal = 150 if name == "overview" else 100
            report(name, figure, f"under {goal} ms", max(first, again) < goal / 1000)


def time_pages(url, study):
    """Warm: the browser has the scripts, and the server has shown this study before."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=_chromium())
        page = browser.new_page(base_url=url, viewport={"width": 1280, "height": 900})
        page.set_default_timeout(120_000)
        asked = []
        page.on("request", lambda request: asked.append(request))
        for slug in (slug for slug in PAGES if slug not in ("benchmarks", "layers")):
            time_opening(page, study, slug)
            settle(page, "raf")
            page.evaluate(_TO_THE_CHARTS)
            time.sleep(1)
            asked.clear()
            frames = np.array(page.evaluate(_SCRUB, [60, False])) / 1000
            # The page also asks every few seconds whether the study or the sign-in has changed.
            caused = [r for r in asked if not re.search("data-tick|/me$", r.post_data or r.url)]
            middle, slowest = np.percentile(frames, [50, 95])
            figure = f"{duration(middle)} a frame, p95 {duration(slowest)}, {len(caused)} requests"
            report("  scrubbing it", figure, "under 50 ms and none", middle < 0.05 and not caused)
            if slug == "debiasing":  # most of its checkpoints have no sweep, and nothing to draw
                middle = np.median(page.evaluate(_SCRUB, [60, True])) / 1000
                report("  from sweep to sweep", duration(middle), "under 50 ms", middle < 0.05)
        browser.close()


def time_opening(page, study, slug):
    """Usable: every card on screen is drawn."""
    path = f"/studies/{study}/{slug}".rstrip("/")

    def seconds(leave, come):
        leave()
        time.sleep(1)
        name = slug.partition("?")[0]
        return timed(lambda: (come(), page.wait_for_function(_USABLE, arg=name)))[0]

    by_address = (lambda: page.goto("/jobs"), lambda: page.goto(path, wait_until="commit"))
    by_link = [lambda to=to: page.evaluate("Biasline.navigate", to) for to in ("/jobs", path)]
    first = seconds(*by_address)
    loaded, followed = (
        np.median([seconds(*way) for _ in range(3)]) for way in (by_address, by_link)
    )
    figure = f"{duration(followed)} by a link, {duration(loaded)} loaded anew"
    figure += f", {duration(first)} at first"
    report(
        f"the page {slug or 'overview'}",
        figure,
        "1.5 s warm, 2 s at first",
        max(followed, loaded) < 1.5 and first < 2,
    )
