"""The runjags package's way to run a JAGS model of your own."""

from itemsense.compat.runjags.run import extend_jags, run_jags

__all__ = ["extend_jags", "run_jags"]
