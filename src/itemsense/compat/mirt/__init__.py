"""R's mirt, for one dimension: calibration, coefficients, scores and likelihood-ratio DIF."""

from itemsense.compat.mirt.coefficients import anova, coef, extract_mirt, mod2values
from itemsense.compat.mirt.dif import DIF
from itemsense.compat.mirt.fitted import MirtModel
from itemsense.compat.mirt.fitting import mirt, multipleGroup
from itemsense.compat.mirt.scores import estfun, fscores

__all__ = [
    "DIF",
    "MirtModel",
    "anova",
    "coef",
    "estfun",
    "extract_mirt",
    "fscores",
    "mirt",
    "mod2values",
    "multipleGroup",
]
