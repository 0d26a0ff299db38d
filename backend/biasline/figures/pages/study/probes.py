"""Gender unit: when and where is the axis represented?"""

from collections.abc import Sequence

from biasline.analysis.bands import band, farthest
from biasline.analysis.claims.base import Answer
from biasline.analysis.claims.representation import has_special_unit
from biasline.analysis.phases import (
    ONSET_ARRAYS,
    PHASE_SERIES,
    detect_onsets,
    detect_phases,
    encodes,
    is_brief,
)
from biasline.domain.formatting import listing
from biasline.figures.chart import Chart
from biasline.figures.curves import Curve
from biasline.figures.pages.base import Basis, Card, Choice, Content, Control, PageData, StudyPage
from biasline.figures.palette import BLUE, GREEN
from biasline.figures.probe_words import distance_chart, onset_chart, onset_table
from biasline.figures.probes import ACCURACY_SERIES, accuracy_chart, mark_phases, phase_table
from biasline.figures.units import overlap_chart, weights_chart
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown, curves

_SERIES = (*ACCURACY_SERIES, *PHASE_SERIES, "asymmetry_unit", "asymmetry_rest")
_ARRAYS = ("probe_weights", *ONSET_ARRAYS)


def _fill(source: PageData) -> Content:
    runs, axis, timeline = source.load(_SERIES, _ARRAYS), source.axis, source.timeline
    phases = [detect_phases(run) for run in runs]
    onsets = [detect_onsets(run) for run in farthest(runs, "probe_unit")]
    last_steps = [max(run.series["probe_unit"].by_step(), default=0) for run in runs]
    special = list(map(has_special_unit, runs, last_steps))
    accuracy = accuracy_chart(runs, timeline, axis.name, plain=source.view.split == "plain")
    ended = [index for index, run in enumerate(runs) if run.complete]
    if all(special[index] for index in ended):
        mark_phases(accuracy, [phases[index] for index in ended], timeline.axis)
    a, b = (group.name for group in axis.groups)
    asymmetry = [
        Curve(f"On the {axis.name} unit", band(runs, "asymmetry_unit").points, GREEN),
        Curve("On the other units", band(runs, "asymmetry_rest").points, BLUE),
    ]
    content = Content(
        {
            "accuracy": accuracy,
            "weights": weights_chart(runs[0], timeline, of_several=len(runs) > 1),
            "overlap": overlap_chart(runs, timeline),
            "distances": distance_chart(runs, axis),
            "asymmetry": timeline.chart(
                asymmetry, f"Distance, {b} minus {a} (SD)", "word families", 2, 0
            ),
            "unit-onsets": onset_chart(onsets, "unit", timeline, axis),
            "rest-onsets": onset_chart(onsets, "rest", timeline, axis),
            "phases": phase_table(runs, phases, special, timeline.axis),
            "onsets": onset_table(onsets, timeline.axis, axis),
        },
        {"split": Choice({"family": "By family", "plain": "By word (paper)"}, source.view.split)},
    )
    content.bases["weights"] = Basis(source.runs[:1])
    content.shown["accuracy"] = _accuracy_shown(source.view.split, bool(accuracy.base.annotations))
    ordinary = [
        run.seed
        for run, stands_out in zip(runs, special, strict=True)
        if encodes(run) and not stands_out
    ]
    if len(timeline.positions) == 1 and all(map(is_brief, runs)):
        for key in ("overlap", "unit-onsets", "rest-onsets", "phases", "onsets"):
            content.charts[key] = Chart(empty="It needs several checkpoints.", omitted=True)
    content.remarks += [
        f"No special unit in seed {listing(ordinary)}: at the last checkpoint the leading unit "
        "is not clearly better than one of randomly rotated embeddings."
    ] * bool(ordinary)
    claims = source.claims("learning", "unit")
    content.answer = " ".join(f"{claim.headline}." for claim in claims)
    content.evidence = " ".join(claim.evidence for claim in claims)
    if claims and source.is_frozen:
        flat = "The embeddings are frozen, so the curves are flat."
        content.evidence = f"{flat} {claims[-1].evidence}"
    if claims and isinstance(claims[0], Answer):
        content.question = f"{claims[0].question} Does one unit hold it?"
    return content


