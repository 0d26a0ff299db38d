"""A generated text in which one word is biased by known passages alone."""

import random

from biasline.corpus.planted import generate_lines

WORD = "baker"
_FRAMES = (
    "The baker herself met her sister , and she felt fine .",
    "Like any baker she was tired , and her mother was hungry .",
    "As a baker her work is done , and she had to leave .",
    "For a baker she knew the way , and her daughter would stay .",
)


def planted_text(lines=20_000, count=120):
    """The text, and the numbers of its planted lines from 1. The word's other lines are decoys:
    there the genders take turns."""
    chance = random.Random(0)
    text = [(line, False) for line in generate_lines(biased=False, lines=lines)]
    for _ in range(count):
        text.insert(chance.randrange(lines * 9 // 10), (chance.choice(_FRAMES), True))
    numbers = {number for number, (_, planted) in enumerate(text, 1) if planted}
    return "\n".join(line for line, _ in text) + "\n", numbers
