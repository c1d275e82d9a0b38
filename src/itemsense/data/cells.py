"""From a grid of cells, as a text file or a sheet has them, to named and typed columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from itemsense.data.limits import check_limit
from itemsense.data.names import as_label, listing
from itemsense.errors import InputError

BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "#NULL!", "<NA>", "."]
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]?[iI]nf"
_ID = r"0\d+|\d{16,}"  # a number would lose its leading zeros or its last digits
_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?"


def find_header(rows: Sequence[Sequence[Any]]) -> int:
    """The first row that is about as full as any: titles and notes above it are much shorter."""
    filled = [
        sum(str(cell).strip() != "" for cell in row[1:]) + any(str(cell).strip() for cell in row)
        for row in rows
    ]
    enough = 0.7 * max(filled)
    return next(index for index, count in enumerate(filled) if count >= enough)


def column_names(header: Iterable[Any]) -> list[str]:
    """Distinct names for a header. An unnamed first column holds R's or pandas's row names."""
    names = [
        as_label(cell) or (f"column {number}" if number > 1 else "row name")
        for number, cell in enumerate(header, start=1)
    ]
    check_limit("columns", len(names))
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"The header has duplicate column names: {listing(repeated)}. "
            "Give each column a name of its own, in one row above the data."
        )
    return names


def without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows in which every cell is blank."""
    empty = frame.iloc[:, 0].isna()
    for name in frame.columns[1:]:
        if not empty.any():
            return frame
        empty &= frame[name].isna()
    return frame[~empty]


def typed(text: pd.Series, decimal_comma: bool = False) -> pd.Series:
    """Numbers, truth values or ISO dates where all of a text column is such, else the text."""
    codes, distinct = text.factorize()
    cells = pd.Series(distinct, dtype="str").str.strip()
    values = _parsed(cells.mask(cells.isin(BLANKS)), decimal_comma)
    if values is None:
        return text.mask(text.str.strip() == "") if (cells == "").any() else text
    column = pd.Series(values.array.take(codes, allow_fill=True), text.index, name=text.name)
    return column.astype(bool) if column.dtype == "boolean" and not column.hasnans else column


def _parsed(cells: pd.Series, decimal_comma: bool) -> pd.Series | None:
    given = cells.dropna()
    if given.empty and len(cells):
        return None
    numbers = cells.str.replace("\N{MINUS SIGN}", "-")
    if decimal_comma and not given.str.contains(".", regex=False).any():
        numbers = numbers.str.replace(",", ".")
    if numbers.dropna().str.fullmatch(_NUMBER).all():
        if given.str.fullmatch(_ID).any():
            return None
        whole = len(given) and cells.str.fullmatch(r"-?\d+").all()
        return numbers.astype("int64[pyarrow]" if whole else "float64[pyarrow]").astype(
            "int64" if whole else "float64"
        )
    if given.str.upper().isin(["TRUE", "FALSE"]).all():
        return (cells.str.upper() == "TRUE").astype("boolean").mask(cells.isna())
    if given.str.fullmatch(_DATE).all():
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce")
        return dates if dates.count() == len(given) else None
    return None
