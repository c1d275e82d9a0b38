"""Colours from Okabe and Ito's set for colour-blind readers. A shape or dash goes with each."""

from typing import NamedTuple

INK, MUTED, FAINT, GRID, WASH, PAPER = (
    "#1d2733", "#566270", "#9aa5b1", "#e3e7eb", "#f3f5f7", "#ffffff",
)  # fmt: skip
BLUE, RED, GREEN, PINK, ORANGE, SKY = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
)  # fmt: skip
PALE_BLUE, PALE_ORANGE, PALE_RED = "#e4f0f8", "#fdf5e3", "#fbe9dc"
# From blue through near white to vermilion.
DIVERGING = ("#08508a", "#3d8fc6", "#a8d0ea", "#f1f1ef", "#f6c79f", "#e2813a", "#a84300")


class Style(NamedTuple):
    """How one series looks. Shapes and dashes have matplotlib's names."""

    colour: str
    shape: str = "o"
    dash: str = "-"
    hollow: bool = False


SERIES = (
    Style(BLUE, "o", "-"),
    Style(RED, "s", "--"),
    Style(GREEN, "^", "-."),
    Style(PINK, "D", ":"),
    Style(ORANGE, "v", "-"),
    Style(INK, "o", "--", hollow=True),
    Style(SKY, "s", "-.", hollow=True),
)
NOTABLE, ORDINARY = Style(RED, "D"), Style(MUTED)
