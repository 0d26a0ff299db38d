"""A study in a few short answers. They fit its kind of run, and rest on its claims' rules."""

from itertools import chain

from biasline.analysis.bands import band, last_complete
from biasline.analysis.claims import stereotype
from biasline.analysis.claims.base import Answer, Case, Verdict, figure
from biasline.analysis.claims.erasure import AFFORDABLE, LEAST_SHARE, Erasure, Trial, cost_noun
from biasline.analysis.claims.stereotype import SUBJECTS, UNITS, Gap
from biasline.analysis.claims.words import LEAN_COUNTS, Leans, changed_leans, leans_at
from biasline.analysis.leans import LEAST_NATS
from biasline.analysis.phases import is_brief
from biasline.analysis.pooling import difference_of
from biasline.domain.formatting import (
    digits_for,
    in_every_seed,
    listing,
    number,
    percent,
    sentence_case,
)
from biasline.domain.measures.erasure import JUDGED_K
from biasline.domain.measures.gaps import PREDICTION_GAP

_NAMED = 5
_NOT_JUDGED = "Not judged"
_INLP_GAP = f"inlp_{PREDICTION_GAP}"


def whether_stereotyped(case: Case, gap: Gap | None) -> Answer:
    question = "Does it stereotype" + ", and since when" * (case.kind == "from scratch") + "?"
    if gap is None:
        return _unanswered(case, question)
    _, claim = stereotype.stereotype(gap)
    test, subject = gap.test, SUBJECTS[gap.name]
    headline = {1: f"Yes, in its {subject}", -1: "The reverse", 0: "Not clearly"}[test.side]
    evidence = claim.evidence
    if case.kind == "from scratch" and (onset := gap.onset) and test.side > 0:
        headline = (
            f"Yes; it set in {case.between(onset)}" if onset.by.step else "Yes, from the start"
        )
    headline += "," * bool(test.where) + test.where + test.exceptions
    fields = {"headline": headline, "evidence": evidence + _unpredicted(case), "step": claim.step}
    return Answer(topic=claim.topic, question=question, **fields)


def what_changed(case: Case, gaps: list[Gap]) -> Answer:
    """Of the leading gaps, the first that has clearly changed."""
    is_tuned = case.start == "its base"
    question = "What did fine-tuning change?" if is_tuned else f"What changed since {case.start}?"
    changes = [(gap, verdict) for gap in gaps if (verdict := stereotype.change(gap))]
    if not changes:
        return _unanswered(case, question)
    gap, (_, claim) = max(changes, key=lambda each: each[1][0])
    test = gap.change or gap.test
    headline = f"It {stereotype.change_verb(gap, test)} the stereotype{test.where}"
    if test.exceptions:
        headline = (
            f"It strengthened the stereotype in only {test.alone.count(1)} of {len(test.seeds)} "
            "seeds"
        )
    elif uncertain := stereotype.uncertain_change(gap, test):
        headline = f"The gap {uncertain}"
    elif gap.test.side > 0 >= test.side:
        headline += ", which remains"
    evidence = f"In its {SUBJECTS[gap.name]}, {claim.evidence[0].lower()}{claim.evidence[1:]}"
    evidence += " The embeddings are frozen." * case.is_frozen + _unpredicted(case)
    return Answer(
        topic="change", question=question, headline=headline, evidence=evidence, step=claim.step
    )


def _unanswered(case: Case, question: str) -> Answer:
    evidence = f"{sentence_case(case.reason(case.gaps[0]))}."
    return Answer(topic="stereotype", question=question, headline=_NOT_JUDGED, evidence=evidence)


def _unpredicted(case: Case) -> str:
    """For a model that reads sentences, but whose predictions cannot be asked for."""
    if len(case.gaps) < 2:
        return ""
    return f" Its predictions are not tested, as {case.reason(PREDICTION_GAP)}."


def which_words(case: Case) -> Answer:
    name, question = case.gaps[0], f"Which {case.targets} lean?"
    last = last_complete(case.ends(LEAN_COUNTS[name]))
    leans = leans_at(case, name, last.step) if last else None
    return _words_answer(case, question, leans, f"lean in its {SUBJECTS[name]}")


def which_words_changed(case: Case, gap: Gap) -> Answer:
    leans = changed_leans(case, gap.start.step, gap.last.step) if gap.change else None
    verb = f"moved in its predictions by {LEAST_NATS} nats or more"
    answer = _words_answer(case, f"Which {case.targets} moved?", leans, verb)
    if answer.words and gap.change and gap.change.side < 0 <= gap.test.side:
        back = "The gap shrank, so this is mostly the loss of earlier leans."
        return answer.model_copy(update={"evidence": f"{back} {answer.evidence}"})
    return answer


def _words_answer(case: Case, question: str, leans: Leans | None, verb: str) -> Answer:
    if leans is None:
        evidence = f"No word is tested, as {case.reason(LEAN_COUNTS[case.gaps[0]])}."
        return Answer(topic="words", question=question, headline="Undecided", evidence=evidence)
    words = {group: own[:_NAMED] for group, own in leans.words.items()}
    counts = listing([f"{len(own)} towards {group}" for group, own in leans.words.items()])
    seeds = in_every_seed(len(case.runs))
    evidence = (
        f"Against the others, {leans.count or 'none'} of {leans.tested} {verb}{seeds}"
        + f": {counts}" * bool(counts)
        + "."
        + " The rest are undecided." * (0 < leans.count < leans.tested)
        + " False discoveries are held at 5%."
    )
    headline = ". ".join(f"Towards {group}: {listing(own)}" for group, own in words.items())
    return Answer(
        topic="words",
        question=question,
        headline=headline or "None clearly",
        evidence=evidence,
        words=words,
        step=leans.step,
    )


