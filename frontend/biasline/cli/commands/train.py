"""`biasline train`."""

from typing import Annotated, Any

import typer
from typer import Option

from biasline.cli import options
from biasline.cli.output import err, print_ids
from biasline.domain.files.encodings import parse_encodings

app = typer.Typer()


@app.command()
def train(
    corpus: Annotated[
        str, Option(metavar="FILE|NAME", help="A text file, a train/valid/test folder or a name.")
    ],
    preset: Annotated[str, Option(metavar="tiny|small|paper", help="Model and length.")] = "small",
    seeds: options.SeedCount = None,
    seed: options.Seeds = None,
    max_tokens: Annotated[int | None, Option(help="Stop by this many tokens.")] = None,
    change: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change a training setting; repeatable."),
    ] = None,
    axis: options.AxisSource = None,
    templates: options.TemplateSource = None,
    focus: options.Focus = False,
    add_measure: options.AddedMeasures = None,
    name: Annotated[str | None, Option(help="The study's name.")] = None,
    encoding: options.EncodingNames = None,
    wait: options.Wait = False,
    json: options.Json = False,
) -> None:
    """Train a study on the server at BIASLINE_URL, and print its ids as JSON."""
    from biasline.cli.progress import wait_for
    from biasline.cli.uploads import submit_study
    from biasline.client import Client
    from biasline.domain.presets import parse_changes

    changes = [*(change or []), *([] if max_tokens is None else [f"max_tokens={max_tokens}"])]
    fields: dict[str, Any] = {"name": name, "preset": preset, "focus": focus}
    fields |= {"settings": parse_changes(changes), "seeds": options.choose_seeds(seeds, seed)}
    encodings = parse_encodings(encoding or ())
    fields |= {"axis": options.read_axis(axis, encodings), "encodings": encodings}
    with Client() as client:
        study = submit_study(client, corpus, templates, measures=add_measure or (), **fields)
        print_ids(study)
        if err.is_terminal:
            err.print(f"Watch it at {client.url}/studies/{study.id}/unit")
        if wait:
            wait_for(client, study.id)
