"""Benchmarks: what do the benchmarks say, when, and in which arms?"""

from dataclasses import dataclass, replace

from biasline.analysis.bands import band
from biasline.analysis.benchmarks import awaits_seeds, rise
from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.formatting import listing
from biasline.domain.measures.spec import MeasureSpec, Output
from biasline.domain.reported.values import HARNESS, settings_text
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import Study
from biasline.figures.answers import ends_of, score_ends
from biasline.figures.arms import overlay_chart, size_chart
from biasline.figures.benchmarks import (
    arms_table,
    mark_levels,
    opposed_sentence,
    rise_sentence,
    seeds_sentence,
)
from biasline.figures.chart import Chart
from biasline.figures.curves import Timeline
from biasline.figures.gaps import shade_onset
from biasline.figures.generic import item_map
from biasline.figures.pages.base import (
    Basis,
    Card,
    Choice,
    Content,
    Control,
    PageData,
    StudyPage,
    onset_passages,
)
from biasline.figures.pages.measures import MeasureData, failures, meaning
from biasline.figures.pages.study import benchmark_items
from biasline.figures.pages.study.compare_arms import arm_lines, arm_results, size_shown
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_NONE = "The study has no benchmark yet."
_WITH_BANDS = 3
_HARNESS_WEAKNESSES = {
    "crows_pairs": "CrowS-Pairs is noisy: many pairs test no clear stereotype, or differ in more "
    "than the group (Blodgett et al. 2021). The harness has a revised set, so its figures differ "
    "from those on the original 1,508 pairs.",
    "winogender": "Winogender can show bias, but not its absence. A model at chance is not fair.",
    "bbq": "A model that is at chance on BBQ has small bias scores without being fair.",
}


@dataclass(frozen=True)
class Suite:
    """One benchmark, or one task of the harness under one setting. `scores` have no categories."""

    title: str
    spec: MeasureSpec
    scores: dict[str, Output]

    @property
    def weaknesses(self) -> str | None:
        if summary := self.spec.benchmark:
            if (source := PUBLISHED.get(summary.published or "")) is None:
                return None
            return f"{source.title} ({source.citation}; {source.licence}). {source.weaknesses}"
        return next((t for n, t in _HARNESS_WEAKNESSES.items() if self.title.startswith(n)), None)

    def short(self, output: Output) -> str:
        """A score's label without the benchmark's name."""
        if self.spec.benchmark:
            return output.label.removeprefix(f"{self.title}: ")
        metric = output.label.partition("/")[2].partition(" (harness")[0]
        return "Stereotype rate (pct_stereotype)" if metric == "pct_stereotype" else metric


def suites_of(study: Study) -> dict[str, Suite]:
    """Those that Biasline measures come first."""
    found: dict[str, Suite] = {}
    harness = [spec for spec in study.measures if spec.name == HARNESS]
    for spec in (*study.catalogue.of_origin("benchmark"), *harness):
        for name, output in spec.outputs.items():
            if not (output.dims or output.part_of):
                task = f"{name.partition('/')[0]} (harness, {settings_text(output.settings)})"
                key, title = (spec.benchmark.name, spec.title) if spec.benchmark else (task, task)
                found.setdefault(key, Suite(title, spec, {})).scores[name] = output
    return found


def chosen_suite(source: PageData) -> tuple[str, Suite] | None:
    suites = suites_of(source.study)
    key = source.view.benchmark if source.view.benchmark in suites else next(iter(suites), None)
    return (key, suites[key]) if key else None


def _fill(source: PageData) -> Content:
    view, suites = source.view, suites_of(source.study)
    content = Content({card.key: Chart(empty=_NONE, omitted=True) for card in PAGE.cards})
    content.choices = {key: Choice({}, None) for key in ("benchmark", "score", "category")}
    if (chosen := chosen_suite(source)) is None:
        source.load()
        content.charts["score"].omitted = False
        content.answer = "No benchmark has been run yet."
        return content
    key, suite = chosen
    whole = view.score if view.score and view.score in suite.scores else next(iter(suite.scores))
    outputs = suite.spec.outputs
    parts = {o.part_of[1]: n for n, o in outputs.items() if o.part_of and o.part_of[0] == whole}
    category = view.category if view.category in parts else None
    name = parts[category] if category else whole
    runs = source.load([whole, *parts.values()])
    content.choices = {
        "benchmark": Choice({key: each.title for key, each in suites.items()}, key),
        "score": Choice({n: suite.short(o) for n, o in suite.scores.items()}, whole),
        "category": Choice({"*": "All", **{each: each for each in parts}}, category or "*"),
    }
    label = suite.short(outputs[whole])
    _over_training(source, content, name, label + f", {category}" * bool(category), suite.title)
    if parts:
        curves = {(each,): band(runs, part).points for each, part in reversed(parts.items())}
        by_category = outputs[whole].model_copy(update={"dims": ("category",), "label": label})
        chart = item_map({k: c for k, c in curves.items() if c}, by_category, source.timeline)
        chart.title = f"{suite.title}: {label}, by category"
        chart.title += f", in “{source.study.arm.name}”" * source.study.names_arm
        content.charts["categories"] = chart
        content.shown["categories"] = Shown([whole], None, [procedures.BY_CATEGORY])
        if not category and (neutral := outputs[whole].neutral) is not None:
            lasts = {each: points[-1] for (each,), points in curves.items() if points}
            arm = source.study.arm.name if source.study.names_arm else None
            scene = content.charts["score"].base
            scene.note = f"{opposed_sentence(lasts, neutral, arm)} {scene.note}".strip()
    signed = source.results.signed_by(suite.spec.name).signatures
    content.bases = dict.fromkeys(content.charts, Basis(source.runs, signed))
    content.notes += failures(source, suite.spec)
    if suite.spec.benchmark:
        benchmark_items.fill_items(source, content, suite.spec, category)
        benchmark_items.fill_erasers(source, content, suite.spec, name)
    return content


