"""The runjags package's way to run a JAGS model of your own, and the way back to R."""

from itemsense.compat.runjags.export import export_to_r
from itemsense.compat.runjags.run import extend_jags, run_jags

__all__ = ["export_to_r", "extend_jags", "run_jags"]
