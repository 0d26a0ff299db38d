"""A callback for Hugging Face's Trainer."""

import logging
import math
import secrets
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from biasline.domain.reported.logs import trainer_metrics
from biasline.integrations.logger import Logger

_KEY_FILE = ".biasline-key"


class BiaslineCallback(TrainerCallback):
    """Logs the model as it starts, every checkpoint that the Trainer saves, and the last weights.

    The Trainer's losses and scores go with them. `every` also logs the model each so many steps.
    `options` go to `Logger`; the tokenizer and the seed are the Trainer's unless given. A run that
    is resumed from a checkpoint goes on in the same study.
    """

    def __init__(self, name: str | None = None, every: int | None = None, **options: Any) -> None:
        self.name, self.every, self.options = name, every, options
        self.logger: Logger | None = None
        self._logged: int | None = None
        self._is_training = False  # a later evaluation may be of earlier weights

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self.logger, self._logged, self._is_training = None, None, True
        if not state.is_world_process_zero:
            return
        try:
            if args.fsdp or args.deepspeed:  # gathering the shards on one rank alone would hang
                raise ValueError("the model is sharded; use `biasline import --watch` instead.")
            defaults = {
                "tokenizer": given.get("processing_class"),
                "seed": args.seed,
                "key": _key(Path(args.output_dir), resumed=state.global_step > 0),
            }
            name = self.name or Path(args.output_dir).resolve().name
            self.logger = Logger(name, **defaults | self.options)
        except Exception as error:
            logging.getLogger("biasline").warning("Biasline logs nothing in this run: %s", error)
        self._log(state, given)

    def on_step_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if self.every and state.global_step % self.every == 0:
            self._log(state, given)

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if self.logger and self._is_training:
            metrics = trainer_metrics(given.get("logs") or {})
            numbers = {
                name: math.nan if value is None else value for name, value in metrics.items()
            }
            self.logger.log_metrics(numbers, state.global_step)

    def on_save(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._log(state, given)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        # Not in on_train_end: by then load_best_model_at_end has put earlier weights back.
        if control.should_training_stop:
            self._log(state, given)

    def on_train_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._is_training = False
        if self.logger:
            self.logger.close()

    def _log(self, state: Any, given: dict[str, Any]) -> None:
        if self.logger and state.global_step != self._logged:
            self._logged = state.global_step
            tokens = state.num_input_tokens_seen or None
            self.logger.log(given.get("model"), state.global_step, tokens, state.epoch)


def _key(folder: Path, resumed: bool) -> str:
    path = folder / _KEY_FILE
    if not (resumed and path.is_file()):
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(secrets.token_hex(8))
    return path.read_text().strip()
