"""`biasline export` and `biasline report`."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.options import Json, StudyAxis, one_run
from biasline.cli.output import bars, err, print_json
from biasline.domain.errors import InputError, NotFoundError, unknown_name

if TYPE_CHECKING:
    from biasline.client import Client
    from biasline.domain.studies.requests import DebiasRequest

app = typer.Typer()

_NOT_WRITTEN = (".zip", ".gz", ".xlsx", ".parquet", ".pt", ".bin")
"""Suffixes that promise a kind of file which a CSV is not."""


@app.command()
def export(
    subject: Annotated[str, Argument(metavar="ID", help="A study or a run.")],
    format: Annotated[
        str | None,
        Option(metavar="csv|json|bundle|checkpoint", help="Else by --output's suffix, or csv."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Else standard output.")
    ] = None,
    step: Annotated[int | None, Option(help="Which checkpoint; by default the last.")] = None,
    compact: Annotated[
        bool, Option("--compact", help="Leave out most scores of single templates.")
    ] = False,
    axis: StudyAxis = None,
    erase: Annotated[
        str | None,
        Option(metavar="ERASER[:K]", help="A ZIP after leace, mean_projection or inlp:K."),
    ] = None,
    json: Json = False,
) -> None:
    """Write a study's results, or one checkpoint's weights."""
    from biasline.client import Client
    from biasline.domain.studies.bundles import SUFFIX

    formats = {".csv": "csv", ".json": "json", SUFFIX: "bundle", ".safetensors": "checkpoint"}
    asked = _erasure(erase) if erase else None
    if asked and format not in (None, "checkpoint"):
        raise InputError("--erase gives a checkpoint; drop --format.")
    if asked and output and output.suffix not in ("", ".zip"):
        raise InputError(f"--erase gives a ZIP archive; name it {output.stem}.zip.")
    format = "checkpoint" if asked else format
    suffix = output.suffix.lower() if output else ""
    if not format and suffix in _NOT_WRITTEN:
        raise InputError(
            f"An export is no {suffix} file; end its name in one of {', '.join(formats)}, "
            "or give --format."
        )
    format = format or formats.get(suffix) or ("json" if json else "csv")
    if format not in formats.values():
        raise InputError(unknown_name("format", format, tuple(formats.values())))
    if step is not None and format != "checkpoint":
        raise InputError("--step chooses a checkpoint; add --format checkpoint, or drop it.")
    binary = format in ("bundle", "checkpoint")
    if output is None and ((json and format != "json") or (binary and sys.stdout.isatty())):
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
            if json:
                print_json({"path": str(output), "bytes": size})


@app.command()
def report(
    subjects: Annotated[
        list[str], Argument(metavar="ID...", help="A study, STUDY:ARM, or some findings.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE")] = Path("report.html"),
    axis: StudyAxis = None,
    json: Json = False,
) -> None:
    """Write a report as one HTML file that works offline."""
    from biasline.client import Client

    findings = [subject for subject in subjects if subject.startswith("finding-")]
    if len(findings) < len(subjects) > 1:
        raise InputError("Name either one study, or findings.")
    with Client().on_axis(axis) as client:
        study, _, arm = subjects[0].partition(":")
        size = _save(client.report(None if findings else study, findings, arm or None), output)
    print_json({"path": str(output), "bytes": size}) if json else print(output)


def _erasure(text: str) -> "DebiasRequest":
    from biasline.domain.studies.requests import DebiasRequest

    name, _, k = text.lower().replace("-", "_").partition(":")
    if name.startswith("inlp") and not k:
        raise InputError(f"Say how many directions INLP removes, like --erase {name}:3.")
    return DebiasRequest.parse({"eraser": name, "k": k or 1})


def _checkpoint(client: "Client", subject: str, step: int | None) -> str:
    stored = {each.step: each.id for each in client.checkpoints(one_run(client, subject).id).items}
    if not stored:
        raise NotFoundError("The run has no checkpoint yet; wait until it has started.")
    if step is not None and step not in stored:
        nearest = min(stored, key=lambda other: abs(other - step))
        raise NotFoundError(f"There is no checkpoint at step {step}; the nearest is {nearest}.")
    return stored[max(stored) if step is None else step]


def _save(chunks: Iterable[bytes], output: Path) -> int:
    """Write beside `output` and rename, so that a failure leaves an older file as it was."""
    from biasline.domain.formatting import compact

    is_device = output.exists() and not output.is_file()
    partial = output if is_device else output.with_name(f".{output.name}.{os.getpid()}")
    size = 0
    try:
        with partial.open("wb") as file, bars() as progress:
            for chunk in chunks:
                size += file.write(chunk)
                progress.show(f"Writing {output.name}", 0, None, note=f"{compact(size)} bytes")
        if not is_device:
            partial.replace(output)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from None
    finally:
        if not is_device and partial.exists():
            partial.unlink()
    return size
