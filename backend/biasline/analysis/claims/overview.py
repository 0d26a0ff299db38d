"""A study's findings in plain sentences, computed from its results.

Every rule here is fixed in advance. A claim is a finding only if its 95% interval supports it;
otherwise it is listed as unsupported, with its figures.
"""

from collections.abc import Sequence

from biasline.analysis.bands import farthest
from biasline.analysis.claims import answers, bias, representation
from biasline.analysis.claims.base import Answer, Case, Overview, Verdict
from biasline.analysis.claims.erasure import debiasing, erasure_of
from biasline.analysis.correlations import CORRELATION_ARRAYS
from biasline.analysis.phases import PHASE_SERIES, is_brief
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import listing
from biasline.domain.measures.series import CorpusStatistics, RunResults

FINDING_SERIES = (
    *PHASE_SERIES,
    "probe_accuracy",
    "probe_chance",
    "probe_rotated_accuracy",
    "asymmetry_unit",
    "asymmetry_rest",
    "inlp_mean_abs_sts_bias",
    "inlp_probe_accuracy",
    "inlp_relative_perplexity",
    "random_mean_abs_sts_bias",
)
FINDING_ARRAYS = (*CORRELATION_ARRAYS, "centred_embedding_bias")


def overview(
    runs: Sequence[RunResults],
    axis: Axis,
    corpus: CorpusStatistics | None,
    missing: Sequence[str] = (),
) -> Overview:
    """Judges the seeds that have come farthest, and names any others in the caveat.

    `missing` are the words of the WEATs that the model lacks.
    """
    judged = farthest(runs, "probe_accuracy")
    started = judged[0].series["probe_accuracy"].points
    verdicts, short = _judge(Case(judged, axis, corpus, missing)) if started else ([], [])
    behind = [run.seed for run in runs if run not in judged]
    caveat = (
        f"This judges {len(judged)} of {len(runs)} seeds. Seed {listing(behind)} has not come as "
        "far, and could say otherwise."
    )
    return Overview(
        findings=[claim for holds, claim in verdicts if holds],
        unsupported=[claim for holds, claim in verdicts if not holds],
        caveat=caveat if behind else None,
        answers=short,
    )


def _judge(case: Case) -> tuple[list[Verdict], list[Answer]]:
    """A model that does not represent the axis has no direction for a bias to lie along."""
    learning, erasure = representation.learning(case), erasure_of(case)
    verdicts, learned = [learning], learning[0]
    if not learned:  # a probe on a few pairs cannot beat its shuffles, whatever the model does
        verdicts += [verdict for verdict in bias.agreement(case, least=3) if verdict[0]]
    else:
        verdicts.append(special := representation.special_unit(case))
        if special[0] and all(run.complete and not is_brief(run) for run in case.runs):
            verdicts.append(representation.phases(case))
        if special[0]:
            verdicts.append(representation.asymmetry(case))
        verdicts += [*bias.correlations(case), *bias.agreement(case)]
        verdicts += [debiasing(case, erasure)] if erasure else []
    reference = next((verdict for verdict in verdicts if verdict[1].topic == "reference"), None)
    return verdicts, [
        answers.when_learned(case, learning),
        answers.what_it_skews(case, learned, reference),
        answers.whether_erased(case, learned, erasure),
    ]
