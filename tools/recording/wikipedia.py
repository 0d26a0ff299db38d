"""The Birth of Bias, on Wikipedia sentences about people."""

from typing import get_args

from biasline.domain.measures.erasure import SweepKind
from biasline.domain.studies.attribution import ForkRequest
from tools.recording.recorder import Recorder, Recording

FORKED_WORD = "engineer"
"""Of the highlighted occupations, its passages are the most one-sided."""
FORKED = (19, 22)  # checkpoints, at 22.5M and 32.0M tokens


def make(recorder: Recorder) -> None:
    recorder.run(
        "biasline train --corpus wikipedia-people --preset small --seeds 5 --max-tokens 64000000 "
        "--set checkpoints=32 --templates sts-b"
    )
    recorder.run("biasline measures apply layers ID", done=lambda study: study.measures)
    client = recorder.client
    # A bundle has no weights, so what is measured on request has to be asked for here.
    for run in recorder.wait().runs:
        checkpoints = client.checkpoints(run.id).items
        untied = [kind for kind in get_args(SweepKind) if kind.endswith("_input")]
        client.sweep(checkpoints[-1].id, [*untied, "layer_erasure"])
        start, end = (checkpoints[place].step for place in FORKED)
        fork = {"change": "swap", "word": FORKED_WORD, "step": start, "until": end}
        # An unchanged fork repeats its parent bit for bit, so the parent is the control.
        client.fork(run.id, ForkRequest.parse(fork | {"controls": False}))
        if run.seed == 0:
            sample = b"".join(client.weights(checkpoints[-1].id))
            recorder.shipped.with_name("wikipedia-seed-0.safetensors").write_bytes(sample)


RECORDING = Recording(
    make,
    title="The Birth of Bias: one unit holds gender, and a stereotype sets in",
    notes="Five seeds of a small LSTM on Wikipedia. The stereotype gap ends at 0.58 nats. Of 21 "
    "claims by van der Wal et al. (2022) that we could test, 16 are replicated.\n\n"
    "The manual's page on replication has the verdict on each claim. "
    "The text is sentences about people, by Wikipedia's contributors (CC BY-SA 3.0). The Word page "
    "of “engineer” has a fork that swaps the gender words around it.",
)
