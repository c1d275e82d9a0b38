"""Item banks as tables: ``item, a, b``, with ``c, d`` or thresholds ``b1, b2, ...``."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from itemsense.api.result import Result
from itemsense.arrays import Flags, Floats, Integers
from itemsense.data.cells import ROW_NAMES
from itemsense.data.files import read_table
from itemsense.data.names import as_label, listing
from itemsense.errors import InputError
from itemsense.irt.items import GRADED, LOGISTIC, LOWER, PARTIAL_CREDIT, SLOPE, UPPER, Items

if TYPE_CHECKING:
    from itemsense.data.dataset import Dataset
    from itemsense.data.reading import Table

BankLike: TypeAlias = "Table | Result"

_OTHER_NAMES = {"g": "c", "u": "d", ROW_NAMES: "item"}  # as mirt writes them
_POLYTOMOUS = dict.fromkeys(["gpcm", "pcm", "rasch"], PARTIAL_CREDIT) | {"graded": GRADED}


class Bank(NamedTuple):
    """Items with known parameters.

    ``names`` and ``items`` have each item once. ``table`` has the rows as they were given, so an
    item may stand in several modules. ``uncalibrated`` items had a status and no parameters.
    """

    names: tuple[str, ...]
    items: Items
    table: pd.DataFrame
    uncalibrated: tuple[str, ...] = ()

    def positions(self, names: Sequence[str]) -> Integers:
        """Where each name stands in the bank; -1 for one that is not there."""
        return pd.Index(self.names).get_indexer(pd.Index(names))

    def items_for(self, dataset: "Dataset") -> Items:
        """The parameters of a data set's items, which must allow all of its scores."""
        names, at = np.array(dataset.items), self.positions(dataset.items)
        if (at < 0).any():
            raise InputError(
                f"The bank has no parameters for {listing(names[at < 0])}. "
                "Add them to it, or leave them out of --items."
            )
        items = self.items.select(at)
        beyond = dataset.categories > items.n_categories
        if beyond.any():
            raise InputError(
                f"{listing(names[beyond])} have response codes above the bank's highest score, "
                f"such as {dataset.categories[beyond][0] - 1}. "
                "Name such codes with --missing or --wrong."
            )
        return items


def read_bank(bank: BankLike) -> Bank:
    """Check a bank: a frame, a file, or the result of ``calibrate`` or its folder.

    Examples
    --------
    >>> read_bank(pd.DataFrame({"item": ["q1"], "a": [2.0], "b": [0.5]})).items.thresholds()
    array([[0.5]])
    """
    if isinstance(bank, Result):
        if "bank" not in bank.tables:
            raise InputError(f"A {bank.kind} result holds no bank.")
        bank = bank.tables["bank"]
    if isinstance(bank, str | Path) and Path(bank).is_dir():
        bank = Path(bank, "bank.csv")
    table = _with_standard_names(read_table(bank))
    steps = sorted(table.filter(regex=r"^b\d+$").columns, key=lambda name: int(name[1:]))
    if "item" not in table or "a" not in table or ("b" not in table and not steps):
        raise InputError(
            "A bank needs the columns item, a and b (or thresholds b1, b2, ...), with a = 1 for "
            f"Rasch items. This one has {listing(table.columns)}."
        )
    if table["item"].hasnans:
        raise InputError("The bank has rows with no item name.")
    table["item"] = table["item"].map(as_label)
    numbers = ["a", "b", "c", "d", *steps]
    given = table.reindex(columns=["item", "model", "status", *numbers])
    unknown = given[numbers].isna().all(axis=1) & given["status"].notna()
    distinct = given[~unknown].drop_duplicates(["item", "model", *numbers])
    if distinct.empty:
        raise InputError("The bank has no item with parameters.")
    _refuse(distinct, distinct["item"].duplicated().to_numpy(), "has two sets of parameters")
    items = _items_of(distinct, steps)
    return Bank(tuple(distinct["item"]), items, table[~unknown], tuple(given["item"][unknown]))


