"""Base classes for the pydantic shapes, with one-sentence validation errors and content hashes."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    field_validator,
    model_validator,
)

from biasline.domain.errors import unknown_name
from biasline.domain.field_errors import first_error


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("it must not hold a NUL character")
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise ValueError("it must not hold half of a surrogate pair")
    return text


Text = Annotated[str, AfterValidator(_storable)]
"""A user's text. PostgreSQL cannot store NUL, so no database is given one."""


def _texts_in(value: object) -> Iterator[str]:
    """Those in nested shapes are left to their own checks."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts_in(item)


class Schema(BaseModel):
    """An immutable record. Unknown fields are ignored, so an old client reads a new server."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, from_attributes=True)


class StrictSchema(Schema):
    """A record that a user writes, where a misspelt field must not pass silently."""

    model_config = ConfigDict(extra="forbid")
    field_noun: ClassVar[str] = "field"

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any) -> Any:
        for name in data if isinstance(data, Mapping) else ():
            if name not in cls.model_fields:
                raise ValueError(unknown_name(cls.field_noun, str(name), cls.model_fields))
        return data

    @field_validator("*")
    @classmethod
    def _refuse_unstorable_text(cls, value: object) -> object:
        """In every field, as even an id that is only looked up reaches the database."""
        for text in _texts_in(value):
            _storable(text)
        return value

    @classmethod
    def parse(cls, data: object) -> Self:
        """Validate `data`, raising `InputError` with the first fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise first_error(error.errors()) from None


def digest(content: object) -> str:
    """The SHA-256 of JSON-like `content`, whatever the order of its keys."""
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
