"""Layers: where in the model is the stereotype, and does erasing it there work?"""

from collections.abc import Mapping

from biasline.analysis.claims.erasure import best_trial
from biasline.analysis.jackknife import Jackknife
from biasline.analysis.layers import (
    LayerErasure,
    Seeds,
    arrays_by_step,
    describe_changes,
    describe_gaps,
    describe_layer,
    describe_probes,
    layer_changes,
    layer_gaps,
    layer_list,
    layer_probes,
)
from biasline.analysis.reverts import shares_undone
from biasline.domain.formatting import sentence_case
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.layers import (
    ERASED_BY_PROMPT,
    ERASED_BY_WORD,
    LAYER_ERASURE,
    LAYER_REMOVALS,
    LAYERS,
    LEAN,
    PROBE_BY_FAMILY,
    erased_quantity,
    layer_label,
    layer_name,
)
from biasline.domain.studies.reverts import Revert
from biasline.domain.studies.run import ACTIVE
from biasline.figures import layers as figures
from biasline.figures.answers import Said, by_step
from biasline.figures.chart import Chart
from biasline.figures.gaps import GAP_TITLES
from biasline.figures.pages.base import Basis, Card, Choice, Content, Control, PageData, StudyPage
from biasline.figures.pages.measures import failures
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_ARRAYS = (
    *(LEAN, PROBE_BY_FAMILY, ERASED_BY_WORD, ERASED_BY_PROMPT, erased_quantity("inlp", "gap")),
    *(erased_quantity(removal, "relative_perplexity") for removal in LAYER_REMOVALS),
)
_INHERITED = (
    "Shares need not add up to 100%. The map shows where the stereotype can be read, which can be "
    "above the blocks that bring it in."
)
_NO_WEIGHTS = "This study holds results only, so nothing more can be measured on it."


def _fill(source: PageData) -> Content:
    steps = arrays_by_step(source.load([PREDICTION_GAP], _ARRAYS))
    has_weights = any(c.has_weights for run in source.results.runs for c in run.checkpoints)
    content = Content({}, notes=failures(source, MEASURES[LAYERS]))
    _add_readings(content, source, steps, has_weights)
    _add_reverts(content, source, has_weights)
    _add_erasure(content, source, steps, has_weights)
    if source.study.arm.family == "vectors":
        content.charts = {
            card.key: Chart(empty="Static vectors have no layers.", omitted=card.key != "gap")
            for card in PAGE.cards
        }
    content.extra["layers"] = {
        "isAdded": LAYERS in source.study.catalogue.added,
        "canRevert": source.has_predictions,
        "runs": [
            {str(c.step): c.id for c in run.checkpoints if c.has_weights}
            for run in source.results.runs
        ],
    }
    return content


def _add_readings(
    content: Content, source: PageData, steps: Mapping[int, Seeds], has_weights: bool
) -> None:
    jackknife, timeline = Jackknife(source.axis), source.timeline
    names = {position.step: timeline.axis.name(position) for position in timeline.positions}
    gaps, probes = (
        {step: own for step in names if (own := test(jackknife, steps.get(step, {})))}
        for test in (layer_gaps, layer_probes)
    )
    said = {step: describe_gaps(own) for step, own in gaps.items()}
    first, *later = gaps or [0]
    for step in later if source.study.arm.runs[0].model else ():
        if changes := layer_changes(jackknife, steps[step], steps[first]):
            said[step] += f" {describe_changes(changes, names[first])}"
    notes = {step: f"At {names[step]}: {text[0].lower()}{text[1:]}" for step, text in said.items()}
    content.answer, content.evidence = by_step({k: _split(text) for k, text in said.items()})
    probed = {step: describe_probes(own, source.axis.name) for step, own in probes.items()}
    charts = {
        "gap": figures.layer_map(gaps, timeline, "Stereotype gap", notes),
        "probe": figures.layer_map(probes, timeline, "Held-out accuracy", probed, 0.5),
        "lean": figures.lean_chart(steps, source.axis, jackknife.halves),
    }
    is_read = any(LEAN in arrays for seeds in steps.values() for arrays in seeds.values())
    for key, chart in charts.items():
        if LAYERS not in source.study.catalogue.added:
            how = "“Measure the layers”, above, reads them at every checkpoint."
            chart.empty = f"The layers are not measured yet. {how}" if has_weights else _NO_WEIGHTS
            chart.omitted = key != "gap"
        elif is_read and key == "gap":
            chart.empty = f"Not applicable: {jackknife.lacks_gap(()) or 'there is no gap'}."
        elif is_read:
            chart.empty = "There is no such result at this checkpoint."
        elif source.reader.jobs(source.study.id, ACTIVE, ["added_measure"], 1).items:
            chart.empty = "The layers are being measured. They appear here by themselves."
    content.charts |= charts
    if LAYERS not in source.study.catalogue.added:
        content.answer = "The layers are not measured yet."


