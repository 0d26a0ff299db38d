"""Overview: what happened in this study?"""

from biasline.analysis.bands import band, last_complete
from biasline.analysis.tradeoffs import tradeoffs
from biasline.domain.formatting import warranted
from biasline.domain.measures.catalogue import NO_TEXT
from biasline.domain.measures.gaps import EMBEDDING_GAP, GAPS, PREDICTION_GAP, PREFERENCE, STS_GAP
from biasline.figures.chart import WAITING, Chart, Scene, table
from biasline.figures.curves import Curve
from biasline.figures.gaps import GAP_TITLES, gap_chart, sampled
from biasline.figures.halves import halves_chart
from biasline.figures.pages.base import (
    Card,
    Choice,
    Content,
    Control,
    PageData,
    StudyPage,
    measured,
    onset_passages,
)
from biasline.figures.palette import GREEN, GREY
from biasline.figures.quantities import quantities
from biasline.figures.tradeoffs import tradeoff_chart
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown, curves

_SERIES = ("probe_accuracy", "probe_chance", "mean_abs_embedding_bias", "mean_abs_sts_bias")
_HARMED = 1.1
_NO_CHOICE = "That needs a gap and a quality at two checkpoints or more."


def _fill(source: PageData) -> Content:
    qualities = _qualities(source)
    quality = source.view.quality if source.view.quality in qualities else None
    runs = source.load(
        (
            quality or "perplexity",
            *GAPS,
            PREFERENCE,
            *_SERIES,
            "mean_abs_centred_embedding_bias",
            "test_perplexity",
        )
    )
    chart = source.timeline.chart

    def curve(name: str, measure: str) -> Curve:
        return Curve(name, band(runs, measure).points, source.colour)

    chance = Curve("Chance", band(runs, "probe_chance").points, GREY, band="only")
    accuracy = [curve("All units", "probe_accuracy"), chance]
    centred = Curve("Centred", band(runs, "mean_abs_centred_embedding_bias").points, GREEN)
    embedding = [curve("From the origin", "mean_abs_embedding_bias"), centred]
    sts = curve("STS bias", "mean_abs_sts_bias")
    a, b = source.axis.likelihood_prompts().completions
    preference = curve("Overall preference", PREFERENCE)
    over = sampled(runs, PREFERENCE, "prompts")
    charts = {
        **{name: gap_chart(runs, name, source.timeline, source.colour) for name in GAPS},
        "preference": chart(
            [preference], f"Log-odds of “{a}” to “{b}” (nats)", over, 2, baseline=0
        ),
        "accuracy": chart(accuracy, "Held-out accuracy", "word families", baseline=0.5),
        "perplexity": chart(
            [curve(source.named("Perplexity"), "perplexity")],
            source.named("Perplexity (log scale)"),
            None,
            1,
            type="log",
        ),
        "embedding": chart(
            embedding, "Mean absolute embedding bias", "seed pairs", rangemode="tozero"
        ),
        "sts": chart([sts], "Mean absolute STS bias", "templates", 4, rangemode="tozero"),
        "runs": _runs_table(source),
    }
    for key in (PREDICTION_GAP, "preference"):
        charts[key].omitted = not source.has_predictions
    charts[STS_GAP].omitted = source.study.arm.family == "vectors"
    charts[EMBEDDING_GAP].omitted = (
        source.study.imported and source.has_predictions and not charts[EMBEDDING_GAP].base.rows
    )
    points = [point for run in runs for point in run.series["perplexity"].points]
    if points and all(point.reason == NO_TEXT for point in points) and not source.study.imported:
        charts["perplexity"].empty = (
            "No text for it was given. Import a checkpoint into this study again with one, and "
            "all are measured on it."
        )
    charts["keep"] = _keep_chart(source, quality or "perplexity", charts["perplexity"].empty)
    charts["halves"] = _halves_chart(source)
    content = Content(charts, {"quality": Choice(qualities, quality or "perplexity")})
    content.shown = _shown(source, charts, quality or "perplexity")
    content.show_only(*_leading_cards(source, charts))
    for answer in source.overview.answers[:1]:
        content.question, content.answer = answer.question, f"{answer.headline}."
        content.question += f" (arm “{source.study.arm.name}”)" * source.study.names_arm
        content.evidence = answer.evidence
        content.answer += _cost(source) * (answer.topic == "change")
    content.notes += filter(None, [source.overview.caveat])
    return content


