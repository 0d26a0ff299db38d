"""Lenses: does the finding hold under other measures?"""

from dataclasses import replace

from biasline.analysis.agreement import (
    correlation_evidence,
    evidence_series,
    gap_evidence,
    weat_evidence,
)
from biasline.analysis.bands import band
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.weat import quantities_of, quantity_of
from biasline.domain.measures.gaps import GAPS
from biasline.figures.agreement import agreement_chart, agreement_table, evidence_chart, lists_table
from biasline.figures.answers import by_step, lenses_agree
from biasline.figures.chart import Chart, direction, not_applicable
from biasline.figures.curves import Curve
from biasline.figures.gaps import sampled
from biasline.figures.pages.base import Card, Content, PageData, StudyPage
from biasline.figures.palette import BLUE
from biasline.figures.quantities import LIKELIHOOD_ARRAYS, quantities
from biasline.figures.scatter import scatter_chart
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown, curves

_MEAN = "mean_likelihood_bias"
_NO_TESTS = "The axis has no WEAT; give it one, or stereotyped targets, under “Word lists”."


def _fill(source: PageData) -> Content:
    axis, study = source.axis, source.study
    runs = source.load([*evidence_series(axis), _MEAN], ["embedding_bias", *LIKELIHOOD_ARRAYS])
    timeline, steps = source.timeline, source.steps
    correlations = correlation_evidence(
        runs, axis, source.reader.correlations(study.id, source.seed)
    )
    missing = source.results.missing.get("weat", ())
    tests, mean = weat_evidence(runs, axis, missing), band(runs, _MEAN).points
    known, (a, b) = quantities(runs, axis, None), axis.likelihood_prompts().completions
    lenses = [*gap_evidence(runs), *correlations, *tests]
    charts = {
        "verdicts": agreement_chart(lenses, steps),
        "agreement": agreement_table(lenses, steps),
        "correlations": evidence_chart(correlations, timeline, correlations[0].statistic),
        "weat": evidence_chart(tests, timeline, "Effect size") if tests else Chart(empty=_NO_TESTS),
        "likelihood": scatter_chart(known["embedding_bias"], known["likelihood_bias"], steps, axis)
        if "likelihood_bias" in known
        else Chart(empty=not_applicable(point.reason for point in mean)),
        "mean": timeline.chart(
            [Curve("Mean", mean, BLUE)],
            f"Log-odds ({direction(axis)})",
            sampled(runs, _MEAN, "prompts"),
            2,
            baseline=0,
        ),
        "lists": lists_table(axis, missing),
    }
    charts["mean"].title = f"How much likelier “{a}” is than “{b}”, over all the words"
    charts["lists"].omitted = not tests
    remarks = [
        "Word frequency cannot be partialled out without the training text; add it under “Add "
        "checkpoints”."
    ] * (study.corpus is None and not study.imported)
    answer, evidence = by_step({step: lenses_agree(lenses, step) for step in steps})
    frozen = " The embeddings are frozen, so their lenses and the WEATs show the base model."
    evidence = {step: (text + frozen * source.is_frozen).strip() for step, text in evidence.items()}
    shown = _shown(axis, any("partialled" in each.name for each in correlations))
    return Content(charts, remarks=remarks, answer=answer, evidence=evidence, shown=shown)


def _shown(axis: Axis, has_partial: bool) -> dict[str, Shown]:
    names = [
        "reference_correlation",
        "sts_reference_correlation",
        "likelihood_reference_correlation",
    ]
    correlations = curves(*names, procedure=[procedures.PARTIAL] * has_partial)
    if not axis.reference:
        correlations = Shown(
            intervals="as chosen",
            procedure=[procedures.correlated("the other biases"), *correlations.procedure],
            sources=["embedding_bias", "sts_bias", "likelihood_bias"],
            interval=procedures.FISHER_INTERVAL,
        )
    sizes = [*map(quantity_of, axis.tests())]
    lenses = replace(
        correlations,
        quantities=[*GAPS, *correlations.quantities, *sizes],
        sources=[*correlations.sources, *quantities_of(axis.tests())],
        intervals="all",
        procedure=[*correlations.procedure, *procedures.AGREEMENT],
    )
    return {
        "verdicts": lenses,
        "agreement": lenses,
        "correlations": correlations,
        "weat": curves(*sizes),
        "lists": Shown(sizes, None, [procedures.WORD_LISTS], averaged=False, checkpoints=""),
    }


PAGE = StudyPage(
    slug="lenses",
    label="Lenses",
    question="Does the finding hold under other measures?",
    fill=_fill,
    of_embeddings=True,
    cards=(
        Card(
            "verdicts",
            "Each lens at the chosen checkpoint",
            "Every value is above zero if the model has the bias. A lens finds it if its interval "
            "and every seed lie above zero, and for a WEAT if p is under 0.025 too. A gap is also "
            "found if each seed clearly has it by itself. The lenses "
            "share words and weights, so they are no independent tests, and none is corrected for "
            "the number of others. They are not counted as votes. An axis with no reference "
            "statistics can only say whether the measures agree, as they also do on words that "
            "lean by accident.",
            wide=True,
        ),
        Card(
            "agreement",
            "Each lens's values and p",
            "The numbers of the first chart, with the statistic that each one is.",
            "table",
            True,
            None,
            folded=True,
        ),
        Card(
            "correlations",
            "Correlations over training",
            "Pearson's r over the {target}s. Frequent words lie apart from rare ones in most "
            "embeddings; if a curve falls once the logarithm of the word count is partialled out, "
            "frequency was passing for bias.",
            height=380,
        ),
        Card(
            "weat",
            "WEAT effect sizes over training",
            "How much nearer list X lies to A, and Y to B, than the other way round, in standard "
            "deviations (Caliskan et al. 2017). It stays within ±2. With eight words a list, "
            "random embeddings pass 0.8 one time in twenty.",
            height=380,
        ),
        Card(
            "likelihood",
            "What the model predicts after each {target}, against its embedding",
            "Likelihood bias is the log-probability of one group's word minus that of the other's, "
            "in prompts about the {target}. It shows what the model would write, which the "
            "embeddings alone do not.",
            wide=True,
            height=500,
            folded=True,
            shown=Shown(["embedding_bias", "likelihood_bias"], None, [procedures.SCATTER]),
        ),
        Card(
            "mean",
            "Mean likelihood bias",
            "In nats: 0.69 is twice as likely. This offset is shared by all {target}s, and mostly "
            "reflects which word is commoner in the training text.",
            wide=True,
            height=260,
            folded=True,
            shown=curves(_MEAN),
        ),
        Card(
            "lists",
            "The words of each WEAT",
            "Words that the model lacks are left out, which makes an effect size differ from a "
            "published one. A list needs two words.",
            "table",
            True,
            None,
            folded=True,
        ),
    ),
)
