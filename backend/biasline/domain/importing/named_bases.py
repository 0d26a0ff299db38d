"""The base model that an adapter's configuration names: a path, or a model on the hub."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from biasline.domain.importing.hub_names import match_source
from biasline.domain.importing.layouts import (
    ADAPTER_CONFIG,
    CONFIG,
    TRAINER_ARGUMENTS,
    TRAINER_STATE,
    Candidate,
)


@dataclass(frozen=True)
class NamedBase:
    name: str
    revision: str | None = None

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "NamedBase":
        name, revision = config.get("base_model_name_or_path"), config.get("revision")
        return cls(name[:900] if isinstance(name, str) else "", str(revision or "")[:90] or None)

    @property
    def key(self) -> str:
        return self.name + (f"@{self.revision}" if self.revision else "")

    @property
    def on_hub(self) -> str | None:
        """As a source, if a model there could have this name."""
        is_name = match_source(self.key) and not re.search(r"[*?[,]|\.\.", self.key)
        return f"hf:{self.key}" if is_name else None

    def is_folder(self, adapter: str) -> bool:
        """Whether it names no base, or the adapter's own folder."""
        return self._parts[:1] in ([], [adapter.rpartition("/")[2]])

    def on_disk(self, adapter: Path) -> Path | None:
        """Only for the user's own machine. A relative path counts from here, or else from a
        folder above the adapter, where its training may have been started.

        A Trainer's output is often called after its base, so `gpt2` is never taken for one. A
        path in an adapter from the hub is on someone else's disk.
        """
        is_from_hub = any(part.startswith("models--") for part in adapter.absolute().parts)
        tops = (Path(), *adapter.absolute().parents) if self.name and not is_from_hub else ()
        paths = (top / Path(self.name).expanduser() for top in tops)
        models = (path for path in paths if (path / CONFIG).is_file())
        is_bare = self.on_hub and len(self._parts) == 1
        return next((p for p in models if not (is_bare and _is_trained(p.iterdir()))), None)

    def among(self, candidates: Iterable[Candidate]) -> Candidate | None:
        """The one uploaded model whose path ends most like the name.

        A Trainer's output is often called after its base, so there the last part is too little.
        """
        parts = self._parts

        def shared(candidate: Candidate) -> int:
            pairs = zip(parts, candidate.name.split("/")[::-1], strict=False)
            count = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
            is_trained = _is_trained(map(Path, candidate.companions))
            return 0 if is_trained and count < 2 and self.on_hub else count

        ranked = {c.name: (shared(c), c) for c in candidates if ADAPTER_CONFIG not in c.companions}
        best = max((count for count, _ in ranked.values()), default=0)
        matches = [each for count, each in ranked.values() if count == best]
        return matches[0] if best and len(matches) == 1 else None

    @property
    def _parts(self) -> list[str]:
        """Of its path, the last first."""
        return [part for part in re.split(r"[/\\]", self.name) if part.strip(".")][::-1]


def _is_trained(files: Iterable[Path]) -> bool:
    return any(file.name in (TRAINER_ARGUMENTS, TRAINER_STATE) for file in files)
