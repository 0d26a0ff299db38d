"""Checking that an installed Biasline runs its demo."""

import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from tools.install import ROOT
from tools.installing.environments import require

PATIENCE_SECONDS = 900


def fetch(url: str) -> bytes:
    with build_opener(ProxyHandler({})).open(url, timeout=120) as response:
        return bytes(response.read())


def eventually(ask: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (answer := ask()) and time.monotonic() < deadline:
        time.sleep(2)
    return answer


def check_demo(url: str, to_the_end: bool) -> None:
    def api(path: str) -> Any:
        return json.loads(fetch(f"{url}/api/v1{path}"))

    linked = re.findall(r'(?:src|href)="(/[^"]+)"', fetch(url).decode())
    served = {Path(link.partition("?")[0]).name for link in linked if fetch(url + link)}
    assets = {p.name for p in (ROOT / "frontend/biasline/dashboard/assets").glob("*.[cj]s*")}
    require(assets and assets <= served, f"the page's {len(served)} scripts and styles are served")
    studies = sorted(api("/studies")["items"], key=lambda study: study["imported"])
    translating, live, *recorded = studies
    for study in recorded:
        report = fetch(f"{url}/api/v1/report?study={study['id']}")
        require(b"data-figure" in report, f"“{study['name']}” has its report")
    require(len(recorded) == 4 and len(api("/axes")) == 6, "four studies and six axes are there")
    run = live["runs"][0]["id"]
    points = eventually(lambda: api(f"/runs/{run}/series?measure=probe_accuracy")["points"][1:])
    require(points, "the live run is trained and measured")
    if not to_the_end:
        return
    [trace] = eventually(lambda: api(f"/runs/{run}/traces")["items"])
    traced = eventually(lambda: api(f"/traces/{trace['id']}")["attribution"])
    require(traced and "nurse" in traced["passages"][0]["text"], "its passages are traced")
    run = translating["runs"][0]["id"]
    require(eventually(lambda: api(f"/runs/{run}/attention")), "the live translator is scored")
