"""Reading steps, epochs and seeds from the names of checkpoints."""

import re
from collections.abc import Sequence

from biasline.domain.errors import InputError

_LEAD = r"(?<![a-z])(?:{})[-_= ]?([0-9]{{1,12}})"
_WHOLE = r"(?![0-9]|\.[0-9])"
_STEP = re.compile(
    _LEAD.format("steps?|globalstep|iters?|iterations?|updates?|checkpoint|ckpt")
    + r"(k(?![a-z]))?"
    + _WHOLE
)
_EPOCH = re.compile(_LEAD.format("epochs?|ep") + _WHOLE)
_SEED = re.compile(_LEAD.format("seed") + _WHOLE)
_TRAILING = re.compile(r"(?:^|[-_/])([0-9]{1,12})(?:\.[a-z][a-z0-9]*)*$")


def step_in(name: str) -> int | None:
    """`checkpoint-500`, `step=500.ckpt`, `iter_20k.pt`; of several, the last."""
    found = _STEP.findall(name.lower())
    return int(found[-1][0]) * (1000 if found[-1][1] else 1) if found else None


def epoch_in(name: str) -> int | None:
    found = _EPOCH.findall(name.lower())
    return int(found[-1]) if found else None


def seed_in(name: str) -> int | None:
    found = _SEED.findall(name.lower())
    return int(found[-1]) if found and int(found[-1]) < 2**31 else None


def bare_numbers(names: Sequence[str], growing: bool = False) -> dict[str, int]:
    """The number in which names like `model_100.pt` and `model_200.pt` alone differ.

    A name by itself gives none, as `lstm_650.pt` is no step, unless the folder is `growing`.
    """
    patterns: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for name in names:
        parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", name)
        patterns.setdefault(tuple(parts[::2]), {})[name] = parts[1::2]
    alike = max(patterns.values(), key=len, default={})
    columns = [column for column in zip(*alike.values(), strict=True) if len(set(column)) > 1]
    if len(columns) == 1 and all(text.isdigit() and len(text) <= 12 for text in columns[0]):
        return dict(zip(alike, map(int, columns[0]), strict=True))
    trailing = {name: _TRAILING.search(_SEED.sub("", name.lower())) for name in names if growing}
    return {name: int(match[1]) for name, match in trailing.items() if match}


def parse_steps(given: Sequence[str]) -> dict[str, int]:
    """Each `NAME=N`, or just `N` for the only checkpoint."""
    steps = {}
    for text in given:
        name, _, step = (part.strip() for part in text.rpartition("="))
        if not re.fullmatch(r"[0-9]{1,15}|[0-9]{1,3}([,_][0-9]{3}){1,4}", step):
            raise InputError(f"{text[:80]!r} gives no step; write it like best.pt=12000.")
        steps[name] = int(re.sub("[,_]", "", step))
    return steps
