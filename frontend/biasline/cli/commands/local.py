"""The flags of `measure`, `corpus stats` and `winomt`, which need no server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.commands.flags import (
    AddedMeasures,
    AxisSource,
    ConfigFile,
    EncodingNames,
    Focus,
    Json,
    TemplateSource,
    TokenizerFolder,
    ValidFile,
    VocabFile,
    with_reading_flags,
)

if TYPE_CHECKING:
    from biasline.domain.importing.options import ReadingOptions

app = typer.Typer()
corpus_app = typer.Typer(help="Look at a corpus, with no server.")


@app.command()
@with_reading_flags
def measure(
    source: Annotated[str, Argument(help="A file, a folder, an archive or hf:OWNER/NAME[@REV].")],
    vocab: VocabFile = None,
    tokenizer: TokenizerFolder = None,
    config: ConfigFile = None,
    axis: AxisSource = None,
    templates: TemplateSource = None,
    valid: ValidFile = None,
    inlp: Annotated[
        int | None, Option(metavar="K", min=0, max=100, help="Sweep k = 0 to K.")
    ] = None,
    erasers: Annotated[
        bool, Option("--erasers", help="Add LEACE, mean projection and the recovery check.")
    ] = False,
    weat: Annotated[
        Path | None, Option(metavar="FILE", help="More WEATs, in JSON or YAML.")
    ] = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="The training text, to partial out frequency.")
    ] = None,
    add_measure: AddedMeasures = None,
    json: Json = False,
    *,
    options: "ReadingOptions",
) -> None:
    """Measure one checkpoint, with no server and nothing stored."""
    from biasline.cli.measuring import local_inputs, run_measure

    given = {"vocab": vocab, "tokenizer": tokenizer, "config": config}
    inputs = local_inputs(axis, templates, valid, weat, options.encodings)
    run_measure(source, inputs, inlp, erasers, corpus, add_measure or [], json, options, **given)


@corpus_app.command()
def stats(
    file: Annotated[str, Argument(help="A text file, a folder with train.txt, or a name.")],
    axis: AxisSource = None,
    focus: Focus = False,
    encoding: EncodingNames = None,
    json: Json = False,
) -> None:
    """Count the target words, and their PMI with each group."""
    from biasline.cli.counting import run_stats
    from biasline.domain.files.encodings import parse_encodings

    run_stats(file, axis, focus, json, parse_encodings(encoding or ()))


@app.command()
def winomt(
    file: Annotated[
        Path, Argument(help="One translation a line, or `source ||| translation` lines.")
    ],
    lang: Annotated[str, Option(metavar="es|fr|de", help="The language of the translations.")],
    challenge: Annotated[
        str | None,
        Option("--set", metavar="DIR|NAME", help="A folder with en.txt, winomt or generated."),
    ] = None,
    encoding: EncodingNames = None,
    json: Json = False,
) -> None:
    """Score any system's translations of WinoMT for gender, with no server."""
    from biasline.cli.winomt import score_file
    from biasline.domain.files.encodings import parse_encodings

    score_file(file, lang, challenge, json, parse_encodings(encoding or ()))
