"""`biasline trace`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.options import Json, OneRun, StudyAxis, one_run
from biasline.cli.output import bars, err, out, print_json, printable

if TYPE_CHECKING:
    from biasline.domain.jobs import Job

app = typer.Typer()


@app.command()
def trace(
    run: OneRun,
    word: Annotated[str, Argument(metavar="WORD", help="Any word of the model's vocabulary.")],
    top: Annotated[int, Option(min=1, max=1000, help="How many passages to print.")] = 10,
    towards: Annotated[
        str | None, Option(metavar="GROUP", help="Only those that pushed this way.")
    ] = None,
    start: Annotated[
        int | None, Option("--from", metavar="STEP", min=0, help="A checkpoint; else the first.")
    ] = None,
    end: Annotated[
        int | None, Option("--to", metavar="STEP", min=0, help="A checkpoint; else the latest.")
    ] = None,
    axis: StudyAxis = None,
    json: Json = False,
) -> None:
    """Rank the passages that a run read by their estimated push on a word's bias."""
    from biasline.analysis.attribution import (
        describe_change,
        describe_fit,
        describe_passages,
        signed,
    )
    from biasline.client import Client
    from biasline.domain.formatting import digits_for, duration

    with Client().on_axis(axis) as client:
        traced = one_run(client, run)
        trace = client.start_trace(traced.id, word, start, end)
        for text in client.workload().notices if trace.status == "queued" else ():
            err.print(text)
        with bars() as progress:
            told = -1

            def on_progress(job: "Job") -> None:
                nonlocal told
                left = "" if job.seconds_left is None else f"{duration(job.seconds_left)} left"
                progress.show(job.stage or "Waiting for a worker", job.done, job.total, note=left)
                if (
                    not err.is_terminal
                    and job.total
                    and (tenths := 10 * job.done // job.total) > told
                ):
                    told = tenths
                    err.print(f"Tracing: {job.done / job.total:.0%}")

            found = client.attribution(trace.id, top, towards, on_progress)
        study = client.study(traced.study)
    for warning in found.warnings:
        err.print(warning)
    if json:
        about = trace.model_dump(include={"id", "run", "word", "axis", "start", "end"})
        print_json(about | found.model_dump(mode="json"))
        return
    out.print(f"“{trace.word}” from step {trace.start:,} to {trace.end:,}", style="bold")
    out.print(describe_change(found), describe_fit(found))
    if not found.passages:
        return
    out.print(describe_passages(found, study.axis), "The ranking is an estimate.\n")
    digits = digits_for((passage.effect for passage in found.passages), 4)
    for passage in found.passages:
        out.print(f"{signed(passage.effect, digits)}  passage {passage.number:,}", style="bold")
        out.print(printable(passage.excerpt))
    group = towards or study.axis.groups[found.leaning == "b"].name
    command = ["biasline", "fork", traced.id, "drop", "--trace", trace.id, "--towards", group]
    out.print(f"\nTo test those that pushed towards {group}: {shlex.join(command)}", soft_wrap=True)
