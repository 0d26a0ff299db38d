"""The fields with which a form chooses its seeds."""

import re
from typing import Any

import dash_mantine_components as dmc

from biasline.domain.errors import InputError
from biasline.domain.studies.requests import SEED_LIMIT


def seed_count(key: str, description: str) -> Any:
    return dmc.NumberInput(
        id=key,
        label="Seeds",
        description=description,
        value=1,
        min=1,
        max=SEED_LIMIT,
        allowDecimal=False,
    )


def seed_list(key: str) -> Any:
    hint = "Like 7, 42. Empty: as many as above, from 0."
    return dmc.TextInput(id=key, label="Particular seeds", description=hint, my="xs")


def chosen_seeds(count: object, listed: str | None) -> list[int]:
    if parts := re.findall(r"[^\s,;]+", listed or ""):
        for part in parts:
            if not re.fullmatch(r"[0-9]{1,18}", part):
                raise InputError(f"The seed “{part[:40]}” is not a whole number; write like 7, 42.")
        return [int(part) for part in parts]
    if not isinstance(count, int) or not 1 <= count <= SEED_LIMIT:
        raise InputError(f"Seeds must be a number from 1 to {SEED_LIMIT}.")
    return list(range(count))
