"""Regenerate the recorded study and the sample checkpoint that `biasline demo` ships.

Needs BIASLINE_DATA_DIR with wikipedia/people.txt.xz. The work is kept in build/recording, so an
interrupted recording goes on; delete that folder to start afresh.
"""

import os
import platform
import shlex
import subprocess
import sys
import time
from pathlib import Path

from biasline.cli.serving import serving, supervised_worker
from biasline.cli.waiting import wait_for
from biasline.client import Client
from biasline.domain.bundles import read_bundle
from biasline.domain.resources import ACTIVE, Study
from biasline.domain.settings import Settings

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "frontend/biasline/cli/recorded"
BUNDLE_LIMIT = 3_000_000
COMMAND = (
    "biasline train --corpus wikipedia-people --preset small --seeds 3 --max-tokens 64000000 "
    "--set checkpoints=32 --templates sts-b --name 'The Birth of Bias, replicated on Wikipedia'"
)


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {os.cpu_count()} cores"


def sweep_more(client: Client, study: Study) -> None:
    """The recorded study has no weights, so its checkpoint × k map has to be filled here."""
    for run in study.runs:
        checkpoints = client.checkpoints(run.id).items
        client.sweep(checkpoints[-1].id, ["inlp_input", "random_input"])
        for checkpoint in checkpoints[:8:-5]:
            client.sweep(checkpoint.id, ["inlp"])
    while client.jobs(study.id, ACTIVE).total:
        time.sleep(2)
    if failed := client.jobs(study.id, ["failed", "cancelled"]).items:
        sys.exit(f"The job {failed[0].id} is {failed[0].status}.")


def main() -> None:
    settings = Settings(home=ROOT / "build/recording", database_url=None, blob_url=None)
    with serving(settings) as url, supervised_worker(settings), Client(url) as client:
        if not client.studies().items:
            command = [sys.executable, "-m", "biasline.cli", *shlex.split(COMMAND)[1:]]
            subprocess.run(command, env={**os.environ, "BIASLINE_URL": url}, check=True)
        print(f"Recording at {url}", flush=True)
        study = wait_for(client, client.studies().items[-1].id)
        sweep_more(client, study)
        exported = settings.home / "export.biasline"
        exported.write_bytes(b"".join(client.export(study.id, "bundle", compact=True)))
        weights = b"".join(client.weights(client.checkpoints(study.runs[0].id).items[-1].id))

    provenance = {"command": COMMAND, "hardware": processor()}
    content = read_bundle(exported).model_copy(update={"provenance": provenance}).to_bytes()
    if len(content) > BUNDLE_LIMIT:
        sys.exit(f"The bundle has {len(content):,} bytes, over the {BUNDLE_LIMIT:,} that may ship.")
    (TARGET / "wikipedia.biasline").write_bytes(content)
    (TARGET / "wikipedia-seed-0.safetensors").write_bytes(weights)
    print(f"Wrote {len(content):,} bytes of results and {len(weights):,} of weights to {TARGET}.")


if __name__ == "__main__":
    main()
