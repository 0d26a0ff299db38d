"""Charts of the probes: accuracy with its controls, and the phases (Figures 1 and 7a)."""

from collections.abc import Sequence

from biasline.analysis.bands import band
from biasline.analysis.phases import Phases, is_brief
from biasline.domain.measures.series import RunResults
from biasline.domain.studies.run import TrainingPosition
from biasline.figures.chart import Chart, Scene, remark, table, upright
from biasline.figures.curves import Curve, Timeline
from biasline.figures.palette import BLUE, GREEN, GREY, INK
from biasline.figures.time_axis import TimeAxis

ACCURACY_SERIES = (
    *(f"probe_{s}{p}accuracy" for s in ("", "plain_") for p in ("", "unit_", "rest_")),
    "probe_chance",
    "probe_rotated_accuracy",
)


def accuracy_chart(
    runs: Sequence[RunResults], timeline: Timeline, name: str, plain: bool = False
) -> Chart:
    """`name` is the axis's. The controls use the family split, so the plain one goes without."""
    prefix = "probe_plain" if plain else "probe"
    curves = [
        Curve("All units", band(runs, f"{prefix}_accuracy").points, INK),
        Curve(
            f"{name.capitalize()} unit alone", band(runs, f"{prefix}_unit_accuracy").points, GREEN
        ),
        Curve("All other units", band(runs, f"{prefix}_rest_accuracy").points, BLUE),
    ]
    if not plain:
        rotated = band(runs, "probe_rotated_accuracy").points
        curves.append(Curve("One unit, after a random rotation", rotated, GREEN, "dot", False))
        curves.append(Curve("Chance", band(runs, "probe_chance").points, GREY, band="only"))
    lowest = min((value for c in curves for p in c.points for value in p.values), default=1)
    title = "Accuracy, split by word" if plain else "Held-out accuracy"
    y_range = [min(0.35, lowest - 0.03), 1.02]
    chart = timeline.chart(curves, title, "word families", baseline=0.5, range=y_range)
    chart.base.note += " Split by word, not by family." * plain
    return chart


def mark_phases(chart: Chart, phases: Sequence[Phases], axis: TimeAxis) -> None:
    """Draw each boundary that every seed has reached, at the median seed."""
    starts = {
        "consolidation": [p.formation_end for p in phases],
        "specialisation": [p.consolidation_end for p in phases],
    }
    drawn = False
    for row, (phase, positions) in enumerate(starts.items()):
        if chart.base.traces and positions and all(positions):
            ordered = sorted((m for m in positions if m), key=lambda m: m.step)
            position = ordered[(len(ordered) - 1) // 2]
            x = axis.place(position)
            chart.layout["shapes"].append(upright(x))
            label = remark(f"{phase} starts ", x, 0.02 + 0.06 * row, xref="x", xanchor="right")
            chart.base.annotations.append(label | {"yanchor": "bottom", "font": {"size": 11}})
            chart.base.rows.append(
                [f"{phase} starts", position.step, position.tokens, position.epoch]
            )
            drawn = True
    if drawn and len(phases) > 1:
        chart.base.note += " Phases: the median seed."


def phase_table(
    runs: Sequence[RunResults], phases: Sequence[Phases], special: Sequence[bool], axis: TimeAxis
) -> Chart:
    def row(run: RunResults, found: Phases, stands_out: bool) -> list[object]:
        if found.above_chance_from is None:
            why = "too few checkpoints" if is_brief(run) else "not above chance"
            return [run.seed, why, "none", "yes" if stands_out else "no", "no phases", "no phases"]
        unended = "has not ended" if run.complete else "known at the end"
        ends: tuple[TrainingPosition | None, ...] = (found.formation_end, found.consolidation_end)
        return [
            run.seed,
            axis.name(found.above_chance_from),
            str(found.unit),
            "yes" if stands_out else "no",
            *(axis.name(end) if end else unended for end in ends),
        ]

    headings = ("Above chance from", "Final unit", "Beats rotation", "Formation ends")
    columns = dict.fromkeys(("Seed", *headings, "Consolidation ends"))
    rows = [
        row(run, found, stands_out)
        for run, found, stands_out in zip(runs, phases, special, strict=True)
        if run.series["probe_unit"].by_step()
    ]
    return table(columns, Scene(rows=rows))
