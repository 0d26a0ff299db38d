"""The recorded studies that `biasline demo` opens. Their designs are in docs/replication.md."""

from tools.recording import fine_tune, pythia, translation, wikipedia

RECORDINGS = {
    "wikipedia": wikipedia.RECORDING,
    "fine-tune": fine_tune.RECORDING,
    "pythia": pythia.RECORDING,
    "translation": translation.RECORDING,
}
