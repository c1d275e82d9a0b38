"""Write files whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from itemsense.data.reading import File


@contextmanager
def atomic(path: File) -> Iterator[Path]:
    """Yield a place to write, and move what is written there to ``path`` if all goes well."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        draft.replace(path)


def write_csv(frame: pd.DataFrame, path: File) -> None:
    """Write UTF-8 with text in quotes, blanks empty, and numbers to their last digit."""
    text = {name: "str" for name, dtype in frame.dtypes.items() if is_written_as_text(dtype)}
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame.astype(text), preserve_index=False), path)


def is_written_as_text(dtype: Any) -> bool:
    """All but numbers, truth values, dates, and categories that are numbers."""
    if isinstance(dtype, pd.CategoricalDtype):
        return dtype.categories.dtype.kind not in "iufb"
    return dtype.kind not in "iufbM"
