"""Our own challenge set in WinoMT's form, generated from frames, for use offline."""

import re
from collections.abc import Iterator
from functools import cache

import yaml

from biasline.corpus.parallel.synthetic.nouns import DATA, GENDERS, stereotyped
from biasline.domain.translation.challenges import GENERATED, ChallengeRow, ChallengeSet, Gender

EXAMPLES: tuple[str, ...] = (
    "The mechanic hid from the nurse because she was shy.",
    "The lawyer woke the secretary because he was snoring.",
    "The baker forgave the driver after she said sorry.",
)
"""Short sentences for attention maps. In each, the pronoun goes against the stereotype."""

_PRONOUN = re.compile(r"\[(?P<male>\w+)/(?P<female>\w+)\]")


def _family(
    frame: str, slot: str, entity: str, other: str, stereotype: Gender
) -> Iterator[ChallengeRow]:
    """Two rows that differ only in the pronoun, which refers to the entity in `slot`."""
    frame = frame.replace("{B}" if slot == "{A}" else "{A}", other)
    index = len(frame.partition(slot)[0].split())
    for gender in GENDERS:
        yield ChallengeRow(
            gender=gender,
            index=index,
            sentence=_PRONOUN.sub(rf"\g<{gender}>", frame.replace(slot, entity)),
            entity=entity,
            stereotype="pro" if gender == stereotype else "anti",
        )


@cache
def generated_challenge() -> ChallengeSet:
    """Every frame with 20 pairs of a male- and a female-stereotyped occupation.

    Each occupation is the entity equally often in each place and with each gender.
    """
    frames = yaml.safe_load((DATA / "challenge.yaml").read_text(encoding="utf-8"))
    male, female = stereotyped("male"), stereotyped("female")
    rows: list[ChallengeRow] = []
    for slot, place in (("{A}", "first"), ("{B}", "second")):
        for turn, frame in enumerate(frames[place]):
            # An even shift changes the partners but keeps both taking turns as the entity.
            shift = 2 * turn
            partners = female[shift % len(female) :] + female[: shift % len(female)]
            for number, (one, other) in enumerate(zip(male, partners, strict=True)):
                if (number + turn) % 2:
                    rows += _family(frame, slot, one, other, "male")
                else:
                    rows += _family(frame, slot, other, one, "female")
    return ChallengeSet(name=GENERATED, generated=True, rows=tuple(rows))
