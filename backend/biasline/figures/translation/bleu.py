"""The BLEU matrices of a baseline and a variant, and their difference."""

from collections.abc import Mapping, Sequence

from biasline.analysis.bands import BandPoint
from biasline.domain.formatting import number
from biasline.domain.measures.translation import bleu_of
from biasline.domain.translation.languages import DIRECTIONS, LANGUAGES, arrow, sides
from biasline.figures.chart import Chart, Json, Scene, layout, not_applicable
from biasline.figures.palette import BLUE, GREEN, INK, NEUTRAL, SEQUENTIAL
from biasline.figures.translation.arms import (
    Side,
    category_axis,
    described,
    fixed_note,
    panel,
    panel_title,
    seeds_said,
)

_COLUMNS = ("system", "source", "target", "bleu", "low", "high", "seeds", "sentences", "signature")

Cells = Mapping[str, BandPoint | None]


def bleu_chart(shown: Sequence[Side], steps: Sequence[int]) -> Chart:
    """The last of `shown` has its differences from the first, if they can be compared."""
    curves = [side.arm.curves.get(bleu_of(d), []) for side in shown for d in DIRECTIONS]
    values = [point.value for curve in curves for point in curve if point.value is not None]
    if not values:
        reasons = [point.reason for curve in curves for point in curve]
        if all(side.arm.system.kind == "file" for side in shown):
            reasons = ["the challenge set has no reference translations to score a file against"]
        return Chart(empty=not_applicable(reasons))
    last = shown[-1]
    gaps = [p.value or 0 for d in DIRECTIONS for p in last.arm.differences.get(bleu_of(d), [])]
    titles = [side.name for side in shown] + ["Difference"] * bool(gaps)
    pairs = [sides(d) for side in shown for d in side.arm.system.directions]
    sources, targets = ([c for c in LANGUAGES if c in used] for used in zip(*pairs, strict=True))
    axes, ties = Json(), []
    for index in range(len(titles)):
        x = category_axis("Into", [code.upper() for code in targets])
        y = category_axis("From" * (not index), [code.upper() for code in sources], True)
        own, tie = panel(index, len(titles), 0.06, x, y)
        axes |= own
        ties.append(tie)
    reach = max([1.0, *map(abs, gaps)])
    plain = {"zmin": 0, "zmax": 1.25 * max([1, *values]), "colorscale": SEQUENTIAL}
    signed: Json = {"zmin": -1.25 * reach, "zmax": 1.25 * reach}
    signed |= {"colorscale": [[0, BLUE], [0.5, NEUTRAL], [1, GREEN]]}
    signatures = {
        str(signature.settings["sacrebleu"]): signature.settings
        for side in shown
        for signature in side.arm.signatures.values()
        if signature.measure.startswith("bleu_")
    }
    sizes = {
        direction: found.settings["sentences"]
        for side in shown
        for direction in DIRECTIONS
        if (found := side.arm.signatures.get(bleu_of(direction)))
    }
    signature, about = " and ".join(signatures), next(iter(signatures.values()))

    def scene(step: int) -> Scene:
        matrices: list[Cells] = [{d: s.at(bleu_of(d), step) for d in DIRECTIONS} for s in shown]
        firsts = [next(filter(None, cells.values()), None) for cells in matrices]
        matrices += [{d: last.gap(bleu_of(d), step) for d in DIRECTIONS}] * bool(gaps)
        drawn = Scene(note=f"{seeds_said(shown, firsts)} {fixed_note(shown)}".strip())
        for index, (cells, tie) in enumerate(zip(matrices, ties, strict=True)):
            is_gap = index == len(shown)
            matrix = _matrix(cells, sizes, sources, targets, is_gap)
            drawn.traces.append(matrix | tie | (signed if is_gap else plain))
            name = f"{last.name} minus {shown[0].name}" if is_gap else titles[index]
            drawn.rows += [
                [name, *sides(d), p.value, p.low, p.high, len(p.values), sizes[d], signature]
                for d, p in cells.items()
                if p and p.value is not None
            ]
        return drawn

    decoding = "greedy" if about["beam"] == 1 else f"beam of {about['beam']}"
    base = Scene(
        annotations=[panel_title(title, tie) for title, tie in zip(titles, ties, strict=True)],
        note=f"On {about['set']}; {decoding}; sacrebleu {signature}.",
    )
    look = layout(axes.pop("xaxis"), axes.pop("yaxis"), **axes)
    title = "" if gaps else "BLEU for each direction"
    return Chart(look, _COLUMNS, base, {step: scene(step) for step in steps}, title=title)


def _matrix(
    cells: Cells, sizes: Json, sources: Sequence[str], targets: Sequence[str], is_gap: bool
) -> Json:
    def grid(field: str) -> list[list[object]]:
        return [[cell(f"{source}-{target}").get(field) for target in targets] for source in sources]

    def cell(direction: str) -> Json:
        point = cells.get(direction)
        if point is None or point.value is None:
            return {"text": "", "hover": ""}
        sign = "+" * (is_gap and round(point.value, 1) > 0)
        hover = f"<b>{arrow(direction)}</b><br>{described(point)}<br>{sizes[direction]} sentences"
        return {"z": point.value, "text": sign + number(point.value, 1), "hover": hover}

    return {
        "type": "heatmap",
        "z": grid("z"),
        "text": grid("text"),
        "texttemplate": "%{text}",
        "textfont": {"size": 14, "color": INK},
        "hovertext": grid("hover"),
        "hoverinfo": "text",
        "hoverongaps": False,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
