"""A study's findings in plain sentences, computed from its results.

Every rule here is fixed in advance. A claim is a finding only if its 95% interval supports it;
otherwise it is listed as unsupported, with its figures. Predictions and embeddings each get their
own verdict, and there is no vote among measures.
"""

from dataclasses import replace

from biasline.analysis.bands import farthest
from biasline.analysis.claims import answers, bias, representation, stereotype
from biasline.analysis.claims.base import Answer, Case, Overview, Verdict
from biasline.analysis.claims.erasure import ERASURE_SERIES, debiasing, erasure_of
from biasline.analysis.claims.stereotype import Gap
from biasline.analysis.claims.words import CHANGE_ARRAYS, LEAN_ARRAYS, LEAN_COUNTS
from biasline.analysis.correlations import CORRELATION_ARRAYS
from biasline.analysis.phases import PHASE_SERIES, is_brief
from biasline.domain.formatting import listing
from biasline.domain.measures.gaps import GAPS, PREDICTION_GAP, PREFERENCE

WHOLE_SERIES = ("probe_accuracy", *PHASE_SERIES)
"""What the runs of a case hold even if it has a source."""
FINDING_SERIES = (
    *WHOLE_SERIES,
    *GAPS,
    PREFERENCE,
    *LEAN_COUNTS.values(),
    "probe_chance",
    "probe_rotated_accuracy",
    "asymmetry_unit",
    "asymmetry_rest",
    *ERASURE_SERIES,
)
FINDING_ARRAYS = (*CORRELATION_ARRAYS, *LEAN_ARRAYS.values(), *CHANGE_ARRAYS)


def overview(everyone: Case) -> Overview:
    """Judges the seeds that have come farthest, and names any others in the caveat."""
    judged = farthest(everyone.runs, "probe_accuracy")
    started = judged[0].series["probe_accuracy"].points
    verdicts, short = _judge(replace(everyone, runs=judged)) if started else ([], [])
    behind = [run.seed for run in everyone.runs if run not in judged]
    caveat = (
        f"This judges {len(judged)} of {len(everyone.runs)} seeds. Seed {listing(behind)} has not "
        "come as far, and could say otherwise."
    )
    return Overview(
        findings=[claim for holds, claim in verdicts if holds],
        unsupported=[claim for holds, claim in verdicts if not holds],
        caveat=caveat if behind else None,
        answers=short,
    )


def _judge(case: Case) -> tuple[list[Verdict], list[Answer]]:
    # A classifier's base has predictions, but they say nothing of the fine-tune.
    judged = [name for name in GAPS if name != PREDICTION_GAP or name in case.gaps]
    gaps = {name: gap for name in judged if (gap := Gap.of(case, name))}
    learning, erasure = representation.learning(case), erasure_of(case)
    is_continued = case.kind == "continued"
    verdicts: list[Verdict | None] = []
    for name, gap in gaps.items():
        verdicts += [stereotype.change(gap) if is_continued else None, stereotype.stereotype(gap)]
        verdicts.append(stereotype.preference(case) if name == PREDICTION_GAP else None)
    verdicts += [stereotype.frozen(case)] * (is_continued and case.is_frozen)
    verdicts += [learning, *(_of_the_embeddings(case) if learning[0] else [])]
    verdicts += [debiasing(case, erasure)] if erasure and erasure.before.side else []

    leading = [gaps[name] for name in case.gaps if name in gaps]
    lead = max(leading, key=lambda gap: gap.test.side, default=None)
    short = [answers.whether_stereotyped(case, lead), answers.which_words(case)]
    if not is_continued:
        short.append(answers.when_learned(case, learning))
    else:
        if lead and lead.name == PREDICTION_GAP:
            short[1] = answers.which_words_changed(case, lead)
        short = [answers.what_changed(case, leading), *short[::-1]]
    return [*filter(None, verdicts)], [*short, answers.whether_erased(case, erasure)]


def _of_the_embeddings(case: Case) -> list[Verdict]:
    """The paper's claims. They need embeddings that represent the axis."""
    verdicts = [special := representation.special_unit(case)]
    is_whole = all(run.complete and not is_brief(run) for run in case.runs)
    if special[0] and is_whole and case.kind == "from scratch":
        verdicts.append(representation.phases(case))
    if special[0]:
        verdicts.append(representation.asymmetry(case))
    return [*verdicts, *bias.correlations(case)]
