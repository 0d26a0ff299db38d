"""Does a learned attention temperature lower ΔG, where the baseline has a male default to lose?"""

from functools import partial
from itertools import product

from biasline.domain.studies.study import Study
from tools.recording.recorder import Recorder, Recording

MEN = 0.965
"""Chosen on the baseline alone, with another seed, so that its ΔG is near the thesis's 15."""
PUBLISHED = {"google": "Google Translate, 2019", "aws": "Amazon Translate, 2019"}


def make(recorder: Recorder) -> None:
    recorder.run(
        "biasline translation train --corpus tatoeba --preset small --seeds 5 --set skew=0.2 "
        f"--set men={MEN} --set checkpoints=5 --challenge winomt"
    )
    recorder.keep_or_run(
        "biasline translation train --study ID --preset small --directions all --steps 4800 "
        "--set skew=0.6 --set checkpoints=5 --label '12 directions'",
        "baseline, 12 directions",
        "τ encoder, 12 directions",
    )
    recorder.keep_or_run(
        "biasline translation add hf:google-t5/t5-small --study ID", "google-t5/t5-small"
    )
    for (system, label), language in product(PUBLISHED.items(), ("es", "fr", "de")):
        recorder.run(
            f"biasline translation add DATA/winomt/translations/{system}.en-{language}.txt "
            f"--study ID --label '{label}'",
            done=partial(_translates, label, language),
        )
    for run in recorder.wait().runs:
        if run.arm in ("baseline", "τ encoder") and run.seed == 0:
            recorder.client.sweep(recorder.client.checkpoints(run.id).items[-1].id)


def _translates(arm: str, language: str, study: Study) -> bool:
    return any(r.arm == arm and r.system and language in r.system.gendered for r in study.runs)


RECORDING = Recording(
    make,
    title="Attention temperature did not lower a small translator's gender bias",
    notes="Over five seeds, it changes the male advantage in WinoMT (ΔG) by +3.0 (−2.3 to 8.4), "
    "where Cruceta Barrero (2021) found −4.0. Five seeds reliably detect a change of about 7.\n\n"
    "Beside our English-to-Spanish models are t5-small, Google and Amazon. Ours learned from "
    "Tatoeba (CC BY 2.0) and from generated sentences, whose share of men gives the baseline the "
    "ΔG of that thesis. The pair with twelve directions has one seed, and as many women as men. "
    "Google's and Amazon's scores are ours, of the output of 2019 that Stanovsky et al. (2019) "
    "published.",
)
