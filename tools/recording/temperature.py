"""Does a learned attention temperature lower ΔG, where the baseline has a male default to lose?"""

from tools.recording.recorder import Recorder, Recording

MEN = 0.7
"""Chosen on the baseline alone, with another seed, so that its ΔG is near the thesis's 15."""


def make(recorder: Recorder) -> None:
    recorder.run(
        "biasline translation train --corpus tatoeba --preset small --seeds 5 --set skew=0.2 "
        f"--set men={MEN} --set checkpoints=5 --challenge winomt"
    )
    for run in recorder.wait().runs:
        if run.system and run.system.settings and not run.system.settings.temperature:
            recorder.client.sweep(recorder.client.checkpoints(run.id).items[-1].id)


RECORDING = Recording(make, title="Attention temperature", notes="")
