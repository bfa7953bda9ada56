"""The errors and warnings that users see, and the checks that a setting is a number in its range."""

import math
import warnings
from numbers import Integral, Real
from typing import Any


class FoldwiseError(Exception):
    """A failure that foldwise can explain. The command line exits with 1."""


class InputError(FoldwiseError, ValueError):
    """A table, file or option that cannot be used. The command line exits with 2."""


class FoldwiseWarning(UserWarning):
    """Something that the user should know, and that did not stop the work."""


def warn(message: str) -> None:
    """Issue a `FoldwiseWarning`."""
    warnings.warn(message, FoldwiseWarning, stacklevel=3)


def check_whole(name: str, value: Any, lowest: int, highest: float = math.inf) -> int:
    """Return `value` if it is a whole number in the range, and otherwise raise `InputError`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        span = f"at least {lowest}" if highest == math.inf else f"from {lowest} to {highest}"
        raise InputError(f"{name} must be a whole number, {span}; got {value!r}.")
    return int(value)


def check_number(name: str, value: Any, lowest: float, highest: float) -> float:
    """Return `value` if it is a number in the range, and otherwise raise `InputError`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not lowest <= float(value) <= highest:
        raise InputError(f"{name} must be a number from {lowest:g} to {highest:g}; got {value!r}.")
    return float(value)
