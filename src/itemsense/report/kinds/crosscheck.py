"""The report of a comparison with R."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemsense.report.blocks import Block, Column, Heading, Page, Picture, Section, Table
from itemsense.report.chart import Axis, Chart, rule
from itemsense.report.kinds import Recipe
from itemsense.report.palette import BLUE, NOTABLE, Style
from itemsense.report.plots import interval_chart, interval_plot
from itemsense.report.record import Record
from itemsense.report.words import counted, names, precise, say, whole

_DECADES = -8, 2  # of the axis, around the tolerance
_TONES = {"agrees": "good", "differs": "strong"}


def by_quantity(record: Record) -> pd.DataFrame:
    """For each quantity, its values counted, and the largest and median share of the tolerance."""
    rows = record.tables["agreement"]
    size = rows["difference"].abs()
    rows = rows.assign(
        size=size, used=(size / rows["tolerance"]).fillna(0), differs=~rows["agrees"]
    )
    table = rows.groupby("quantity", sort=False, as_index=False).agg(
        values=("size", "size"),
        differing=("differs", "sum"),
        largest=("size", "max"),
        most_used=("used", "max"),
        median_used=("used", "median"),
    )
    return table.assign(outcome=np.where(table["differing"] > 0, "differs", "agrees"))


def agreement_chart(record: Record) -> Chart:
    """Each quantity's differences as shares of their tolerance, from the median to the largest."""
    table = by_quantity(record)
    median, largest = (
        np.log10(table[name].clip(*10.0 ** np.array(_DECADES)))
        for name in ("median_used", "most_used")
    )
    rows = table.assign(
        name=table["quantity"], kind=table["outcome"], estimate=largest, lower=median, upper=largest
    )
    ticks = range(_DECADES[0], _DECADES[1] + 1, 2)
    labels = [precise(10.0**tick) for tick in ticks]
    labels[0], labels[-1] = f"≤ {labels[0]}", f"≥ {labels[-1]}"
    x = Axis("Difference over tolerance", (_DECADES[0] - 0.4, _DECADES[1] + 0.4), ticks, labels)
    styles = {"agrees": Style(BLUE), "differs": NOTABLE}
    return interval_chart(
        [interval_plot(rows, styles, x, "", [rule(x=0)], "quantities")], len(rows)
    )


FIGURES = {"agreement": Recipe("agreement", agreement_chart)}


def page(record: Record) -> Page:
    table = by_quantity(record)
    total, differing = counted(table["values"].sum(), "value"), table[table["differing"] > 0]
    finding = say("<b>Python and R agree on all {}</b>, within the tolerances.", total)
    if len(differing):
        n, which = whole(differing["differing"].sum()), names(differing["quantity"])
        finding = say("<b>Python and R differ on {} of {}</b>, in {}.", n, total, which)
    method = (
        "The same data were analysed here and by the R packages. A value agrees if its difference "
        "is within the tolerance for its quantity, which for resampled p-values allows for chance."
    )
    sections = [Section("Agreement", [*_agreement(record, table)])]
    return Page("Does Python give R's numbers?", [finding], sections, [method])


def _agreement(record: Record, table: pd.DataFrame) -> Iterator[Block]:
    caption = "The point is a quantity's largest difference, and its line starts at the median."
    yield Picture(agreement_chart(record), caption)
    columns = [Column("quantity", "Quantity"), Column("outcome", "Outcome", tones=_TONES)]
    columns += [Column("values", "Values", whole), Column("differing", "Differing", whole)]
    yield Table.of(table, [*columns, Column("largest", "Largest difference", precise)])
    rows = record.tables["agreement"]
    # A value that belongs to no item may be a person's ability.
    listed = rows[~rows["agrees"] & rows["item"].notna()] if "item" in rows else rows.iloc[:0]
    if len(listed):
        yield Heading("Items that differ")
        numbers = {
            "python": "Python",
            "r": "R",
            "difference": "Difference",
            "tolerance": "Tolerance",
        }
        columns = [Column("quantity", "Quantity"), Column("item", "Item")]
        yield Table.of(listed, [*columns, *(Column(*pair, precise) for pair in numbers.items())])
