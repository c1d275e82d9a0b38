"""A result's figures, by name."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from itemsense.data.names import require_name
from itemsense.errors import InputError
from itemsense.report.record import Record

# For each kind of result, its figures; the first is the default.
FIGURES: dict[str, dict[str, Callable[..., Figure]]] = {}


def draw(record: Record, figure: str | None = None, **options: Any) -> Figure:
    """Draw one of a result's figures."""
    if record.kind not in FIGURES:
        raise InputError(f"A {record.kind} result has no figures.")
    names = list(FIGURES[record.kind])
    return FIGURES[record.kind][require_name(figure or names[0], names, "figure")](
        record, **options
    )
