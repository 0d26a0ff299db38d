"""The LSTM's trace on the five planted designs: `python -m calibration.attribution.lstm`."""

from biasline.domain.presets import settings_for

BACKGROUND = 20_000
SETTINGS = settings_for("tiny", {"max_tokens": 5_000_000, "valid_tokens": 100, "device": "cpu"})
"""The recipe was fixed before any ranking was seen, as the one of seven under which each design's
word leaned its planted way. Only the last 100 tokens are held out."""