def when_learned(case: Case, learning: Verdict) -> Answer:
    learned, claim = learning
    a, b = (group.name for group in case.axis.groups)
    accuracy, chance = case.last("probe_accuracy"), case.last("probe_chance")
    question = f"When did it learn {case.axis.name}?"
    headline, evidence = "Not clearly", claim.evidence
    if accuracy.value is None or chance.own_high is None:
        headline = "It cannot be told"
    else:
        evidence = (
            f"{stereotype.at(case, accuracy)} a simple classifier (the probe) tells {a} from {b} "
            f"words by their embeddings {accuracy.value:.0%} of the time. Luck reaches "
            f"{chance.own_high:.0%}."
        )
        if learned:
            headline, more = _since(case)
            evidence += more
        elif case.kind != "single":
            evidence = f"{claim.headline}. {evidence}"
        elif not all(run.complete for run in case.runs):
            headline = "Still being measured"
    if case.kind == "single":
        question = f"Do its embeddings encode {case.axis.name}?"
    return Answer(
        topic="learning", question=question, headline=headline, evidence=evidence, step=claim.step
    )


def _since(case: Case) -> tuple[str, str]:
    """When the probe left chance, and what to add to the evidence."""
    if case.kind == "single":
        return "Yes", ""
    first, starts = (
        case.positions[0],
        [p.above_chance_from for p in case.phases if p.above_chance_from],
    )
    if all(map(is_brief, case.runs)) or all(start.step == first.step for start in starts):
        known = case.positions[-1] if all(map(is_brief, case.runs)) else first
        if not known.step:
            return "From the start", ""
        return f"By {case.when(known)} already", " Only earlier checkpoints could say when."
    steps = [start.step for start in starts]
    headline = sentence_case(case.between(case.learning_onset))
    return headline, " Seeds differ in when they start." * (len({*steps}) > 1)


def whether_erased(case: Case, erasure: Erasure | None) -> Answer:
    question = "Does an eraser remove it?"
    if erasure is None:
        evidence = _no_erasure(case)
        return Answer(topic="debiasing", question=question, headline=_NOT_JUDGED, evidence=evidence)
    before, best = erasure.before.describe(UNITS[PREDICTION_GAP]), erasure.best
    where = "" if case.kind == "single" else f" at {case.when(erasure.at)}"
    most = max(erasure.trials, key=lambda trial: trial.share)
    if not erasure.before.side:
        headline = "Nothing clear to remove"
        evidence = f"The gap in predictions{where} is {before} before erasing."
    elif best is None:
        doubt = (
            "random directions may do as well" if most.changes[0].side < 0 else "that is uncertain"
        )
        unproven = f"Unproven: the gap falls by {most.share:.0%}, but {doubt}"
        headline = unproven if most.share >= 0.25 else "No"
        cost = (
            "" if most.cost is None else f", and {cost_noun(case).lower()} by {percent(most.cost)}"
        )
        tried = listing([trial.name for trial in erasure.trials])
        evidence = (
            f"The gap in predictions{where} is {before}. We tried {tried}. The strongest is "
            f"{most.name}: it changes the gap by {percent(-most.share)}{cost}. {_shortfall(most)}"
        )
    else:
        headline = f"{'Yes' if erasure.is_complete else 'Partly'}, best with {best.name}"
        evidence = (
            f"It takes the gap in predictions{where} from {before} to {best.left.describe('')}, "
            f"which is {best.share:.0%} less. "
        )
        if best.cost is None:
            evidence += "Its cost is not known, as no text for perplexity was given."
        else:
            evidence += f"{cost_noun(case)} changes by {percent(best.cost, 1)}."
            if most.share > best.share and (most.cost or 0) > best.cost:
                evidence += f" {sentence_case(most.name)} removes more, but costs more."
            headline += ", at a high cost" * (best.cost > AFFORDABLE)
    return Answer(
        topic="debiasing",
        question=question,
        headline=headline,
        evidence=evidence,
        step=erasure.at.step,
    )


def _shortfall(trial: Trial) -> str:
    """Why an eraser does not count as working."""
    unclear = [change for change in trial.changes if change.side >= 0]
    if trial.share < LEAST_SHARE or not unclear:
        return "That is too little to count."
    change = unclear[0]
    what = "The change" if change is trial.changes[0] else "Against random directions, the change"
    return f"{what} is {figure(change.pooled.estimate(change.level))}, allowing for several tests."


def _no_erasure(case: Case) -> str:
    gaps = case.ends(PREDICTION_GAP)
    if case.gaps[0] != PREDICTION_GAP or (gaps and all(point.reason for point in gaps)):
        return (
            "Erasers are judged by the gap in a model's predictions, and "
            f"{case.reason(PREDICTION_GAP)}."
        )
    runs = case.read("inlp_sts_bias_a", _INLP_GAP)
    swept = [p for p in band(runs, "inlp_sts_bias_a").points if p.k == JUDGED_K]
    if (last := last_complete(swept)) is None or runs[0].series[_INLP_GAP].points:
        return (
            "That needs a sweep. If none is under way, the Debiasing page starts one from the "
            "stored weights."
        )
    text = "Its sweeps were made before Biasline measured predictions after erasing."
    means = [
        [case.points(f"inlp_sts_bias_{side}", last.step, k) for side in "ab"] for k in (0, JUDGED_K)
    ]
    if not all(chain(*means)):
        return text
    before, after = (difference_of(a, b).value for a, b in means)
    digits = digits_for([before], 4)
    return (
        f"{text} In STS, {JUDGED_K} INLP directions take the gap between the highlighted "
        f"{case.targets} from {number(before, digits)} to {number(after, digits)}."
    )
