"""Settings of an installation, read from `BIASLINE_*` environment variables."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, ByteSize, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from biasline.domain.errors import InputError, unknown_name
from biasline.domain.field_errors import field_error
from biasline.domain.presets import DEVICE_PATTERN

PREFIX = "BIASLINE_"

_Lower = BeforeValidator(lambda text: str(text).lower())


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    home: Path = Path("~/.biasline")
    database_url: str | None = None
    blob_url: str | None = None
    data_dir: Path | None = None
    url: str = "http://127.0.0.1:8050"
    token: str | None = None
    hosts: str = ""
    root_path: str = ""
    proxies: str = "127.0.0.1,::1"
    log_format: Annotated[Literal["text", "json"], _Lower] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _Lower] | None = None
    upload_limit: ByteSize = Field(ByteSize(20 * 10**9), ge=1)
    archive_entries: int = Field(10_000, ge=1)
    archive_expansion: int = Field(100, ge=1)
    read_memory: ByteSize = Field(ByteSize(4 * 10**9), ge=1)
    read_seconds: float = Field(300, gt=0)
    train_jobs: int = Field(1, ge=1, le=64)
    device: Annotated[str, _Lower] = Field("auto", pattern=DEVICE_PATTERN)
    threads: int | None = Field(None, ge=1, le=4096)
    job_memory: ByteSize | None = Field(None, ge=10**6)
    cache_limit: ByteSize = ByteSize(20 * 10**9)
    disk_reserve: ByteSize = ByteSize(100 * 10**6)
    takeover_seconds: float = Field(30, ge=3, le=3600)
    keep_days: float | None = Field(None, ge=0, le=36_500)
    keep_checkpoints: int = Field(3, ge=0, le=10**6)

    @field_validator("home", "data_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @field_validator("root_path")
    @classmethod
    def _prefix(cls, path: str) -> str:
        """Empty, or like `/lab/biasline`."""
        path = f"/{path.strip('/')}".rstrip("/")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", path, re.ASCII):
            raise ValueError("it must be a path like /biasline, with no host")
        return path

    def environment(self) -> dict[str, str]:
        """The environment for a child process that is to have these settings."""
        ours = {PREFIX + name.upper(): "" if v is None else str(v) for name, v in self}
        return {**os.environ, **ours}


def load_settings() -> Settings:
    """Read the environment, refusing a variable that looks like a misspelling of ours."""
    known = [name.upper() for name in Settings.model_fields]
    for variable in os.environ:
        name = variable.upper().removeprefix(PREFIX)
        is_ours = variable.upper().startswith(PREFIX)
        if is_ours and name not in known and get_close_matches(name, known, cutoff=0.75):
            raise InputError(unknown_name("setting", variable, [PREFIX + name for name in known]))
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        variable = PREFIX + str(fault["loc"][0]).upper()
        raise field_error({**fault, "loc": (variable,)}) from None
