"""R objects in and out through rpy2, and live cross-checks."""
