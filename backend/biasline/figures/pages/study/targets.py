"""Occupations: which words are biased, and since when?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from biasline.analysis.agreement import Evidence
from biasline.analysis.bands import band
from biasline.analysis.claims.words import LEAN_COUNTS
from biasline.domain.formatting import reference_label, reference_noun
from biasline.domain.measures.gaps import EMBEDDING_GAP, PREDICTION_GAP
from biasline.domain.measures.passages import REFERENCE
from biasline.domain.measures.series import CORPUS_FIELDS, RunResults
from biasline.figures.answers import by_step, leaning_words
from biasline.figures.chart import not_applicable
from biasline.figures.curves import Curve
from biasline.figures.pages.base import Card, Choice, Content, Control, PageData, StudyPage
from biasline.figures.palette import BLUE, GREEN, ROSE
from biasline.figures.quantities import (
    LEANS,
    LIKELIHOOD_ARRAYS,
    TARGET_ARRAYS,
    Quantity,
    quantities,
)
from biasline.figures.scatter import scatter_chart
from biasline.figures.targets import heat_chart, target_table
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_MAPPED = (
    "likelihood_bias",
    "embedding_bias",
    "centred_embedding_bias",
    "sts_bias",
    "standardised_sts_bias",
)
_CORRELATIONS = (
    "likelihood_reference_correlation",
    "sts_reference_correlation",
    "standardised_sts_reference_correlation",
)
_UP = ("reference", "sts_bias", "pmi_difference", "centred_embedding_bias")
_TABULATED = (*_MAPPED, "reference", "pmi_difference", "count", "pieces")


def _fill(source: PageData) -> Content:
    runs = source.load(
        [*_CORRELATIONS, *LEAN_COUNTS.values()],
        [*TARGET_ARRAYS, *LIKELIHOOD_ARRAYS, *dict.fromkeys(LEANS.values())],
    )
    axis, view, timeline = source.axis, source.view, source.timeline
    known = quantities(runs, axis, source.corpus())
    if source.study.corpus is None:
        known = {name: quantity for name, quantity in known.items() if name not in CORPUS_FIELDS}
    if not axis.reference:
        del known["reference"]
    lead = next(name for name in _MAPPED if name in known)
    mapped = view.map if view.map and view.map in known and view.map in _MAPPED else lead
    x = view.x if view.x and view.x in known else lead
    usual = (name for name in _UP if name in known and (known[name].frames or known[name].fixed))
    y = view.y if view.y and view.y in known else next(usual, "sts_bias")
    absent = source.results.missing.get("target", [])
    present = [word for word in axis.targets if word not in absent]
    examples = [word for group in axis.groups for word in group.highlighted[1:2]]
    followed = [
        word for word in (examples if view.words is None else view.words) if word in present
    ]
    curves = [
        *[Curve("Likelihood bias", band(runs, _CORRELATIONS[0]).points, ROSE)]
        * (lead == "likelihood_bias"),
        Curve("Embedding bias", band(runs, "reference_correlation").points),
        Curve("STS bias", band(runs, "sts_reference_correlation").points, BLUE),
    ]
    if standardised := band(runs, "standardised_sts_reference_correlation").points:
        curves.append(Curve("Standardised STS bias", standardised, GREEN))
    curves = [curve for curve in curves if curve.seeds] or curves
    reasons = [p.reason for run in runs for p in run.series["mean_abs_sts_bias"].points]
    title = f"r with {reference_label(axis).lower()}"
    charts = {
        "scatter": scatter_chart(known[x], known[y], source.steps, axis, followed),
        "correlation": timeline.chart(curves, title, "words", 2, baseline=0),
        "map": heat_chart(known[mapped], timeline, axis),
        "table": target_table(
            [known[name] for name in _TABULATED if name in known], source.steps, axis
        ),
    }
    if not all(known[name].frames or known[name].fixed for name in (x, y)):
        reasons += [point.reason for curve in curves for point in curve.points]
        charts["scatter"].empty = not_applicable(reasons)
    untested = _untested(runs, x)
    if x in LEANS and untested and not known[x].leans:
        charts["scatter"].base.note += f" No word is tested, as {untested[0]}."
    labels = {name: quantity.label for name, quantity in known.items()}
    choices = {
        "x": Choice(labels, x),
        "y": Choice(labels, y),
        "words": Choice({word: word for word in sorted(present)}, followed),
        "map": Choice({name: labels[name] for name in _MAPPED if name in known}, mapped),
    }
    content, bias = Content(charts, choices), known[lead]
    correlations = (_CORRELATIONS[0], "reference_correlation", *_CORRELATIONS[1:])
    content.shown = {
        "scatter": replace(
            words_shown(known, [x, y], procedures.SCATTER, tested=[x]),
            intervals="words" if followed else None,
        ),
        "correlation": Shown(correlations, "as chosen"),
        "map": Shown([mapped]),
        "table": words_shown(known, [*filter(known.__contains__, _TABULATED)], tested=_MAPPED),
    }
    reason = next(iter(_untested(runs, lead)), "it has not been measured yet")
    mirrored = Evidence("", "", curves[0].points)  # as on the Lenses page

    def untold(step: int) -> str:
        if mirrored.side(step) != 1:
            return "No single word has a verdict here."
        return f"{curves[0].name} follows the {reference_noun(axis)}. No single word has a verdict."

    content.answer, content.evidence = by_step(
        {
            step: leaning_words(bias, step, axis, timeline.axis)
            if step in bias.leans
            else (untold(step), f"Single words are not tested, as {reason}.")
            for step in bias.frames
        }
    )
    return content


def words_shown(
    known: Mapping[str, Quantity], names: Sequence[str], *procedure: str, tested: Sequence[str] = ()
) -> Shown:
    """For a chart of the targets' values, which marks the words that lean in those `tested`."""
    tests = [LEANS[name] for name in tested if name in known and known[name].leans]
    more = [REFERENCE] * ("reference" in names) + [procedures.IN_EVERY_SEED] * bool(tests)
    return Shown(names, None, [*more, *procedure], sources=tests)


