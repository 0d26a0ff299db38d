"""The one colour-blind-safe palette. A group keeps its colour everywhere, and nothing else has it.

The dashboard swaps INK, GRID and PAPER for their dark-theme counterparts by value.
"""

INK = "#22252b"
GRID = "#e6e8ec"
PAPER = "#ffffff"
NEUTRAL = "#f1f1f3"
GREY = "#8a909b"
GREEN = "#009e73"
BLUE = "#2b8fd6"
ROSE = "#cc79a7"
OLIVE = "#999933"
ARMS = (INK, BLUE, GREEN, ROSE, OLIVE, "#d55e00", GREY)
GROUPS = ("#8261d0", "#e08214")

DARK = {INK: "#e4e6ea", GRID: "#33373f", PAPER: "#1f2228", NEUTRAL: "#2b2e35"}
DIVERGING = [[0, GROUPS[1]], [0.5, NEUTRAL], [1, GROUPS[0]]]
SEQUENTIAL = [[0, NEUTRAL], [1, GREEN]]


def tint(colour: str, opacity: float) -> str:
    """A see-through shade. Ink becomes grey, which shows in both themes."""
    value = int((GREY if colour == INK else colour)[1:], 16)
    return f"rgba({value >> 16},{value >> 8 & 255},{value & 255},{opacity})"
