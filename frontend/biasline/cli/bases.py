"""Finding the bases of what `biasline import` sends, on this disk or on the hub."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from biasline.cli.options import HUB_PREFIX
from biasline.cli.output import err
from biasline.domain.errors import InputError
from biasline.domain.files.text import read_json_object
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.layouts import (
    ADAPTER_CONFIG,
    Candidate,
    Files,
    find_candidates,
    only_candidate,
)
from biasline.domain.importing.named_bases import NamedBase
from biasline.domain.importing.names import own_part, step_in
from biasline.domain.importing.options import ReadingOptions


@dataclass
class Bases:
    """`given` is that of `--base`. Without it, each adapter has the one that it names."""

    options: ReadingOptions
    given: str | None = None
    _found: dict[str, Files] = field(default_factory=dict)

    def __call__(self, files: Files) -> Mapping[str, Files]:
        if self.given:
            return {"": self._files(self.given)}
        bases, candidates = {}, find_candidates(files, options=self.options)
        for candidate in candidates:
            if (config := candidate.companions.get(ADAPTER_CONFIG)) and not candidate.base:
                # Where the base is not found here, the server says so for each adapter.
                with suppress(InputError):
                    named = NamedBase.of(read_json_object(config.path, config.name))
                    source: Path | str | None = named.on_disk(config.path)
                    if not source and not named.among(candidates):
                        source = named.on_hub
                    if source:
                        bases[named.key] = self._files(str(source))
        return bases

    def apart(self, files: Files) -> Files:
        """`files` without a base that lies among them, which is sent as the base."""
        paths = {path.resolve() for base in self(files).values() for path in base.values()}
        candidates = find_candidates(files, options=self.options)
        own = [c for c in candidates if c.weights and c.weights[0].path.resolve() in paths]
        if not self.given:  # a checkpoint that an adapter starts from stays in its own run too
            homes = {c.name.rpartition("/")[0] for c in candidates if c not in own and _is_step(c)}
            own = [c for c in own if not homes & {c.name, c.name.rpartition("/")[0]}]
        kept = {file.name for each in candidates if each not in own for file in each.files}
        dropped = {file.name for each in own for file in each.files} - kept
        return {name: path for name, path in files.items() if name not in dropped or not kept}

    def _files(self, source: str) -> Files:
        if source not in self._found:
            if not self.given:
                err.print(f"Taking the base from {source}.")
            if source.startswith(HUB_PREFIX):
                from biasline.cli.hub import fetch_one

                files = fetch_one(source)
            else:
                files = gather([Path(source)], self.options)
            if candidates := find_candidates(files, options=self.options):  # else an archive
                advice = "name the one that fine-tuning started from"
                own = only_candidate(candidates, f"The base {source}", advice).files
                files = {file.name: file.path for file in own}
            self._found[source] = files
        return self._found[source]


def _is_step(candidate: Candidate) -> bool:
    is_adapter = ADAPTER_CONFIG in candidate.companions
    return not is_adapter and step_in(own_part(candidate.name)) is not None
