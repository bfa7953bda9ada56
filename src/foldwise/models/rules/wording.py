"""Conditions in the user's own column names and levels."""

import json
import math
from collections.abc import Iterable, Sequence

from foldwise.models.display import name_text, number_text
from foldwise.models.rules.ruleset import AMONG, AT_MOST, MISSING, Condition
from foldwise.tables.table import Column


def _level_text(level: str) -> str:
    """Quote a level that could be taken for two levels, or for two conditions."""
    confusing = not level or any(mark in level for mark in (",", "{", "}", '"', " and ", " or "))
    return json.dumps(level, ensure_ascii=not level.isprintable()) if confusing else name_text(level)


def _among(column: Column, levels: Iterable[int]) -> str:
    texts = [_level_text(column.levels[level]) for level in levels]
    return f"= {texts[0]}" if len(texts) == 1 else f"in {{{', '.join(texts)}}}"


def _comparison(threshold: float, at_most: bool) -> str:
    """Write `< 2.5` in place of the equivalent `<= 2.4999999999999996`."""
    exact, above = number_text(threshold), number_text(math.nextafter(threshold, math.inf))
    if len(above) + 2 < len(exact):
        return f"{'<' if at_most else '>='} {above}"
    return f"{'<=' if at_most else '>'} {exact}"


def condition_text(condition: Condition, columns: Sequence[Column]) -> str:
    """Word a condition, as in `age <= 54.5`, `ward in {north, east}` or `dose is missing`.

    A threshold is exact, so the words and the model agree on every value. An ordinal column's levels
    are listed, so the reader need not know their order.
    """
    column = columns[condition.feature]
    name = name_text(column.name)
    if condition.test == MISSING:
        return f"{name} is missing"
    if condition.test == AMONG:
        test = _among(column, condition.levels)
    elif column.kind == "ordinal":
        places = range(len(column.levels))
        cut = math.floor(min(max(condition.threshold, -1), len(places))) + 1
        test = _among(column, places[:cut] if condition.test == AT_MOST else places[cut:])
    else:
        test = _comparison(condition.threshold, condition.test == AT_MOST)
    return f"{name} {test} (or missing)" if condition.or_missing else f"{name} {test}"
