"""Everything that a result knows, which is all that pages and figures may read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Record:
    """The outcome of one analysis, in plain tables, numbers and arrays."""

    kind: ClassVar[str]  # the name of the command that makes it

    tables: Mapping[str, pd.DataFrame]  # the main one first
    settings: Mapping[str, Any]  # the options, with the seed
    facts: Mapping[str, Any] = field(default_factory=dict)  # such as the log-likelihood
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # such as draws
    notes: Sequence[str] = ()  # sentences that the reader should not miss
    source: Mapping[str, Any] = field(default_factory=dict)  # the input: checksum and counts
    versions: Mapping[str, str] = field(default_factory=dict)