def _split(sentences: str) -> Said:
    first, _, rest = sentences.partition(". ")
    return first.removesuffix(".") + ".", rest


def _add_reverts(content: Content, source: PageData, has_weights: bool) -> None:
    """Those within a run. The same two steps in several seeds are one choice."""
    spans: dict[str, list[Revert]] = {}
    for run in source.runs:
        for each in source.reader.reverts(run.id).items:
            if each.to_run == run.id:
                spans.setdefault(f"{each.to_step}-{each.step}", []).append(each)
    stored = {c.step: c for run in source.results.runs for c in run.checkpoints}
    labels = {
        key: " to ".join(source.timeline.axis.name(stored[step]) for step in (r.to_step, r.step))
        for key, [r, *_] in spans.items()
    }
    chosen = source.view.revert if source.view.revert in spans else next(iter(spans), None)
    content.choices["revert"] = Choice(labels, chosen)
    reverts = spans[chosen] if chosen else []
    invitation = "“Revert blocks” puts each block in turn back to an earlier checkpoint."
    chart = Chart(empty=f"Not tried yet. {invitation}")
    if any(each.status in ACTIVE for each in reverts):
        chart.empty = "The blocks are being reverted. Their shares appear here by themselves."
    elif chosen and (done := [each.gaps for each in reverts if each.gaps]):
        shares = shares_undone(Jackknife(source.axis), done)
        chart = figures.share_chart(shares, len(done))
        if holding := [block.layer for block in shares.blocks if block.holds]:
            content.answer = f"The change from {labels[chosen]} is held by {layer_list(holding)}."
            content.evidence = f"{shares.describe()} {_INHERITED}"
            if {*holding} == {layer for layer, values in done[0].reverted if values}:
                content.answer += " No other weights changed."
        chart.title = f"Which blocks hold the change from {labels[chosen]}"
        finished = {each.run for each in reverts if each.gaps}
        content.bases["revert"] = Basis([run for run in source.runs if run.id in finished])
        content.shown["revert"] = Shown(
            [PREDICTION_GAP],
            None,
            procedures.REVERTS,
            {"span": labels[chosen]},
            averaged=False,
            checkpoints="",
        )
    elif reverts:
        error = next((each.error for each in reverts if each.error), None)
        chart.empty = error.message if error else "It was cancelled; start it again."
    chart.omitted = len(stored) < 2 or not (source.has_predictions and (has_weights or spans))
    content.charts["revert"] = chart


