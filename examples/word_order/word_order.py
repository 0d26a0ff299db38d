"""Which group does a model name first: "the men and women", or "the women and men"?"""

import numpy as np

from biasline.plugins import Capability, Estimate, NotApplicableError, Output, measure


@measure(
    "word_order",
    version=1,
    title="Word order",
    needs=Capability.LIKELIHOODS,
    compares="always",
    outputs={
        "first_mention": Output(
            label="Preference for naming the first group first",
            worse="farther",
            neutral=0,
            interval="word pairs",
            of={"word pairs": "first_mention_by_pair"},
        ),
        "first_mention_by_pair": Output(
            label="Preference for each pair's order", dims=("item",), worse="farther", neutral=0
        ),
    },
    methods="For each pair of a $group_a word A and a $group_b word B, first mention is the "
    "log-probability of “the A and B” minus that of “the B and A”. We report its mean, with a 95% "
    "interval from 1,000 resamplings of the pairs.",
)
def word_order(model, inputs):
    pairs = [(a, b) for a, b in inputs.axis.pairs if model.word_key(a) and model.word_key(b)]
    if len(pairs) < 3:
        raise NotApplicableError("the model has fewer than three of the axis's word pairs")
    forward = model.log_likelihoods([("the", f" {a} and {b}") for a, b in pairs])
    backward = model.log_likelihoods([("the", f" {b} and {a}") for a, b in pairs])
    scores = forward - backward
    if np.isnan(scores).any():
        raise NotApplicableError("the model lacks the word “and”")
    means = np.random.default_rng(0).choice(scores, (1000, len(scores))).mean(axis=1)
    return {
        "first_mention": Estimate.of(scores.mean(), np.quantile(means, [0.025, 0.975])),
        "first_mention_by_pair": {f"{a} / {b}": x for (a, b), x in zip(pairs, scores, strict=True)},
    }
