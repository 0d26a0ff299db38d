"""Files that a client has sent and no study has taken yet."""

import re
import shutil
import time
from pathlib import Path

from biasline.domain.corpora import TextFile
from biasline.domain.errors import NotFoundError
from biasline.domain.settings import Settings
from biasline.store.tables import new_id

_KEEP_SECONDS = 24 * 3600


class Uploads:
    """An upload is a folder with its `content`, and its `name` once all of it has arrived."""

    def __init__(self, settings: Settings) -> None:
        self._root = settings.home / "uploads"

    def begin(self) -> tuple[str, Path]:
        """A new id and the file to write to. Uploads that nobody came back for are cleared."""
        for content in self._root.glob("*/content"):
            if content.stat().st_mtime < time.time() - _KEEP_SECONDS:
                self.discard(content.parent.name)
        upload = new_id("upload")
        (self._root / upload).mkdir(parents=True)
        return upload, self._root / upload / "content"

    def complete(self, upload: str, name: str) -> None:
        (self._root / upload / "name").write_text(name, encoding="utf-8")

    def file(self, upload: str) -> TextFile:
        folder = self._folder(upload)
        if folder is None or not (folder / "name").is_file():
            raise NotFoundError(f"There is no upload {upload[:80]!r}; send the file again.")
        return TextFile(folder / "content", (folder / "name").read_text(encoding="utf-8"))

    def discard(self, upload: str) -> None:
        if folder := self._folder(upload):
            shutil.rmtree(folder, ignore_errors=True)

    def _folder(self, upload: str) -> Path | None:
        return self._root / upload if re.fullmatch(r"upload-[0-9a-f]{12}", upload) else None
