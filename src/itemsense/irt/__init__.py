"""Item models, ability estimates, calibration and score contributions."""
