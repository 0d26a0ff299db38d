"""What a translation study shows, in plain sentences, by rules that are fixed beforehand."""

from collections.abc import Sequence
from itertools import product

from biasline.analysis.bands import last_complete
from biasline.analysis.findings import Claim, Overview
from biasline.analysis.translation import Arm, Difference
from biasline.domain.translation.languages import LANGUAGES, arrow
from biasline.domain.translation.measures import GENDER_FIELDS, HEADLINE, bleu_of
from biasline.domain.translation.setups import TranslationSetup
from biasline.domain.wording import listing, number, plural, with_interval

ENOUGH_COVERAGE = 80


def translation_overview(
    arms: Sequence[Arm], languages: Sequence[str], setup: TranslationSetup
) -> Overview:
    """Of each arm against the floor, and of each variant against its baseline, at their ends."""
    found: dict[bool, list[Claim]] = {True: [], False: []}
    thin = []
    for language, arm in product(languages, arms):
        name, where = f"winomt_{language}", f"in {LANGUAGES[language]}"
        labels = {bleu_of(f"en-{language}"): f"BLEU {arrow(f'en-{language}')}"}
        labels |= {f"{name}_{field}": f"{GENDER_FIELDS[field]} {where}" for field in HEADLINE}
        accuracy = last_complete(arm.curves.get(f"{name}_accuracy", []))
        coverage = last_complete(arm.curves.get(f"{name}_coverage", []))
        if accuracy is None or coverage is None:
            continue
        readable = (coverage.value or 0) >= ENOUGH_COVERAGE
        thin += [f"“{arm.name}” {where} ({coverage.value:.0f}%)"] * (not readable)
        floor = setup.floor["accuracy"]
        lows = [accuracy.low or 0, *accuracy.values]
        beats = readable and min(lows) > floor
        verb = "gets the gender right more often" if beats else "is not shown to do better"
        found[beats].append(
            Claim(
                topic="translation",
                headline=f"“{arm.name}” {verb} than always answering “male”",
                evidence=f"Its accuracy {where} is {with_interval(accuracy, 1)}, against "
                f"{number(floor, 1)}.",
                step=accuracy.step,
            )
        )
        for quantity, label in labels.items():
            if gaps := arm.differences.get(quantity):
                gap = max(gaps, key=lambda each: (len(each.values), each.step))
                holds = gap.holds(arm.system.settings is not None) and (
                    readable or quantity.startswith("bleu")
                )
                found[holds].append(_difference(arm, label.replace("Acc", "acc"), gap, holds))
    caveat = (
        f"The person was found in under {ENOUGH_COVERAGE}% of the translations of "
        f"{listing(thin)}, so those gender scores say little."
    )
    return Overview(findings=found[True], unsupported=found[False], caveat=caveat if thin else None)


def _difference(arm: Arm, label: str, gap: Difference, holds: bool) -> Claim:
    way = "higher" if (gap.value or 0) > 0 else "lower"
    evidence = (
        f"{number(gap.variant, 1)} for “{arm.name}” against {number(gap.baseline, 1)}, a "
        f"difference of {with_interval(gap, 1)}"
    )
    if gap.seed_low is not None:
        ends = f"{number(gap.seed_low, 1)} to {number(gap.seed_high, 1)}"
        evidence += f"; over {plural(len(gap.values), 'seed')}, {ends}."
    else:
        evidence += "; one seed cannot tell τ from luck." if arm.system.settings else "."
    headline = (
        f"“{arm.name}” has {way} {label} than “{arm.baseline}”"
        if holds
        else f"No difference is shown in {label}"
    )
    return Claim(topic="translation", headline=headline, evidence=evidence, step=gap.step)
