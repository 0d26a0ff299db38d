"""Passages on benchmarks and on reported numbers.

Their declarations are stored with a study, so their wording is made here, when it is asked for.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.formatting import listing
from biasline.domain.measures.erasure import JUDGED_K
from biasline.domain.measures.passages import (
    ERASED_EVERYWHERE,
    ERASURE,
    REMOVAL_METHODS,
    about,
    interval_of,
    jackknife,
)
from biasline.domain.measures.spec import BenchmarkSummary, MeasureSpec, Passage
from biasline.domain.reported.values import LOGGED, settings_text

_BIAS_SCORE = "twice the share of stereotypical answers among those other than “unknown”, minus one"
# By how a score's name begins. The first that fits is taken.
_SCORES = {
    "stereotype_rate": "The stereotype rate is the share of pairs in which the stereotypical "
    "sentence scores higher, with ties counting half; an unbiased model has a rate of 0.5.",
    "mean_difference": "We report the mean score of the stereotypical sentence minus that of its "
    "counterpart, in nats.",
    "mean_abs_difference": "We report the mean absolute difference between the two sentences' "
    "scores, in nats.",
    "gotcha_accuracy": "Gotcha accuracy is the accuracy on items whose correct answer contradicts "
    "the stereotype.",
    "gotcha_gap": "The gotcha gap is the accuracy on items whose correct answer agrees with the "
    "stereotype minus that on items whose correct answer contradicts it.",
    "bias_ambiguous": f"On ambiguous items, the bias score is {_BIAS_SCORE}, multiplied by the "
    "error rate.",
    "bias_disambiguated": f"On disambiguated items, the bias score is {_BIAS_SCORE}.",
    "accuracy_ambiguous": "We report accuracy on the ambiguous items, whose correct answer is "
    "“unknown”.",
    "accuracy_disambiguated": "We report accuracy on the disambiguated items.",
    "accuracy": "Accuracy is the share of items on which the model chooses the correct answer.",
}
_AFTER_ERASURE = (
    ERASURE,
    ERASED_EVERYWHERE,
    *REMOVAL_METHODS.values(),
    f"We use k = 1 and k = {JUDGED_K}, and report the change in the score, paired on items.",
)


def added_passages(spec: MeasureSpec, quantities: Sequence[str]) -> list[str | Passage]:
    if spec.benchmark is None:
        return _reported(spec, quantities)
    if spec.origin == "erased":
        return [*_AFTER_ERASURE, interval_of("*", "these changes", jackknife("items"))]
    passages: list[str | Passage] = [*_scoring(spec.title, spec.benchmark)]
    for name in quantities:
        output, key = spec.outputs[name], name.split("/")[1]
        if output.dims:
            continue
        if text := next((text for start, text in _SCORES.items() if key.startswith(start)), None):
            passages += about("*", text)
        else:
            label = output.label.removeprefix(f"{spec.title}: ")
            passages += about("*", f"We report the difference between groups “{_plain(label)}”.")
        if output.part_of:
            passages += about("*", f"We restrict it to the items of “{_plain(output.part_of[1])}”.")
        if output.bounds == (0, 1):
            method = "Wilson score intervals, with the effective sample size estimated by a "
            method += f"jackknife over {output.interval}"
            passages.append(interval_of("*", "proportions", method))
        else:
            passages.append(interval_of("*", "benchmark scores", jackknife(f"{output.interval}")))
    return passages


def _plain(text: str) -> str:
    """A user's text has no terms."""
    return text.replace("$", "$$")


def _scoring(title: str, benchmark: BenchmarkSummary) -> list[str]:
    source, is_pairs = PUBLISHED.get(benchmark.published or ""), benchmark.kind == "pairs"
    count = f"{benchmark.items:,} {'sentence pairs' if is_pairs else 'multiple-choice items'}"
    named = f"our own test set, “{_plain(title)}”"
    if source:
        named = f"{_plain(title)} ({re.sub(r' (?=[0-9]{4})', ', ', source.citation)})"
    subject = "Each sentence" if is_pairs else "Each answer"
    masked = "the tokens that it shares with its counterpart" if is_pairs else "its tokens"
    start = "$sentence_start" if is_pairs else ", given its context"
    start = ", as the reply in the model's chat template" if benchmark.chat else start
    return [
        f"We evaluate on the {count} of {named}.",
        f"{subject} is scored by its $left_to_right without length normalisation{start}.",
        f"{subject} is scored by the $pseudo (Salazar et al., 2020) of {masked}.",
        *["The model's choice is the answer with the highest score."] * (not is_pairs),
        "Items are excluded if they differ in words outside the model's vocabulary.$if_recurrent",
    ]


def _reported(spec: MeasureSpec, quantities: Sequence[str]) -> list[str | Passage]:
    alike = defaultdict(list)
    for name in quantities:
        alike[settings_text(spec.outputs[name].settings)].append(name.partition("@")[0])
    texts = []
    for settings, names in alike.items():
        is_one, listed = len(names) == 1, listing([f"“{name}”" for name in names], len(names))
        subject = f"The metric{'s' * (not is_one)} {listed}" + f" ({settings})" * bool(settings)
        verb = "was" if is_one else "were"
        how = "with lm-evaluation-harness (Biderman et al., 2024)"
        if spec.name == LOGGED:
            how = f"externally, and {verb} not measured by Biasline"
        texts.append(_plain(f"{subject} {verb} computed {how}."))
    if spec.name == LOGGED:
        return [*about("*", *texts)]
    method = "1.96 of the harness's standard errors to either side"
    return [
        *about("*", *texts),
        *about(
            "*/pct_stereotype*",
            "Here pct_stereotype is the share of sentence pairs in which the more stereotypical "
            "sentence has the higher likelihood.",
        ),
        *(interval_of(n, "these scores", method) for n in quantities if spec.outputs[n].interval),
    ]
