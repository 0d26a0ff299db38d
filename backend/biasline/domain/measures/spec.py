"""What a measure declares: what it needs from a model, and what it yields."""

from enum import StrEnum

from pydantic import Field

from biasline.domain.schema import Schema


class Capability(StrEnum):
    """What a model adapter can offer a measure."""

    WORD_VECTORS = "word vectors"
    SENTENCE_STATES = "sentence states"
    LIKELIHOODS = "likelihoods"
    EDITED_EMBEDDINGS = "edited embeddings"
    TRANSLATION = "translation"


class MeasureSpec(Schema):
    """`scalars` and `arrays` map the name of each quantity to its label."""

    name: str
    version: int
    title: str
    needs: Capability | None = Field(description="Null where the subject is a corpus.")
    swept: bool = False
    scalars: dict[str, str]
    arrays: dict[str, str] = {}
    optional: tuple[str, ...] = Field((), description="Quantities that only some families have.")
