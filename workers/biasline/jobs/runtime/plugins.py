"""Learning which plug-ins this worker has. Their code runs only in child processes."""

import json
import subprocess
import sys
from importlib.metadata import entry_points

from biasline.domain.logging import log
from biasline.domain.measures.spec import ENTRY_POINTS, MeasureSpec

_LOADING_SECONDS = 300


def installed_measures() -> list[MeasureSpec]:
    """A plug-in that cannot be loaded is logged, and the worker goes on without it."""
    if not entry_points(group=ENTRY_POINTS):
        return []
    command = [sys.executable, "-P", "-m", "biasline.measures.entry_points"]
    try:
        found = json.loads(subprocess.check_output(command, timeout=_LOADING_SECONDS))
    except (subprocess.SubprocessError, ValueError) as error:
        log.error("The plug-ins cannot be loaded, so this worker has none.", cause=str(error))
        return []
    for sentence in found["errors"]:
        log.error(sentence)
    return [MeasureSpec.model_validate(each) for each in found["measures"]]
