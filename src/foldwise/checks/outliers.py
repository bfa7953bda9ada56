"""Lone values far outside their column, such as a height of 172 among heights in metres."""

import numpy as np

from foldwise.checks.case import Blank, Case, Inapplicable, Labelled, Results
from foldwise.checks.findings import OUTLIER, Finding
from foldwise.checks.profile import blocks
from foldwise.core.formatting import significant

_MIN_ROWS = 30
_MAX_CELLS = 3
_GAP = 3  # times the range of the other values
_TAIL = 30
_TAIL_GAP = 10  # times the gap that the column's own tail would leave


def _beyond(ordered: np.ndarray) -> float | None:
    """Return the bound above which the last few of some sorted values are outliers, if they are.

    In a power-law tail, the k-th gap from the top on a log scale is about Hill's index over k. A gap that is
    many times that is no part of the tail, however long.
    """
    for count in range(min(_MAX_CELLS, 1 + len(ordered) // 100), 0, -1):
        rest, first = ordered[:-count], ordered[-count]
        spread, middle = rest[-1] - rest[0], rest[len(rest) // 2]
        if not spread or first - rest[-1] <= _GAP * spread:
            continue
        heights = np.unique(rest[rest > middle])[-_TAIL:] - middle
        if len(heights) >= 5:
            index = np.log(heights[1:] / heights[0]).mean()
            apart = np.log((first - middle) / heights[-1]) > _TAIL_GAP * min(index, _top_index(heights))
        else:  # a short scale, whose last value is common
            apart = first - rest[-1] > 2 * _GAP * spread and rest[-5] == rest[-1]
        if apart:
            return float(rest[-1] + _GAP * spread)
    return None


def _top_index(heights: np.ndarray) -> float:
    """Return Hill's index from the top third alone, which is lower where a tail is light."""
    top = heights[-max(5, len(heights) // 3) :]
    return float(1.5 * np.log(top[1:] / top[0]).mean())


def _bounds(values: np.ndarray) -> tuple[float, float] | None:
    """Return the bounds outside which a column's values are outliers, if it has any."""
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < _MIN_ROWS:
        return None
    high, low = _beyond(ordered), _beyond(-ordered[::-1])
    low = None if low is None else -low
    if low is None and ordered[0] > 0 and (logged := _beyond(-np.log(ordered[::-1]))) is not None:
        low = float(np.exp(-logged))  # metres among centimetres
    if high is None and low is None:
        return None
    return -np.inf if low is None else low, np.inf if high is None else high


def _finding(
    case: Case, name: str, values: np.ndarray, bounds: tuple[float, float], rows: np.ndarray
) -> Finding:
    outside = (values < bounds[0]) | (values > bounds[1])
    numbers = [case.row_number(row) for row in rows[outside]]
    cells = ", ".join(
        f"{value:.10g} in row {row:,}" for value, row in zip(values[outside], numbers, strict=True)
    )
    low, high = np.nanquantile(values[~outside], [0.05, 0.95])
    message = (
        f"'{name}' is {cells}, far outside its other values, most of which lie from {significant(low)} to "
        f"{significant(high)}."
    )
    return Finding(OUTLIER, (name,), "noted", message, {"rows": numbers, "values": values[outside].tolist()})


def _suspects(case: Case, columns: np.ndarray) -> np.ndarray:
    """Keep the columns whose extremes lie far from the bulk of a sample. Only those need a sort."""
    kept = []
    for block in blocks(columns, 1_000):
        sample = np.sort(case.table.values[:: len(case) // 1_000 + 1, block], axis=0)
        filled = np.maximum((~np.isnan(sample)).sum(axis=0), 2 * _MAX_CELLS + 1)
        low = sample[_MAX_CELLS]
        high = np.take_along_axis(sample, filled[None] - 1 - _MAX_CELLS, axis=0)[0]
        least, most = case.profile.low[block], case.profile.high[block]
        kept.append(block[(most - least > _GAP * (high - low)) | ((least > 0) & (low > 5 * least))])
    return np.concatenate(kept)


def check_outliers(case: Case) -> Results:
    """Ask for the outliers among the features to count as missing."""
    columns = np.flatnonzero(case.varied & case.of_kind("numeric") & (case.profile.filled >= _MIN_ROWS))
    if not len(columns):
        raise Inapplicable(f"it takes a feature with {_MIN_ROWS} numbers")
    for j in _suspects(case, columns).tolist():
        if bounds := _bounds(case.column(j)):
            yield Blank(
                _finding(case, case.table.names[j], case.column(j), bounds, np.arange(len(case))), bounds
            )


def check_target_outliers(data: Labelled) -> Results:
    """Name the outliers of a numeric target. They stay: only the user knows whether they are true."""
    if bounds := _bounds(data.outcome.y):
        finding = _finding(data.whole, data.target.name, data.outcome.y, bounds, data.rows)
        yield finding.extended("It stays in the study. If it is a slip, correct it or leave it blank.")
