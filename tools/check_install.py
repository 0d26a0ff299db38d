"""Install Biasline away from the checkout, and run its demo. Usage: check_install.py [wheel] [git]

`wheel` builds the source distribution and from that the wheel; `git` installs the last commit by
its URL. The new environment has the Python that runs this, and none of its packages.
"""

import json
import os
import re
import subprocess
import sys
import time
import venv
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parent.parent
PATIENCE_SECONDS = 900


def fetch(url: str) -> bytes:
    with build_opener(ProxyHandler({})).open(url, timeout=120) as response:
        return bytes(response.read())


def require(holds: object, what: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {what}.")
    print(f"  {what}", flush=True)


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


def main(*ways: str) -> None:
    if not {*ways} <= {"wheel", "git"}:
        sys.exit(__doc__)
    own = ("BIASLINE_", "PYTHONPATH")
    environment = {name: text for name, text in os.environ.items() if not name.startswith(own)}
    with TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder / "venv", with_pip=True)
        programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")

        def python(*arguments: object) -> None:
            command = [*map(str, (programs / "python", "-m", *arguments))]
            subprocess.run(command, check=True, cwd=folder, env=environment)

        for index, way in enumerate(ways or ("wheel", "git")):
            print(f"From the {way}:" if way == "wheel" else "From the git URL:", flush=True)
            source = f"git+{ROOT.as_uri()}"
            if way == "wheel":
                python("pip", "install", "--quiet", "build")
                python("build", "--quiet", "--outdir", folder / "dist", ROOT)
                source = str(next(folder.glob("dist/*.whl")))
            python("pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", source)
            with subprocess.Popen(
                [programs / "biasline", "demo", "--port", "0"],
                cwd=folder,
                env=environment | {"BIASLINE_HOME": str(folder / f"home-{index}")},
                stdout=subprocess.PIPE,
                text=True,
            ) as demo:
                try:
                    address = re.search(
                        r"http://\S+", demo.stdout.readline() if demo.stdout else ""
                    )
                    require(address, "the demo starts")
                    check_demo(address[0] if address else "", to_the_end=not index)
                finally:
                    demo.terminate()
            python("pip", "uninstall", "--quiet", "--yes", "biasline")


if __name__ == "__main__":
    main(*sys.argv[1:])
