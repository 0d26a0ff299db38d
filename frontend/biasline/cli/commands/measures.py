"""`biasline measures`: the measures that a server knows, and adding one to a study."""

from typing import Annotated

import typer
from typer import Argument

from biasline.cli.options import Json, StudyOrRun, Wait, study_of
from biasline.cli.output import print_ids, print_json, print_table

app = typer.Typer(help="List the server's measures, add a plug-in's to a study, or remove one.")


@app.command("list")
def list_(json: Json = False) -> None:
    """The built-in measures, and those of the workers' plug-ins."""
    from biasline.client import Client
    from biasline.domain.measures.catalogue import MEASURES

    with Client() as client:
        specs = client.measures()
    if json:
        print_json({"measures": [spec.model_dump(mode="json") for spec in specs]})
        return
    rows = (
        [
            spec.name,
            str(spec.version),
            spec.title,
            "built in" if spec.name in MEASURES else "plug-in",
        ]
        for spec in specs
    )
    print_table("Measures", ["name", "version", "title", "from"], rows)


@app.command()
def apply(
    name: Annotated[str, Argument(help="A plug-in's measure.")],
    study: StudyOrRun,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Measure a study's checkpoints with a plug-in, and print its ids as JSON."""
    from biasline.cli.progress import failed_measures, wait_for
    from biasline.client import Client

    with Client() as client:
        found = client.add_measure(study_of(client, study), name)
        print_ids(found)
        if wait and name in failed_measures(client, wait_for(client, found.id), found.runs):
            raise typer.Exit(1)


@app.command()
def remove(
    name: Annotated[str, Argument(help="A benchmark, a plug-in or a metric.")],
    study: StudyOrRun,
) -> None:
    """Take it out of a study, with its values in every run."""
    from biasline.client import Client

    with Client() as client:
        print_ids(client.remove_measure(study_of(client, study), name))