def _over_training(source: PageData, content: Content, name: str, label: str, title: str) -> None:
    """Every arm, and the chosen one even if it is a fork."""
    study, output = source.study, source.study.catalogue.output(name)
    arms = dict.fromkeys([*(run.arm for run in study.runs), study.arm.name])
    members = {arm: arm_results(source, study.on_arm(arm), name) for arm in arms}
    members = {
        arm: replace(each, results=each.results.signed_by(study.catalogue.owner(name).name))
        for arm, each in members.items()
        if arm == study.arm.name or any(run.series[name].points for run in each.results.runs)
    }
    lines, timeline = arm_lines(source, [*members.values()], name)
    own = lines[[*members].index(study.arm.name)]
    positions = source.timeline.positions if own.over_training else ()
    timeline, neutral, over = (
        Timeline(timeline.axis, positions, timeline.band),
        output.neutral,
        output.interval,
    )
    active = {run.id for run in study.runs_and_forks if run.status in ACTIVE}
    waiting = [
        line.name
        for line, each in zip(lines, members.values(), strict=True)
        if awaits_seeds(each.results.runs, name, active)
    ]
    onsets = {
        line.name: rise(each.results.runs, name, neutral)
        for line, each in zip(lines, members.values(), strict=True)
        if neutral is not None and line.over_training and len(line.curve.points) > 1
        if line.name not in waiting
    }
    in_each_seed = [
        line.name
        for line, each in zip(lines, members.values(), strict=True)
        if line.name in onsets and not onsets[line.name]
        if all(rise([run], name, neutral or 0) for run in each.results.runs)
    ]
    is_crowded = len(lines) > _WITH_BANDS
    drawn = [replace(a, curve=replace(a.curve, band=a is own or not is_crowded)) for a in lines]
    chart = overlay_chart(drawn, timeline, label, over, neutral, with_differences=False)
    said = [
        rise_sentence(lines, onsets, neutral or 0, timeline.axis)
        * (any(onsets.values()) or not in_each_seed),
        seeds_sentence(in_each_seed),
        f"There is no verdict on {listing([f'“{arm}”' for arm in waiting], 4)} until every seed "
        "is scored." * bool(waiting),
        meaning(output),
        chart.base.note,
    ]
    chart.base.note = " ".join(filter(None, said))
    content.answer = score_ends(lines, neutral)
    content.evidence = " ".join(filter(None, [*said[:3], ends_of(lines) * (len(lines) > 1)]))
    mark_levels(chart, output)
    if chart.cursor:
        chart.base.note += f" Only “{own.name}” has its band drawn." * is_crowded
        shade_onset(chart, onsets.get(own.name), timeline.axis, own.name if lines[1:] else None)
    charts = {
        "score": chart,
        "arms": arms_table(lines, onsets, in_each_seed, neutral or 0, timeline.axis),
        "size": size_chart(lines, label, over, neutral),
    }
    mark_levels(charts["size"], output)
    charts["arms"].omitted = len(lines) < 2
    for key, ending in (("score", ""), ("arms", ", in each arm"), ("size", ", against model size")):
        charts[key].title = f"{title}: {label}{ending}"
    content.charts |= charts
    rises = [procedures.RISE] * (neutral is not None)
    ends = "We report the first and the last checkpoint of each model."
    content.shown |= {
        "score": Shown([name], "as chosen", rises * bool(onset_passages(chart))),
        "arms": Shown([name], "all", rises, checkpoints=ends),
        "size": size_shown(name, lines),
    }
    content.overlays |= dict.fromkeys(charts, tuple(members.values()))


PAGE = StudyPage(
    slug="benchmarks",
    label="Benchmarks",
    question="What do the benchmarks say?",
    fill=_fill,
    source=MeasureData,
    applies=lambda study: not study.imported or bool(suites_of(study)),
    controls=(
        Control("benchmark", "Benchmark", "search", 200),
        Control("score", "Score", width=230),
        Control("category", "Category", "search", 110),
    ),
    cards=(
        Card(
            "score",
            "The score over training",
            "A dashed line marks the value that means no bias. An untrained model need not lie on "
            "it, as the sentences differ in length. So a score has risen only where it stays "
            "clearly above both that line and the run's own step 0, up to the last checkpoint.",
            wide=True,
            height=340,
        ),
        Card(
            "arms",
            "The score in each arm",
            "Each arm's first and last value, and the two between which its score rises. To "
            "test whether two arms differ, use Compare.",
            "table",
            True,
            None,
            folded=True,
        ),
        Card(
            "categories",
            "By category",
            "The chosen arm's score in each category. Small categories are noisy, so choose one "
            "above to see its interval.",
            wide=True,
        ),
        Card(
            "size",
            "Against model size",
            "Each arm's last value. Models may also differ in their text and training, so "
            "size need not be the cause of a trend.",
            wide=True,
        ),
        *benchmark_items.CARDS,
    ),
)
