"""Numbers and names as every printed model writes them."""

import json


def number_text(value: float) -> str:
    """Write the shortest number that reads back as exactly `value`."""
    return repr(float(value) + 0.0).removesuffix(".0")


def weight_text(weight: float) -> str:
    """Write a count of rows, which weights and missing values can make fractional."""
    return f"{weight:,.1f}".removesuffix(".0") if weight >= 1 else f"{weight:.2g}"


def name_text(text: str) -> str:
    """Write a name or a label as typed, in quotes if it holds a line break or another control character."""
    return text if text.isprintable() else json.dumps(text)