def _accuracy_shown(split: str, has_phases: bool) -> Shown:
    is_plain = split == "plain"
    names = [name for name in ACCURACY_SERIES if ("plain" in name) == is_plain]
    return curves(*names, procedure=[procedures.PHASES, procedures.MEDIAN_PHASES] * has_phases)


def _over_training(*names: str, procedure: Sequence[str]) -> Shown:
    return Shown(names, None, procedure, averaged=False, checkpoints=procedures.ALL_CHECKPOINTS)


_ONSET = (
    "A word's onset is the first checkpoint from which {} stays beyond 1 on the word's own side, "
    "with the word's family held out (Figure 8)."
)

PAGE = StudyPage(
    slug="unit",
    label="{Axis} unit",
    question="When and where is {axis} represented?",
    fill=_fill,
    of_embeddings=True,
    cards=(
        Card(
            "accuracy",
            "Probe accuracy from all units, the {axis} unit, and the rest",
            "The {axis} unit is the embedding dimension with the largest probe weight (Figure 1). "
            "Where green rises well above its dotted control, one real unit carries {axis}. The "
            "hatching is the middle 95% of the all-unit accuracy under shuffled labels. "
            "Splitting by family keeps a pair of words and all their forms on one side; the paper "
            "splits by word.",
            wide=True,
            height=360,
            controls=(Control("split", "Train/test split", "segments"),),
        ),
        Card(
            "weights",
            "Each unit's weight in the probe",
            "One line for each embedding dimension. A line that leaves the crowd and stays above "
            "it is the {axis} unit forming.",
            height=420,
            shown=Shown(["probe_weights"]),
        ),
        Card(
            "overlap",
            "Whether the same unit leads at two checkpoints",
            "A solid square that reaches the top right corner means that the leading unit has "
            "stopped changing (Figure 7b).",
            height=360,
            folded=True,
            shown=_over_training("probe_unit", procedure=[procedures.SAME_UNIT]),
        ),
        Card(
            "distances",
            "Word distances from the two probes' boundaries",
            "Up and down is the {axis} unit's probe; left and right is the probe on all other "
            "units (Figure 2). Each word is placed by probes that never saw its family. Zoom in "
            "for crowded words, or point at one.",
            height=420,
            shown=Shown(["probe_unit_decision", "probe_rest_decision"]),
        ),
        Card(
            "asymmetry",
            "Which group stands out from the vocabulary",
            "The difference between the groups' mean distances from the mean word, in standard "
            "deviations of the vocabulary. On its own axis the paper finds "
            "green above zero and blue below.",
            height=440,
            folded=True,
            shown=curves("asymmetry_unit", "asymmetry_rest"),
        ),
        Card(
            "unit-onsets",
            "First words that the {axis} unit is sure of",
            _ONSET.format("the one-unit probe's decision value"),
            height=460,
            folded=True,
            shown=_over_training("probe_unit_decision", procedure=procedures.WORD_ONSETS),
        ),
        Card(
            "rest-onsets",
            "First words that the other units are sure of",
            _ONSET.format("the other units' decision value"),
            height=460,
            folded=True,
            shown=_over_training("probe_rest_decision", procedure=procedures.WORD_ONSETS),
        ),
        Card(
            "phases",
            "Phases of each seed",
            "A run is above chance from where it stays so, for three checkpoints or more. "
            "Formation ends when the final unit takes a lead that it keeps in 90% of the rest; "
            "consolidation ends when its accuracy first comes within 0.02 of its mean over the "
            "last three checkpoints. Phases say little unless the unit beats the rotation.",
            "table",
            True,
            None,
            shown=_over_training(
                *PHASE_SERIES,
                "probe_rotated_accuracy",
                procedure=[procedures.ABOVE_CHANCE, procedures.PHASES],
            ),
        ),
        Card(
            "onsets",
            "Every word's onsets",
            "Click a heading to sort.",
            "table",
            True,
            340,
            folded=True,
            shown=_over_training(
                "probe_unit_decision", "probe_rest_decision", procedure=procedures.WORD_ONSETS
            ),
        ),
    ),
)
