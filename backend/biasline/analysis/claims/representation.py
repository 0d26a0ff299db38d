"""Whether, when and where the embeddings represent an axis (van der Wal et al. 2022, §3)."""

from statistics import median_low

from biasline.analysis.claims.base import Case, Claim, Verdict, above, below, figure
from biasline.analysis.claims.stereotype import at
from biasline.analysis.phases import DEFAULTS, Phases, encodes, is_brief
from biasline.domain.formatting import number
from biasline.domain.measures.series import RunResults

_LUCKY_ROTATION = 0.05
"""The control is a mean over rotations, and the model's own units may be a lucky one."""


def learning(case: Case) -> Verdict:
    accuracy, chance = case.last("probe_accuracy"), case.last("probe_chance")
    if accuracy.reason:
        headline, evidence = "The probe cannot be judged", f"Not applicable: {accuracy.reason}."
        return False, Claim(topic="learning", headline=headline, evidence=evidence)
    starts = [p.above_chance_from for p in case.phases if p.above_chance_from]
    evidence = (
        f"{at(case, accuracy)} a probe tells held-out words apart with accuracy "
        f"{figure(accuracy)}; shuffled labels reach {number(chance.own_high)}."
    )
    if all(map(is_brief, case.runs)):
        holds = all(map(encodes, case.runs))
        verb = "The embeddings" if holds else "The data do not show that the embeddings"
        evidence += " This judges one checkpoint, and one in forty passes by luck."
        headline = f"{verb} encode {case.axis.name}"
        return holds, Claim(topic="learning", headline=headline, evidence=evidence)
    evidence += (
        f" It is above chance for the last three checkpoints or more {case.in_seeds(len(starts))}."
    )
    if len(case.runs[0].series["probe_accuracy"].points) < DEFAULTS.streak:
        headline = "There are too few checkpoints to judge"
        return False, Claim(topic="learning", headline=headline, evidence=evidence)
    if len(starts) < len(case.runs):
        headline = f"The data do not show that the embeddings encode {case.axis.name}"
        if all(run.series["probe_above_chance"].points[-1].value for run in case.runs):
            headline = "The probe is above chance now, but for too few checkpoints to be sure"
        return False, Claim(topic="learning", headline=headline, evidence=evidence)
    headline = (
        f"The embeddings start to encode {case.axis.name} {case.between(case.learning_onset)}"
    )
    first = case.runs[0].series["probe_accuracy"].points[0]
    if all(position.step == first.step for position in starts):
        when = "already at the first checkpoint"
        if case.kind == "continued":
            when = f"already at {case.start}"
            own = case.ends("probe_accuracy")[0]
            evidence = f"There its held-out accuracy is {figure(own)}. {evidence}"
        elif case.is_trained_here and not first.step:
            when = "even before training"
        headline = f"The probe reads {case.axis.name} {when}"
    step = median_low(position.step for position in starts)
    return True, Claim(topic="learning", headline=headline, evidence=evidence, step=step)


def special_unit(case: Case) -> Verdict:
    unit, rotated = case.last("probe_unit_accuracy"), case.last("probe_rotated_accuracy")
    runs = case.read("probe_unit_accuracy", "probe_rotated_accuracy", steps=[unit.step])
    special = sum(has_special_unit(run, unit.step) for run in runs)
    evidence = (
        f"The leading unit alone gives {figure(unit)}, the leading unit of randomly rotated "
        f"embeddings {figure(rotated)}. The real one is "
        + (f"clearly better {case.in_seeds(special)}." if special else "not clearly better.")
    )
    if special == len(case.runs):
        headline = f"One unit stands out as the {case.axis.name} unit"
    elif special:
        headline = f"Only some seeds have a unit for {case.axis.name}"
    else:
        headline = "No single unit is special"
    claim = Claim(topic="unit", headline=headline, evidence=evidence, step=unit.step)
    return special == len(case.runs), claim


def phases(case: Case) -> Verdict:
    formed = [p.formation_end for p in case.phases if p.formation_end]
    consolidated = [p.consolidation_end for p in case.phases if p.consolidation_end]
    evidence = " ".join(
        f"{name} ends at {case.when(*ends)} {case.in_seeds(len(ends))}."
        if ends
        else f"{name} has not ended."
        for name, ends in (("Formation", formed), ("Consolidation", consolidated))
    )
    skipped = sum(map(_skips_consolidation, case.runs, case.phases))
    evidence += f" The unit gains nothing clear in between {case.in_seeds(skipped)}." * bool(
        skipped
    )
    holds = len(consolidated) == len(case.runs) and not skipped
    headline = "Training passes through three phases" if holds else "Not all phases are reached"
    if not holds and len(consolidated) > skipped:
        headline = "Only some seeds pass through all three phases"
    return holds, Claim(topic="phases", headline=headline, evidence=evidence)


def _skips_consolidation(run: RunResults, own: Phases) -> bool:
    """Noise alone often keeps the unit short of its final accuracy for a checkpoint or two."""
    if not (own.formation_end and own.consolidation_end):
        return False
    accuracy = run.series["probe_unit_accuracy"].by_step()
    formed, consolidated = accuracy[own.formation_end.step], accuracy[own.consolidation_end.step]
    return (formed.high or 1) >= (consolidated.value or 0)


def asymmetry(case: Case) -> Verdict:
    unit, rest = case.last("asymmetry_unit"), case.last("asymmetry_rest")
    a, b = (group.name for group in case.axis.groups)
    evidence = (
        f"Distance from the mean word, {b} minus {a}, in standard deviations: {figure(unit)} "
        f"on the unit and {figure(rest)} on the other units. The paper's asymmetry needs both "
        "intervals to exclude 0, on opposite sides."
    )
    headline, holds = "The paper's asymmetry between the groups is not established", False
    for on_unit, on_rest, sides in (
        (b, a, above(unit, 0) and below(rest, 0)),
        (a, b, below(unit, 0) and above(rest, 0)),
    ):
        if sides:
            headline = f"The unit marks {on_unit} words, and the other units {on_rest} words"
            holds = True
    return holds, Claim(topic="asymmetry", headline=headline, evidence=evidence, step=unit.step)


def has_special_unit(run: RunResults, step: int) -> bool:
    """Whether the leading unit's interval lies well above that of the rotation control."""
    unit = run.series["probe_unit_accuracy"].by_step().get(step)
    rotated = run.series["probe_rotated_accuracy"].by_step().get(step)
    return bool(unit and rotated and (unit.low or 0) > (rotated.high or 1) + _LUCKY_ROTATION)
