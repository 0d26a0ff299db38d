"""Reading steps, epochs and seeds from the names of checkpoints."""

import re
from collections.abc import Sequence
from decimal import Decimal

from biasline.domain.errors import InputError

_LEAD = r"(?<![a-z])(?:{})[-_= ]?"
_STEP_WORDS = "steps?|global_?step|iters?|iterations?|updates?"
_WHOLE = r"([0-9]{1,12})(?![0-9]|\.[0-9])"
# What follows must not be more of the number (`1e5`, `12_500`), or say that it is something else.
_STEP = re.compile(
    _LEAD.format(_STEP_WORDS + r"|(?:checkpoint|ckpt)(?![-_= ]?[0-9]+_[0-9]+(?![0-9]|\.[0-9]))")
    + r"([0-9]{1,3}(?:,[0-9]{3}|_000){1,3}|[0-9]{1,9})([km]?)"
    + r"(?![0-9a-z]|[.,][0-9]|_[0-9]{3}(?![0-9])|[-_](?:epoch|token)s?+(?![-_=]?[0-9]))"
)
_EPOCH = re.compile(_LEAD.format("epochs?|ep") + _WHOLE)
_SEED = re.compile(_LEAD.format("seed") + _WHOLE)
_AMOUNT = r"([0-9]{1,15}(?:\.[0-9]{1,3})?)([kmbt]?)"
_TOKENS = re.compile(_LEAD.format("tokens?") + _AMOUNT + r"(?![0-9a-z])")
_STAGE = re.compile(r"(?:^|[/@])stage[-_]?([0-9]{1,2})(?![0-9])")
# A folder that is named for one moment, like `step100` or `stage2-ingredient1-step50-tokens1B`.
_MOMENT = re.compile(
    r"(?:stage[-_]?[0-9]+[-_](?:[a-z]+[0-9]*[-_])*?)?"
    + _LEAD.format(f"{_STEP_WORDS}|checkpoint|ckpt|epochs?|ep")
    + rf"[0-9]+[km]?(?:[-_]{_TOKENS.pattern})?"
)
_REPLICATE = re.compile(r"(?<![a-z])(run|version|v|trial|fold|rep|seed|s|exp|rank)[-_= ]?$")
_TRAILING = re.compile(r"(?:^|[-_/])([0-9]{1,12})(?:\.[a-z][a-z0-9]*)*$")


def own_part(name: str) -> str:
    """What in a path is about this checkpoint alone: its last part, and a folder like `step100`.

    Higher folders name the run, and a number there (`steps=5000`, `sft-iter2`) is a setting.
    """
    *folders, last = name.split("/")
    says = step_in(last) is not None or epoch_in(last) is not None or _TRAILING.search(last)
    inside = folders and not says and _MOMENT.fullmatch(folders[-1].lower())
    return f"{folders[-1]}/{last}" if inside else last


def step_in(name: str) -> int | None:
    """`checkpoint-500`, `step=500.ckpt`, `iter_20k.pt`; of several, the last."""
    for digits, suffix in _STEP.findall(name.lower())[-1:]:
        return int(re.sub("[,_]", "", digits)) * {"": 1, "k": 10**3, "m": 10**6}[suffix]
    return None


def without_step(name: str) -> str:
    """What stays the same along a series: `stage2-ingredient1` of `stage2-ingredient1-step9-5B`."""
    if not (marker := [*_STEP.finditer(name.lower())][-1:]):
        return name
    start, end = marker[0].span()
    rest = re.sub(rf"(?i)[-_](tokens?[-_=]?{_AMOUNT}|[0-9.]+[bt])(?![0-9a-z])", "", name[end:])
    return (name[:start].rstrip("-_") + rest).strip("-_")


def epoch_in(name: str) -> int | None:
    found = _EPOCH.findall(name.lower())
    return int(found[-1]) if found else None


def tokens_in(name: str) -> int | None:
    """`step9000-tokens38B`."""
    for digits, suffix in _TOKENS.findall(name.lower())[-1:]:
        return int(Decimal(digits).scaleb(3 * ["", "k", "m", "b", "t"].index(suffix)))
    return None


def stage_in(name: str) -> int | None:
    """From a part of the path that starts like `stage2`; `zero_stage2` is a setting."""
    found = _STAGE.findall(name.lower())
    return int(found[-1]) if found else None


def seed_in(name: str) -> int | None:
    found = _SEED.findall(name.lower())
    return int(found[-1]) if found and int(found[-1]) < 2**31 else None


def bare_numbers(names: Sequence[str]) -> dict[str, int]:
    """The number in which names like `model_100.pt` and `model_200.pt` alone differ."""
    patterns: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for name in names:
        parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", name.lower())
        patterns.setdefault(tuple(parts[::2]), {})[name] = parts[1::2]
    words, alike = max(patterns.items(), key=lambda item: len(item[1]), default=((), {}))
    columns = enumerate(zip(*alike.values(), strict=True))
    match [(place, column) for place, column in columns if len(set(column)) > 1]:
        case [(place, column)] if all(text.isdigit() and len(text) <= 12 for text in column):
            # A unit (`70m`, `1e5`) or a word like `run` says that it counts something else.
            if not _REPLICATE.search(words[place]) and not re.match(
                r"[a-z]|[-_]ep", words[place + 1]
            ):
                return dict(zip(alike, map(int, column), strict=True))
    return {}


def trailing_number(name: str) -> int | None:
    """A guess for a name by itself, where `lstm_650.pt` looks like `model_100.pt`."""
    match = _TRAILING.search(_SEED.sub("", name.rpartition("/")[2].lower()))
    return int(match[1]) if match else None


def parse_steps(given: Sequence[str]) -> dict[str, int]:
    """Each `NAME=N`, or just `N` for the only checkpoint."""
    steps = {}
    for text in given:
        name, _, step = (part.strip() for part in text.rpartition("="))
        if not re.fullmatch(r"[0-9]{1,15}|[0-9]{1,3}([,_][0-9]{3}){1,4}", step):
            raise InputError(f"{text[:80]!r} gives no step; write it like best.pt=12000.")
        steps[name] = int(re.sub("[,_]", "", step))
    return steps


def repository_of(name: str) -> str | None:
    """That of a revision on the hub. Its revisions are one run, in whatever order they come."""
    return match[1] if (match := re.match(r"([^/@]+/[^/@]+)@", name)) else None


def series_of(repository: str) -> str:
    """Some publish each checkpoint as a repository, like `lab/model-step-240k-503b`."""
    marker = _STEP.search(repository.lower(), repository.find("/") + 1)
    return repository[: marker.start()].rstrip("-_") if marker else repository
