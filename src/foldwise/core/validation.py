"""Check that a setting is a number in its range."""

import math
from numbers import Integral, Real
from typing import Any

from foldwise.core.errors import InputError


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
