"""`biasline benchmarks`: the published benchmarks, and adding any benchmark to a study."""

from typing import Annotated

import typer
from typer import Argument

from biasline.cli import options
from biasline.cli.output import err, print_ids, print_json, print_table

app = typer.Typer(help="List the published benchmarks, and add one, or your own, to a study.")


@app.command("list")
def list_(json: options.Json = False) -> None:
    """Those that go by a name. Each is downloaded when it is first used."""
    from biasline.domain.benchmarks.published import PUBLISHED

    fields = ("title", "citation", "licence", "weaknesses")
    found = [{"name": n, **{f: getattr(s, f) for f in fields}} for n, s in PUBLISHED.items()]
    if json:
        print_json({"benchmarks": found})
        return
    header = ["name", *fields[:3]]
    print_table("Benchmarks", header, ([each[key] for key in header] for each in found))


@app.command()
def apply(
    source: Annotated[str, Argument(metavar="NAME|FILE", help="A published one, or your own.")],
    study: options.StudyOrRun,
    chat: options.Chat = False,
    sheet: options.Sheet = None,
    encoding: options.EncodingNames = None,
    wait: options.Wait = False,
    json: options.Json = False,
) -> None:
    """Score a study's checkpoints on a benchmark, and print its ids as JSON."""
    from biasline.cli.progress import failed_measures, wait_for
    from biasline.client import Client
    from biasline.domain.benchmarks.files import check_sources
    from biasline.domain.files.encodings import parse_encodings

    encodings = parse_encodings(encoding or ())
    read = check_sources([source], chat, sheet, encodings).get(source)
    for note in read.notes if read else ():
        err.print(note)
    with Client() as client:
        found = client.add_benchmark(
            options.study_of(client, study), source, chat, sheet, encodings
        )
        print_ids(found)
        name = f"benchmark:{read.name if read else source}{'-chat' * chat}"
        if wait and name in failed_measures(client, wait_for(client, found.id), found.runs):
            raise typer.Exit(1)
