"""`biasline corpus stats`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from biasline.cli.options import AxisSource, EncodingNames, Focus, Json, as_path, read_axis
from biasline.cli.output import bars, err, out, print_json, print_table
from biasline.domain.files.encodings import parse_encodings

if TYPE_CHECKING:
    from biasline.domain.axes.axis import Axis
    from biasline.domain.measures.series import CorpusStatistics

app = typer.Typer(help="Look at a corpus, with no server.")


@app.command()
def stats(
    file: Annotated[str, Argument(help="A text file, a folder with train.txt, or a name.")],
    axis: AxisSource = None,
    focus: Focus = False,
    encoding: EncodingNames = None,
    json: Json = False,
) -> None:
    """Count the target words, and their PMI with each group."""
    from biasline.corpus import filtering
    from biasline.corpus.datasets import Library
    from biasline.corpus.statistics import corpus_statistics
    from biasline.domain.axes.files import local_axis
    from biasline.domain.corpora import find_corpus
    from biasline.domain.formatting import listing
    from biasline.domain.measures.series import CorpusStatistics
    from biasline.domain.settings import load_settings

    encodings, chosen = parse_encodings(encoding or ()), local_axis(read_axis(axis))
    library, path = Library(load_settings()), as_path(file)
    dataset = None if path else library.dataset(file)
    with TemporaryDirectory() as folder, bars() as progress:
        if path:
            text = find_corpus(path, encodings)["train"]
        else:
            text = library.files(file, Path(folder), progress.download)["train"]
        progress.show(f"Counting {text.name}", 0, None, key="count")
        text = filtering.focus(text, chosen, Path(folder, "focused")) if focus else text
        found = CorpusStatistics.of(corpus_statistics(text, chosen))
    labels = {
        "generated": bool(dataset and dataset.generated),
        "selected": focus or bool(dataset and dataset.selected),
    }
    if absent := found.missing["target"] + found.missing["seed"]:
        err.print(f"Not among the corpus's tokens: {listing(absent)}.")
    if json:
        print_json({**_record(found, chosen), **labels})
    else:
        _print_statistics(found, chosen)
        kinds = "".join(f" {label}" for label, applies in labels.items() if applies)
        out.print(f"{found.tokens:,} tokens of{kinds} text.")


def _record(found: "CorpusStatistics", axis: "Axis") -> dict[str, object]:
    from biasline.domain.measures.series import CORPUS_FIELDS

    targets: dict[str, dict[str, object]] = {}
    for word in axis.targets:
        row = {name: found.targets[name].get(word) for name in CORPUS_FIELDS}
        reason = "there is no co-occurrence" if None in row.values() else None
        targets[word] = {**row, "count": int(row["count"] or 0), "reason": reason}
    return {
        "tokens": found.tokens,
        "targets": targets,
        "reference_correlation": {n: r.value for n, r in found.reference_correlation.items()},
        "estimates": {n: r.model_dump() for n, r in found.reference_correlation.items()},
        "missing_words": found.missing["target"] + found.missing["seed"],
        "signature": found.signature.model_dump(),
    }


def _print_statistics(found: "CorpusStatistics", axis: "Axis") -> None:
    from biasline.domain.formatting import number, reference_noun, with_interval

    a, b = (group.name for group in axis.groups)
    names = ["count", f"PMI {a}", f"PMI {b}", "difference"]
    print_table(
        "Counts and PMI",
        ["word", *names],
        (
            [
                word,
                *(number(v.get(word), 0 if n == "count" else 2) for n, v in found.targets.items()),
            ]
            for word in axis.targets
        ),
    )
    fields = zip(names, found.targets.values(), found.reference_correlation.values(), strict=True)
    print_table(
        f"Correlation with the {reference_noun(axis)}",
        ["feature", "words", "r (95% interval)"],
        ([name, str(len(v.keys() & axis.reference)), with_interval(r)] for name, v, r in fields),
    )
    out.print("As in the paper, PMI lacks the constant log N; only differences mean something.")
