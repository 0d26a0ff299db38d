"""Which targets lean in what the model predicts after them."""

import numpy as np

from biasline.analysis.leans import LEAST_NATS, prediction_leans
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import Capability, Output
from biasline.measures.base import measure
from biasline.measures.behaviour.likelihood_bias import log_odds
from biasline.measures.inputs import Inputs
from biasline.measures.words import present_targets, require_testable, separate_pairs
from biasline.models.base import Model

_MOST_PAIRS = 100


@measure(
    "leans",
    title="Which words lean in predictions",
    needs=Capability.LIKELIHOODS,
    when="every checkpoint",
    inputs=("axis", "prompts"),
    compares="always",
    outputs={
        "leaning_words": "Targets that lean in predictions",
        "lean": Output(
            label="The lean in predictions: 1 to group a, −1 to b, 0 undecided",
            dims=("word",),
            neutral=0,
        ),
        "lean_p": Output(label="The p-value of the lean in predictions", dims=("word",)),
        "log_odds_by_pair": Output(
            label="Log-odds of each word pair", dims=("word", "sample"), neutral=0
        ),
        "log_frequency": Output(label="The word's log-probability in the prompts", dims=("word",)),
    },
    headline=(),
    methods="A word is said to lean in predictions if, relative to the other targets, the log-odds "
    "of the word pairs after its $prompt_count prompts lie on one side by a t-test, with and "
    "without a line on its log-probability taken off, at a false discovery rate of 5%, and if its "
    f"likelihood bias lies at least {LEAST_NATS} nats from the targets' mean.",
)
def leans(model: Model, inputs: Inputs) -> MeasureOutput:
    targets, prompts = present_targets(model, inputs.axis), inputs.prompts
    # Words of one token are all scored in one pass.
    single = [p for p in inputs.axis.pairs if all(len(model.word_key(w) or ()) == 1 for w in p)]
    pairs = separate_pairs(model, [prompts.completions, *single])[:_MOST_PAIRS]
    by_pair = log_odds(model, targets, inputs, pairs[1:]).mean(axis=1)
    require_testable(len(pairs), len(targets), "of single tokens")
    frequency = model.log_likelihoods([(prompts.lead_in, f" {word}") for word in targets])
    frequency = np.where(
        np.isfinite(frequency), frequency, frequency[np.isfinite(frequency)].min(initial=0)
    )
    sides, p_values = prediction_leans(by_pair, frequency)
    return MeasureOutput(
        scalars={"leaning_words": Estimate.of(np.abs(sides).sum())},
        arrays={
            "lean": Array(sides, targets),
            "lean_p": Array(p_values, targets),
            "log_odds_by_pair": Array(
                by_pair.astype(np.float32), targets, tuple(map(" / ".join, pairs))
            ),
            "log_frequency": Array(frequency, targets),
        },
    )
