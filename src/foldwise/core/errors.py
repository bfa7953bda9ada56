"""The errors and warnings that users see."""

import warnings


class FoldwiseError(Exception):
    """A failure that foldwise can explain. The command line exits with 1."""


class InputError(FoldwiseError, ValueError):
    """A table, file or option that cannot be used. The command line exits with 2."""


class FoldwiseWarning(UserWarning):
    """Something that the user should know, and that did not stop the work."""


def warn(message: str) -> None:
    """Issue a `FoldwiseWarning`."""
    warnings.warn(message, FoldwiseWarning, stacklevel=3)
