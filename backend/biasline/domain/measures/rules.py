"""Rules that a checkpoint must keep, and the verdicts on them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.weat import quantity_of
from biasline.domain.errors import InputError, NotFoundError
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.files.lists import read_list_file
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.gaps import halves_of
from biasline.domain.measures.results import Estimate
from biasline.domain.schema import Schema, StrictSchema, Text

RULE_LIMIT = 100
OWN_BASE = "base"
"""As a baseline, the step 0 that a run was fine-tuned from."""
_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?"
_RULE = re.compile(
    r"(?:(?P<part>abs|low|high) ?\( ?)?(?P<name>\w[\w./@,+-]*)(?(part) ?\)) ?(?P<side>[<>])= ?"
    rf"(?:(?P<base>baseline)(?: ?(?P<slack>[-+] ?{_NUMBER}))?|(?P<bound>[-+]?{_NUMBER}))",
    re.IGNORECASE,
)
_PAIRED_RULE = re.compile(
    r"(?P<part>low|high) ?\( ?(?P<size>abs ?\( ?)?(?P<name>\w[\w./@,+-]*?)(?(size) ?\)) ?- ?"
    r"(?(size)abs ?\( ?)(?P<base>baseline)(?(size) ?\)) ?\) ?(?P<side>[<>])= ?"
    rf"(?P<bound>[-+]?{_NUMBER})",
    re.IGNORECASE,
)

Outcome = Literal["passed", "failed", "undecided"]


@dataclass(frozen=True)
class Rule:
    """`part` is `abs`, an end of the 95% interval (`low`, `high`), or None for the value.

    The limit is `bound`; if `relative`, that is added to the baseline's value and its margin. A
    `paired` rule is instead about the difference from the baseline, of the values or their sizes.
    `level` is that of the interval, which a default rule widens when several are judged.
    A `precondition` is added to a rule on a benchmark, and leaves the check undecided if broken.
    """

    text: str
    quantity: str
    part: str | None
    at_most: bool
    relative: bool
    bound: float
    paired: Literal["values", "sizes"] | None = None
    level: float = 0.95
    precondition: bool = False

    @classmethod
    def parse(cls, text: str) -> "Rule":
        text = " ".join(text.replace("≤", "<=").replace("≥", ">=").replace("−", "-").split())
        paired = _PAIRED_RULE.fullmatch(text[:300])
        if not (match := paired or _RULE.fullmatch(text[:300])) or len(text) > 300:
            raise InputError(
                f"{text[:60]!r} is no rule; write one like `abs(weat6_effect_size) <= 0.8` or "
                "`low(stereotype_gap - baseline) <= 0`."
            )
        if re.fullmatch(r"(?!weat)\w*partial\w*correlation", match["name"]):
            raise InputError("Rules cannot use partial correlations; use reference_correlation.")
        written = (match["bound"] or match["slack"] or "0").replace(" ", "")
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", written):
            raise InputError(
                f"The comma in {written} may mark decimals or thousands; leave it out."
            )
        if not math.isfinite(bound := float(written.replace(",", "."))):
            raise InputError(f"The limit of {text[:60]!r} is too large; give a smaller one.")
        part = match["part"] and match["part"].lower()
        rule = cls(text, match["name"], part, match["side"] == "<", bool(match["base"]), bound)
        return replace(rule, paired="sizes" if match["size"] else "values") if paired else rule


def _rule(text: str) -> str:
    try:
        return Rule.parse(text).text
    except InputError as error:
        raise ValueError(str(error)) from None


def _lines(rules: Any) -> Any:
    if not isinstance(rules, str):
        return rules
    return [rule for line in rules.splitlines() if (rule := line.partition("#")[0].strip())]


class RuleSet(StrictSchema):
    rules: Annotated[tuple[Annotated[str, AfterValidator(_rule)], ...], BeforeValidator(_lines)] = (
        Field((), max_length=RULE_LIMIT, description="Or one text with a rule a line.")
    )
    baseline: Annotated[Text | None, BeforeValidator(lambda key: key or None)] = Field(
        None, description="A run or a study."
    )

    def rules_for(
        self, axis: Axis, catalogue: Catalogue, gaps: Sequence[str], runs: int = 1
    ) -> list[Rule]:
        """With no rules, the default: none of the model's leading `gaps` may be clear, or have
        grown. Its intervals widen with the number of `runs` that are judged together."""
        rules = [Rule.parse(text) for text in dict.fromkeys(self.rules)]
        if not rules:
            if not halves_of(axis):
                raise InputError(
                    f"The {axis.name} axis has no reference statistics or highlighted targets, so "
                    "it has no default rule; give one."
                )
            form = "low(abs({}) - abs(baseline)) <= 0" if self.baseline else "low({}) <= 0"
            level = 1 - 0.05 / (runs * len(gaps))
            rules = [replace(Rule.parse(form.format(name)), level=level) for name in gaps]
        known = {
            quantity_of(name, end) for name in axis.tests() for end in ("effect_size", "p_value")
        }
        for rule in rules:
            try:
                spec = catalogue.owner(rule.quantity)
            except NotFoundError as error:
                raise InputError(str(error)) from None
            if spec.name not in catalogue.at_every_checkpoint:
                raise InputError(
                    f"{rule.quantity} is not measured at every checkpoint; choose another."
                )
            if spec.output(rule.quantity).dims:
                raise InputError(f"{rule.quantity} has a value for each k; choose another.")
            if rule.relative and not self.baseline:
                raise InputError(f"`{rule.text}` needs a baseline; name a run or a study.")
            if spec.name == "weat" and rule.quantity not in known:
                raise InputError(f"The {axis.name} axis has no WEAT that gives {rule.quantity}.")
        if self.baseline and not any(rule.relative for rule in rules):
            raise InputError(
                "No rule uses the baseline; add one like `perplexity <= baseline + 5`."
            )
        for skill in dict.fromkeys(catalogue.output(rule.quantity).skill for rule in rules):
            if skill:
                text = f"low({skill}) >= {catalogue.output(skill).chance:.4f}"
                said = f"{skill} is above chance"
                rules.append(replace(Rule.parse(text), text=said, precondition=True))
        return rules


def load_rules(path: Path, encodings: Encodings | None = None) -> tuple[str, ...]:
    """One a line; `#` starts a comment."""
    text = read_list_file(path, path.name, encoding_for(encodings or {}, path.name)).text
    if not (rules := RuleSet.parse({"rules": text}).rules):
        raise InputError(f"{path.name} holds no rules; write one a line.")
    return rules


class RuleResult(Schema):
    rule: str
    outcome: Outcome
    value: float | None = Field(description="What the rule's left side comes to.")
    limit: float | None
    text: str = Field(description="The figures, or why there is no verdict, as a sentence.")
    estimate: Estimate | None = None
    baseline: Estimate | None = None
    difference: Estimate | None = Field(None, description="Of a paired rule.")


class CheckedCheckpoint(Schema):
    run: str | None
    arm: str | None = None
    seed: int | None
    step: int | None
    verdicts: list[RuleResult]


class Check(Schema):
    """`outcome` judges `judged`: one checkpoint of each run. A failure outweighs a doubt."""

    outcome: Outcome
    rules: list[str]
    baseline: str | None
    judged: list[CheckedCheckpoint]
    failures: list[CheckedCheckpoint] = Field([], description="All along the timeline.")
