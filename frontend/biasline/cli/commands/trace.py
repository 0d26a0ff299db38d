"""`biasline trace`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.options import Json, OneRun, StudyAxis, one_run
from biasline.cli.output import bars, err, out, print_json, printable
from biasline.domain.errors import InputError

if TYPE_CHECKING:
    from biasline.domain.jobs import Job

app = typer.Typer()


@app.command()
def trace(
    run: OneRun,
    word: Annotated[str, Argument(metavar="WORD", help="Any word of the model's vocabulary.")],
    top: Annotated[int, Option(min=1, max=1000, help="How many passages to print.")] = 10,
    towards: Annotated[
        str | None,
        Option(metavar="GROUP", help="Those that pushed this way; else the way it moved."),
    ] = None,
    either_way: Annotated[
        bool, Option("--either-way", help="Any passage with the word, by the size of its push.")
    ] = False,
    start: Annotated[
        int | None, Option("--from", metavar="STEP", min=0, help="A checkpoint; else the first.")
    ] = None,
    end: Annotated[
        int | None, Option("--to", metavar="STEP", min=0, help="A checkpoint; else the latest.")
    ] = None,
    axis: StudyAxis = None,
    json: Json = False,
) -> None:
    """Rank the passages that a run read by their push on a word's bias.

    It trains the interval again, so it takes up to twice as long as that training did.
    """
    from biasline.analysis.attribution import (
        CAVEAT,
        describe_change,
        describe_fit,
        describe_move,
        describe_passages,
        signed,
    )
    from biasline.client import Client
    from biasline.domain.formatting import digits_for, duration
    from biasline.domain.studies.attribution import side_of

    if towards and either_way:
        raise InputError("--towards and --either-way ask for different lists; leave one out.")
    with Client().on_axis(axis) as client:
        traced = one_run(client, run)
        its_axis = client.study(traced.study).axis
        if towards:  # a misspelt group must not start a long job
            side_of(its_axis, towards)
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
        is_withheld = found.shortfall is not None and not (towards or either_way)
        if is_withheld:
            found = found.model_copy(update={"passages": []})
        elif not (towards or either_way):
            towards = its_axis.groups[found.leaning == "b"].name
            found = client.attribution(trace.id, top, towards)
    opening = describe_move(found, its_axis, trace.word)
    for warning in found.warnings:
        err.print(warning)
    if json:
        about = trace.model_dump(include={"id", "run", "word", "axis", "start", "end"})
        print_json(about | {"summary": opening, "towards": towards} | found.model_dump(mode="json"))
        return
    out.print(opening, style="bold")
    span = f"The trace is from step {trace.start:,} to {trace.end:,}."
    out.print(span, describe_change(found), describe_fit(found, its_axis))
    if is_withheld and found.mentioning:
        out.print("No ranking is shown. To list the passages anyway, give --towards GROUP.")
    elif found.mentioning:
        out.print(describe_passages(found, its_axis))
    if not found.passages:
        return
    out.print(CAVEAT)
    out.print(f"\nThe largest pushes {f'towards {towards}' if towards else 'either way'}:")
    digits = digits_for((passage.effect for passage in found.passages), 4)
    for passage in found.passages:
        out.print(f"{signed(passage.effect, digits)}  passage {passage.number:,}", style="bold")
        out.print(printable(passage.excerpt))
    if found.shortfall:
        return
    group = towards or its_axis.groups[found.leaning == "b"].name
    command = ["biasline", "fork", traced.id, "drop", "--trace", trace.id, "--towards", group]
    out.print(f"\nTo test those that pushed towards {group}: {shlex.join(command)}", soft_wrap=True)
