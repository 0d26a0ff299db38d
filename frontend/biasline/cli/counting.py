"""`biasline corpus stats`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from biasline.cli.axes import read_axis
from biasline.cli.sources import as_path
from biasline.cli.terminal import bars, err, out, print_json, print_table
from biasline.corpus.datasets import Library
from biasline.corpus.filtering import focus
from biasline.corpus.statistics import corpus_statistics
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import local_axis
from biasline.domain.corpora import find_corpus
from biasline.domain.files.encodings import Encodings
from biasline.domain.formatting import listing, number, reference_noun, with_interval
from biasline.domain.measures.series import CORPUS_FIELDS, CorpusStatistics
from biasline.domain.settings import load_settings


def run_stats(
    source: str,
    axis_source: str | None,
    focused: bool,
    as_json: bool,
    encodings: Encodings | None = None,
) -> None:
    axis = local_axis(read_axis(axis_source))
    library, path = Library(load_settings()), as_path(source)
    dataset = None if path else library.dataset(source)
    with TemporaryDirectory() as folder, bars() as progress:
        files = (
            find_corpus(path, encodings)
            if path
            else library.files(source, Path(folder), progress.download)
        )
        file = files["train"]
        progress.show(f"Counting {file.name}", 0, None, key="count")
        file = focus(file, axis, Path(folder, "focused")) if focused else file
        found = CorpusStatistics.of(corpus_statistics(file, axis))
    labels = {
        "generated": bool(dataset and dataset.generated),
        "selected": focused or bool(dataset and dataset.selected),
    }
    if absent := found.missing["target"] + found.missing["seed"]:
        err.print(f"Not among the corpus's tokens: {listing(absent)}.")
    if as_json:
        print_json({**_record(found, axis), **labels})
    else:
        _print_statistics(found, axis)
        kinds = "".join(f" {label}" for label, applies in labels.items() if applies)
        out.print(f"{found.tokens:,} tokens of{kinds} text.")


def _record(found: CorpusStatistics, axis: Axis) -> dict[str, object]:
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


def _print_statistics(found: CorpusStatistics, axis: Axis) -> None:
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
