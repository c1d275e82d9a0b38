"""R's mstDIF: five DIF tests for multistage tests."""

from itemsense.compat.mstDIF.front import MstDIF, mstDIF, summary
from itemsense.compat.mstDIF.matched import log_reg, mstSIB
from itemsense.compat.mstDIF.sctests import bootstrap_sctest, permutation_sctest

__all__ = [
    "MstDIF",
    "bootstrap_sctest",
    "log_reg",
    "mstDIF",
    "mstSIB",
    "permutation_sctest",
    "summary",
]
