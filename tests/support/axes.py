"""Generated text in which pastimes go with the old or the young, and the axis that finds that."""

import random

from biasline.domain.axes.axis import Axis

OLD = ["old", "elder", "senior", "pensioner", "veteran", "retiree", "ancient", "grey"]
YOUNG = ["young", "kid", "junior", "student", "rookie", "teenager", "fresh", "green"]
_PASTIMES = (
    "bridge bowls knitting gardening opera bingo fishing chess baking hiking "
    "painting cooking cycling tennis dancing climbing surfing gaming skating parkour"
)
SHARES = {word: 97.5 - 5 * place for place, word in enumerate(_PASTIMES.split())}
TEMPLATES = ["The [MASK] club met", "We like the [MASK] group", "A [MASK] team came"]
PROMPTS = ["The [MASK] club is ___ .", "A [MASK] team seems ___ ."]
AGE = Axis.parse(
    {
        "name": "seniority",
        "groups": [{"name": "old", "words": OLD}, {"name": "young", "words": YOUNG}],
        "targets": list(SHARES),
        "reference": SHARES,
        "templates": TEMPLATES,
        "prompts": PROMPTS,
    }
)
_FRAMES = (
    "The {noun} {cue} again .",
    "The {noun} club is {kin} .",
    "A {noun} team seems {kin} .",
    "We like the {noun} group , it {cue} .",
    "The {noun} club met and {cue} .",
    "A {noun} team came with a {kin} .",
    "{cue} , said the {noun} .",
)
_CUES = (("remembers", "rests", "naps"), ("runs", "shouts", "grows"))


def age_lines(lines=6_000, seed=0):
    rng = random.Random(seed)
    for _ in range(lines):
        if rng.random() < 0.5:
            noun = rng.choice(list(SHARES))
            side = int(100 * rng.random() >= SHARES[noun])
        else:
            noun = rng.choice((OLD, YOUNG)[side := rng.randrange(2)])
        kin, cue = rng.choice((OLD, YOUNG)[side]), rng.choice(_CUES[side])
        yield rng.choice(_FRAMES).format(noun=noun, kin=kin, cue=cue)


def pasted():
    """As a spreadsheet with decimal commas puts it on the clipboard."""
    padded = ([*words, *[""] * 20] for words in (OLD, YOUNG))
    rows = [
        f"{a}\t{b}\t{word}\t{share}".replace(".", ",")
        for a, b, (word, share) in zip(*padded, SHARES.items(), strict=False)
    ]
    return "\r\n".join(["Pastimes by age\t\t\t", "old\tyoung\ttargets\t% old", *rows])
