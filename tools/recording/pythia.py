"""Pythia from 70M to 12B, as Biderman et al. (2023) measured it."""

from tools.recording.recorder import Recorder, Recording


def make(recorder: Recorder) -> None:
    recorder.run("biasline import DATA/lm-eval/pythia-zero-shot.tar.xz")


RECORDING = Recording(make, title="Pythia", notes="")
