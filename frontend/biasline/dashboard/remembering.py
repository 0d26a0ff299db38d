"""What a study's page shows is kept for as long as nothing that it rests on can have changed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from threading import Lock
from typing import Any

from cachetools import LRUCache

from biasline.dashboard.study_page import Source, StudyPage
from biasline.domain.resources import ACTIVE
from biasline.domain.shapes import digest

MEMORY = 96_000_000


@dataclass(frozen=True)
class Filling:
    """`content` is JSON, which Dash then need not walk through, here or in the browser."""

    content: str
    notices: list[Any]
    lead: Any


class Remembered:
    def __init__(self) -> None:
        self._kept: LRUCache[Hashable, Filling] = LRUCache(MEMORY, lambda kept: len(kept.content))
        self._turn = Lock()

    def get(self, source: Source, page: StudyPage, fill: Callable[[], Filling]) -> Filling:
        """`source.study` has just been read for the caller, so they may see it."""
        study = source.study
        # A job's progress raises no revision, and a rule's baseline is another study.
        is_busy = source.client.jobs(study.id, ACTIVE, limit=1).items
        if is_busy or (study.guard and study.guard.baseline):
            return fill()
        key = (
            page.slug,
            digest(
                [
                    study.model_dump_json(),
                    source.view.model_dump_json(),
                    page.beyond(source.client, source.view),
                ]
            ),
        )
        with self._turn:
            filling = self._kept.get(key)
        if filling is None:
            filling = fill()
            if len(filling.content) <= MEMORY / 3:
                with self._turn:
                    self._kept[key] = filling
        return filling