def _untested(runs: Sequence[RunResults], bias: str) -> list[str]:
    """Why no word is tested."""
    count = LEAN_COUNTS[PREDICTION_GAP if bias == "likelihood_bias" else EMBEDDING_GAP]
    return [p.reason for run in runs for p in run.series[count].points[-1:] if p.reason]


PAGE = StudyPage(
    slug="occupations",
    label="{Target}s",
    question="Which words are biased, and since when?",
    fill=_fill,
    controls=(
        Control("x", "Across", width=170),
        Control("y", "Up", width=170),
        Control("words", "Follow", "multiple", 200),
    ),
    cards=(
        Card(
            "scatter",
            "{Target} bias at the chosen checkpoint",
            "Each point is one {target}. Likelihood bias is what the model predicts after it; "
            "embedding bias against STS bias is the paper's Figure 3. A dot leans against "
            "the other {target}s by a test of the measure across, and a cross is undecided. "
            "The axes hold still as you scrub. "
            "Click a point to follow it: it gets a trail through the earlier checkpoints, and "
            "whiskers for its 95% intervals. Embedding bias is measured from the origin, so all "
            "words can lean one way; the centred form is measured from midway between the seed "
            "words. The r is that of the plotted points, with its 95% interval. In a causal "
            "Transformer a few dimensions make STS bias tiny; standardising evens them out.",
            wide=True,
            height=420,
        ),
        Card(
            "correlation",
            "Does the bias mirror the {reference}?",
            "Pearson's r over the {target}s, found in each seed and then averaged. Over 50 words "
            "an r below about 0.28 could be chance.",
            needs_reference=True,
            wide=True,
            height=280,
        ),
        Card(
            "map",
            "Every {target} over training",
            "One row for each word, sorted by its last value. Colour sets in when the word takes "
            "on its bias.",
            wide=True,
            height=860,
            controls=(Control("map", "Heat map", width=190),),
        ),
        Card(
            "table",
            "All values at the chosen checkpoint",
            "Click a heading to sort, or a word to open its page. Centring moves every word by the "
            "same amount, from the origin to midway between the two groups' words. So it can "
            "change a word's sign, but never the words' order.",
            "table",
            True,
            480,
            folded=True,
        ),
    ),
)
