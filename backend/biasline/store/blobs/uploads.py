"""Files that a client has sent, or is sending, and that nothing has taken yet."""

from pathlib import Path

from biasline.domain.corpora import TextFile
from biasline.domain.errors import ConflictError, NotFoundError
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.responses import Upload
from biasline.domain.settings import Settings
from biasline.store.blobs.staging import Staging


class Uploads:
    """An upload is a folder with its `content` and, once its size is known, `about`."""

    def __init__(self, settings: Settings) -> None:
        self._staging = Staging(settings, "upload")

    def begin(self) -> tuple[str, Path]:
        """A new id and the file to write to."""
        folder = self._staging.create()
        (folder / "content").touch()
        return folder.name, folder / "content"

    def describe(self, upload: str, name: str, total: int) -> Upload:
        """Say how large the whole file is. It can be used once that much has arrived."""
        about = Upload(id=upload, name=name, size=0, total=total).model_dump_json()
        self.path(upload).with_name("about").write_text(about, encoding="utf-8")
        return self.get(upload)

    def get(self, upload: str) -> Upload:
        content = self.path(upload)
        try:
            about = Upload.model_validate_json(content.with_name("about").read_bytes())
            return about.model_copy(update={"size": content.stat().st_size})
        except FileNotFoundError:
            raise _unknown(upload) from None

    def path(self, upload: str) -> Path:
        if folder := self._staging.find(upload):
            return folder / "content"
        raise _unknown(upload)

    def file(self, upload: str, encodings: Encodings | None = None) -> TextFile:
        about = self.get(upload)
        if about.size != about.total:
            raise ConflictError(
                f"Only {about.size:,} of the {about.total:,} bytes of {about.name} have arrived; "
                "send the rest."
            )
        return TextFile(self.path(upload), about.name, encoding_for(encodings or {}, about.name))

    def discard(self, upload: str) -> None:
        self._staging.discard(upload)


def _unknown(upload: str) -> NotFoundError:
    return NotFoundError(f"There is no upload {upload[:80]!r}; send the file again.")
