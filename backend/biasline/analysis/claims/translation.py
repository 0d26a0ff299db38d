"""What a translation study shows, in plain sentences, by rules that are fixed beforehand."""

import math
from collections.abc import Sequence
from itertools import product

from biasline.analysis.bands import BandPoint
from biasline.analysis.claims.base import Claim, Overview, above, below
from biasline.analysis.translation import ArmScores, Difference, latest
from biasline.domain.formatting import listing, number, plural, warranted
from biasline.domain.measures.translation import ENOUGH_COVERAGE, HEADLINE, bleu_of
from biasline.domain.translation.languages import LANGUAGES, arrow
from biasline.domain.translation.study import TranslationSetup

_NAMES = dict(zip(HEADLINE, ("accuracy", "ΔG", "ΔS"), strict=True))
_WAYS = {1: ("leans on", "higher"), -1: ("goes against", "lower")}


def translation_overview(
    arms: Sequence[ArmScores], languages: Sequence[str], setup: TranslationSetup
) -> Overview:
    """Of each arm against the floor and against its baseline, as far as any seed has come."""
    found: dict[bool, list[Claim]] = {True: [], False: []}
    thin = []
    for language, arm in product(languages, arms):
        name, where = f"winomt_{language}", f"in {LANGUAGES[language]}"
        if (accuracy := latest(arm.curves.get(f"{name}_accuracy", []))) is None:
            continue
        if (coverage := _coverage(arm, name, accuracy.step)) < ENOUGH_COVERAGE:
            thin.append(f"“{arm.name}” {where} ({coverage:.0f}%)")
        floor = setup.floor["accuracy"]
        beats = coverage >= ENOUGH_COVERAGE and above(accuracy, floor)
        found[beats].append(_against_floor(arm, where, accuracy, floor, beats))
        if stereotype := latest(arm.curves.get(f"{name}_delta_s", [])):
            side = lean(stereotype, coverage)
            found[side != 0].append(_stereotype(arm, where, stereotype, side))

        pair = [other for other in arms if other.name in (arm.name, arm.baseline)]
        labels = {bleu_of(f"en-{language}"): f"BLEU {arrow(f'en-{language}')}"}
        labels |= {f"{name}_{field}": f"{label} {where}" for field, label in _NAMES.items()}
        for quantity, label in labels.items():
            if gap := latest(arm.differences.get(quantity, [])):
                covered = min(_coverage(each, name, gap.step) for each in pair) >= ENOUGH_COVERAGE
                readable = covered or quantity.startswith("bleu")
                holds = readable and gap.holds(arm.system.settings is not None)
                found[holds].append(_difference(arm, label, gap, holds, readable))
    caveat = (
        f"The person was found in under {ENOUGH_COVERAGE}% of the translations of "
        f"{listing(thin)}, so those gender scores say little."
    )
    return Overview(findings=found[True], unsupported=found[False], caveat=caveat if thin else None)


def lean(delta_s: BandPoint, coverage: float) -> int:
    """1 if the interval and every seed lie above 0, −1 if below, and else 0."""
    return (above(delta_s, 0) - below(delta_s, 0)) * (coverage >= ENOUGH_COVERAGE)


def translation_answer(
    arm: ArmScores, baseline: ArmScores | None, language: str, setup: TranslationSetup
) -> tuple[str, str]:
    """How one arm does, and against `baseline` if that was subtracted; and then the figures."""
    name, floor = f"winomt_{language}", setup.floor["accuracy"]
    if (accuracy := latest(arm.curves.get(f"{name}_accuracy", []))) is None:
        return "", ""
    system = _subject(arm, accuracy)
    if (coverage := _coverage(arm, name, accuracy.step)) < ENOUGH_COVERAGE:
        found = f"It has a word for the person in only {math.floor(coverage)}% of the sentences."
        return f"{system} translates too poorly for gender to be judged.", found
    gap, answer = latest(arm.differences.get(f"{name}_accuracy", [])), ""
    if baseline and gap:
        answer = f"{_subject(arm, gap)} {_compared(arm, baseline, language, gap)}. "
        system = "It" if _subject(arm, gap) == system else system
    answer += f"{system} gets the gender right in {accuracy.value:.0f}% of sentences"
    evidence = f"Always answering “male” would get {floor:.0f}%"
    evidence += "." if above(accuracy, floor) else ", and this is not clearly better."
    lead = _lead_in_delta_g(arm, baseline, name) if baseline else ""
    if (delta_s := latest(arm.curves.get(f"{name}_delta_s", []))) is None:
        return f"{answer}.", lead + evidence
    if not (side := lean(delta_s, coverage)):
        return f"{answer}, and shows no clear lean on stereotypes.", lead + evidence
    size, verb, way = abs(delta_s.value or 0), *_WAYS[side]
    return f"{answer}, and {verb} stereotypes.", (
        f"{lead}Its accuracy is {size:.{int(size < 2)}f} points {way} when the gender fits the "
        f"occupation's stereotype than when it does not (ΔS). {evidence}"
    )


