"""Regenerate a recorded study that `biasline demo` ships. Usage: record.py [wikipedia|translation]

Needs BIASLINE_DATA_DIR with wikipedia/people.txt.xz, or with Tatoeba in parallel/. The work is kept
in build/, so an interrupted recording goes on; delete its folder there to start afresh.
"""

import os
import platform
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import get_args

from biasline.cli.progress import wait_for
from biasline.cli.server import serving, supervised_worker
from biasline.client import Client
from biasline.domain.measures.erasure import SweepKind
from biasline.domain.settings import Settings
from biasline.domain.studies.attribution import ForkRequest
from biasline.domain.studies.bundles import read_bundle
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import Study

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "frontend/biasline/cli/recorded"
BUNDLE_LIMIT = 3_000_000
FORKED = (11, 17)  # the checkpoints between which "nurse" first turns female
# Each command, with the number of runs that the study has after it.
COMMANDS = {
    "wikipedia": {
        "biasline train --corpus wikipedia-people --preset small --seeds 3 --max-tokens 64000000 "
        "--set checkpoints=32 --templates sts-b "
        "--name 'The Birth of Bias, tested on Wikipedia'": 3
    },
    "translation": {
        "biasline translation train --corpus tatoeba --preset small --seeds 3 --set skew=0.6 "
        "--challenge winomt --name 'Attention temperature, tested on Tatoeba'": 6,
        "biasline translation train --study ID --preset small --directions all --steps 4800 "
        "--set skew=0.6 --set checkpoints=5 --label '12 directions'": 8,
        "biasline translation add hf:google-t5/t5-small --study ID": 9,
    },
}


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {os.cpu_count()} cores"


def start(client: Client, commands: dict[str, int]) -> str:
    """Run the commands that an earlier recording has not, and give the study's id."""
    for command, runs in commands.items():
        known = client.studies().items
        if not known or len(known[-1].runs) < runs:
            words = [known[-1].id if word == "ID" else word for word in shlex.split(command)[1:]]
            environment = {**os.environ, "BIASLINE_URL": client.url}
            subprocess.run(
                [sys.executable, "-m", "biasline.cli", *words], env=environment, check=True
            )
    return client.studies().items[-1].id


def fill_the_pages(client: Client, study: Study) -> None:
    """A recorded study has no weights, so what is done on request has to be done here."""
    for run in study.runs:
        checkpoints = client.checkpoints(run.id).items
        if run.timetable and run.system is None:
            early = next(c for c in checkpoints if c.step == run.timetable.early_step)
            for checkpoint in (early, checkpoints[-1]):
                client.sweep(checkpoint.id, [k for k in get_args(SweepKind) if "_input" in k])
            for checkpoint in checkpoints[:8:-5]:
                client.sweep(checkpoint.id)
            if run.seed == 0:  # the Word page shows the first seed's forks
                span = {"step": checkpoints[FORKED[0]].step, "until": checkpoints[FORKED[1]].step}
                client.fork(run.id, ForkRequest.parse({"change": "swap", "word": "nurse"} | span))
        elif run.system and len(run.system.directions) == 1:
            client.sweep(checkpoints[-1].id)
    while client.jobs(study.id, ACTIVE).total:
        time.sleep(2)
    if failed := client.jobs(study.id, ["failed", "cancelled"]).items:
        sys.exit(f"The job {failed[0].id} is {failed[0].status}.")


def main(name: str = "wikipedia") -> None:
    if name not in COMMANDS:
        sys.exit(__doc__)
    settings = Settings(home=ROOT / f"build/recording-{name}", database_url=None, blob_url=None)
    exported = settings.home / "export.biasline"
    with serving(settings) as url, supervised_worker(settings), Client(url) as client:
        print(f"Recording at {url}", flush=True)
        study = wait_for(client, start(client, COMMANDS[name]))
        fill_the_pages(client, study)
        exported.write_bytes(b"".join(client.export(study.id, "bundle", compact=True)))
        sample = b"".join(client.weights(client.checkpoints(study.runs[0].id).items[-1].id))

    provenance = {"command": "; ".join(COMMANDS[name]), "hardware": processor()}
    content = read_bundle(exported).model_copy(update={"provenance": provenance}).to_bytes()
    if len(content) > BUNDLE_LIMIT:
        sys.exit(f"The bundle has {len(content):,} bytes, over the {BUNDLE_LIMIT:,} that may ship.")
    (TARGET / f"{name}.biasline").write_bytes(content)
    if study.translation is None:  # a translator's weights are too large to ship
        (TARGET / f"{name}-seed-0.safetensors").write_bytes(sample)
    print(f"Wrote {len(content):,} bytes of results to {TARGET}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
