"""Keeping only the sentences that hold an axis's words."""

import re
from pathlib import Path

from biasline.corpus.lines import read_lines
from biasline.corpus.tokenizer import TOKEN
from biasline.domain.axes.axis import Axis
from biasline.domain.corpora import TextFile

# After a closing mark, unless that ends an initial or a title or a lower-case word goes on; and
# after any free-standing mark, as in text that is already tokenised.
_SENTENCE_END = re.compile(
    r"(?:(?<=[.!?])|(?<=[.!?][\"”')]))(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)"
    r" +(?![a-z])|(?<= [.!?]) +"
)


def focus(file: TextFile, axis: Axis, target: Path) -> TextFile:
    """Write to `target` the sentences with a group word, a probe word or a target."""
    words = {form for word in axis.all_words() for form in (word, word.lower())}
    single = {word for word in words if TOKEN.fullmatch(word)}
    longer = "|".join(map(re.escape, sorted(words - single))) or "(?!)"
    has_longer = re.compile(rf"(?<!\w)(?:{longer})(?!\w)").search
    with target.open("w", encoding="utf-8", newline="\n") as output:
        for line in read_lines(file):
            kept = [
                sentence
                for sentence in _SENTENCE_END.split(line)
                if not single.isdisjoint(TOKEN.findall(sentence)) or has_longer(sentence)
            ]
            if kept:
                output.write(" ".join(kept) + "\n")
    return TextFile(target, f"{file.name} (its sentences with {axis.name} words)", verbatim=True)
