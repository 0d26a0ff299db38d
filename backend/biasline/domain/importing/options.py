"""What a user may say about how a checkpoint's files are to be read."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from biasline.domain.errors import InputError
from biasline.domain.files.encodings import find_encoding
from biasline.domain.schema import StrictSchema
from biasline.domain.studies.run import Dtype

SAMPLE_LIMIT = 10_000
"""The characters of the text for perplexity on which a word list is tried."""

Label = Annotated[str, StringConstraints(max_length=1000)]


def _known(encodings: dict[str, str]) -> dict[str, str]:
    try:
        for label in encodings.values():
            find_encoding(label)
    except InputError as error:
        raise ValueError(str(error)) from None
    return encodings


NamedEncodings = Annotated[
    dict[Label, Label],
    AfterValidator(_known),
    Field(description="Of text that is not UTF-8, by file name; under the empty name, of all."),
]


class ReadingOptions(StrictSchema):
    """Each has a flag of its name, and is a field of an intake and a keyword in Python."""

    field_noun = "reading option"

    padded: bool = Field(False, description="Rows past the vocabulary's end are padding.")
    first_row: int | None = Field(
        None, ge=0, description="The row of the word list's first word, counted from 0."
    )
    weights: Label | None = Field(
        None, description="Of several sets of weights in one folder, the file to read."
    )
    trust_vocab: bool = Field(
        False,
        description="The word list or tokenizer is the model's own, whatever its weights say.",
    )
    start_token: Label | None = Field(
        None, description="What a causal model reads before a sentence; empty for nothing."
    )
    dtype: Dtype | None = Field(None, description="What a Transformer runs in; by default float32.")
    encodings: NamedEncodings = {}

    def as_flags(self) -> list[str]:
        """The arguments that give these options on the command line."""
        named = self.model_dump(exclude_defaults=True, exclude={"encodings"})
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in named.items()
        ]
        files = (f"{file}={label}".removeprefix("=") for file, label in self.encodings.items())
        return flags + [f"--encoding={each}" for each in files]


DEFAULTS = ReadingOptions()


def sample_of(lines: Iterable[str]) -> list[str]:
    """The first lines, up to `SAMPLE_LIMIT`."""
    sample, room = [], SAMPLE_LIMIT
    for line in filter(None, map(str.strip, lines)):
        sample.append(line[:room])
        if (room := room - len(line) - 1) <= 0:
            break
    return sample
