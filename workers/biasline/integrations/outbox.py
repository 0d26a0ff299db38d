"""Writing what a logger is given into its folder: weights, an adapter and its base, or results."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biasline.client.imports import Sender
from biasline.domain.errors import InputError
from biasline.domain.formatting import file_size
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.layouts import ADAPTER_CONFIG, STANDARD, Files, natural_order
from biasline.domain.importing.measured import SUFFIX
from biasline.domain.importing.named_bases import NamedBase
from biasline.integrations.in_memory import tensors_of, write_config
from biasline.integrations.peft_models import split_adapter
from biasline.models.checkpoints.lazy_tensors import Tensors, write_safetensors

if TYPE_CHECKING:
    from biasline.integrations.local import LocalMeasuring

_WEIGHTS = ".safetensors"


class Outbox:
    """`base` is a path or a model on the hub, or True for the model that is logged at step 0.

    With a `device` nothing but results is written, and they are measured there.
    """

    def __init__(
        self,
        folder: Path,
        limit: int,
        sender: Sender,
        base: Path | str | bool,
        device: str | None,
    ) -> None:
        self.folder, self._limit, self._sender, self._device = folder, limit, sender, device
        self._starts_as_base, self._has_config = base is True, False
        self.base = None if isinstance(base, bool) else base
        self.holds_results = device is not None

    def waiting(self) -> list[Path]:
        paths = (path for path in self.folder.glob("step-*") if path.suffix in (_WEIGHTS, SUFFIX))
        return sorted(paths, key=lambda path: natural_order(path.stem))

    def bases(self, files: Files) -> Mapping[str, Files | str]:
        """One on the hub is fetched by the server."""
        if isinstance(self.base, Path):
            return {"": gather([self.base], self._sender.options)}
        return {"": self.base} if self.base else {}

    def write(self, model: Any, step: int, tokens: int | None, epoch: float | None) -> None:
        self.holds_results |= type(model).__name__ == "CustomModel"
        position = {"step": step, "tokens": tokens and int(tokens), "epoch": epoch and float(epoch)}
        adapted = split_adapter(model)
        if (
            adapted
            and not self._has_base
            and (adapted.base is None or (step and adapted.trains_base))
        ):
            self.base = _named(adapted.config)
        if self.holds_results:
            self._measure(model, position)
            return
        if not self._has_config:
            self._sender.given = {**self._sender.given, **write_config(model, self.folder)}
            self._has_config = True
        metadata = {key: str(value) for key, value in position.items() if value is not None}
        if adapted:
            if self.base is None and adapted.base:
                self._keep_base(adapted.base)
            tensors, metadata[ADAPTER_CONFIG] = adapted.tensors, json.dumps(adapted.config)
        else:
            tensors = tensors_of(model)
        if step == 0 and self._starts_as_base and self.base is None:
            self._keep_base(tensors)
        if step or not self.base:  # the base is step 0
            self._require_room(tensors)
            self._place(
                step, _WEIGHTS, lambda p: write_safetensors(p, tensors, format="pt", **metadata)
            )

    @property
    def _has_base(self) -> bool:
        return bool(self.base or ("_local" in vars(self) and self._local.base))

    def _measure(self, model: Any, position: dict[str, Any]) -> None:
        local, step = self._local, position["step"]
        if local.base is None and (self.base or split_adapter(model)):
            local.keep_base(local.opener.open_base(model), Path(self.base or "base").name)
        elif local.base is None and step == 0 and self._starts_as_base:
            local.keep_base(local.opener.open(model))
        if step or local.base is None:
            name = f"step-{step}{SUFFIX}"
            self._place(step, SUFFIX, lambda path: local.write(model, path, name, **position))

    @cached_property
    def _local(self) -> "LocalMeasuring":
        from biasline.corpus.benchmarks import load_benchmarks
        from biasline.integrations.local import LocalMeasuring
        from biasline.integrations.notebook import inputs_for
        from biasline.integrations.reading import Opener

        sender, plan = self._sender, self._sender.plan
        templates = sender.templates or (
            plan.templates if isinstance(plan.templates, str) else None
        )
        inputs = inputs_for(plan.axis, templates, sender.valid, sender.options.encodings)
        found = load_benchmarks(sender.benchmarks, sender.chat, None, sender.options.encodings)
        inputs = replace(inputs, benchmarks=found)
        lines = inputs.valid.lines if inputs.valid else None
        opener = Opener(
            sender.given, self.folder, sender.options, lines, self._device or "cpu", self.base
        )
        return LocalMeasuring(plan, opener, inputs)

    def _keep_base(self, tensors: Tensors) -> None:
        """It stays until the logger closes, and does not count against the limit."""
        (folder := self.folder / "base").mkdir(exist_ok=True)
        write_safetensors(folder / STANDARD[0], tensors, format="pt")
        self.base = folder

    def _require_room(self, tensors: Tensors) -> None:
        held = sum(map(_size, self.folder.iterdir()))
        if held + sum(tensor.size for tensor in tensors.values()) > self._limit:
            raise InputError(
                f"{self.folder} would pass its folder_limit of {file_size(self._limit)}."
            )

    def _place(self, step: int, suffix: str, write: Callable[[Path], None]) -> None:
        """Under a name of its own, as the same step may be logged again while it is being sent."""
        path = self.folder / f"step-{step}{suffix}"
        while path.exists():
            path = path.with_stem(f"{path.stem}-again")
        partial = path.with_suffix(".partial")
        try:
            write(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _named(config: Mapping[str, Any]) -> Path | str:
    named = NamedBase.of(config)
    if source := named.on_disk(Path()) or named.on_hub:
        return source
    raise InputError("The adapter's base is not in memory as it was; name it with base=.")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:  # it has just been sent
        return 0
