"""The erasers side by side, at one checkpoint."""

from collections.abc import Sequence

from biasline.analysis.bands import BandPoint, band
from biasline.domain.formatting import digits_for, number
from biasline.domain.measures.erasure import ONE_STEP, REMOVALS, SHUFFLED, TRIED, cost_of
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.series import RunResults
from biasline.figures.chart import Chart, Scene, seeds_note, table
from biasline.figures.sweeps import NO_SWEEP

# A field of the sweep or of `recovery`, with its heading and least decimals.
_COST = "relative_perplexity"
_COLUMNS = {
    PREDICTION_GAP: ("Gap in predictions", 2),
    "mean_abs_sts_bias": ("STS bias", 5),
    "perplexity": ("Perplexity", 2),
    _COST: ("Perplexity, relative to before", 3),
    "rsa": ("RSA", 4),
    "spread": ("Spread", 3),
    "reference_correlation": ("Reference r", 3),
    "fitted": ("Probe: seed words", 2),
    "probe_accuracy": ("Probe: held-out pairs", 2),
    "nonlinear": ("Non-linear probe", 2),
}
_COSTS = {(kind, k): cost_of(kind, k) for kind, k in TRIED}


def quantity(removal: str, scope: str, field: str) -> str:
    """`scope` is `_input` or empty. The recovery check sees the input embeddings either way."""
    is_recovery = field in ("fitted", "linear", "nonlinear")
    return f"recovery_{removal}_{field}" if is_recovery else f"{removal}{scope}_{field}"


def eraser_table(
    runs: Sequence[RunResults], scope: str, k: int, has_reference: bool, perplexity: str
) -> Chart:
    """With no whole sweep, it has only what the erasers are judged by."""
    fields = [f for f in _COLUMNS if f != _COST and (has_reference or f != "reference_correlation")]
    if not band(runs, quantity("inlp", scope, "spread")).points:
        fields = [PREDICTION_GAP, _COST]
    points: dict[tuple[str, str, int, int | None], BandPoint] = {
        (removal, field, point.step, point.k): point
        for removal in REMOVALS
        for field in fields
        for point in band(runs, quantity(removal, scope, field)).points
    }
    for (kind, steps), name in _COSTS.items() if _COST in fields and not scope else ():
        costs = {(kind, _COST, p.step, steps): p for p in band(runs, name).points}
        points = costs | points
    lines = {"Nothing": ("inlp", 0)} | {
        title if removal in ONE_STEP else f"{title}, k = {k}": (
            removal,
            1 if removal in ONE_STEP else k,
        )
        for removal, title in REMOVALS.items()
    }
    if _COST in fields:  # the verdict may name this one
        lines = {"Nothing": lines["Nothing"], "INLP, k = 1": ("inlp", 1)} | lines
    mixed = band(runs, quantity(SHUFFLED, scope, "nonlinear")).points
    controls = {point.step: point.value for point in mixed if point.k == k and point.values}
    scenes = {}
    for step in {step for _, _, step, _ in points}:
        cells = {
            name: [points.get((removal, field, step, steps)) for field in fields]
            for name, (removal, steps) in lines.items()
        }
        known = [point for row in cells.values() for point in row if point]
        counts = {len(point.values) for point in known if point.values}
        notes = [
            seeds_note(max(counts, default=0)),
            *["Some cells have fewer."] * (len(counts) > 1),
        ]
        notes += dict.fromkeys(f"Blank where {p.reason}." for p in known if p.reason)
        notes += [
            "What else is blank has not been measured."
            if len(notes) > 1
            else "Blanks are not measured."
        ] * (len(known) < len(lines) * len(fields))
        if step in controls:
            control = number(controls[step])
            notes.append(f"After INLP on meaningless groups, the non-linear probe has {control}.")
        rows = [[name, *(point and point.value for point in row)] for name, row in cells.items()]
        scenes[step] = Scene(rows=rows, note=" ".join(filter(None, notes)))
    columns = {
        _COLUMNS[field][0].replace("Perplexity", perplexity): digits_for(
            (p.value for key, p in points.items() if key[1] == field), _COLUMNS[field][1]
        )
        for field in fields
    }
    chart = table({"Eraser": None, **columns}, scenes=scenes)
    chart.empty = "There is no sweep of this kind at this checkpoint." if scenes else NO_SWEEP
    return chart
