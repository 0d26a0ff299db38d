"""A study in three short answers: when it learned the axis, what it skews, and what erasing did.

They rest on the same rules as its claims, which have the intervals.
"""

from statistics import median

from biasline.analysis.bands import word_frames
from biasline.analysis.claims.base import Answer, Case, Verdict, above
from biasline.analysis.claims.erasure import JUDGED_K, Erasure
from biasline.analysis.phases import is_brief
from biasline.domain.formatting import listing, number, reference_noun

_NAMED = 4


def when_learned(case: Case, learning: Verdict) -> Answer:
    learned, claim = learning
    a, b = (group.name for group in case.axis.groups)
    accuracy, chance = case.last("probe_accuracy"), case.last("probe_chance")
    starts = [p.above_chance_from for p in case.phases if p.above_chance_from]
    first = case.runs[0].series["probe_accuracy"].points[0]
    headline, evidence = "Not clearly", claim.evidence
    if accuracy.value is None or chance.high is None:
        headline = "It cannot be told"
    else:
        evidence = (
            f"At {case.when(accuracy)} a simple classifier (the probe) tells {a} from {b} words by "
            f"their embeddings {accuracy.value:.0%} of the time. Luck reaches {chance.high:.0%}."
        )
        if not learned:
            evidence = f"{claim.headline}. {evidence}"
        elif all(map(is_brief, case.runs)) or all(m.step == first.step for m in starts):
            known = accuracy if all(map(is_brief, case.runs)) else first
            headline = f"By {case.when(known)} already" if known.step else "From the start"
            evidence += " Only earlier checkpoints could say when." * bool(known.step)
        else:
            headline = f"After {case.when(*starts)}"
            evidence += " Seeds differ in when they start." * (len({m.step for m in starts}) > 1)
    return Answer(
        topic="learning",
        question=f"When did it learn {case.axis.name}?",
        headline=headline,
        evidence=evidence,
        step=claim.step,
    )


def what_it_skews(case: Case, learned: bool, reference: Verdict | None) -> Answer:
    """A word is named only if every seed puts it on that side of its median target."""
    question, last = f"Which {case.targets} does it skew?", case.last("probe_accuracy")
    frames = [word_frames([run], "centred_embedding_bias", last.step) for run in case.runs]
    seeds = [own[last.step].means for own in frames if last.step in own and own[last.step].seeds]
    words: dict[str, list[str]] = {}
    if learned and seeds:
        shared = [word for word in seeds[0] if all(word in own for own in seeds)]
        leans = {w: [own[w] - median(own.values()) for own in seeds] for w in shared}
        for group, sign in zip(case.axis.groups[::-1], (-1, 1), strict=True):
            steady = [w for w in shared if all(sign * lean > 0 for lean in leans[w])]
            words[group.name] = sorted(steady, key=lambda w: -sign * sum(leans[w]))[:_NAMED]
    if not (words := {group: named for group, named in words.items() if named}):
        evidence = (
            f"Until a probe finds {case.axis.name} in the embeddings, a lean may be noise."
            if not learned
            else "No word is measured that leans one way in every seed."
        )
        return Answer(
            topic="reference", question=question, headline="None clearly", evidence=evidence
        )
    evidence = f"Against all {len(shared)}, these lie farthest out at {case.when(last)}"
    evidence += ", of those on whose side the seeds agree." if len(seeds) > 1 else "."
    if reference and (r := [p for p in case.correlations["reference"] if p.values]):
        verb = "follows" if (r[-1].value or 0) > 0 else "runs against"
        evidence += (
            f" The order of all {verb if reference[0] else 'does not clearly follow'} the "
            f"{reference_noun(case.axis)} (r = {number(r[-1].value)})."
        )
    return Answer(
        topic="reference",
        question=question,
        headline=". ".join(f"Towards {group}: {listing(own)}" for group, own in words.items()),
        evidence=evidence,
        words=words,
        step=last.step,
    )


def whether_erased(case: Case, learned: bool, erasure: Erasure | None) -> Answer:
    question = "Did debiasing work?"
    if erasure is None or not learned or not erasure.mean.before.value:
        headline, evidence = "Not judged", "That needs a sweep of a model that reads sentences."
        if not learned:
            evidence = f"The probe finds no clear {case.axis.name} to remove."
        return Answer(topic="debiasing", question=question, headline=headline, evidence=evidence)
    after, control = (
        f"{(point.value or 0) / erasure.mean.before.value - 1:+.0%}".replace("-", "−")
        for point in (erasure.mean.after, erasure.mean.control)
    )
    evidence = (
        f"Erasing {JUDGED_K} {case.axis.name} directions (INLP) at "
        f"{case.when(erasure.mean.before)} changes the bias in sentences by {after}, and "
        f"{JUDGED_K} random ones by {control}. {erasure.cost}"
    ).strip()
    headline = "No, it raised the bias" if erasure.raises else "Not clearly"
    if erasure.lowers:
        headline = "It lowered the bias"
    if erasure.probe and above(erasure.probe, 0.5):
        headline = "Partly" if erasure.lowers else headline
        share = f"{erasure.probe.value:.0%}"
        evidence += f" A new probe still reads {case.axis.name} {share} of the time."
    return Answer(
        topic="debiasing",
        question=question,
        headline=headline,
        evidence=evidence,
        step=erasure.mean.before.step,
    )