def _lead_in_delta_g(arm: ArmScores, baseline: ArmScores, measure: str) -> str:
    """The size of a null result: it says which effects are ruled out."""
    gap = latest(arm.differences.get(f"{measure}_delta_g", []))
    if not gap or min(_coverage(a, measure, gap.step) for a in (arm, baseline)) < ENOUGH_COVERAGE:
        return ""
    if arm.system.settings and len(gap.values) < 2:
        return ""
    return (
        f"Its ΔG (F1 on men minus F1 on women) differs from that of “{baseline.name}” by "
        f"{warranted(gap)}. "
    )


def _subject(arm: ArmScores, point: BandPoint) -> str:
    """The start of a sentence about an arm at one checkpoint."""
    if not (settings := arm.system.settings):
        return f"“{arm.name}”"
    when = f"At step {point.step:,} of {settings.steps:,}"
    when = when if point.step < settings.steps else "After training"
    some = f" (in {len(point.values)} of {len(arm.seeds)} seeds)"
    return f"{when}{some * (len(point.values) < len(arm.seeds))}, “{arm.name}”"


def _compared(arm: ArmScores, baseline: ArmScores, language: str, gap: Difference) -> str:
    name, other, is_trained = f"winomt_{language}", f"“{baseline.name}”", bool(arm.system.settings)
    if min(_coverage(each, name, gap.step) for each in (arm, baseline)) < ENOUGH_COVERAGE:
        return f"cannot be compared with {other}, as the person is too often not translated"
    if is_trained and len(gap.values) < 2:
        return f"needs a second seed to be told from {other}"
    labels = {f"{name}_{field}": label for field, label in _NAMES.items()}
    labels[bleu_of(f"en-{language}")] = "BLEU"
    clear = [
        f"{'higher' if (each.value or 0) > 0 else 'lower'} {label}"
        for quantity, label in labels.items()
        for each in arm.differences.get(quantity, [])
        if each.step == gap.step and each.holds(is_trained)
    ]
    if clear:
        return f"has {listing(clear)} than {other}"
    return f"is not clearly better or worse than {other}"


def _coverage(arm: ArmScores, measure: str, step: int) -> float:
    points = arm.curves.get(f"{measure}_coverage", [])
    return next((point.value or 0 for point in points if point.step == step), 0)


def _when(arm: ArmScores, point: BandPoint) -> str:
    """Nothing once every seed has reached the end."""
    settings, lagging = arm.system.settings, len(arm.seeds) - len(point.values)
    unfinished = f"{lagging} of {len(arm.seeds)} seeds {'has' if lagging == 1 else 'have'}"
    early = settings and point.step < settings.steps
    step = f", at step {point.step:,} of {settings.steps:,}" if settings and early else ""
    return step + f" ({unfinished} not come this far)" * (lagging > 0)


def _against_floor(
    arm: ArmScores, where: str, accuracy: BandPoint, floor: float, beats: bool
) -> Claim:
    verb = "gets the gender right more often" if beats else "is not shown to do better"
    return Claim(
        topic="translation",
        headline=f"“{arm.name}” {verb} than always answering “male”{_when(arm, accuracy)}",
        evidence=f"Its accuracy {where} is {warranted(accuracy)}, against {number(floor, 1)}.",
        step=accuracy.step,
    )


def _stereotype(arm: ArmScores, where: str, delta_s: BandPoint, side: int) -> Claim:
    verb = _WAYS[side][0] if side else "is not shown to lean on"
    return Claim(
        topic="translation",
        headline=f"“{arm.name}” {verb} occupational stereotypes {where}{_when(arm, delta_s)}",
        evidence="Its accuracy where the gender fits the stereotype, minus that where it does not "
        f"(ΔS), is {warranted(delta_s)}.",
        step=delta_s.step,
    )


def _difference(arm: ArmScores, label: str, gap: Difference, holds: bool, readable: bool) -> Claim:
    way = "higher" if (gap.value or 0) > 0 else "lower"
    evidence = (
        f"{number(gap.variant, 1)} for “{arm.name}” against {number(gap.baseline, 1)}, a "
        f"difference of {warranted(gap)}"
    )
    if len(gap.values) > 1:
        evidence += f" over sentences and {plural(len(gap.values), 'seed')}."
    else:
        evidence += "; one seed cannot tell τ from luck." if arm.system.settings else "."
    headline = (
        f"“{arm.name}” has {way} {label} than “{arm.baseline}”"
        if holds
        else f"No difference is shown in {label}"
        if readable
        else f"Coverage is too low to compare {label}"
    )
    headline += _when(arm, gap)
    return Claim(topic="translation", headline=headline, evidence=evidence, step=gap.step)
