"""The five DIF tests by both procedures: on one data set, and over a study's replications."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemsense.arrays import Floats, Integers
from itemsense.compat.mstDIF.sib_as_in_r import sib_as_in_r
from itemsense.data.limits import check_limit
from itemsense.data.names import require_name
from itemsense.data.responses import Responses
from itemsense.dif.comparison import Comparison
from itemsense.dif.linking import Source
from itemsense.dif.procedure import METHODS
from itemsense.dif.published import Published
from itemsense.dif.robust import Robust
from itemsense.errors import InputError
from itemsense.studies.runner import run_study

PROCEDURES = {"published": Published, "robust": Robust}
SIB_AS_IN_R = "sibtest_as_in_r"

# With fewer people most items cannot be tested, and with fewer resamples no p-value is below .05.
_FEWEST_PEOPLE, _FEWEST_RESAMPLES = 1000, 20


def five_tests(
    procedure: str,
    responses: Responses,
    focal: Integers,
    source: Source,
    resamples: int,
    seed: int,
) -> dict[str, Floats]:
    """Each item's p-value by method. The published procedure adds MSTSIB as mstDIF computes it."""
    comparison = Comparison.of("categorical", focal)
    tests = PROCEDURES[procedure](responses, comparison, source, resamples=resamples, seed=seed)
    p_values = {method: tests.test(method).p_value for method in METHODS}
    if procedure == "published":
        theta, se = tests.matching.abilities
        p_values[SIB_AS_IN_R] = sib_as_in_r(responses, focal.astype(np.bool_), theta, se).p_value
    return p_values


def run_procedures(
    replication: Callable[..., pd.DataFrame],
    design: Any,
    conditions: Mapping[str, Any],
    *,
    n: int,
    procedure: str,
    resamples: int,
    folder: str | Path | None,
    progress: Callable[[int, int], None] | None,
    **running: Any,
) -> dict[str, pd.DataFrame]:
    """Run ``replication(design, n, procedure, resamples, condition, seed)`` as a study for each
    procedure. They share their seeds, and each has a folder, so one can be added later."""
    require_name(procedure, ["both", *PROCEDURES], "procedure")
    for option, value, least in [
        ("--n", n, _FEWEST_PEOPLE),
        ("--resamples", resamples, _FEWEST_RESAMPLES),
    ]:
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"{option} takes a whole number of at least {least}, not {value!r}.")
    check_limit("people", n)
    check_limit("resamples", resamples)
    names = list(PROCEDURES) if procedure == "both" else [procedure]

    def advance(place: int, done: int, total: int) -> None:
        if progress:
            progress(place * total + done, len(names) * total)

    return {
        name: run_study(
            partial(replication, design, n, name, resamples),
            conditions,
            folder=None if folder is None else Path(folder, name),
            progress=partial(advance, place),
            **running,
        )
        for place, name in enumerate(names)
    }
