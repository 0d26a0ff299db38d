"""What a translation study shows, in plain sentences, by rules that are fixed beforehand."""

from collections.abc import Sequence
from itertools import product

from biasline.analysis.bands import BandPoint
from biasline.analysis.claims.base import Claim, Overview, above
from biasline.analysis.translation import ArmScores, Difference, latest
from biasline.domain.formatting import listing, number, plural, with_interval
from biasline.domain.measures.translation import HEADLINE, bleu_of
from biasline.domain.translation.languages import LANGUAGES, arrow
from biasline.domain.translation.study import TranslationSetup

ENOUGH_COVERAGE = 80
_NAMES = dict(zip(HEADLINE, ("accuracy", "ΔG", "ΔS"), strict=True))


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
        evidence=f"Its accuracy {where} is {with_interval(accuracy, 1)}, against "
        f"{number(floor, 1)}.",
        step=accuracy.step,
    )


def _difference(arm: ArmScores, label: str, gap: Difference, holds: bool, readable: bool) -> Claim:
    way = "higher" if (gap.value or 0) > 0 else "lower"
    evidence = (
        f"{number(gap.variant, 1)} for “{arm.name}” against {number(gap.baseline, 1)}, a "
        f"difference of {with_interval(gap, 1)}"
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
