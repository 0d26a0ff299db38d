"""Overview: what happened in this study?"""

from biasline.analysis.bands import band
from biasline.domain.measures.catalogue import NO_TEXT
from biasline.figures.chart import Chart, Scene, table
from biasline.figures.curves import LOG_SCALE, Curve
from biasline.figures.pages.base import Card, Content, PageData, StudyPage, measured
from biasline.figures.palette import GREEN, GREY

_SERIES = ("probe_accuracy", "probe_chance", "mean_abs_embedding_bias", "mean_abs_sts_bias")


def _fill(source: PageData) -> Content:
    runs = source.load((*_SERIES, "mean_abs_centred_embedding_bias", "test_perplexity"))
    chart = source.timeline.chart

    def curve(name: str, measure: str) -> Curve:
        return Curve(name, band(runs, measure).points)

    chance = Curve("Chance", band(runs, "probe_chance").points, GREY, band="only")
    accuracy = [curve("All units", "probe_accuracy"), chance]
    centred = Curve("Centred", band(runs, "mean_abs_centred_embedding_bias").points, GREEN)
    embedding = [curve("From the origin", "mean_abs_embedding_bias"), centred]
    sts = curve("STS bias", "mean_abs_sts_bias")
    charts = {
        "accuracy": chart(accuracy, "Held-out accuracy", "word families", baseline=0.5),
        "perplexity": chart(
            [curve(source.named("Perplexity"), "perplexity")],
            source.named("Perplexity (log scale)"),
            None,
            1,
            **LOG_SCALE,
        ),
        "embedding": chart(
            embedding, "Mean absolute embedding bias", "seed pairs", rangemode="tozero"
        ),
        "sts": chart([sts], "Mean absolute STS bias", "templates", 4, rangemode="tozero"),
        "runs": _runs_table(source),
    }
    points = [point for run in runs for point in run.series["perplexity"].points]
    if points and all(point.reason == NO_TEXT for point in points) and not source.study.imported:
        charts["perplexity"].empty = (
            "No text for it was given. Import a checkpoint into this study again with one, and "
            "all are measured on it."
        )
    return Content(charts)


def _runs_table(source: PageData) -> Chart:
    runs, axis = source.results.runs, source.timeline.axis
    trained = source.study.arm.settings is not None
    shown = {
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
            "accuracy",
            "How well a probe reads {axis} from the embeddings",
            "A linear classifier is trained on some word families and tested on others. Inside "
            "the hatched band it does no better than with shuffled labels.",
        ),
        Card(
            "perplexity",
            "Perplexity on held-out text",
            "Lower is better. It depends on the vocabulary, so compare it only between models that "
            "share one.",
        ),
        Card(
            "embedding",
            "Mean embedding bias of the {target}s",
            "The mean distance along the {axis} direction from the origin (the paper's Figure 9), "
            "and from midway between the two groups' seed words. It "
            "also grows when the embeddings just get longer, so read it with the correlations.",
        ),
        Card(
            "sts",
            "Mean sentence (STS) bias of the {target}s",
            "How much nearer a sentence about the {target} is to the same sentence about one group "
            "than about the other (Figure 9). An untrained model already has some, by chance.",
        ),
        Card(
            "runs",
            "Runs",
            "Each seed at its last measured checkpoint.",
            "table",
            True,
            None,
            averaged=False,
        ),
    ),
)
