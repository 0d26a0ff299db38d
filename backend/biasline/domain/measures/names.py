"""Turning a user's text into a name that rules, routes and exports can hold."""

import re
import unicodedata

_SIGNS = {"<": "_lt_", ">": "_gt_", "=": "_eq_", "%": "_pct_", "&": "_and_", "#": "_n_"}
_BREAKS = "()[]{}:;|\\'\"’“”!?*~^$/@,+"


def as_name(text: str, also: str = "") -> str:
    """Spaces and punctuation become `_`, but for `.`, `-` and those that are `also` allowed.

    Other signs are spelt out, so that `acc<30` and `acc>30` stay apart.
    """

    def spelt(sign: str) -> str:
        if sign.isalpha() or sign.isdecimal() or sign in f"_.-{also}":
            return sign
        return " " if sign.isspace() or sign in _BREAKS else _SIGNS.get(sign, f"u{ord(sign):x}")

    joined = "".join(map(spelt, unicodedata.normalize("NFKC", text)))
    return re.sub(r"_* [ _]*", "_", joined).lstrip(f"_.-{also}").rstrip("_")


def storable(text: str) -> str:
    """Without what no database holds."""
    return re.sub("[\0\ud800-\udfff]", "", text)
