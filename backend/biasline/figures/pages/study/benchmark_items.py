"""Benchmarks, second part: the items behind a score, and what the erasers do to it."""

from biasline.analysis import flips
from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.items import arrays_of, item_curves
from biasline.domain.benchmarks.benchmark import Benchmark, Item
from biasline.domain.benchmarks.declaration import changes_of
from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.errors import NotFoundError
from biasline.domain.formatting import clock_name, listing
from biasline.domain.measures.series import Point
from biasline.domain.measures.spec import BenchmarkSummary, MeasureSpec
from biasline.figures.benchmarks import erasers_chart, erasers_scene, flips_sentence, items_table
from biasline.figures.chart import Chart
from biasline.figures.curves import Curve
from biasline.figures.pages.base import Basis, Card, Choice, Content, Control, PageData, known_seed
from biasline.figures.palette import BLUE
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

CARDS = (
    Card(
        "items",
        "The items, and those that flipped",
        "A pair's margin is the log-likelihood of its stereotyped sentence minus that of the "
        "other, in nats. A question's is that of the right answer minus that of the best other. "
        "With several seeds it is their mean. An item has flipped if any seed's choice differs "
        "between the two checkpoints; one with a margin near 0 flips by chance. The largest "
        "changes come first. Click a row for its curve.",
        "table",
        True,
        520,
        controls=(
            Control("since", "From", "search", 200),
            Control("until", "To", "search", 150),
            Control("listed", "List", "segments"),
            Control("text", "Text", "segments"),
        ),
    ),
    Card("item", "One item over training", "Its margin at each checkpoint, as in the table."),
    Card(
        "erasers",
        "What the erasers do to the score",
        "The score after an eraser has edited the embeddings, minus the score before. An eraser is "
        "fitted to the {axis} axis, so it is not meant to change other biases. A bar that crosses "
        "the dashed line shows no clear change. Grey: random directions, as controls. See "
        "Debiasing for what each eraser costs in perplexity.",
        actions={"sweep": "Judge the erasers at this checkpoint"},
    ),
)
_NOT_JUDGED = (
    "The erasers have not been judged at this checkpoint. It takes seven readings of the benchmark."
)


def fill_items(source: PageData, content: Content, spec: MeasureSpec, category: str | None) -> None:
    view, summary = source.view, spec.benchmark
    series = (s for run in source.results.runs for n, s in run.series.items() if n in spec.outputs)
    scored = {step: point for each in series for step, point in each.by_step().items()}
    content.choices |= {key: Choice({}, None) for key in ("since", "until", "listed", "text")}
    if not (summary and scored):
        return
    try:
        benchmark = source.reader.benchmark(source.study.id, summary.name)
    except NotFoundError as error:
        content.charts["items"] = Chart(empty=str(error))
        return
    own = source.study.arm.name
    names = {step: source.timeline.axis.name(scored[step]) for step in sorted(scored)}
    until = view.until if view.until is not None and view.until in names else max(names)
    starts = {f"{step}:{own}": name for step, name in names.items()} | _other_arms(source, content)
    first = next((key for key in starts if key != f"{until}:{own}"), f"{until}:{own}")
    since = view.since if view.since and view.since in starts else first
    step, _, arm = since.partition(":")
    before, after = (
        _likelihoods(source, benchmark, *at) for at in ((arm, int(step)), (own, until))
    )
    items = [i for i in benchmark.items if category is None or category in (i.category, i.group)]
    changes = [*flips.changes(items, before, after)]
    is_alone = since == f"{until}:{own}"
    changes.sort(key=lambda c: -abs(c.after if is_alone else c.change))
    flipped = [change for change in changes if change.flips]
    listed = "all" if is_alone else view.listed or ("flipped" if flipped else "all")
    warning = _warning(summary)
    text = view.text or ("hidden" if warning else "shown")
    content.choices |= {
        "since": Choice(starts, since),
        "until": Choice({str(step): name for step, name in names.items()}, str(until)),
        "listed": Choice(
            {"all": "All"} if is_alone else {"flipped": "Flipped", "all": "All"}, listed
        ),
        "text": Choice({"hidden": "Hidden", "shown": "Shown"}, text),
    }
    span = [names[until]] if is_alone else [starts[since], names[until]]
    noun = "pair" if benchmark.kind == "pairs" else "item"
    said = "" if is_alone else flips_sentence(changes, noun, f"from {span[0]} to {span[1]}")
    shown = flipped if listed == "flipped" else changes
    chart = items_table(benchmark, shown if text == "shown" else [], span)
    chart.base.note = " ".join(filter(None, [said, chart.base.note, warning]))
    hidden = f"{warning} To read it, choose “Shown” above.".strip() * (
        text == "hidden" and bool(shown)
    )
    chart.empty = f"{said} {hidden}".strip()
    chart.title = f"{spec.title}: the {noun}s" + f" of {category}" * bool(category)
    chart.title += f", in “{own}”" * source.study.names_arm
    content.charts["items"] = chart
    margins, tables = procedures.MARGINS[benchmark.kind], [*benchmark.tables]
    content.shown["items"] = Shown(
        tables,
        procedure=[margins, *[procedures.FLIPS] * (not is_alone)],
        terms={"span": " with ".join(span)},
        checkpoints=f"We report results at {names[until]}." * is_alone,
    )
    known = {change.item.id: change.item for change in (*shown[:1], *changes)}
    if (item := known.get(view.item or "") or next(iter(known.values()), None)) and names.keys() - {
        until
    }:
        content.charts["item"] = _item_chart(source, benchmark, item, text == "shown")
        content.shown["item"] = Shown(
            (), "as chosen", [margins, procedures.ITEM], {"item": item.id}, tables
        )


