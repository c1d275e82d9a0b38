"""The errors that users can mend."""


class InputError(ValueError):
    """Data or options that cannot be analysed. The message names the cause and the remedy."""


class MissingExtraError(ImportError):
    """An optional dependency is absent. The message gives the line that installs it."""
