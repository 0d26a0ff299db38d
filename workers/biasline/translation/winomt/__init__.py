"""WinoMT (Stanovsky et al. 2019): the gender that translations give a person, and its scores."""

from biasline.translation.winomt.lexicon import lexicon_digest

VERSION = 1
"""Raised whenever the same translations and lexicon could give other numbers."""

__all__ = ["VERSION", "lexicon_digest"]
