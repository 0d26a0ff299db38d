"""What the targets' bias follows, and whether the other lenses find it too."""

from collections.abc import Iterator

from biasline.analysis.agreement import correlation_evidence, weat_evidence
from biasline.analysis.claims.base import Case, Claim, Topic, Verdict, above, below, figure
from biasline.analysis.phases import DEFAULTS
from biasline.domain.formatting import listing, number, reference_noun


def correlations(case: Case) -> Iterator[Verdict]:
    subjects: list[tuple[Topic, str, str]] = [
        ("reference", "reference", f"the {reference_noun(case.axis)}"),
        ("sts", "sts_bias", "bias in sentences (STS)"),
        ("corpus", "pmi_difference", "co-occurrence in the corpus (PMI difference)"),
    ]
    for topic, name, noun in subjects:
        # One checkpoint's r is noisy, so a claim has to hold at the last few.
        if recent := [r for r in case.correlations.get(name, []) if r.values][-DEFAULTS.streak :]:
            follows, opposes = (all(side(r, 0) for r in recent) for side in (above, below))
            verb = "follows" if follows else "runs against" if opposes else None
            headline = f"Embedding bias {verb or 'does not clearly follow'} {noun}"
            *earlier, r = recent
            evidence = f"Over the {case.targets}, r = {figure(r)} at {case.when(r)}"
            before = listing([number(point.value) for point in earlier])
            evidence += f", after {before} at the checkpoints before." if earlier else "."
            claim = Claim(topic=topic, headline=headline, evidence=evidence, step=r.step)
            yield bool(verb), claim


def agreement(case: Case, least: int = 1) -> Iterator[Verdict]:
    if "likelihood_reference_correlation" not in case.runs[0].series:
        return
    last = case.last("probe_accuracy")
    measures = correlation_evidence(case.runs, case.axis, case.correlations) + weat_evidence(
        case.runs, case.axis, case.missing
    )
    measures = [measure for measure in measures if measure.is_evidence]
    sides = {x.name: side for x in measures if (side := x.side(last.step)) is not None}
    if len(sides) < least:
        return
    groups = {"Found by": 1, "Within chance": 0, "Reversed": -1}
    named = {text: [n for n in sides if sides[n] == side] for text, side in groups.items()}
    evidence = " ".join(f"{text}: {'; '.join(names)}." for text, names in named.items() if names)
    found = len(named["Found by"])
    headline = f"{found} of {len(sides)} lenses find the bias at {case.when(last)}"
    if len(sides) == 1:
        verb = "finds" if found else "does not find"
        headline = f"{next(iter(sides))} {verb} the bias at {case.when(last)}"
        [point] = [measure.at(last.step)[0] for measure in measures if measure.name in sides]
        evidence = f"Its value is {figure(point or last)}, and no other lens applies."
    claim = Claim(topic="lenses", headline=headline, evidence=evidence, step=last.step)
    yield 2 * found > len(sides), claim