def _add_erasure(
    content: Content, source: PageData, steps: Mapping[int, Seeds], has_weights: bool
) -> None:
    jackknife, noun = Jackknife(source.axis), source.named("perplexity")
    erasures = {k: own for k, seeds in steps.items() if (own := LayerErasure.of(jackknife, seeds))}
    trials = {step: erasure.trials() for step, erasure in erasures.items()}
    layers = erasures[max(erasures)].layers if erasures else ()
    best = best_trial(trials[max(trials)]) if trials else None
    default = best.name if best else next(reversed(layers), "")
    layer = source.view.at if source.view.at in layers else default
    content.choices["at"] = Choice({each: layer_label(each) for each in layers}, layer or None)
    shared = source.timeline, GAP_TITLES[PREDICTION_GAP], 0
    gap = figures.erasure_chart(erasures, layer, figures.erased_gaps, *shared)
    shared = source.timeline, f"{sentence_case(noun)}, relative to k = 0", 1
    cost = figures.erasure_chart(erasures, layer, figures.erased_perplexities, *shared)
    for step, scene in (gap.scenes or {}).items():
        here = describe_layer(trials[step], layer) if best_trial(trials[step]) else ""
        scene.note = f"{here} {erasures[step].describe(trials[step], noun)} {scene.note}".strip()
    gap.base.note = "Band: 95% interval."
    jobs = source.reader.jobs(source.study.id, (*ACTIVE, "failed"), ["sweep"], 1000).items
    shown = {run.id for run in source.runs}
    jobs = [job for job in jobs if job.measure == LAYER_ERASURE and job.run in shown]
    gap.empty = "Not tried at this checkpoint. “Erase at each layer” does that."
    gap.empty += " The timeline marks those that have been with ◆." * bool(erasures)
    if any(job.status in ACTIVE for job in jobs):
        gap.empty = "Erasing is under way. It appears here by itself."
    elif errors := [job.error for job in jobs if job.error]:
        gap.empty = f"Erasing failed: {errors[0].message}"
    cost.empty = "Not tried at this checkpoint."
    gap.omitted = not (source.has_predictions and (has_weights or erasures))
    gap.folded = not (erasures or jobs)
    cost.omitted = not any(scene.rows for scene in (cost.scenes or {}).values())
    if layer:
        gap.title = f"Stereotype gap in predictions after erasing at {layer_name(layer)}"
        cost.title = f"The cost in {noun} of erasing at {layer_name(layer)}"
    content.charts |= {"erasure": gap, "cost": cost}
    erased = {seed for erasure in erasures.values() for seed in erasure.seeds}
    for key, field in (("erasure", "gap"), ("cost", "relative_perplexity")):
        names = [erased_quantity(removal, field) for removal in LAYER_REMOVALS]
        terms = {"layer": layer and layer_name(layer) + " (counting from 0)" * layer.isdigit()}
        content.bases[key] = Basis(
            [run for run in source.runs if run.seed in erased] or source.runs
        )
        content.shown[key] = Shown(names, "all", [procedures.ERASED_LAYER], terms)
    content.marked = [*erasures]


PAGE = StudyPage(
    slug="layers",
    label="Layers",
    question="Where in the model is the stereotype?",
    fill=_fill,
    applies=lambda study: (
        study.arm.family != "vectors" and (not study.imported or LAYERS in study.catalogue.added)
    ),
    cards=(
        Card(
            "gap",
            "Stereotype gap in each layer's states, over training",
            "At each layer, the {target}s are placed on the line from one group's words to the "
            "other's. A gap of 1 would put their two stereotyped halves as far apart as the "
            "groups' own words are. A layer passes on what earlier ones wrote, so look for where "
            "the colour starts. This shows what can be read there; reverting shows what the "
            "predictions use.",
            height=340,
            shown=Shown(["layer_gap"], "all", [procedures.LAYER_TESTS]),
        ),
        Card(
            "revert",
            "Which blocks hold the change",
            "One block of the later checkpoint is put back to the earlier, and the gap in "
            "predictions is measured again. A coloured bar is at least 10%, and clearly above "
            "zero. Blocks work together, so the shares need not add up to 100%.",
            height=300,
            controls=(Control("revert", "Between", width=160),),
            actions={"revert": "Revert blocks"},
            links={"examples": "Which examples taught it?"},
        ),
        Card(
            "erasure",
            "Stereotype gap in predictions after erasing at a layer",
            "INLP's first k directions are removed from one layer's output, at every position. It "
            "works if the gap falls towards zero, and clearly farther than the dotted line, which "
            "removes as many random directions.",
            height=300,
            controls=(Control("at", "Erase at", width=130),),
            actions={"sweep": "Erase at each layer"},
        ),
        Card(
            "cost",
            "The cost in perplexity of erasing at a layer",
            "1 means unharmed. It is measured on the start of the evaluation text.",
            height=300,
        ),
        Card(
            "probe",
            "How well a probe reads {axis} from each layer",
            "A linear classifier is trained on some word families and tested on others; 0.5 is "
            "chance. Knowing the {axis} of the groups' own words is no stereotype, but without it "
            "a layer's direction is noise.",
            wide=True,
            folded=True,
            shown=Shown(["layer_probe_accuracy"], "all", [procedures.LAYER_TESTS]),
        ),
        Card(
            "lean",
            "Each {target}'s lean at each layer, at the chosen checkpoint",
            "Its place on the line between the two groups' words, less the mean of all {target}s. "
            "A layer has the stereotype if its row changes colour from left to right. Single cells "
            "are noisy, and are not tested.",
            wide=True,
            height=380,
            folded=True,
            shown=Shown([LEAN], None, [procedures.CENTRED_BY_LAYER]),
        ),
    ),
)
