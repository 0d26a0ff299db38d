"""What the routes are handed: the store, a reading connection, the corpus library, paging."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Protocol, cast

from fastapi import Depends, Query, Request
from sqlalchemy import Connection

from biasline.domain.axis import Axis
from biasline.domain.corpora import CorpusFiles, Dataset, TextFile
from biasline.domain.presets import TrainingSettings
from biasline.domain.templates import Templates
from biasline.store.database import Store
from biasline.store.intakes import IntakeFolder, Intakes
from biasline.store.uploads import Uploads

PAGE_LIMIT = 1000


class CorpusLibrary(Protocol):
    """Reading corpora is the workers' code, which whoever builds the app passes in.

    The API needs it to refuse a bad corpus before a study exists.
    """

    def datasets(self) -> list[Dataset]: ...

    def dataset(self, name: str) -> Dataset: ...

    def files(self, name: str, scratch: Path) -> CorpusFiles: ...

    def prepare(
        self,
        files: CorpusFiles,
        axis: Axis,
        settings: TrainingSettings,
        focused: bool,
        scratch: Path,
    ) -> CorpusFiles: ...

    def check(self, files: CorpusFiles) -> None: ...

    def evaluation_lines(self, file: TextFile) -> list[str]: ...

    def templates(self, name: str | None = None) -> Templates: ...


class CheckpointReader(Protocol):
    """Reading checkpoints is the workers' code too, and happens in another process."""

    def start(self, folder: IntakeFolder) -> None: ...

    def stop(self, folder: IntakeFolder) -> None: ...


@dataclass(frozen=True)
class Services:
    store: Store
    uploads: Uploads
    intakes: Intakes
    library: CorpusLibrary
    reader: CheckpointReader


@dataclass(frozen=True)
class _Paging:
    limit: Annotated[int, Query(ge=1, le=PAGE_LIMIT)] = 100
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0


async def _services(request: Request) -> Services:
    return cast(Services, request.app.state.services)


Context = Annotated[Services, Depends(_services)]


def _connection(services: Context) -> Iterator[Connection]:
    with services.store.read() as connection:
        yield connection


Reading = Annotated[Connection, Depends(_connection, scope="function")]
Paging = Annotated[_Paging, Depends()]
Whole = Annotated[int | None, Query(ge=0, le=10**15)]
