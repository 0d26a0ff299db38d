"""Fetching one model from the hub, with progress."""

from pathlib import Path

from biasline.cli.output import bars
from biasline.domain.errors import InputError
from biasline.models.checkpoints.hub import Hub


def fetch_one(source: str) -> dict[str, Path]:
    """Its files, by name."""
    with bars() as progress:
        revision, *others = Hub().revisions(source, lambda stage: progress.show(stage, 0, None))
    if others:
        raise InputError(f"{source} names several revisions; name one, or use `biasline import`.")
    with bars() as progress:
        return dict(Hub().fetch(revision, lambda stage: progress.show(stage, 0, None)))