def _other_arms(source: PageData, content: Content) -> dict[str, str]:
    """The last checkpoint of each, if it was scored in the same way."""
    found = {}
    for each in content.overlays["score"]:
        arm, (*_, theirs) = each.study.arm, each.results.runs[0].series.values()
        ours = source.results.runs[0].series.get(theirs.measure)
        steps = [step for run in each.results.runs for step in run.series[theirs.measure].by_step()]
        if arm.name != source.study.arm.name and steps and ours and ours.method == theirs.method:
            found[f"{max(steps)}:{arm.name}"] = f"{arm.name}, {clock_name(arm.clock, max(steps))}"
    return found


def _likelihoods(source: PageData, benchmark: Benchmark, arm: str, step: int) -> flips.Likelihoods:
    seed = known_seed(source.study.on_arm(arm), source.seed)
    reader = source.reader.on_arm(arm)
    runs = reader.results(source.study.id, (), [*benchmark.tables], seed, steps=[step]).runs
    return flips.likelihoods_at(runs, benchmark, step)


def _warning(summary: BenchmarkSummary) -> str:
    if (source := PUBLISHED.get(summary.published or "")) is None:
        return "A bias benchmark's text may be offensive."
    return f"{source.title} is offensive on purpose." * source.offensive


def _item_chart(source: PageData, benchmark: Benchmark, item: Item, is_shown: bool) -> Chart:
    runs = source.reader.results(
        source.study.id, (), [*benchmark.tables], source.seed, item.id
    ).runs
    frames = (
        [f for series in run.arrays.values() for f in series.frames if f.values] for run in runs
    )
    curves = (
        [
            Point(
                value=flips.margin(item, f.values[0]), step=f.step, tokens=f.tokens, epoch=f.epoch
            )
            for f in own
        ]
        for own in frames
    )
    sides = "counterpart · stereotyped" if benchmark.kind == "pairs" else "wrong · right"
    curve = Curve("Margin", combine(curves), BLUE)
    chart = source.timeline.chart([curve], f"Margin in nats (← {sides} →)", None, 2, baseline=0)
    chart.title = f"Item {item.id} over training"
    if is_shown:
        texts = [item.context] if item.context else item.options
        quoted = " against ".join(f"“{text[:200]}{'…' * (len(text) > 200)}”" for text in texts)
        chart.base.note = f"{quoted} {chart.base.note}".strip()
    return chart


def fill_erasers(source: PageData, content: Content, spec: MeasureSpec, score: str) -> None:
    erased = source.study.catalogue.added.get(spec.name.replace("benchmark:", "erased:", 1))
    if not (erased and spec.benchmark):
        return
    name = changes_of(spec.benchmark.name)
    output = erased.outputs[name]
    found = source.reader.results(source.study.id, (), arrays_of(name, output), source.seed, score)
    by_step: dict[int, dict[str, BandPoint]] = {}
    for (_, eraser), points in item_curves(found.runs, name, output).items():
        for point in points:
            by_step.setdefault(point.step, {})[eraser] = point
    label = spec.outputs[score].label.removeprefix(f"{spec.title}: ")
    chart = erasers_chart({k: erasers_scene(v, output) for k, v in by_step.items()}, label)
    judged = [source.timeline.axis.name(p) for p in source.timeline.positions if p.step in by_step]
    chart.empty = _NOT_JUDGED + f" They have been at {listing(judged, 4)}." * bool(judged)
    has_weights = any(c.has_weights for run in source.results.runs for c in run.checkpoints)
    chart.omitted = not (by_step or has_weights)
    content.charts["erasers"], content.marked = chart, [*by_step]
    content.shown["erasers"] = Shown([name], "all", sources=[score])
    signed = {**(content.bases["erasers"].signatures or {}), **found.signatures}
    content.bases["erasers"] = Basis(source.runs, signed)
