"""What a study's page shows is kept for as long as nothing that it rests on can have changed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from threading import Lock
from typing import Any

from cachetools import LRUCache

from biasline.client import Client
from biasline.domain.schema import digest
from biasline.domain.studies.run import ACTIVE
from biasline.figures.pages.base import PageData, StudyPage

MEMORY = 96_000_000


@dataclass(frozen=True)
class PageContent:
    """`content` is JSON, which Dash then need not walk through, here or in the browser."""

    content: str
    parts: dict[str, Any]  # what Dash draws around the cards, by id


class PageCache:
    def __init__(self) -> None:
        self._kept: LRUCache[Hashable, PageContent] = LRUCache(
            MEMORY, lambda kept: len(kept.content)
        )
        self._lock = Lock()

    def get(
        self, client: Client, source: PageData, page: StudyPage, fill: Callable[[], PageContent]
    ) -> PageContent:
        """`source.study` has just been read for the caller, so they may see it."""
        study = source.study
        # A job's progress raises no revision, and a rule's baseline is another study.
        is_busy = client.jobs(study.id, ACTIVE, limit=1).items
        if is_busy or (study.guard and study.guard.baseline):
            return fill()
        key = (
            page.slug,
            digest(
                [
                    study.model_dump_json(),
                    source.view.model_dump_json(),
                    page.beyond(client, source.view),
                ]
            ),
        )
        with self._lock:
            filled = self._kept.get(key)
        if filled is None:
            filled = fill()
            if len(filled.content) <= MEMORY / 3:
                with self._lock:
                    self._kept[key] = filled
        return filled
