"""One item's curves by group, and its fluctuation process."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, groupby
from operator import itemgetter

import numpy as np
from scipy.special import kolmogi

from itemsense.data.names import as_label, listing, require_name, select_names
from itemsense.data.reading import Names
from itemsense.errors import InputError
from itemsense.report.chart import FULL_WIDTH, Axis, Boxes, Chart, Line, Mark, Plot, Points, rule
from itemsense.report.kinds.dif.review import Review, Row
from itemsense.report.palette import INK, MUTED, SERIES, WASH, Style
from itemsense.report.record import Record
from itemsense.report.words import shorten

MOST_GROUPS = 5
_MOST_IN_GRID = 12
_PARAMETERS = (Style(INK), Style(MUTED, dash=":"), Style(MUTED, dash="--"), Style(MUTED, dash="-."))


def item_chart(record: Record, item: str | None = None, covariate: str | None = None) -> Chart:
    """An item's curves beside its process; by default those of the item that differs most."""
    review = Review.by(record, covariate)
    return card_chart(review, _chosen(review, None if item is None else [item])[0])


def curves_chart(record: Record, items: Names | None = None, covariate: str | None = None) -> Chart:
    """The curves of several items; by default of the flagged ones."""
    return _grid(Review.by(record, covariate), items, curves_plot)


def process_chart(
    record: Record, items: Names | None = None, covariate: str | None = None
) -> Chart:
    """The fluctuation processes of several items; by default of the flagged ones."""
    return _grid(Review.by(record, covariate), items, process_plot)


def card_chart(review: Review, item: str) -> Chart:
    return Chart([curves_plot(review, item), process_plot(review, item)], 175)


def _grid(review: Review, items: Names | None, plot: Callable[[Review, str], Plot]) -> Chart:
    chosen = _chosen(review, items)
    plots = [replace(plot(review, item), title=shorten(item)) for item in chosen]
    return Chart(plots, 190, 3, FULL_WIDTH if len(plots) > 1 else 480)


def _chosen(review: Review, items: Names | None) -> list[str]:
    drawn = set(review.table("curves")["item"].unique())
    if items is None:
        ranked = review.findings.sort_values(["flagged", "gravity", "unsigned"], ascending=False)
        chosen = [item for item in ranked["item"] if item in drawn]
        if not chosen:
            raise InputError(f"No item could be tested by {review.name!r}, so none has curves.")
        return chosen[: min(len(review.flagged) or 3, _MOST_IN_GRID)]
    every = review.table("findings")["item"].tolist()
    chosen = select_names(items, every, "item") or [require_name(as_label(items), every, "item")]
    if untested := [item for item in chosen if item not in drawn]:
        raise InputError(f"{listing(untested)} could not be tested, and so has no curves.")
    return chosen


def curves_plot(review: Review, item: str) -> Plot:
    """Each group's fitted curve, and its observed mean scores in bands of ability."""
    runs = groupby(review.rows("curves", item), itemgetter("group", "kind"))
    series = {key: np.array([(row["theta"], row["score"]) for row in rows]).T for key, rows in runs}
    shown = _groups_shown(review, item, list(dict.fromkeys(group for group, _ in series)))
    # Where the colours suffice, a group keeps its own from item to item.
    order = review.groups if len(review.groups) <= len(SERIES) and not review.ordered else shown
    marks: list[Mark] = []
    for group in shown:
        style, label = SERIES[order.index(group)], shorten(review.group(group), 40)
        marks.append(Line(*series[group, "expected"], style, label))
        if (group, "observed") in series:
            marks.append(Points(*series[group, "observed"], style, label, size=6.5))
    top = review.highest_score(item)
    y = Axis("Correct answers", (0, 1), percent=True) if top == 1 else Axis("Mean score", (0, top))
    return Plot(marks, Axis("Ability"), y, "Fitted (lines) and observed (points)")


def _groups_shown(review: Review, item: str, present: list[str]) -> list[str]:
    """The reference, and the groups that differ most from it."""
    sizes = {row["focal"]: np.nan_to_num(row["unsigned"]) for row in review.rows("effects", item)}
    largest = sorted(present[1:], key=lambda group: -sizes.get(group, 0))[: MOST_GROUPS - 1]
    return [present[0], *(group for group in present if group in largest)]


def process_plot(review: Review, item: str) -> Plot:
    """Each parameter's process, over the band in which all stay 95% of the time without DIF."""
    runs = groupby(review.rows("processes", item), itemgetter("parameter"))
    processes = {parameter: list(rows) for parameter, rows in runs}
    bound = float(kolmogi(1 - 0.95 ** (1 / max(len(processes), 1))))
    x, borders = _along(review, next(iter(processes.values()), []))
    band = Boxes.between(0, 1, -bound, bound, Style(WASH), "Range without DIF", outline="#c9d0d8")
    marks: list[Mark] = [band, rule(y=0), rule(x=borders, dash=":")]
    for (parameter, rows), style in zip(processes.items(), cycle(_PARAMETERS)):
        share, height = np.array([(0, 0), *((row["share"], row["process"]) for row in rows)]).T
        name = parameter.replace("intercept", "difficulty").capitalize()
        marks.append(Line(share, height, style, name, width=1.6))
    return Plot(marks, x, Axis("Cumulative misfit"), "Fluctuation process")


def _along(review: Review, rows: list[Row]) -> tuple[Axis, list[float]]:
    """The axis of a process, and the places where one group gives way to the next."""
    title = shorten(f"People in order of {review.name}", 42)
    if review.about["kind"] == "continuous":
        marked = rows[len(rows) // 10 :: max(len(rows) // 5, 1)]
        ticks, labels = [row["share"] for row in marked], [str(row["at"]) for row in marked]
        return Axis(title, (0, 1), ticks, labels, grid=False), []
    ends = {str(row["at"]): row["share"] + 0.5 / len(rows) for row in rows}
    edges = np.minimum([0, *ends.values()], 1)
    sizes = np.diff(edges)
    labels = [
        shorten(group, 45 * size) if size > 0.1 else ""
        for group, size in zip(ends, sizes, strict=True)
    ]
    return Axis(title, (0, 1), list(edges[:-1] + sizes / 2), labels, grid=False), list(edges[1:-1])
