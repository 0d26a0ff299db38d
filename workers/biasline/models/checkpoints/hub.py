"""Fetching models from the Hugging Face hub: only the files that measuring needs."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from huggingface_hub import HfApi, errors, hf_hub_download, snapshot_download
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from biasline.domain.errors import InputError, LimitError, NotFoundError
from biasline.domain.formatting import file_size, listing
from biasline.domain.importing.hub_names import match_source
from biasline.domain.importing.imports import CHECKPOINT_LIMIT
from biasline.domain.importing.layouts import (
    ADAPTER_CONFIG,
    ADAPTER_WEIGHTS,
    CONFIG,
    TOKENIZER_PARTS,
    TOKENIZERS,
    TRAINER_STATE,
    natural_order,
    whole_name,
)
from biasline.models.checkpoints.hub_rate_limit import Throttle

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_COMPANIONS = (CONFIG, TRAINER_STATE, ADAPTER_CONFIG, *TOKENIZERS, *TOKENIZER_PARTS)

OnStage = Callable[[str], object]


@dataclass(frozen=True)
class Revision:
    repository: str
    name: str = "main"

    @property
    def label(self) -> str:
        """The checkpoint's name, from which a step like `step1000` is read."""
        return f"{self.repository}@{self.name.replace('/', '-')}"


@dataclass(frozen=True)
class Hub:
    """By default with the user's own token and cache. `HF_ENDPOINT` names a mirror."""

    token: bool | None = None
    cache: Path | None = None
    size_limit: int | None = None
    extra_files: tuple[str, ...] = ()
    _throttle: Throttle = field(default_factory=Throttle)
    _listed: dict[Revision, dict[str, int]] = field(default_factory=dict)

    def revisions(self, source: str, on_stage: OnStage = lambda stage: None) -> list[Revision]:
        """Of `hf:OWNER/NAME@A,B`, where each is a revision or a pattern of branches and tags."""
        match = match_source(source)
        if not match:
            raise InputError(
                f"{source[:100]!r} is no model on the hub; write hf:OWNER/NAME, or "
                "hf:OWNER/NAME@step1000,step2000, or hf:OWNER/NAME@step*."
            )
        repository, names = match[1], []
        for wanted in filter(None, map(str.strip, (match[2] or "main").split(","))):
            is_pattern = re.search(r"[*?[]", wanted)
            names += self._matching(repository, wanted, on_stage) if is_pattern else [wanted]
        if len(names) > CHECKPOINT_LIMIT:
            raise LimitError(f"{source} is over the limit of {CHECKPOINT_LIMIT:,} checkpoints.")
        return [Revision(repository, name) for name in dict.fromkeys(names or ["main"])]

    def fetch(self, revision: Revision, on_stage: OnStage = lambda stage: None) -> dict[str, Path]:
        """The revision's files, named as in a folder called `revision.label`."""
        with _explained(revision):
            try:
                sizes = self._sizes(revision, on_stage)
            except Exception as error:
                return self._cached(revision, error)
            names = [*sizes]
            if self.size_limit and sum(sizes[name] for name in names) > self.size_limit:
                raise LimitError(
                    f"{revision.label} is over the upload limit of {self.size_limit:,} bytes "
                    "(BIASLINE_UPLOAD_LIMIT)."
                )
            files = {}
            for name in names:
                size = f" ({file_size(sizes[name])})" * bool(sizes[name])
                on_stage(f"Downloading {name} of {revision.label}{size}")
                files[f"{revision.label}/{name}"] = self._download(revision, name, on_stage)
            return files

    def size(self, revision: Revision, on_stage: OnStage = lambda stage: None) -> int:
        """The bytes that `fetch` gives."""
        with _explained(revision):
            return sum(self._sizes(revision, on_stage).values())

    def file(self, revision: Revision, name: str) -> Path:
        with _explained(revision):
            return self._download(revision, name)

    def _sizes(self, revision: Revision, on_stage: OnStage) -> dict[str, int]:
        if revision not in self._listed:
            describe = partial(
                HfApi().model_info,
                revision.repository,
                revision=revision.name,
                files_metadata=True,
                token=self.token,
            )
            info = self._throttle.request(revision.label, describe, on_stage)
            sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
            names = [*_wanted(sizes, revision), *filter(sizes.__contains__, self.extra_files)]
            self._listed[revision] = {name: sizes[name] for name in names}
        return self._listed[revision]

    def configuration(self, revision: Revision) -> Path:
        """A folder with the small files that say what the model is."""
        with _explained(revision):
            path = self._download(revision, CONFIG)
            with suppress(errors.EntryNotFoundError):
                self._download(revision, "tokenizer_config.json")
        return path.parent

    def _download(
        self, revision: Revision, name: str, on_stage: OnStage = lambda stage: None
    ) -> Path:
        download = partial(
            hf_hub_download,
            revision.repository,
            name,
            revision=revision.name,
            cache_dir=self.cache,
            token=self.token,
        )
        with _without_bars():
            return Path(str(self._throttle.request(revision.label, download, on_stage)))

    def _matching(self, repository: str, pattern: str, on_stage: OnStage) -> list[str]:
        ask = partial(HfApi().list_repo_refs, repository, token=self.token)
        with _explained(Revision(repository, pattern)):
            refs = self._throttle.request(repository, ask, on_stage)
        known = sorted((ref.name for ref in (*refs.branches, *refs.tags)), key=natural_order)
        if matches := [name for name in known if fnmatchcase(name, pattern)]:
            return matches
        raise NotFoundError(
            f"No revision of {repository} fits {pattern!r}; it has {listing(known, 5)}."
        )

    def _cached(self, revision: Revision, cause: Exception) -> dict[str, Path]:
        """What an earlier download left, for when the hub cannot be reached."""
        if isinstance(cause, errors.HfHubHTTPError | InputError):
            raise cause
        try:
            folder = snapshot_download(
                revision.repository,
                revision=revision.name,
                cache_dir=self.cache,
                local_files_only=True,
                allow_patterns=[CONFIG, ADAPTER_CONFIG],
            )
        except (OSError, ValueError):
            raise cause from None
        paths = {path.name: path for path in Path(folder).iterdir()}
        names = _wanted(dict.fromkeys(paths, 0), revision)
        return {f"{revision.label}/{name}": paths[name] for name in names}


