"""Add the columns of a second table about the same people."""

import pandas as pd

from itemsense.data.cells import ROW_NAMES
from itemsense.data.names import as_label, listing
from itemsense.errors import InputError


def join_columns(rows: pd.DataFrame, extra: pd.DataFrame) -> pd.DataFrame:
    """Match on the columns that both tables have, or row by row where they have none."""
    extra = extra.drop(columns=ROW_NAMES, errors="ignore")
    keys = [name for name in extra.columns if name in rows.columns]
    if not keys:
        if len(extra) != len(rows):
            raise InputError(
                f"The --join table has {len(extra):,} rows, the data have {len(rows):,}, and they "
                "share no column. Give both the same id column."
            )
        return pd.concat([rows, extra], axis=1)
    ours, theirs = (
        pd.MultiIndex.from_frame(table[keys].astype(object).map(as_label))
        for table in (rows, extra)
    )
    if theirs.has_duplicates:
        repeated = theirs[theirs.duplicated()].get_level_values(0)
        raise InputError(f"The --join table has duplicate rows for {keys[0]} {listing(repeated)}.")
    match = theirs.get_indexer(ours)
    if (match < 0).all():
        raise InputError(f"No row of the --join table matches the data on {listing(keys)}.")
    return pd.concat([rows, extra.drop(columns=keys).reindex(match).set_axis(rows.index)], axis=1)
