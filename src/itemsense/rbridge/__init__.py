"""R objects in and out through rpy2, and live cross-checks. Needs R and the extra ``r``."""

from itemsense.rbridge.crosschecking import crosscheck
from itemsense.rbridge.models import from_mirt
from itemsense.rbridge.results import save_rds, to_r
from itemsense.rbridge.session import RError, run

__all__ = ["RError", "crosscheck", "from_mirt", "run", "save_rds", "to_r"]
