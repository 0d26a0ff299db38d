"""Reading a ranking of training examples: which to list, what to say, and the files to export."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasline.domain.errors import InputError
from biasline.domain.formatting import number, plural, with_interval
from biasline.domain.studies.rankings import (
    LISTED,
    QUOTED,
    Example,
    Listing,
    Outcome,
    RankedExample,
)

ROW = np.dtype([("line", "<i4"), ("push", "<f4"), ("mentions", "?")])
_QUOTE_LENGTH = 600
_FAINT = 0.1
_LEAST_LEARNED = 0.02
"""Nats a token. Data that a model was tuned on loses far more."""


@dataclass(frozen=True)
class Selection:
    """Without `towards`, the way that the bias moved. `everywhere` is not only a word's lines."""

    top: int = LISTED
    towards: str | None = None
    everywhere: bool = False

    def require_among(self, sides: tuple[str, str]) -> None:
        if self.towards and self.towards not in sides:
            raise InputError(
                f"There is no direction {self.towards[:40]!r}; give {' or '.join(sides)}."
            )


@dataclass(frozen=True)
class Pushes:
    """`rows` has a `ROW` for each example, in the file's order. `quotes` are by line."""

    outcome: Outcome
    rows: NDArray[Any]
    quotes: Mapping[int, str]

    @classmethod
    def quoting(cls, outcome: Outcome, rows: NDArray[Any], examples: Iterable[Example]) -> "Pushes":
        """With the text of every example that can be listed."""
        bare = cls(outcome, rows, {})
        selections = (Selection(QUOTED, side, e) for side in outcome.sides for e in (False, True))
        wanted = {line for each in selections for line in bare.lines(each)}
        texts = ((each.line, each.whole) for each in examples if each.line in wanted)
        cut = {n: t if len(t) <= _QUOTE_LENGTH else f"{t[:_QUOTE_LENGTH]}…" for n, t in texts}
        return cls(outcome, rows, cut)

    def towards(self, selection: Selection) -> str | None:
        sides, change = self.outcome.sides, self.outcome.change.value or 0
        selection.require_among(sides)
        return selection.towards or (sides[change < 0] if self.outcome.is_clear else None)

    def _candidates(self, selection: Selection) -> NDArray[Any]:
        narrowed = self.outcome.mentioning and not selection.everywhere
        return self.rows[self.rows["mentions"]] if narrowed else self.rows

    def _pushing(self, selection: Selection) -> NDArray[Any]:
        """Hardest first."""
        towards, rows = self.towards(selection), self._candidates(selection)
        sign = 0 if towards is None else 1 if towards == self.outcome.sides[0] else -1
        rows = rows[sign * rows["push"] > 0]
        return np.asarray(rows[np.argsort(-sign * rows["push"], kind="stable")])

    def lines(self, selection: Selection) -> list[int]:
        return [*map(int, self._pushing(selection)["line"][: selection.top])]

    def listing(self, selection: Selection) -> Listing:
        rows, outcome = self._pushing(selection), self.outcome
        return Listing(
            outcome=outcome,
            summary=describe(outcome),
            towards=self.towards(selection),
            only_mentions=bool(outcome.mentioning and not selection.everywhere),
            pushing=len(rows),
            examples=[
                RankedExample(line=line, push=push, text=self.quotes[line])
                for line, push, _ in rows[: selection.top].tolist()
            ],
            warnings=self._warnings() + self._of_list(selection),
        )

    def left_out(self, selection: Selection, seed: int | None = None) -> set[int]:
        """The lines that a cleaned file lacks. With a `seed`, a control's: as many at random."""
        if not (lines := self.lines(selection)):
            raise InputError("No example is listed, so there is none to leave out.")
        if seed is not None:
            drawn = np.random.default_rng(seed).permutation(self._candidates(selection)["line"])
            lines = drawn[: len(lines)].tolist()
        return {*lines}

    def table(self, examples: Iterable[Example]) -> Iterator[list[object]]:
        """A heading, then every example in the file's order, ranked among those of its sign."""
        pushes, sides = self.rows["push"], self.outcome.sides
        from_lowest, from_highest = (
            np.argsort(np.argsort(s * pushes, kind="stable")) for s in (1, -1)
        )
        ranks = np.where(pushes < 0, from_lowest, from_highest) + 1
        yield ["line", "rank_among_all", "push", "towards", "mentions_word", "text"]
        for example, rank, (line, push, mentions) in zip(
            examples, ranks.tolist(), self.rows.tolist(), strict=True
        ):
            has_word = mentions if self.outcome.word else None
            yield [line, rank, float(f"{push:.6g}"), sides[push < 0], has_word, example.whole]

    def _of_list(self, selection: Selection) -> list[str]:
        sizes, found = np.abs(self._pushing(selection)["push"][: selection.top]), []
        if len(sizes) and (faint := int((sizes < _FAINT * np.median(sizes[:3])).sum())):
            found.append(
                f"The list ends with {plural(faint, 'example')} whose push is under a tenth of the "
                "first ones', and may be noise; consider a shorter list."
            )
        shared = len(self.left_out(selection) & self.left_out(selection, 0)) if len(sizes) else 0
        if shared and 2 * shared >= len(sizes):
            found.append(
                f"The control (of seed 0) also lacks {shared:,} of the {len(sizes):,} listed, as "
                "there are few others to draw, so retraining on both will show little."
            )
        return found

    def _warnings(self) -> list[str]:
        outcome, found = self.outcome, []
        before, after = outcome.losses
        if before - after < _LEAST_LEARNED:
            found.append(
                f"The later checkpoint predicts these examples no better than the earlier (a loss "
                f"of {number(after)} against {number(before)}), so they may not be its training "
                "data."
            )
        if outcome.word and not outcome.mentioning:
            found.append(f"No example mentions “{outcome.word}”, so all are ranked.")
        if outcome.cut:
            found.append(
                f"Only the start of {plural(outcome.cut, 'long example')} was read and ranked."
            )
        return found


def subject_of(word: str | None) -> str:
    return f"the bias of “{word}”" if word else "the stereotype gap"


def describe_listed(listing: Listing, how: str) -> str:
    """`how` says how to ask for a direction, like `with --towards`."""
    outcome = listing.outcome
    if listing.towards is None:
        return f"So no examples are listed. To see them anyway, choose a direction {how}."
    among = plural(outcome.mentioning if listing.only_mentions else outcome.examples, "example")
    among += f" with “{outcome.word}”" * listing.only_mentions
    way = listing.towards if outcome.word else f"a {listing.towards} gap"
    pushed = f"Of {among}, {listing.pushing:,} pushed towards {way}."
    if not (count := len(listing.examples)):
        return pushed
    these = f"These {count:,} pushed hardest" if count < listing.pushing else "All are listed"
    these = "This one pushed hardest" if count == 1 < listing.pushing else these
    return (
        f"{pushed} {these}. That is an estimate: to test it, retrain without what is listed, and "
        "as a control without the same number of random examples."
    )


def verdict_of(outcome: Outcome) -> str:
    subject = f"“{outcome.word}”" if outcome.word else "The stereotype gap"
    if not outcome.is_clear:
        return f"{subject} did not clearly change"
    towards = outcome.sides[(outcome.change.value or 0) < 0]
    return f"{subject} {'moved towards' if outcome.word else 'became'} {towards}"


def describe(outcome: Outcome) -> str:
    relative = " relative to the other targets," * bool(outcome.word)
    return (
        f"{verdict_of(outcome)}:{relative} it went from {number(outcome.before)} to "
        f"{number(outcome.after)} nats, a change of {with_interval(outcome.change)}."
    )
