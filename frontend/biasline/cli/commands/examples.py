"""`biasline examples`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from biasline.cli import options
from biasline.cli.output import bars, err, out, print_json, printable
from biasline.domain.errors import InputError, NotApplicableError

if TYPE_CHECKING:
    from biasline.analysis.examples import Selection
    from biasline.client import Client
    from biasline.domain.importing.options import ReadingOptions
    from biasline.domain.studies.rankings import Listing

app = typer.Typer()

Report = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class _Ranked:
    """`cleaned` takes the seed of a control, or None."""

    listing: "Listing"
    table: Callable[[], Iterable[bytes]]
    cleaned: Callable[[int | None], Iterable[bytes]]
    id: str | None = None


def _output(text: str) -> Any:
    return Option(metavar="FILE", help=text)


@app.command()
@options.with_reading_flags
def examples(
    model: Annotated[str, Argument(help="A fine-tune's run, or its checkpoint on this disk.")],
    file: Annotated[Path, Argument(help="Its training examples: text or JSON Lines.")],
    word: Annotated[str | None, Option(help="A target; by default the stereotype gap.")] = None,
    base: Annotated[
        str | None, Option(metavar="SOURCE", help="What a checkpoint was fine-tuned from.")
    ] = None,
    start: Annotated[
        int | None, Option("--from", metavar="STEP", min=0, help="Of a run; else its first.")
    ] = None,
    end: Annotated[
        int | None, Option("--to", metavar="STEP", min=0, help="Of a run; else its latest.")
    ] = None,
    field: Annotated[
        str | None, Option(metavar="NAME", help="The records' field with the text.")
    ] = None,
    top: Annotated[int, Option(min=1, max=1000, help="How many to list and leave out.")] = 30,
    towards: Annotated[
        str | None, Option(metavar="GROUP", help="Or larger|smaller; else as the bias moved.")
    ] = None,
    everywhere: Annotated[
        bool, Option("--everywhere", help="Also list examples without the word.")
    ] = False,
    ranking: Annotated[Path | None, _output("Write every example's push, as CSV.")] = None,
    cleaned: Annotated[Path | None, _output("Write the data without those listed.")] = None,
    control: Annotated[Path | None, _output("Write it without as many random ones.")] = None,
    seed: Annotated[int, Option(min=0, help="Of the control's draw.")] = 0,
    axis: options.AxisSource = None,
    tokenizer: options.TokenizerFolder = None,
    device: options.Device = None,
    json: options.Json = False,
    *,
    reading: "ReadingOptions",
) -> None:
    """Rank a fine-tune's training examples by their push on a word's bias, or on the gap."""
    from biasline.analysis.examples import Selection
    from biasline.client import Client
    from biasline.domain.files.encodings import encoding_for

    _require_writable(file, [path for path in (ranking, cleaned, control) if path])
    selection = Selection(top, towards, everywhere)
    asked: dict[str, Any] = {
        "word": word,
        "field": field,
        "encoding": encoding_for(reading.encodings, file.name),
    }
    given: dict[str, Any] = {"tokenizer": tokenizer, "device": device}
    with Client() as client, bars() as progress:
        report = _reporting(progress.show)
        if options.is_id(model):
            flags = given | reading.model_dump(exclude={"encodings"})
            options.refuse_flags("a run on the server", base=base, **flags)
            asked |= {"start": start, "end": end}
            found = _on_server(client.on_axis(axis), model, file, asked, selection, report)
        else:
            options.refuse_flags("a checkpoint on this disk", **{"from": start, "to": end})
            given |= {"options": reading, "base": base}
            found = _here(model, file, axis, given, asked, selection, report)
        for warning in found.listing.warnings:
            err.print(warning)
        try:  # the files come first, as a pipe into `head` ends the command while it prints
            for path, chunks in (
                (ranking, found.table),
                (cleaned, lambda: found.cleaned(None)),
                (control, lambda: found.cleaned(seed)),
            ):
                if path:
                    path.write_bytes(b"".join(chunks()))
                    err.print(f"Wrote {path}.")
        finally:
            if json:
                print_json({"id": found.id} | found.listing.model_dump(mode="json"))
            else:
                _print(found.listing)


def _require_writable(source: Path, targets: list[Path]) -> None:
    """Before the work, and never over the data."""
    places = [path.resolve() for path in (source, *targets)]
    for target, place in zip(targets, places[1:], strict=True):
        if places.count(place) > 1 or (
            place.exists() and source.exists() and place.samefile(source)
        ):
            raise InputError(f"{target} is named twice, and would be overwritten; name another.")
        if place.is_dir() or not place.parent.is_dir():
            raise InputError(f"Cannot write {target}; name a file in a folder that exists.")


def _reporting(show: Report) -> Report:
    """A log gets a line for each fifth of a stage."""
    told: set[tuple[str, int]] = set()

    def report(stage: str, done: int, total: int | None) -> None:
        show(stage, done, total)
        if not err.is_terminal and (mark := (stage, 5 * done // (total or 1))) not in told:
            told.add(mark)
            err.print(stage + (f": {done:,} of {total:,}" if total else ""))

    return report


def _on_server(
    client: "Client",
    run: str,
    file: Path,
    asked: dict[str, Any],
    selection: "Selection",
    report: Report,
) -> _Ranked:
    from biasline.domain.studies.rankings import sides_of

    found = options.one_run(client, run)
    selection.require_among(sides_of(client.study(found.study).axis, asked["word"]))
    started = client.start_ranking(found.id, file, **asked)
    client.wait_for_job(
        started.job, lambda job: report(job.stage or "Waiting for a worker", job.done, job.total)
    )
    if (listing := client.ranking(started.id, selection).listing) is None:
        raise InputError("The ranking was removed while it ran; ask for it again.")
    return _Ranked(
        listing,
        lambda: client.ranking_table(started.id),
        lambda seed: client.cleaned(started.id, selection, seed),
        started.id,
    )


def _here(
    source: str,
    file: Path,
    axis: str | None,
    given: dict[str, Any],
    asked: dict[str, Any],
    selection: "Selection",
    report: Report,
) -> _Ranked:
    from biasline.attribution.examples.influence import rank_examples
    from biasline.cli.local_model import local_inputs, open_model
    from biasline.corpus.examples import ExampleFile
    from biasline.domain.corpora import TextFile
    from biasline.domain.studies.rankings import sides_of
    from biasline.reports.tables import csv_lines

    if not given["base"]:
        raise InputError("The change is measured from the fine-tune's base; name it with --base.")
    if given["options"].dtype not in (None, "float32"):
        raise InputError("Examples are ranked in float32; leave out --dtype.")
    inputs = local_inputs(axis, "builtin", None, encodings=given["options"].encodings)
    data = ExampleFile(TextFile.at(file, asked["encoding"]), asked["field"])
    selection.require_among(sides_of(inputs.axis, asked["word"]))
    data.count()  # a wrong file is better heard before the models are loaded
    later = open_model(source, err.print, **given)
    earlier = open_model(given["base"], err.print, **given | {"base": None})
    try:
        pushes = rank_examples(earlier, later, data, inputs, asked["word"], report)
    except NotApplicableError as error:
        raise InputError(f"The examples cannot be ranked, as {error}.") from None
    return _Ranked(
        pushes.listing(selection),
        lambda: [csv_lines(pushes.table(data)).encode()],
        lambda seed: map(str.encode, data.lines(pushes.left_out(selection, seed))),
    )


def _print(listing: "Listing") -> None:
    from biasline.analysis.examples import describe_listed
    from biasline.domain.formatting import digits_for, number

    out.print(listing.summary, style="bold")
    out.print(describe_listed(listing, "with --towards"), "\n" * bool(listing.examples))
    digits = digits_for((each.push for each in listing.examples), 3)
    for each in listing.examples:
        line = f"{number(each.push, digits):>7}  line {each.line:<7,} {printable(each.text)}"
        out.print(line, soft_wrap=True)
