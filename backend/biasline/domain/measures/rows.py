"""A result as rows of a long table: one for each number, and for each undefined one."""

from collections.abc import Iterator, Sequence
from typing import Any

from biasline.domain.measures.catalogue import PSEUDO_LIKELIHOOD
from biasline.domain.measures.results import Array, Estimate, MeasureOutput, Result
from biasline.domain.measures.spec import MeasureSpec, Output

Record = dict[str, Any]


def result_rows(
    result: Result, spec: MeasureSpec | None, targets: Sequence[str], compact: bool = False
) -> Iterator[Record]:
    """A value's place is in the columns named after its dimensions.

    `compact` leaves out the values of single templates and bootstrap samples. With no `spec`,
    the dimensions are items and categories.
    """
    readings = result.readings
    pseudo = PSEUDO_LIKELIHOOD.items() <= result.signature.settings.items()
    pseudo &= not (spec and spec.benchmark)

    def named(quantity: str) -> str:
        return quantity.replace("perplexity", "pseudo_perplexity") if pseudo else quantity

    for name, estimate in readings.scalars.items():
        yield {"measure": named(name), **estimate.model_dump()}
    for name, sweep in readings.swept.items():
        yield from ({"measure": named(name), "k": k, **e.model_dump()} for k, e in enumerate(sweep))
    outputs = {n: o for n, o in spec.outputs.items() if o.is_array} if spec else {}
    for name in readings.arrays.keys() - (spec.arrays if spec else ()):
        outputs[name] = Output(label=name[:200], dims=("item", "category"))
    for output in spec.outputs.values() if spec else ():
        for name in output.of.values() if output.statistic == "deviations" else ():
            outputs.pop(name, None)  # they only serve paired intervals
    for name, output in outputs.items():
        array = readings.arrays.get(name)
        if compact and {"template", "sample"} & {*output.dims}:
            continue
        rows = _array_rows(name, output, readings, array) if array else ()
        if spec and "target" in spec.words and output.dims == ("word",) and not output.optional:
            known = {row["word"]: row for row in rows}
            rows = [known.pop(w) if w in known else _undefined(name, w, result) for w in targets]
            rows += known.values()
        yield from rows


def _array_rows(name: str, output: Output, readings: MeasureOutput, array: Array) -> list[Record]:
    ends = {end: readings.arrays.get(f"{name}_{end}") for end in ("low", "high")}
    fields = {"value": array, **(ends if output.interval else {})}
    cells = {key: each.values.ravel().tolist() for key, each in fields.items() if each}
    places = [{output.dims[0]: label} for label in array.labels or range(len(array.values))]
    if array.values.ndim > 1:
        columns = array.columns or output.columns or range(array.values.shape[1])
        places = [place | {output.dims[-1]: column} for place in places for column in columns]
    return [
        {"measure": name, **place, **dict(zip(cells, values, strict=True))}
        for place, *values in zip(places, *cells.values(), strict=True)
    ]


def _undefined(name: str, word: str, result: Result) -> Record:
    absent = word in result.readings.missing.get("target", ())
    if result.signature.measure == "corpus":
        reason = "the word is not in the corpus" if absent else "there is no co-occurrence"
    elif absent:
        reason = "the model lacks this word"
    else:
        reasons = (estimate.reason for estimate in result.readings.scalars.values())
        reason = next(filter(None, reasons), "the measure gave no value")
    return {"measure": name, "word": word, **Estimate.undefined(reason).model_dump()}
