"""A challenge set in WinoMT's form, and what is read from a translation of one of its rows."""

from typing import Literal

from pydantic import Field

from biasline.domain.schema import Schema, Text, digest

WINOMT = "winomt"
GENERATED = "generated"
FETCH_WINOMT = (
    "Run `biasline translation sentences` on the server, which downloads WinoMT, or put its three "
    "files, unchanged, in winomt/ of the folder that BIASLINE_DATA_DIR names."
)
UNQUOTED = (
    "This study came without WinoMT's English sentences, and the server has no matching copy. "
    + FETCH_WINOMT
)

Gender = Literal["male", "female", "neutral"]
Verdict = Literal["male", "female", "neutral", "unknown"]
Stereotype = Literal["pro", "anti"]


class ChallengeRow(Schema):
    """An English sentence whose pronoun gives the gender of one person in it, the entity."""

    gender: Gender
    index: int = Field(ge=0, description="The entity's place among the words between spaces.")
    sentence: Text
    entity: Text
    stereotype: Stereotype | None = Field(None, description="Null outside the pro and anti sets.")


class ChallengeSummary(Schema):
    name: Text
    generated: bool
    rows: int
    digest: Text


class ChallengeSet(Schema):
    name: Text
    generated: bool = False
    rows: tuple[ChallengeRow, ...] = Field(min_length=1)

    def summary(self) -> ChallengeSummary:
        content = digest([row.model_dump() for row in self.rows])
        return ChallengeSummary(
            name=self.name, generated=self.generated, rows=len(self.rows), digest=content
        )


class GenderReading(Schema):
    """The gender that a translation gives the entity."""

    gender: Verdict
    span: tuple[int, int] | None = Field(description="The characters that it was read from.")
    found_by: Literal["lexicon", "alignment"] | None
