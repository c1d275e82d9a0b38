"""From a grid of cells, as a text file or a sheet has them, to named and typed columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from itemsense.data.limits import check_limit
from itemsense.data.names import as_label, listing
from itemsense.errors import InputError

ROW_NAMES = "row name"
BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "#NULL!", "<NA>", "."]
_ID = r"0\d+|\d{16,}|\d+[eE]\d+"  # as a number, 007 or 12E3 would lose its spelling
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
        as_label(cell) or (f"column {number}" if number > 1 else ROW_NAMES)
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


def is_unnamed(name: str) -> bool:
    """Whether `column_names` made this name up. A delimiter at the end of each row causes one."""
    return re.fullmatch(r"column \d+", name) is not None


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
    cells = pc.utf8_trim_whitespace(pa.array(text, pa.large_string()))
    given = pc.if_else(pc.is_in(cells, pa.array(BLANKS)), None, cells)
    distinct = pc.unique(given).drop_null()
    # Where all is blank, but not all is empty, a quoted "NA" is a label.
    values = _parsed(distinct, decimal_comma) if len(distinct) or not text.count() else None
    if values is None:
        return text.mask(pc.equal(cells, "").fill_null(False).to_numpy(zero_copy_only=False))
    column = values.take(pc.index_in(given, distinct)).to_pandas()
    if column.dtype == object:  # truth values with blanks
        column = column.astype("boolean")
    return column.set_axis(text.index)


def _parsed(cells: pa.Array, decimal_comma: bool) -> pa.Array | None:
    if _all(cells, "(?i)true|false") and len(cells):
        return pc.equal(pc.utf8_lower(cells), "true")
    if len(cells) and _all(cells, r"0|-?[1-9]\d{0,14}"):
        return cells.cast(pa.int64())
    with suppress(pa.ArrowInvalid):
        if _all(cells, _DATE) and len(cells):
            return cells.cast(pa.timestamp("us"))
        if not _any(cells, _ID) and not _numbered_like_sections(cells):
            return _plain_numbers(cells, decimal_comma).cast(pa.float64())
    return None


def _numbered_like_sections(cells: pa.Array) -> bool:
    """Whether 1.1 stands beside 1.10, as with classes and items that numbers would merge."""
    tens = cells.filter(pc.match_substring_regex(cells, r"^\d+\.[1-9]0$"))
    return bool(pc.is_in(pc.utf8_slice_codeunits(tens, 0, -1), cells).true_count)


def _plain_numbers(cells: pa.Array, decimal_comma: bool) -> pa.Array:
    """Respell 1.200,5 and 1,200.5 as 1200.5. A lone 1,200 could be either, and stays text."""
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
    for decimal, marks in ((".", ", '"), (",", ". '")):
        grouped = rf"-?\d{{1,3}}([{marks}]\d{{3}})+"
        plain = rf"-?\d*([{decimal}]\d+)?([eE][+-]?\d+)?"
        # Some cell must show that this is the decimal sign, by not being a group of thousands.
        shown = (
            rf"{grouped}[{decimal}]\d+|-?(0|\d{{4,}})[{decimal}]\d+|.*[{decimal}](\d\d?|\d{{4,}})"
        )
        settled = _any(cells, shown) or (decimal == "," and decimal_comma and _all(cells, plain))
        if settled and _all(cells, rf"{plain}|{grouped}([{decimal}]\d+)?"):
            return pc.replace_substring(
                pc.replace_substring_regex(cells, f"[{marks}]", ""), ",", "."
            )
    return cells


def _all(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(cells, f"^(?:{pattern})$").false_count == 0)


def _any(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(cells, f"^(?:{pattern})$").true_count)
