"""A drawing's numbers as CSV and as LaTeX. Text stays text, and negative numbers stay numbers."""

import csv
import io
import math
import re
import textwrap
from collections.abc import Iterable, Sequence

from pydantic import JsonValue

from biasline.domain.formatting import digits_for, digits_of, number
from biasline.domain.measures.results import Estimate
from biasline.domain.team.review import ChartSnapshot

_LATEX = str.maketrans(
    {
        **{special: f"\\{special}" for special in "&%$#_{}"},
        **{special: f"{{{special}}}" for special in "[]*"},  # after \\ they would be its options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        **{"Δ": r"$\Delta$", "τ": r"$\tau$", "λ": r"$\lambda$", "≥": r"$\geq$"},
        "×": r"$\times$",
        "←": r"$\leftarrow$",
        "→": r"$\rightarrow$",
    }
)
_HEADING_WIDTH = 10
_MOST_DIGITS = 8
_LONG = 40  # rows, past which a table breaks across pages


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    """Text that starts like a formula gets an apostrophe."""
    output = io.StringIO()
    csv.writer(output).writerows([_csv_cell(value) for value in row] for row in rows)
    return output.getvalue()


def as_csv(drawing: ChartSnapshot) -> str:
    """In full precision, with the source on every row."""
    return csv_lines(
        [[*drawing.columns, "source"], *([*row, drawing.source] for row in drawing.rows)]
    )


def column_digits(drawing: ChartSnapshot) -> list[int | None]:
    """Each column's decimals, or None for text."""

    def choose(values: list[JsonValue]) -> int | None:
        numbers = [value for value in values if isinstance(value, int | float)]
        if not numbers or any(isinstance(value, str) for value in values):
            return None
        return 0 if all(isinstance(value, int) for value in numbers) else digits_for(numbers, 3)

    columns = range(len(drawing.columns))
    return drawing.digits or [choose([row[index] for row in drawing.rows]) for index in columns]


def cell_texts(drawing: ChartSnapshot) -> list[list[str]]:
    """An estimate and its interval are rounded together, row by row."""
    usual, estimates = column_digits(drawing), _estimates(drawing)

    def texts(row: Sequence[JsonValue]) -> list[str]:
        digits = list(usual)
        for columns in estimates:
            values = [value if isinstance(value, int | float) else None for value in row[columns]]
            digits[columns] = [_warranted(values, usual[columns.stop - 1] or 0)] * len(values)
        return list(map(_cell_text, row, digits))

    return list(map(texts, drawing.rows))


def _estimates(drawing: ChartSnapshot) -> list[slice]:
    """The columns of each 95% interval, with those of the measurements that stand before it."""
    names, digits, found = drawing.columns, column_digits(drawing), []
    start = 0
    for index, name in enumerate(names):
        if name.endswith("95% high") and index > start and names[index - 1].endswith("95% low"):
            found.append(slice(start, index + 1))
            start = index + 1
        elif not digits[index]:  # a text or a count
            start = index + 1
    return found


def _warranted(values: Sequence[float | None], usual: int) -> int:
    """The decimals of some numbers, of which the last two are the ends of their interval."""
    low, high = values[-2:]
    if low is None or high is None or high - low < 10**-_MOST_DIGITS:
        smallest = min((abs(value) for value in values if value), default=1)
        return min(max(digits_of(Estimate(value=smallest)), 2), usual)
    # An end that only just leaves out zero must not be written as zero.
    margin = -math.floor(math.log10(min(abs(low), abs(high)))) if low * high > 0 else 0
    return min(max(digits_of(Estimate(value=low, low=low, high=high)), margin), _MOST_DIGITS)


def _cell_text(value: JsonValue, digits: int | None) -> str:
    if value is None:
        return "–"
    return (
        number(value, digits)
        if isinstance(value, int | float) and digits is not None
        else str(value)
    )


def latex_text(text: str) -> str:
    plain = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(r"-(?=-)", "-{}", " ".join(plain.split()).translate(_LATEX))


def as_latex(drawing: ChartSnapshot) -> str:
    digits = column_digits(drawing)

    def cell(value: JsonValue, text: str) -> str:
        if isinstance(value, int | float):
            return f"${text.replace('−', '-').replace(',', '{,}')}$"
        return latex_text(text)

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    alignment = "".join("l" if decimals is None else "r" for decimals in digits)
    caption = latex_text(f"{drawing.title.rstrip('.?')}. {drawing.note} Source: {drawing.source}.")
    head = [r"\toprule", line(map(_heading, drawing.columns, alignment)), r"\midrule"]
    rows = zip(drawing.rows, cell_texts(drawing), strict=True)
    body = [*(line(map(cell, row, texts)) for row, texts in rows), r"\bottomrule"]
    if len(drawing.rows) > _LONG:
        opening = [rf"\begin{{longtable}}{{{alignment}}}", rf"\caption{{{caption}}} \\", *head]
        lines = [r"% \usepackage{booktabs,longtable}", *opening, r"\endfirsthead", *head]
        lines += [r"\endhead", *body, r"\end{longtable}"]
    else:
        lines = [
            r"% \usepackage{booktabs}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
        ]
        lines += [
            rf"\begin{{tabular}}{{{alignment}}}",
            *head,
            *body,
            r"\end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _heading(text: str, side: str) -> str:
    """On several lines, or a table of short numbers would be wider than the page."""
    lines = map(latex_text, textwrap.wrap(text, _HEADING_WIDTH, break_long_words=False))
    return rf"\shortstack[{side}]{{" + r"\\".join(lines) + "}"


def _csv_cell(value: object) -> object:
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value