def bank_table(names: Sequence[str], items: Items) -> pd.DataFrame:
    """The table that ``read_bank`` reads back, with only the columns that its items need."""
    columns = {name: x for name, x in bank_columns(items).items() if not np.isnan(x).all()}
    table = pd.DataFrame({"item": list(names), **columns})
    if (items.kind != LOGISTIC).any():
        kinds = [items.kind == GRADED, items.kind == PARTIAL_CREDIT, items.parameters[:, LOWER] > 0]
        table["model"] = np.select(kinds, ["graded", "gpcm", "3pl"], "2pl")
    return table


def bank_columns(items: Items) -> dict[str, Floats]:
    """Each parameter on the ability scale; NaN where an item lacks it."""
    logistic, steps = items.kind == LOGISTIC, items.thresholds()
    columns = {"a": items.parameters[:, SLOPE], "b": np.where(logistic, steps[:, 0], np.nan)}
    for name, place, plain in (("c", LOWER, 0.0), ("d", UPPER, 1.0)):
        values = items.parameters[:, place]
        if (values[logistic] != plain).any():
            columns[name] = np.where(logistic, values, np.nan)
    for step in range(steps.shape[1]):
        columns[f"b{step + 1}"] = np.where(logistic, np.nan, steps[:, step])
    return columns


def _with_standard_names(table: pd.DataFrame) -> pd.DataFrame:
    standard = re.compile(r"item|model|status|stage|module|[abcdgu]|b\d+")
    lower = {name: name.lower() for name in table.columns if standard.fullmatch(name.lower())}
    table = table.rename(columns={old: new for old, new in lower.items() if new not in table})
    return table.rename(columns={old: new for old, new in _OTHER_NAMES.items() if new not in table})


def _items_of(rows: pd.DataFrame, step_names: list[str]) -> Items:
    cells = rows[["a", "b", "c", "d", *step_names]]
    values = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    spoilt = ~np.isfinite(values) & cells.notna().to_numpy()
    _refuse(rows, spoilt.any(axis=1), "has a parameter that is not a finite number")
    (a, b, c, d), steps = values[:, :4].T, np.column_stack([values[:, 4:], values[:, 0] * np.nan])
    n_steps = np.isfinite(steps).sum(axis=1)
    _refuse(rows, np.isnan(steps).argmax(axis=1) < n_steps, "has a gap in its thresholds")
    b, c, d = np.where(n_steps > 0, steps[:, 0], b), np.nan_to_num(c), np.nan_to_num(d, nan=1.0)
    _refuse(rows, np.isnan(a + b), "lacks a or b")
    _refuse(rows, a == 0, "has a slope of 0")
    _refuse(rows, ~((c >= 0) & (c < d) & (d <= 1)), "needs asymptotes with 0 <= c < d <= 1")
    model = rows["model"].map(lambda name: _POLYTOMOUS.get(as_label(name).lower(), -1))
    kind = np.where(n_steps > 1, model, LOGISTIC)
    _refuse(rows, kind < 0, "has thresholds, so the column model must say gpcm or graded")
    disordered = (np.diff(steps) * a[:, None] <= 0).any(axis=1)
    _refuse(rows, disordered & (kind == GRADED), "is graded, so its thresholds must rise")
    pools = {
        LOGISTIC: Items.logistic(a, b, c, d),
        GRADED: Items.graded(a, steps[:, :-1]),
        PARTIAL_CREDIT: Items.partial_credit(a, steps[:, :-1]),
    }
    every = Items.concatenate([pools[number] for number in range(len(pools))])
    return every.select(kind * len(kind) + np.arange(len(kind)))


def _refuse(rows: pd.DataFrame, faulty: Flags, fault: str) -> None:
    if faulty.any():
        raise InputError(f"In the bank, item {listing(rows['item'][faulty], 3)} {fault}.")
