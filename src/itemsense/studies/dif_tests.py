"""The five tests of one simulated data set, by either procedure, down to their p-values."""

import numpy as np

from itemsense.arrays import Floats, Integers
from itemsense.compat.mstDIF.sib_as_in_r import sib_as_in_r
from itemsense.data.responses import Responses
from itemsense.dif.comparison import Comparison
from itemsense.dif.linking import Source
from itemsense.dif.procedure import METHODS
from itemsense.dif.published import Published
from itemsense.dif.robust import Robust

PROCEDURES = {"published": Published, "robust": Robust}
SIB_AS_IN_R = "sibtest_as_in_r"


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