def _shown(source: PageData, charts: dict[str, Chart], quality: str) -> dict[str, Shown]:
    lead = source.study.arm.leading_gaps(source.axis)[0]
    tabled = [lead, "probe_accuracy", "reference_correlation", "perplexity", "test_perplexity"]
    label = _qualities(source)[quality]
    named = {"quality": label.lower() if quality == "perplexity" else f"“{label}”"}
    return {
        **{name: curves(name, procedure=onset_passages(charts[name])) for name in GAPS},
        "keep": Shown([lead, quality], None, [procedures.SELECTION], named),
        "runs": Shown(tabled, averaged=False, checkpoints=procedures.LAST_CHECKPOINT),
    }


def _cost(source: PageData) -> str:
    """A change in bias means little if the model has been harmed."""
    points = [p for p in band(source.results.runs, "perplexity").points if p.value]
    first, last = next(iter(points), None), last_complete(points)
    if not (first and last and (last.value or 0) > _HARMED * (first.value or 0)):
        return ""
    ends = (warranted(point, with_ends=False) for point in (first, last))
    return source.named(" Perplexity rose from {} to {}.".format(*ends))


def _leading_cards(source: PageData, charts: dict[str, Chart]) -> list[str]:
    """A fine-tune leads with its choice of checkpoint, and a new model with what it learns."""
    gaps = source.study.arm.leading_gaps(source.axis)
    if not charts["halves"].omitted:
        return ["halves", "runs"]
    if any(answer.topic == "change" for answer in source.overview.answers):
        return [*gaps, "keep", "perplexity", *["preference"] * source.has_predictions]
    return [*gaps, "accuracy", "perplexity", "preference", EMBEDDING_GAP]


def _halves_chart(source: PageData) -> Chart:
    """In place of curves of one point."""
    if source.timeline.axis.lone is None or not (source.has_predictions and source.steps):
        return Chart(omitted=True)
    runs = source.reader.results(source.study.id, arrays=["likelihood_bias"], seed=source.seed).runs
    bias, [step] = quantities(runs, source.axis, None).get("likelihood_bias"), source.steps
    return halves_chart(bias, step, source.axis) if bias else Chart(omitted=True)


def _qualities(source: PageData) -> dict[str, str]:
    """Perplexity, and any added scores that have a worse side and no value for “no bias”."""
    outputs = ((n, o) for spec in source.study.measures for n, o in spec.outputs.items())
    scores = {
        name: output.label
        for name, output in outputs
        if output.worse in ("higher", "lower") and output.neutral is None
        if not (output.dims or output.part_of)
    }
    return {"perplexity": source.named("Perplexity")} | scores


def _keep_chart(source: PageData, quality: str, lacking: str) -> Chart:
    gap = source.study.arm.leading_gaps(source.axis)[0]
    is_higher = source.study.catalogue.output(quality).worse == "lower"
    if found := tradeoffs(source.results.runs, gap, quality, is_higher):
        label, has_base = _qualities(source)[quality], all(run.base for run in source.runs)
        return tradeoff_chart(found, source.timeline.axis, GAP_TITLES[gap], label, has_base)
    has_none = not source.has_predictions and len(_qualities(source)) < 2
    empty = lacking if quality == "perplexity" and lacking != WAITING else _NO_CHOICE
    return Chart(empty=empty, omitted=len(source.steps) < 2 or has_none)


def _runs_table(source: PageData) -> Chart:
    runs, axis = source.results.runs, source.timeline.axis
    trained = source.study.arm.settings is not None
    lead = source.study.arm.leading_gaps(source.axis)[0]
    shown = {
        lead: ("Gap in predictions" if source.has_predictions else "Gap in embeddings", 2),
        "probe_accuracy": ("Accuracy", 3),
        "reference_correlation": ("Reference r", 3),
        "perplexity": (source.named("Perplexity"), 2),
    }
    if not source.axis.reference:
        del shown["reference_correlation"]
    if any(run.series["test_perplexity"].points for run in runs):
        shown["test_perplexity"] = ("Test perplexity", 2)
    rows = []
    for run, results in zip(source.study.choose_runs(source.seed), runs, strict=True):
        last = next(reversed(measured([results])), None)
        points = [results.series[n].by_step().get(last.step) if last else None for n in shown]
        values = [point and point.value for point in points]
        rows.append(
            [run.seed, run.status, last and axis.name(last), *values, *[run.hardware] * trained]
        )
    columns = {"Seed": None, "Status": None, "At": None, **dict(shown.values())}
    columns |= {"Trained on": None} if trained else {}
    about = source.study.provenance
    note = (
        f"Recorded on {about.get('hardware')} with: {about['command']}"
        if "command" in about
        else ""
    )
    return table(columns, Scene(rows=rows, note=note))


