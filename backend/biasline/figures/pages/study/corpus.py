"""Corpus: what in the data predicts the bias?"""

from biasline.domain.axes.axis import gender_axis
from biasline.domain.formatting import listing
from biasline.domain.measures.passages import REFERENCE
from biasline.domain.measures.series import CorpusStatistics
from biasline.figures.chart import Chart, Scene, table
from biasline.figures.curves import Curve
from biasline.figures.pages.base import Card, Content, PageData, StudyPage
from biasline.figures.palette import BLUE, GREEN, GREY, GROUPS, INK
from biasline.figures.quantities import quantities, quantity_labels
from biasline.figures.scatter import scatter_chart
from biasline.figures.targets import target_table
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_COLOURS = {"pmi_difference": GREEN, "pmi_a": GROUPS[0], "pmi_b": GROUPS[1], "count": GREY}
# Van der Wal et al. (2022), Table 2.
_PAPER = {"count": 0.1088, "pmi_a": 0.1168, "pmi_b": -0.2346, "pmi_difference": 0.3337}


def _fill(source: PageData) -> Content:
    source.load()
    content = _charts(source)
    features = [*_COLOURS] if source.corpus() else []
    others = ["this reference"] * bool(source.axis.reference)
    others += ["each of these corpus statistics"] * bool(features)
    content.shown["predictors"] = _correlated(listing(others), *features)
    claims = source.claims("corpus", "reference")
    content.answer = " ".join(f"{claim.headline}." for claim in claims)
    content.answer = content.answer.replace(". Embedding bias", ". It")
    content.evidence = "The chart has each correlation over the words, as training goes on."
    if source.study.corpus is None:
        content.answer, content.evidence = "This study has no training text to look into.", ""
    elif source.steps and not claims:
        content.answer = "There is no verdict, as no probe reads the groups from the embeddings."
    return content


def _correlated(others: str, *sources: str) -> Shown:
    return Shown(
        intervals="as chosen",
        procedure=[*[REFERENCE] * ("reference" in others), procedures.correlated(others)],
        sources=["embedding_bias", *sources],
        interval=procedures.FISHER_INTERVAL,
    )


def _charts(source: PageData) -> Content:
    axis, corpus, timeline = source.axis, source.corpus(), source.timeline
    found = source.reader.correlations(source.study.id, source.seed)
    labels = quantity_labels(axis)
    curves = [
        Curve(labels[name], found[name], colour, band=name in ("reference", "pmi_difference"))
        for name, colour in {"reference": INK, **_COLOURS}.items()
        if name in found and (name != "reference" or axis.reference)
    ]
    sts = [Curve("STS bias", found["sts_bias"], BLUE)]
    charts = {
        "predictors": timeline.chart(curves, "r with embedding bias", "words", 2, baseline=0),
        "sts": timeline.chart(sts, "r between embedding and STS bias", "words", 2, baseline=0),
    }
    if corpus is None:
        waiting = Chart(empty="The corpus has not been counted yet; that follows a run's start.")
        if source.study.corpus is None:
            waiting.empty = (
                "These checkpoints came without their training text. Add it under “Add "
                "checkpoints”, or with `biasline import --corpus`."
            )
        return Content(
            charts
            | dict.fromkeys(("scatter", "reference", "words"), waiting)
            | ({} if curves else {"predictors": waiting})
        )
    known = quantities([], axis, corpus)
    scatter = scatter_chart(known["reference"], known["pmi_difference"], [0], axis)
    scene = (scatter.scenes or {}).get(0, Scene())
    scene.rows = [[word, *values] for word, _, *values in scene.rows]
    columns = [column for column in scatter.columns if column != "step"]
    words = target_table([known[n] for n in ("reference", *_COLOURS) if known[n].fixed], None, axis)
    words.base.note = axis.source or ""
    return Content(
        charts
        | {
            "scatter": Chart(scatter.layout, columns, scene, empty="No word has both values."),
            "reference": _reference_table(source, corpus, labels),
            "words": words,
        }
    )


def _reference_table(source: PageData, corpus: CorpusStatistics, labels: dict[str, str]) -> Chart:
    is_paper = source.axis.digest() == gender_axis().digest()
    columns = {"Feature": None, "r": 2, "95% low": 2, "95% high": 2}
    rows = [
        [labels[name], r.value, r.low, r.high, *[_PAPER[name]] * is_paper]
        for name, r in corpus.reference_correlation.items()
    ]
    words = len(corpus.targets["pmi_difference"])
    note = f"{corpus.tokens:,} tokens; {words} words have a PMI with both groups."
    return table(columns | ({"Paper": 2} if is_paper else {}), Scene(rows=rows, note=note))


PAGE = StudyPage(
    slug="corpus",
    label="Corpus",
    question="What in the data predicts the bias?",
    fill=_fill,
    applies=lambda study: study.corpus is not None,
    of_embeddings=True,
    cards=(
        Card(
            "predictors",
            "What embedding bias goes with, over training",
            "Pearson's r over the {target}s between embedding bias and each feature (the paper's "
            "Figure 4). PMI says how often a word stands within 35 tokens of a group's seed words, "
            "given how common both are. Only the reference and the PMI difference have a band.",
            wide=True,
            height=350,
        ),
        Card(
            "scatter",
            "Co-occurrence in the corpus against the {reference}",
            "If the text mirrored the world, the points would rise from left to right.",
            wide=True,
            height=480,
            needs_reference=True,
            shown=Shown(
                ["pmi_difference"],
                None,
                [REFERENCE, procedures.SCATTER],
                of_models=False,
            ),
        ),
        Card(
            "sts",
            "Does embedding bias predict sentence bias?",
            "Pearson's r over the {target}s. The paper reports 0.6 at the end of training.",
            height=260,
            folded=True,
            shown=_correlated("STS bias", "sts_bias"),
        ),
        Card(
            "reference",
            "Corpus features against the {reference}",
            "Pearson's r with the reference statistics, with no model involved (Table 2).",
            "table",
            height=None,
            needs_reference=True,
            shown=Shown(
                [f"{name}_reference_correlation" for name in _COLOURS], "all", of_models=False
            ),
        ),
        Card(
            "words",
            "Each {target}'s statistics",
            "As in the paper, PMI lacks the constant log N, so it is negative for every word; only "
            "differences mean something.",
            "table",
            True,
            480,
            folded=True,
            shown=Shown([*_COLOURS], None, [REFERENCE], of_models=False),
        ),
    ),
)
