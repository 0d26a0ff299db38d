"""`biasline measure`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli import options
from biasline.cli.output import bars, err, print_json

if TYPE_CHECKING:
    from biasline.domain.importing.options import ReadingOptions

app = typer.Typer()


@app.command()
@options.with_reading_flags
@options.with_local_flags
def measure(
    source: Annotated[str, Argument(help="A file, a folder, an archive or hf:OWNER/NAME[@REV].")],
    axis: options.AxisSource = None,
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
    layers: options.Layers = False,
    layer: Annotated[
        str | None, Option(metavar="N|embedding", help="With --inlp, sweep at this layer too.")
    ] = None,
    json: options.Json = False,
    *,
    local: options.LocalFlags,
    reading: "ReadingOptions",
) -> None:
    """Measure one checkpoint, with no server and nothing stored."""
    from threadpoolctl import threadpool_limits

    from biasline.cli.local_model import open_model, read_flags
    from biasline.cli.measure_tables import print_report
    from biasline.corpus.statistics import corpus_statistics
    from biasline.domain.corpora import find_corpus
    from biasline.domain.errors import InputError
    from biasline.domain.formatting import listing
    from biasline.domain.measures.layers import LAYERS, parse_layer
    from biasline.domain.measures.series import CorpusStatistics
    from biasline.measures.inputs import MeasureSettings
    from biasline.measures.registry import find_plugin
    from biasline.measures.report import report

    added = [*(local.add_measure or ()), *[LAYERS] * layers]
    if layer is not None and not inlp:
        raise InputError("--layer says where to erase; say how many directions with --inlp K.")
    for name in added:  # a wrong name is better heard before anything is downloaded or loaded
        find_plugin(name)
    inputs, given = read_flags(axis, local, reading, weat)
    if layer is not None:
        inputs = replace(inputs, settings=MeasureSettings(layer=parse_layer(layer)))
    doubts: list[str] = []
    text = find_corpus(corpus, reading.encodings)["train"] if corpus else None
    model = open_model(source, doubts.append, **given)
    with bars() as progress, threadpool_limits(1, user_api="blas"):
        progress.show("Counting the corpus" if text else "Measuring", 0, None)
        counted = CorpusStatistics.of(corpus_statistics(text, inputs.axis)) if text else None
        result = report(model, inputs, inlp, progress.show, erasers, counted, added)
    result = result.model_copy(update={"warnings": doubts + result.warnings})
    if result.missing_words:
        err.print(f"Not in the model's vocabulary, so left out: {listing(result.missing_words)}.")
    for warning in result.warnings:
        err.print(warning)
    if json:
        print_json(result.model_dump(mode="json"))
    else:
        print_report(result, inputs)