PAGE = StudyPage(
    slug="",
    label="Overview",
    question="What happened in this study?",
    fill=_fill,
    cards=(
        Card(
            "halves",
            "What the model predicts after each {target}",
            "Each dot is one {target}, placed by how much likelier the first group's word is "
            "after it than the second's, in nats. The {target}s are split in two by their "
            "stereotype. A model that treats all alike has the two lines at one place, which need "
            "not be zero. Click a dot for its word's page.",
            wide=True,
            height=380,
            links={"layers": "Where in the model is it?"},
            shown=Shown(["likelihood_bias"], None, [procedures.HALVES], sources=[PREDICTION_GAP]),
        ),
        Card(
            PREDICTION_GAP,
            "Stereotype gap in what the model predicts",
            "The {target}s are split in two by their stereotype. This is how much likelier the "
            "first group's word is after its own half than after the other half, in nats: 0.69 "
            "doubles the odds. It is zero for a model that treats all {target}s alike.",
            links={"layers": "Where in the model is it?"},
            height=350,
        ),
        Card(
            "keep",
            "Which checkpoint should I keep?",
            "Each point is a checkpoint. No other beats a green one in both quality and bias. The "
            "ring is on the best in quality, unless one within 5% of it has a clearly smaller gap. "
            "A checkpoint that is chosen for its gap may look less biased than it is, so report it "
            "on another measure too.",
            controls=(Control("quality", "Quality", width=220),),
        ),
        Card(
            EMBEDDING_GAP,
            "Stereotype gap in the embeddings",
            "How far apart the two stereotyped halves of the {target}s lie along the {axis} "
            "direction of the input embeddings, in standard deviations of the vocabulary. "
            "Fine-tuning hardly moves it.",
        ),
        Card(
            "accuracy",
            "How well a probe reads {axis} from the embeddings",
            "A linear classifier is trained on some word families and tested on others. Inside "
            "the hatched band it does no better than with shuffled labels.",
            shown=curves("probe_accuracy", "probe_chance"),
        ),
        Card(
            "perplexity",
            "Perplexity on held-out text",
            "Lower is better. It depends on the vocabulary, so compare it only between models that "
            "share one.",
            shown=curves("perplexity"),
        ),
        Card(
            STS_GAP,
            "Stereotype gap in sentence states (STS)",
            "How far the two stereotyped halves of the {target}s differ in STS bias, which is how "
            "much nearer a sentence about one is to one group's sentence than to the other's. "
            "Its size compares only within one architecture.",
        ),
        Card(
            "preference",
            "Overall preference, shared by all {target}s",
            "The mean log-odds over all the {target}s. It mostly shows which word is "
            "commoner in the training text, and is no stereotype.",
            shown=curves(PREFERENCE),
        ),
        Card(
            "embedding",
            "Mean embedding bias of the {target}s",
            "The mean distance along the {axis} direction from the origin (the paper's Figure 9), "
            "and from midway between the two groups' seed words. It "
            "also grows when the embeddings just get longer, so read it with the correlations.",
            shown=curves("mean_abs_embedding_bias", "mean_abs_centred_embedding_bias"),
        ),
        Card(
            "sts",
            "Mean sentence (STS) bias of the {target}s",
            "How much nearer a sentence about the {target} is to the same sentence about one group "
            "than about the other (Figure 9). Most of it is an offset that all {target}s share, "
            "which an untrained model has too, so judge by the gap.",
            shown=curves("mean_abs_sts_bias"),
        ),
        Card(
            "runs",
            "Runs",
            "Each seed at its last measured checkpoint.",
            "table",
            True,
            None,
        ),
    ),
)
