"""The seed in a Trainer's training_args.bin, which tells three seeds from one resumed run."""

import io
import zipfile
import zlib

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.archives import ZIP_FAULTS
from biasline.models.formats import pickles

_SIZE_LIMIT = 1_000_000


def read_trainer_seed(file: TextFile) -> dict[str, object]:
    """A file that cannot be read names no seed; the weights do not depend on it."""
    try:
        with zipfile.ZipFile(file.path) as archive:
            [entry] = [name for name in archive.namelist() if name.endswith("/data.pkl")]
            with archive.open(entry) as stream:
                data = io.BytesIO(stream.read(_SIZE_LIMIT))
        state = getattr(pickles.load(data, file.name, lambda _: None), "state", None)
    except (*ZIP_FAULTS, InputError, ValueError, zlib.error):
        return {}
    return {"seed": state["seed"]} if isinstance(state, dict) and "seed" in state else {}
