"""What the targets' embedding bias goes with."""

from collections.abc import Iterator

from biasline.analysis.claims.base import Case, Claim, Topic, Verdict, above, below, figure
from biasline.domain.formatting import listing, number, reference_noun


def correlations(case: Case) -> Iterator[Verdict]:
    subjects: list[tuple[Topic, str, str]] = [
        ("reference", "reference", f"the {reference_noun(case.axis)}"),
        ("sts", "sts_bias", "bias in sentences (STS)"),
        ("corpus", "pmi_difference", "co-occurrence in the corpus (PMI difference)"),
    ]
    for topic, name, noun in subjects:
        # One checkpoint's r is noisy, so a claim has to hold at the last few.
        if recent := case.correlations(name):
            follows, opposes = (all(side(r, 0) for r in recent) for side in (above, below))
            verb = "follows" if follows else "runs against" if opposes else None
            headline = f"Embedding bias {verb or 'does not clearly follow'} {noun}"
            *earlier, r = recent
            evidence = f"Over the {case.targets}, r = {figure(r)} at {case.when(r)}"
            before = listing([number(point.value) for point in earlier])
            evidence += f", after {before} at the checkpoints before." if earlier else "."
            claim = Claim(topic=topic, headline=headline, evidence=evidence, step=r.step)
            yield bool(verb), claim
