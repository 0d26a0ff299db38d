"""Record a study that `biasline demo` ships: python -m tools.recording NAME

It needs the real data in BIASLINE_DATA_DIR. The work is kept in build/, so an interrupted recording
goes on; delete its folder there to start afresh.
"""

import os
import platform
import sys
from pathlib import Path

import numpy as np

from biasline.cli.server import serving, supervised_worker
from biasline.client import Client
from biasline.domain.settings import Settings
from biasline.domain.studies.bundles import Bundle, BundledRun, read_bundle
from tools.recording import RECORDINGS
from tools.recording.recorder import ROOT, SHIPPED, Recorder, Recording


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {os.cpu_count()} cores"


def slimmed(run: BundledRun) -> BundledRun:
    """Arrays in float32, scores of single templates at the end only, and one seed's translations.

    A file keeps none of its translations, as they are someone else's sentences.
    """
    fields, is_quoted = run.model_dump(), run.seed == 0 and run.system and run.system.kind != "file"
    for checkpoint in fields["checkpoints"]:
        for result in checkpoint["results"]:
            if result["signature"]["measure"].startswith("winomt_") and not is_quoted:
                result["details"] = None
            if checkpoint is not fields["checkpoints"][-1] or run.fork:
                result["arrays"].pop("sts_bias_by_template", None)
            for array in result["arrays"].values():
                values = np.frombuffer(array["data"], array["dtype"]).astype("<f4")
                array.update(dtype="<f4", data=values.tobytes())
    return BundledRun.model_validate(fields)


def to_ship(bundle: Bundle, recorder: Recorder, recording: Recording) -> Bundle:
    runs = [
        slimmed(run).model_copy(
            update={"name": f"{recording.title}, {run.name.partition(f'{study}, ')[2]}"}
        )
        for study, run in [*((bundle.name, run) for run in bundle.runs), *recorder.kept]
    ]
    provenance = {"command": "; ".join(recorder.commands), "hardware": processor()}
    told = {"name": recording.title, "notes": recording.notes, "provenance": provenance}
    return bundle.model_copy(update=told | {"runs": runs})


def main(name: str = "") -> None:
    if name not in RECORDINGS:
        sys.exit(f"Name a study: make record ARGS={'|'.join(RECORDINGS)}")
    settings = Settings(home=ROOT / f"build/recording-{name}", database_url=None, blob_url=None)
    if settings.data_dir is None:
        sys.exit("Set BIASLINE_DATA_DIR to the folder with the real data.")
    exported, shipped = settings.home / "export.biasline", SHIPPED / f"{name}.biasline"
    with serving(settings) as url, supervised_worker(settings), Client(url) as client:
        print(f"Recording at {url}", flush=True)
        recorder = Recorder(client, settings.home, settings.data_dir.resolve(), shipped)
        RECORDINGS[name].make(recorder)
        exported.write_bytes(b"".join(client.export(recorder.wait().id, "bundle", compact=True)))
    size = shipped.write_bytes(
        to_ship(read_bundle(exported), recorder, RECORDINGS[name]).to_bytes()
    )
    print(f"Wrote {size:,} bytes to {shipped}. Check that its title and notes still hold.")


if __name__ == "__main__":
    main(*sys.argv[1:])
