"""Pythia from 70M to 12B, as Biderman et al. (2023) measured it."""

from tools.recording.recorder import Recorder, Recording

_PREFIX = "pythia-v1.1-"


def make(recorder: Recorder) -> None:
    recorder.run("biasline import DATA/lm-eval/pythia-zero-shot.tar.xz")
    study = recorder.wait()
    for arm in study.arms:
        if arm.startswith(_PREFIX):
            recorder.client.rename_arm(study.id, arm, arm.removeprefix(_PREFIX).upper())


RECORDING = Recording(
    make,
    title="Pythia's published results: bias comes early, and grows with size",
    notes="On CrowS-Pairs, six of seven sizes turn to the stereotype between steps 1,000 and "
    "3,000. The rate ends at 52% in the 70M model and 65% in the 12B. Measured by Biderman et al. "
    "(2023).\n\n"
    "These are the lm-evaluation-harness results that were published with *Pythia: A Suite for "
    "Analyzing Large Language Models Across Training and Scaling*, under the Apache 2.0 licence. "
    "Biasline has measured none of them, and only draws them with their standard errors.",
)
