"""Files and frames in, checked responses and covariates out."""
