"""What the routes are handed: the store, a reading connection, the corpus library, paging."""

from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Protocol, cast

from anyio import Semaphore
from fastapi import Depends, Query, Request
from sqlalchemy import Connection

from biasline.api.middleware.auth import Caller
from biasline.corpus.datasets import Library
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.coverage import Coverage
from biasline.domain.corpora import Dataset, ParallelCorpus, TextFile
from biasline.domain.measures.spec import Family
from biasline.domain.team.accounts import User
from biasline.domain.translation.challenges import ChallengeSet
from biasline.store.blobs.uploads import Uploads
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import studies
from biasline.store.studies.pending_imports import ImportFolder, PendingImports
from biasline.store.team.audit_log import record

PAGE_LIMIT = 1000


class TranslationLibrary(Protocol):
    """Parallel text, challenge sets and files of translations are read by the workers' code."""

    def datasets(self) -> list[Dataset]: ...

    def dataset(self, name: str) -> Dataset: ...

    def split(
        self,
        corpus: str | Sequence[TextFile] | None,
        test: str | Sequence[TextFile] | None,
        scratch: Path,
        columns: Sequence[str] = (),
    ) -> ParallelCorpus: ...

    def challenge(self, source: str | Sequence[TextFile] | None) -> ChallengeSet: ...

    def floor(self, challenge: ChallengeSet) -> dict[str, float]: ...

    def with_sentences(self, challenge: ChallengeSet, digest: str) -> ChallengeSet: ...

    def translations(
        self, file: TextFile, challenge: ChallengeSet, language: str
    ) -> tuple[list[str], list[str]]: ...


class CheckpointReader(Protocol):
    """Reading checkpoints is the workers' code too, and happens in another process."""

    def start(self, folder: ImportFolder) -> None: ...

    def stop(self, folder: ImportFolder) -> None: ...


class CoverageReader(Protocol):
    """Looking words up in a stored checkpoint is the workers' code as well."""

    def __call__(self, files: Sequence[Path], axis: Axis, family: Family) -> Coverage: ...


@dataclass(frozen=True)
class Parts:
    """What the API uses and may not import, so whoever builds the app passes it in."""

    reader: CheckpointReader
    translation: TranslationLibrary
    coverage: CoverageReader


@dataclass(frozen=True)
class Services:
    store: Store
    uploads: Uploads
    intakes: PendingImports
    library: Library
    reader: CheckpointReader
    translation: TranslationLibrary
    coverage: CoverageReader
    writing_turns: Semaphore = field(default_factory=lambda: Semaphore(4))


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


async def _turn_to_write(services: Context) -> AsyncIterator[None]:
    """Writers that wait for the database must leave a thread for the one that holds it."""
    async with services.writing_turns:
        yield


_Turn = Annotated[None, Depends(_turn_to_write, scope="function")]


def _transaction(services: Context, _: _Turn) -> Iterator[Connection]:
    with services.store.write() as connection:
        yield connection


async def _caller(request: Request) -> Caller:
    return cast(Caller, request.state.caller)


TheCaller = Annotated[Caller, Depends(_caller)]


async def _user(caller: TheCaller) -> User:
    return caller.user


def note(services: Services, user: User, action: str, text: str, study: str) -> None:
    """Log something that has just been done to a study. `text` has `{}` for the study's name."""
    with services.store.write() as connection:
        name = row_of(connection, studies, study).name
        record(connection, user.id, action, text.replace("{}", f"“{name}”"), study, study)


Me = Annotated[User, Depends(_user)]
Writing = Annotated[Connection, Depends(_transaction, scope="function")]
Reading = Annotated[Connection, Depends(_connection, scope="function")]
Paging = Annotated[_Paging, Depends()]
Whole = Annotated[int | None, Query(ge=0, le=10**15)]
AxisName = Annotated[
    str | None,
    Query(max_length=500, description="One of the study's axes, by key or name; else its first."),
]
ArmName = Annotated[str | None, Query(description="One of the study's arms; else its first.")]
