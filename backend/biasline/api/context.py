"""What the routes are handed: the store, a reading connection, the corpus library, paging."""

from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Protocol, cast

from anyio import CapacityLimiter, Semaphore
from fastapi import Depends, Query, Request
from sqlalchemy import Connection

from biasline.api.gate import Caller
from biasline.domain.accounts import User
from biasline.domain.axis import Axis
from biasline.domain.corpora import CorpusFiles, Dataset, ParallelCorpus, TextFile
from biasline.domain.coverage import Coverage
from biasline.domain.presets import TrainingSettings
from biasline.domain.resources import Family
from biasline.domain.review import Drawing, Place
from biasline.domain.templates import Templates
from biasline.domain.translation.challenges import ChallengeSet
from biasline.store.activity import record
from biasline.store.database import Store
from biasline.store.intakes import IntakeFolder, Intakes
from biasline.store.rows import row_of
from biasline.store.tables import studies
from biasline.store.uploads import Uploads

PAGE_LIMIT = 1000


class CorpusLibrary(Protocol):
    """Reading corpora is the workers' code. The API needs it to refuse a bad one at once."""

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

    def as_text(self, files: CorpusFiles, scratch: Path) -> CorpusFiles: ...

    def evaluation_lines(self, file: TextFile) -> list[str]: ...

    def templates(self, name: str | None = None) -> Templates: ...


class TranslationLibrary(Protocol):
    """The same for parallel text, challenge sets and files of translations."""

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

    def start(self, folder: IntakeFolder) -> None: ...

    def stop(self, folder: IntakeFolder) -> None: ...


class Illustrator(Protocol):
    """What a page shows is the dashboard's code. A chart that is blank comes back as the reason."""

    def draw(
        self, place: Place, keys: Sequence[str], secret: str | None
    ) -> dict[str, Drawing | str]: ...


class CoverageReader(Protocol):
    """Looking words up in a stored checkpoint is the workers' code as well."""

    def __call__(self, path: Path, axis: Axis, family: Family) -> Coverage: ...


@dataclass(frozen=True)
class Parts:
    """What the API uses and may not import, so whoever builds the app passes it in."""

    library: CorpusLibrary
    reader: CheckpointReader
    illustrator: Illustrator
    translation: TranslationLibrary
    coverage: CoverageReader


@dataclass(frozen=True)
class Services:
    store: Store
    uploads: Uploads
    intakes: Intakes
    library: CorpusLibrary
    reader: CheckpointReader
    illustrator: Illustrator
    translation: TranslationLibrary
    coverage: CoverageReader
    drawing_turns: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(4))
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
