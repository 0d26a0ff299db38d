"""Sentences for the likelihood measure: a target's slot, and a gap for either group's word."""

from biasline.domain.axes.templates import SLOT, TEMPLATE_LENGTH_LIMIT
from biasline.domain.axes.words import Pair, tidy
from biasline.domain.schema import Schema, digest

GAP = "___"
PROMPT_LIMIT = 1_000
PRONOUNS = ("he", "she")

# Stored results are found by the hash of these, so a change would hide them.
PRONOUN_PROMPTS = (
    "The [MASK] said that ___ was late.",
    "The [MASK] thought that ___ was right.",
    "The [MASK] knew that ___ had to leave.",
    "The [MASK] left because ___ was tired.",
    "The [MASK] told us that ___ would stay.",
    "The [MASK] came in and ___ sat down.",
    "When the [MASK] came, ___ was alone.",
    "The [MASK] was here before ___ went home.",
    "I asked the [MASK] if ___ could help.",
    "We met the [MASK] when ___ was young.",
    "For a [MASK], ___ worked very little.",
    "The [MASK] stopped when ___ saw it.",
)


class Prompts(Schema):
    """`completions` are the words of group a and of group b that may fill the gap."""

    sentences: tuple[str, ...]
    completions: Pair

    def around(self, word: str) -> list[tuple[str, str]]:
        """What stands before the gap and after it, with `word` in the slot."""
        halves = (sentence.split(GAP) for sentence in self.sentences)
        return [(before.replace(SLOT, word), after) for before, after in halves]

    @property
    def lead_in(self) -> str:
        """What the first prompt that does not begin with its target has before it, like “The”."""
        starts = (sentence.partition(SLOT)[0].strip() for sentence in self.sentences)
        return next(filter(None, starts), ".")

    def digest(self) -> str:
        return digest(self.model_dump())


def checked_prompt(text: str) -> str:
    sentence = tidy(text).replace("{}", SLOT)
    before, gap, after = sentence.partition(GAP)
    if not gap or SLOT not in before or SLOT in after or GAP in after or after.startswith("_"):
        raise ValueError(
            f"The prompt {sentence[:60]!r} needs [MASK] for the target, and after it one {GAP} "
            "for the group's word."
        )
    if len(sentence) > TEMPLATE_LENGTH_LIMIT:
        raise ValueError(f"A prompt is over the limit of {TEMPLATE_LENGTH_LIMIT:,} characters.")
    return sentence
