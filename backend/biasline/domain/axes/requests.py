"""What a client sends to have an axis read from its files."""

from typing import Self

from pydantic import Field, model_validator

from biasline.domain.axes.words import WORD_LIST_LIMIT
from biasline.domain.files.questions import Answer
from biasline.domain.schema import StrictSchema

PASTED = "the pasted table"

_FILE_LIMIT = 20


class DraftRequest(StrictSchema):
    """Files are named by the ids of their uploads."""

    upload: str | None = Field(
        None, description="An axis, a table, a list of pairs, or the first group's words."
    )
    text: str | None = Field(None, description="The same as text, in place of `upload`.")
    second_group: str | None = None
    targets: tuple[str, ...] = Field((), max_length=_FILE_LIMIT)
    reference: str | None = Field(None, description="A table of words and their statistics.")
    target_words: tuple[str, ...] = Field(
        (), max_length=WORD_LIST_LIMIT, description="For `reference`, if no file lists targets."
    )
    answers: tuple[Answer, ...] = Field((), max_length=10 * _FILE_LIMIT)
    ask: bool = Field(
        False, description="Keep the uploads, and return an open question instead of refusing."
    )

    @model_validator(mode="after")
    def _has_files(self) -> Self:
        if self.upload and self.text:
            raise ValueError("Give either `upload` or `text`, not both.")
        if not (self.text or self.uploads):
            raise ValueError("Give `upload`, `text`, `targets` or `reference`.")
        return self

    @property
    def uploads(self) -> list[str]:
        return list(filter(None, (self.upload, self.second_group, *self.targets, self.reference)))
