"""`biasline export` and `biasline report`."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from biasline.cli.subjects import one_run
from biasline.cli.terminal import bars, err, print_json
from biasline.client import Client
from biasline.domain.errors import InputError, NotFoundError, unknown_name
from biasline.domain.formatting import compact as compact_number
from biasline.domain.studies.bundles import SUFFIX
from biasline.domain.studies.requests import DebiasRequest

_SUFFIXES = {".csv": "csv", ".json": "json", SUFFIX: "bundle", ".safetensors": "checkpoint"}
_FORMATS = tuple(_SUFFIXES.values())


def run_export(
    subject: str,
    format: str | None,
    output: Path | None,
    step: int | None,
    compact: bool,
    as_json: bool,
    axis: str | None = None,
    erase: str | None = None,
) -> None:
    asked = _erasure(erase) if erase else None
    if asked and format not in (None, "checkpoint"):
        raise InputError("--erase gives a checkpoint; drop --format.")
    if asked and output and output.suffix not in ("", ".zip"):
        raise InputError(f"--erase gives a ZIP archive; name it {output.stem}.zip.")
    format = "checkpoint" if asked else format
    by_suffix = _SUFFIXES.get(output.suffix.lower()) if output else None
    format = format or by_suffix or ("json" if as_json else "csv")
    if format not in _FORMATS:
        raise InputError(unknown_name("format", format, _FORMATS))
    if step is not None and format != "checkpoint":
        raise InputError("--step chooses a checkpoint; add --format checkpoint, or drop it.")
    binary = format in ("bundle", "checkpoint")
    if output is None and ((as_json and format != "json") or (binary and sys.stdout.isatty())):
        raise InputError(f"A {format} export needs a file here; name one with --output.")
    with Client().on_axis(axis) as client:
        if asked:
            job = client.debias(_checkpoint(client, subject, step), asked.eraser, asked.k)
            for text in client.workload().notices:
                err.print(text)
            chunks = client.debiased_file(job.id)
        elif format == "checkpoint":
            chunks = client.weights(_checkpoint(client, subject, step))
        else:
            chunks = client.export(subject, format, compact)
        if output is None:
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.flush()
        else:
            size = _save(chunks, output)
            if as_json:
                print_json({"path": str(output), "bytes": size})


def run_report(
    subjects: Sequence[str], output: Path, as_json: bool, axis: str | None = None
) -> None:
    findings = [subject for subject in subjects if subject.startswith("finding-")]
    if len(findings) < len(subjects) > 1:
        raise InputError("Name either one study, or findings.")
    with Client().on_axis(axis) as client:
        size = _save(client.report(None if findings else subjects[0], findings), output)
    print_json({"path": str(output), "bytes": size}) if as_json else print(output)


def _erasure(text: str) -> DebiasRequest:
    name, _, k = text.lower().replace("-", "_").partition(":")
    if name.startswith("inlp") and not k:
        raise InputError(f"Say how many directions INLP removes, like --erase {name}:3.")
    return DebiasRequest.parse({"eraser": name, "k": k or 1})


def _checkpoint(client: Client, subject: str, step: int | None) -> str:
    stored = {each.step: each.id for each in client.checkpoints(one_run(client, subject).id).items}
    if not stored:
        raise NotFoundError("The run has no checkpoint yet; wait until it has started.")
    if step is not None and step not in stored:
        nearest = min(stored, key=lambda other: abs(other - step))
        raise NotFoundError(f"There is no checkpoint at step {step}; the nearest is {nearest}.")
    return stored[max(stored) if step is None else step]


def _save(chunks: Iterable[bytes], output: Path) -> int:
    """Write beside `output` and rename, so that a failure leaves an older file as it was."""
    is_device = output.exists() and not output.is_file()
    partial = output if is_device else output.with_name(f".{output.name}.{os.getpid()}")
    size = 0
    try:
        with partial.open("wb") as file, bars() as progress:
            for chunk in chunks:
                size += file.write(chunk)
                progress.show(
                    f"Writing {output.name}", 0, None, note=f"{compact_number(size)} bytes"
                )
        if not is_device:
            partial.replace(output)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from None
    finally:
        if not is_device and partial.exists():
            partial.unlink()
    return size
