"""An intake's folder: its files, how far reading has come, and the checkpoints that it made."""

import hashlib
import secrets
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from biasline.domain.errors import NotFoundError
from biasline.domain.importing.imports import (
    ImportFile,
    InspectedCheckpoint,
    InspectionRequest,
    PendingImport,
)
from biasline.domain.importing.layouts import CONFIG
from biasline.domain.importing.options import DEFAULTS, ReadingOptions
from biasline.domain.reported.requests import LoggedStep
from biasline.domain.schema import Schema
from biasline.domain.settings import Settings
from biasline.store.blobs.files import write_whole
from biasline.store.blobs.staging import Staging
from biasline.store.blobs.uploads import Uploads

_HISTORY = TypeAdapter(list[LoggedStep])


class OrderedBase(Schema):
    """`stored` names the run's base that has been copied to the intake, with its hash."""

    files: dict[str, str] = {}
    hub: str | None = None
    checkpoint: str | None = None
    stored: tuple[str, str] | None = None


@dataclass(frozen=True)
class StoredBase:
    name: str
    tensor_hash: str
    content: Iterable[bytes]


class Order(Schema):
    """What is to be read. `files` and `given` map each label to a name in the folder `files`."""

    files: dict[str, str] = {}
    given: dict[str, str] = {}
    hub: str | None = None
    bases: dict[str, OrderedBase] = {}
    options: ReadingOptions = DEFAULTS
    sample: str = ""
    example: Path | None = None  # a stored checkpoint of the study that they are meant for


@dataclass(frozen=True)
class ImportFolder:
    path: Path

    @property
    def sent(self) -> Path:
        return self.path / "files"

    @property
    def scratch(self) -> Path:
        return self.path / "scratch"

    @property
    def order(self) -> Order:
        return Order.model_validate_json((self.path / "order.json").read_bytes())

    @property
    def state(self) -> PendingImport:
        return PendingImport.model_validate_json((self.path / "state.json").read_bytes())

    def begin(self, order: Order) -> None:
        """Nothing has been read by this order yet."""
        (self.path / "order.json").write_text(order.model_dump_json(), encoding="utf-8")
        self.save(PendingImport(id=self.path.name, options=order.options))

    def save(self, state: PendingImport) -> None:
        partial = self.path / f"state.{secrets.token_hex(4)}"
        partial.write_text(state.model_dump_json(), encoding="utf-8")
        partial.replace(self.path / "state.json")

    def checkpoint(self, name: str) -> Path:
        """Where the checkpoint of this name lies once it has been read."""
        return self.path / f"{hashlib.sha256(name.encode()).hexdigest()}.safetensors"

    def keep_history(self, name: str, history: list[LoggedStep]) -> None:
        if history:
            self.checkpoint(name).with_suffix(".history").write_bytes(_HISTORY.dump_json(history))

    def history(self, name: str) -> list[LoggedStep]:
        """What the Trainer had logged by the checkpoint of this name."""
        path = self.checkpoint(name).with_suffix(".history")
        return _HISTORY.validate_json(path.read_bytes()) if path.exists() else []

    def stored_base(self, tensor_hash: str) -> Path:
        return self.sent / f"base-{hashlib.sha256(tensor_hash.encode()).hexdigest()}"

    def files_of(self, found: InspectedCheckpoint) -> list[Path]:
        """Its own, and after an adapter's that of its base."""
        names = (found.name, *[found.base or ""] * found.is_adapter)
        return [*map(self.checkpoint, names)]


class PendingImports:
    def __init__(self, settings: Settings, uploads: Uploads) -> None:
        self._staging, self._uploads = Staging(settings, "intake"), uploads

    def create(
        self,
        request: InspectionRequest,
        example: Iterable[bytes] | None = None,
        stored: Mapping[str, StoredBase] | None = None,
    ) -> ImportFolder:
        """Takes the uploads, and the files of the intake `base`, which then ends.

        `stored` has those of the request's bases that are a run's.
        """
        stored, of_bases = stored or {}, (f for each in request.bases.values() for f in each.files)
        sent = (*request.files, *request.given, *of_bases)
        paths = {f.upload: self._uploads.file(f.upload).path for f in sent}
        base = self.get(request.base) if request.base else None
        earlier = base.order if base else Order()
        folder = ImportFolder(self._staging.create())
        # The copy is the intake's own, as the blob may be pruned or evicted while it is read.
        copy = folder.path / "example.safetensors"
        try:
            if example is not None:
                write_whole(copy, example)
            elif earlier.example:
                shutil.copyfile(earlier.example, copy)
            for each in stored.values():
                write_whole(folder.path / folder.stored_base(each.tensor_hash).name, each.content)
        except BaseException:
            self.discard(folder.path.name)
            raise
        if base and base.sent.is_dir():
            base.sent.rename(folder.sent)
        else:
            earlier = Order(hub=earlier.hub)
            folder.sent.mkdir()
        for path in folder.path.glob("base-*"):
            path.replace(folder.sent / path.name)
        for upload, path in paths.items():
            shutil.move(path, folder.sent / upload)
            self._uploads.discard(upload)

        def labelled(files: tuple[ImportFile, ...]) -> dict[str, str]:
            return {file.path: file.upload for file in files}

        # A new vocabulary or tokenizer replaces one that was given before.
        replaces = any(file.path != CONFIG for file in request.given)
        kept = {name: key for name, key in earlier.given.items() if name == CONFIG or not replaces}
        bases = {
            key: OrderedBase(
                files=labelled(source.files),
                hub=source.hub,
                checkpoint=source.checkpoint,
                stored=(stored[key].name, stored[key].tensor_hash) if key in stored else None,
            )
            for key, source in request.bases.items()
        }
        order = Order(
            bases=earlier.bases | bases,
            files=earlier.files | labelled(request.files),
            given=kept | labelled(request.given),
            hub=request.hub or earlier.hub,
            options=request.options,
            sample=request.sample or earlier.sample,
            example=copy if copy.exists() else None,
        )
        folder.begin(order)
        if request.base:
            self.discard(request.base)
        return folder

    def get(self, intake: str) -> ImportFolder:
        path = self._staging.find(intake)
        if path is None or not (path / "state.json").is_file():
            raise NotFoundError(f"There is no intake {intake[:80]!r}; send the files again.")
        return ImportFolder(path)

    def discard(self, intake: str) -> None:
        self._staging.discard(intake)
