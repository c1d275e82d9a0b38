"""Figure 2 of Naumann, Hartig and Hochweber (2017), with the truth and both models."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Label, colour (Okabe and Ito), marker, and offset from the item's place.
_MODELS = {
    "paper": ("The paper's model", "#D55E00", "s", -0.18),
    "loadings": ("The default model", "#0072B2", "o", 0.18),
}
_REFERENCES = ("absolute", "relative")


def item_sets_figure(table: pd.DataFrame) -> Figure:
    """Draw the ``figure_2`` table of `itemsense.studies.replicate_sensitivity`."""
    panels = list(table.groupby("panel", sort=False))
    figure = Figure(figsize=(10, 0.6 + 2.5 * len(panels)), layout="constrained")
    grid = figure.subplots(len(panels), 2, sharey=True, squeeze=False)
    for (panel, rows), pair in zip(panels, grid, strict=True):
        for reference, axes in zip(_REFERENCES, pair, strict=True):
            _draw(axes, rows[rows["measure"] == f"{reference}_differential"])
            axes.set_title(f"{panel}: {reference}", loc="left", fontsize=10, parse_math=False)
        pair[0].set_ylabel("Variance of change\nacross classes")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("Item, with the posterior median and 95% interval", fontsize=10)
    return figure


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    truth = rows.drop_duplicates("item")
    place = np.arange(len(truth))
    axes.hlines(
        truth["realised"], place - 0.45, place + 0.45, "black", label="Truth in these classes"
    )
    for model, (label, colour, marker, offset) in _MODELS.items():
        own = rows[rows["model"] == model]
        axes.vlines(place + offset, own["lower"], own["upper"], colour, linewidth=0.8)
        axes.plot(place + offset, own["median"], marker, color=colour, markersize=4, label=label)
    axes.set_xticks(place, truth["item"], rotation=90, fontsize=7, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", linewidth=0.3)
