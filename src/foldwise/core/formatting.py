"""Numbers, names and counts as messages, printed models, the report and JSON write them."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

NOT_AVAILABLE = "n/a"


def number(value: float | None, like: float | None = None) -> str:
    """Write a score to three decimals, fewer if it is large and more if it is tiny.

    With `like`, it gets the decimals that show three digits of that value, so that a column lines up.
    A score short of 1 is never rounded up to it.
    """
    if value is None or math.isnan(value):
        return NOT_AVAILABLE
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    size = abs(like if like and math.isfinite(like) else value)
    magnitude = math.floor(math.log10(size)) if size else 0
    if not -7 < magnitude < 12:
        return f"{value:.3g}"
    decimals = max(0, 3 - magnitude) if magnitude >= 0 else max(3, (2 if like else 1) - magnitude)
    while value < 1 - 1e-9 and round(value, decimals) == 1 and size < 10:
        decimals += 1
    return f"{value:z,.{decimals}f}"


def significant(value: float, digits: int = 4, grouped: bool = True) -> str:
    """Write a number to so many digits, or more if it is whole before them. Only extremes get an exponent."""
    if not (1e-7 <= abs(value) < 1e15):
        return f"{value:z.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:{',' * grouped}.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if decimals else text


def span(low: float, high: float, like: float | None = None) -> str:
    """Write an interval, as in `0.490 to 0.664`."""
    return NOT_AVAILABLE if math.isnan(low) else f"{number(low, like)} to {number(high, like)}"


def p_value(value: float) -> str:
    """Write a p-value, as in `0.142` or `<0.001`."""
    if math.isnan(value):
        return NOT_AVAILABLE
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def p_clause(value: float) -> str:
    """Write a p-value for a sentence, as in `p = 0.142` or `p < 0.001`."""
    return "p < 0.001" if value < 0.001 else f"p = {p_value(value)}"


def joined(names: list[str]) -> str:
    """Write names as in `a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def plain(value: Any) -> Any:
    """Return a value as strict JSON holds it. NaN and infinity become null, and an object its text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def quoted(names: Iterable[object], most: int = 8) -> str:
    """List names for a message, as in `'a', 'b' and 3 more`."""
    shown = [f"'{name}'" for name in names]
    if len(shown) > most:
        return f"{', '.join(shown[:most])} and {len(shown) - most:,} more"
    return ", ".join(shown)


def interval_text(score: float, low: float, high: float, like: float | None = None) -> str:
    """Write a figure for a table, as in `0.910 (0.861 to 0.955)`."""
    like = score if like is None else like
    return NOT_AVAILABLE if math.isnan(score) else f"{number(score, like)} ({span(low, high, like)})"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun, as in `1 row` or `1,200 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def capitalised(title: str) -> str:
    """Raise a title's first letter, and leave the rest as it is."""
    return title[:1].upper() + title[1:]


def number_text(value: float) -> str:
    """Write the shortest number that reads back as exactly `value`."""
    return repr(float(value) + 0.0).removesuffix(".0")


def weight_text(weight: float) -> str:
    """Write a count of rows, which weights and missing values can make fractional."""
    return f"{weight:,.1f}".removesuffix(".0") if weight >= 1 else f"{weight:.2g}"


def name_text(text: str) -> str:
    """Write a name or a label as typed, in quotes if it holds a line break or another control character."""
    return text if text.isprintable() else json.dumps(text)
