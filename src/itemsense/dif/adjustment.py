"""Adjustment of p-values for testing many items."""

import numpy as np

from itemsense.arrays import Floats

# Our names, and statsmodels'.
ADJUSTMENTS = {
    "bh": "fdr_bh",
    "by": "fdr_by",
    "holm": "holm",
    "hochberg": "simes-hochberg",
    "hommel": "hommel",
    "bonferroni": "bonferroni",
    "none": None,
}


def adjust(p_values: Floats, method: str = "bh") -> Floats:
    """Adjust the p-values that are not NaN as one family."""
    from statsmodels.stats.multitest import fdrcorrection, multipletests

    adjusted, known = p_values.copy(), ~np.isnan(p_values)
    if not known.any() or method == "none":
        return adjusted
    if method == "bh":
        # multipletests would give the same, after a garbage collection of many milliseconds.
        adjusted[known] = fdrcorrection(p_values[known])[1]
    else:
        adjusted[known] = multipletests(p_values[known], method=ADJUSTMENTS[method])[1]
    return adjusted
