"""Sending checkpoints from any training loop, without ever stopping or slowing it."""

import atexit
import json
import logging
import os
import secrets
import shlex
import shutil
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, SupportsFloat

from biasline.client import Client
from biasline.client.imports import Sender
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import axis_choice
from biasline.domain.axes.templates import BUILTIN, STS_B
from biasline.domain.benchmarks.files import is_named
from biasline.domain.errors import InputError, UnreachableError
from biasline.domain.formatting import plural
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.hub_names import one_model
from biasline.domain.importing.imports import STEP_LIMIT, Imported, ImportPlan, Unsent
from biasline.domain.importing.options import ReadingOptions
from biasline.domain.reported.requests import LoggedStep, ResultsPlan
from biasline.domain.settings import load_settings
from biasline.integrations.in_memory import Words, write_tokenizer
from biasline.integrations.metrics import MetricsLog
from biasline.integrations.outbox import Outbox

File = str | os.PathLike[str]

_log = logging.getLogger("biasline")
_ANSWER_SECONDS = 3
_STALL_SECONDS = 600
_LONGEST_PAUSE = 30
_METRICS_SECONDS = 3
_END = "the end of training"


class Logger:
    """`log` writes the weights into `folder` and returns; a thread sends them and deletes them.

    A wrong argument is raised here, before training starts. After that nothing is: problems go to
    the logger `biasline`, and whatever could not be sent stays in `folder` for `biasline import`.
    Loggers with one `key` fill one study: as its arms and seeds, or as one run that was resumed.
    `base` is what is being fine-tuned: a path, `hf:OWNER/NAME`, or True for the model at step 0.
    With `send_weights=False`, or for a `CustomModel`, `log` measures and only results are sent.
    `reading` are reading options, such as `padded=True`.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        vocab: Words | None = None,
        tokenizer: Any = None,
        seed: int = 0,
        key: str | None = None,
        arm: str | None = None,
        base: File | bool = False,
        send_weights: bool = True,
        drop_weights: bool = False,
        device: str = "cpu",
        valid: File | Sequence[str] | None = None,
        templates: File | Sequence[str] | None = None,
        axis: Axis | File | None = None,
        rules: Sequence[str] | None = None,
        baseline: str | None = None,
        sweep: bool | None = None,
        measures: Sequence[str] = (),
        benchmarks: Sequence[str | Path] = (),
        chat_template: bool = False,
        url: str | None = None,
        folder: File | None = None,
        folder_limit: int = 20 * 10**9,
        **reading: Any,
    ) -> None:
        if vocab is None and tokenizer is None:
            raise InputError("A Logger needs the model's words; give vocab or tokenizer.")
        options, source = ReadingOptions.parse(reading), _base_source(base)
        named = templates if templates in (BUILTIN, STS_B) else None
        fields = {"name": name, "seed": seed, "sweep": sweep, "templates": named, "open": True}
        guard = {"rules": rules or (), "baseline": baseline}
        more = {
            "measures": measures,
            "arm": arm,
            "drop_weights": drop_weights,
            "axis": axis_choice(axis, options.encodings),
            "guard": guard if rules is not None or baseline else None,
        }
        plan = ImportPlan.parse(fields | more | {"key": key or secrets.token_hex(8)})
        outbox = Path(folder).absolute() if folder else load_settings().home / "outbox"
        self.folder = outbox / f"log-{secrets.token_hex(4)}"
        try:
            self.folder.mkdir(parents=True)
            self._sender = Sender(
                Client(url, timeout=_STALL_SECONDS),
                plan,
                write_tokenizer(vocab, tokenizer, self.folder, options.encodings),
                options,
                valid=_as_file(valid, self.folder / "valid.txt"),
                templates=None if named else _as_file(templates, self.folder / "templates.txt"),
                benchmarks=[b if is_named(b) else Path(b).absolute() for b in benchmarks],
                chat=chat_template,
            )
        except InputError:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        except OSError as error:
            raise InputError(
                f"Cannot write to {outbox} ({error.strerror}); give a folder."
            ) from None
        self._outbox = Outbox(
            self.folder, folder_limit, self._sender, source, None if send_weights else device
        )
        self._sender.bases = self._outbox.bases
        self._refused: set[Path] = set()
        self._unsent: dict[str, Unsent] = {}  # by file name: what could not be written, or refused
        self._step = 0
        self._metrics, self._has_model = MetricsLog(self.folder / "metrics.jsonl"), False
        self._said: set[str] = set()
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._send_until_closed, daemon=True)
        self._thread.start()
        self._process = os.getpid()
        atexit.register(self._close_at_exit)

    @property
    def study(self) -> str | None:
        """The study's id, once the first checkpoint has arrived."""
        return self._sender.study

    @property
    def run(self) -> str | None:
        return next(iter(self._sender.runs), None)

    def log(
        self, model: Any, step: int, tokens: int | None = None, epoch: float | None = None
    ) -> None:
        """Keep the weights as they are now. This takes as long as writing, or measuring, them."""
        self._has_model = True
        try:
            if self._closing.is_set() or not 0 <= int(step) <= STEP_LIMIT:
                raise InputError("the logger is closed, or the step is negative.")
            self._outbox.write(model, int(step), tokens, epoch)
            self._wake.set()
            self._step = int(step)
            self._unsent.pop(_file_name(self._step), None)
        except Exception as error:
            name = _file_name(step)
            self._unsent[name] = Unsent.of(name, f"Step {step} could not be logged: {error}")
            _log.warning("Biasline did not log step %s: %s", step, error)

    def log_metrics(self, metrics: Mapping[str, SupportsFloat], step: int) -> None:
        """Numbers of your own, at any step. They are sent once the run has a checkpoint."""
        try:
            if self._closing.is_set():
                raise InputError("the logger is closed.")
            self._metrics.add(LoggedStep.of(metrics, step))
        except Exception as error:
            self._say(f"Biasline did not log some metrics: {error}")

    def close(self, wait: float = 300) -> None:
        """Send what is left, for at most `wait` seconds; hardly any if the server is down."""
        if self._closing.is_set() or os.getpid() != self._process:  # as in a DataLoader's worker
            return
        atexit.unregister(self._close_at_exit)
        self._closing.set()
        self._wake.set()
        self._thread.join(min(wait, 0.2))
        if self._thread.is_alive() and self._answers():
            self._thread.join(wait)
        if self._refused:
            count = plural(len(self._refused), "checkpoint")
            _log.warning("Biasline refused %s, which you can find in %s.", count, self.folder)
        if left := self._waiting():
            count = plural(len(left), "checkpoint")
            _log.warning("Biasline has not stored %s; run `%s` later.", count, self._command())
        if self._metrics:
            plan = self._metrics_plan().model_dump(
                include={"key", "arm", "seed"}, exclude_none=True
            )
            flags = (f"--{name}={value}" for name, value in plan.items())
            command = shlex.join(
                ["biasline", "import", str(self._metrics.path), "--replace", *flags]
            )
            _log.warning("Biasline has not stored your metrics; run `%s` later.", command)
        if not (left or self._refused or self._metrics):
            shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error and not (isinstance(error, SystemExit) and not error.code):
            reason = f"Training stopped on {type(error).__name__} after step {self._step:,}."
            self._unsent[_END] = Unsent.of(_END, reason, self._step)
        self.close()

    def _close_at_exit(self) -> None:
        """A script that died of an exception has it in `sys`; a prompt keeps old ones there."""
        self.__exit__(None, None if hasattr(sys, "ps1") else getattr(sys, "last_value", None), None)

    def _command(self) -> str:
        """What imports the folder as this logger would have."""
        sender, plan = self._sender, self._sender.plan
        if self._outbox.holds_results:  # which say themselves where they go
            return shlex.join(["biasline", "import", str(self.folder)])
        options: dict[str, object] = {"key": plan.key, "seed": plan.seed, "name": plan.name}
        options |= {"valid": sender.valid, "templates": sender.templates or plan.templates}
        options |= {"axis": plan.axis, "baseline": plan.guard and plan.guard.baseline}
        options |= {"arm": plan.arm, "base": self._outbox.base}
        if isinstance(plan.axis, Axis):
            options["axis"] = kept = self.folder.with_suffix(".axis.json")
            with suppress(OSError):
                kept.write_text(json.dumps(plan.axis.as_file()), encoding="utf-8")
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
        flags += [f"--rule={rule}" for rule in (plan.guard.rules if plan.guard else ())]
        flags += sender.options.as_flags() + ["--no-sweep"] * (plan.sweep is False)
        flags += ["--drop-weights"] * plan.drop_weights + [
            f"--add-measure={m}" for m in plan.measures
        ]
        flags += [f"--benchmark={each}" for each in sender.benchmarks]
        flags += ["--chat-template"] * sender.chat
        return shlex.join(["biasline", "import", str(self.folder), *flags])

    def _metrics_plan(self) -> ResultsPlan:
        place = self._sender.plan.model_dump(include={"name", "key", "arm", "seed"})
        return ResultsPlan(**place, replace=True)

    def _waiting(self) -> list[Path]:
        return [path for path in self._outbox.waiting() if path not in self._refused]

    def _answers(self) -> bool:
        try:
            with Client(self._sender.client.url, timeout=_ANSWER_SECONDS) as client:
                client.health()
        except Exception:
            return False
        return True

    def _send_until_closed(self) -> None:
        pause: float | None = None
        while True:
            self._wake.wait(pause or _METRICS_SECONDS)
            self._wake.clear()
            last = self._closing.is_set()
            try:
                self._send()
                self._send_metrics(last)
                pause = None
                if last:
                    self._sender.close(list(self._unsent.values()))
            except Exception as error:
                down = type(error) is UnreachableError
                cause = f"no server answers at {self._sender.client.url}" if down else error
                self._say(f"Biasline keeps checkpoints in {self.folder} and tries again: {cause}")
                pause = min(2 * (pause or 0.5), _LONGEST_PAUSE)
            if last:
                self._sender.client.close()
                return

    def _send(self) -> None:
        if not (paths := self._waiting()):
            return
        if not self._answers():
            raise UnreachableError
        for batch in [[path] for path in paths] if self._outbox.holds_results else [paths]:
            self._send_batch(batch)

    def _send_metrics(self, is_last: bool) -> None:
        """If no model was ever logged, they make a run of their own in the end."""
        sender = self._sender
        try:
            if self._metrics and self.run:
                self._metrics.send(sender.client, self.run)
            elif self._metrics and is_last and not self._has_model:
                path = self._metrics.path
                imported = sender.client.import_results({path.name: path}, self._metrics_plan())
                sender.study, sender.runs = imported.study, imported.runs
                self._metrics.forget()
        except InputError as error:
            if error.passing:
                raise
            self._say(f"Biasline: {error}")

    def _send_batch(self, paths: Sequence[Path]) -> None:
        try:
            if self._outbox.holds_results:
                imported: Imported | None = self._sender.send_measured(paths[0])
            else:
                imported = self._sender.send({path.name: path for path in paths})
        except InputError as error:
            if error.passing:
                raise
            self._refused.update(paths)
            self._unsent |= {path.name: Unsent.of(path.name, error) for path in paths}
            self._say(f"Biasline: {error}")
            return
        for placed in imported.checkpoints if imported else ():
            path = paths[0] if self._outbox.holds_results else self.folder / placed.name
            if placed.outcome == "skipped":
                self._refused.add(path)
            elif placed.origin != "base":
                path.unlink()
            for note in placed.notes:
                self._say(f"Biasline: {note}")

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            _log.warning("%s", text)


def _file_name(step: object) -> str:
    return f"step-{step}.safetensors"


def _as_file(text: File | Sequence[str] | None, path: Path) -> Path | None:
    """A file as it is; lines are written to `path`."""
    if not text:
        return None
    if isinstance(text, str | os.PathLike):
        return Path(text).absolute()
    path.write_text("\n".join(text), encoding="utf-8-sig")
    return path


def _base_source(base: File | bool) -> Path | str | bool:
    if isinstance(base, bool):
        return base
    if str(base).startswith("hf:"):
        return one_model(str(base))
    gather([Path(base)])
    return Path(base).absolute()