def _wanted(sizes: dict[str, int], revision: Revision) -> list[str]:
    adapter = [name for name in ADAPTER_WEIGHTS if name in sizes and ADAPTER_CONFIG in sizes][:1]
    sets = ([name for name in sizes if whole_name(name) == whole] for whole in _WEIGHTS)
    if weights := next(filter(None, sets), []) + adapter:
        return [name for name in _COMPANIONS if name in sizes] + weights
    raise InputError(
        f"{revision.label} has neither {' nor '.join(_WEIGHTS)}; download the checkpoint that "
        "you mean, and import its file."
    )


@contextmanager
def _without_bars() -> Iterator[None]:
    had_bars = not are_progress_bars_disabled()
    if had_bars:
        disable_progress_bars()
    try:
        yield
    finally:
        if had_bars:
            enable_progress_bars()


@contextmanager
def _explained(revision: Revision) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except errors.RevisionNotFoundError:
        raise NotFoundError(
            f"{revision.repository} has no revision {revision.name!r}; check its branches."
        ) from None
    except errors.RepositoryNotFoundError:
        raise NotFoundError(
            f"The hub has no open model {revision.repository}; check the name, or for a private "
            "or gated one run `hf auth login` and then `biasline import`."
        ) from None
    except Exception as error:  # the library lets its HTTP client's errors through
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"it answered {status}" if status else " ".join(str(error).split())[:100]
        failure = InputError(
            f"Could not get {revision.label} from the hub ({cause.rstrip('.')}); check the name "
            "and the connection, or download it and import the folder."
        )
        failure.passing = not status or status >= 500  # which says nothing against the revision
        raise failure from None
