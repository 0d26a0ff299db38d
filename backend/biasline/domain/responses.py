"""Bodies of API responses that belong to no one topic."""

from typing import Generic, Literal, TypeVar

from pydantic import Field

from biasline.domain.schema import Schema

Item = TypeVar("Item")


class Page(Schema, Generic[Item]):
    items: list[Item]
    total: int
    limit: int
    offset: int


class ErrorInfo(Schema):
    code: str
    message: str


class RequestFault(ErrorInfo):
    field: str | None = Field(None, description="The path of the field at fault, like `seeds.0`.")
    problem: str | None = Field(None, description="The message without that field's name.")


class ErrorBody(Schema):
    """The body of every response that is not a success."""

    error: RequestFault


class Health(Schema):
    status: Literal["ok"] = "ok"
    name: Literal["biasline"] = "biasline"
    version: str


class Upload(Schema):
    id: str
    name: str
    size: int = Field(description="The bytes that have arrived.")
    total: int | None = Field(None, description="For a file sent in pieces, its whole size.")
