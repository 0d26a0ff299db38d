"""Asking for sweeps of the checkpoints that a page shows."""

from typing import get_args

from biasline.client import Client
from biasline.domain.errors import ConflictError
from biasline.domain.measures.erasure import BENCHMARKS, DEFAULT_SWEEPS, SweepKind
from biasline.domain.studies.study import Study
from biasline.figures.pages.base import known_seed
from biasline.figures.pages.translation.data import TranslationData
from biasline.figures.pages.url_state import View

_INPUT_ONLY: list[SweepKind] = [k for k in get_args(SweepKind) if k.endswith("_input")]
_OF_PAGES: dict[str, list[SweepKind]] = {"benchmarks": [BENCHMARKS], "layers": ["layer_erasure"]}


def sweep_language_model(
    client: Client, study_id: str, view: View, step: int | None, page: str
) -> None:
    """Sweep the shown seeds at `step`, or at every checkpoint, for what the page shows."""
    study = client.study(study_id).on_arm(view.arm)
    kinds = [*_INPUT_ONLY, DEFAULT_SWEEPS[-1]] if view.eraser.endswith("_input") else None
    kinds = _OF_PAGES.get(page, kinds)
    for run in study.choose_runs(known_seed(study, view.seed)):
        for checkpoint in client.checkpoints(run.id).items:
            if checkpoint.has_weights and step in (None, checkpoint.step):
                client.sweep(checkpoint.id, kinds)


def sweep_translators(client: Client, study: Study, view: View, step: int) -> None:
    """Of the shown arms' checkpoints, in each chosen seed. A file has none to sweep."""
    source, jobs = TranslationData(client, study, view), []
    source.load_arms()
    refusal = None
    for side in source.sides:
        for run in source.side_results[side.name]:
            for checkpoint in side.among(run.checkpoints, step):
                try:
                    jobs += client.sweep(checkpoint.id)
                except ConflictError as error:
                    refusal = error
    if refusal and not jobs:
        raise refusal
