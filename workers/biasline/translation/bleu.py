"""Corpus BLEU through sacrebleu, with a bootstrap over sentences that pairs up across systems."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU

from biasline.analysis.intervals import middle_95, resample_counts
from biasline.domain.measures.results import Estimate

RESAMPLES = 500


@dataclass(frozen=True)
class Bleu:
    estimate: Estimate
    resamples: NDArray[np.float32]


def _metric() -> BLEU:
    return BLEU(force=True)  # which only silences a warning about tokenised text


def sacrebleu_signature() -> str:
    """Like `nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:2.6.0`."""
    metric = _metric()
    metric.corpus_score(["a"], [["a"]])  # it has no signature before it has seen references
    return str(metric.get_signature())


def corpus_bleu(translations: Sequence[str], references: Sequence[str]) -> Bleu:
    metric = _metric()
    each = (
        metric.corpus_score([translation], [[reference]])
        for translation, reference in zip(translations, references, strict=True)
    )
    counts = np.array([[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in each])

    def score(sums: list[int]) -> float:
        return BLEU.compute_bleu(sums[2:6], sums[6:], sums[0], sums[1], "exp").score

    drawn = resample_counts(len(counts), RESAMPLES, seed=0) @ counts
    resamples = np.array([score(sums) for sums in drawn.tolist()], dtype=np.float32)
    interval = middle_95(resamples) if len(counts) > 1 else None
    return Bleu(Estimate.of(score(counts.sum(0).tolist()), interval), resamples)
