"""One module for each subject; each lists its cases in ``CASES``."""
