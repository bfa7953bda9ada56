"""Grow one RIPPER rule, condition by condition, on columns that were sorted once.

While a rule grows, a condition is a span: `low < value <= high` in one column, where a missing value is
infinite. That one form says at most, above, equal to a level, and missing.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.rules.cases import Cases
from foldwise.models.trees.growing.sorting import sort_columns

LARGEST = sys.float_info.max
_MAX_CONDITIONS = 64
_TIE = 1e-9
_loops = kernel(allocates=False)


class Sorted(NamedTuple):
    """The training columns, and room to narrow their sorted lists."""

    columns: np.ndarray  # float64 (n_columns, n_rows)
    widths: np.ndarray  # int32 (n_columns): `Table.level_counts`
    entries: np.ndarray  # uint64 (n_columns, n_rows): see `sort_columns`
    lists: np.ndarray  # like `entries`: those of the rows that the growing rule covers

    @classmethod
    def of(cls, cases: Cases) -> Sorted:
        """Sort the cases' columns."""
        entries = sort_columns(cases.x.values).view(np.uint64)
        return cls(cases.columns(), cases.x.level_counts, entries, np.empty_like(entries))


@_loops
def _foil_gain(hits: float, weight: float, before: float, best: float, least: float) -> float:
    """Return FOIL's gain for a rule whose precision was `before`, or 0 if it cannot beat `best`."""
    expected = (weight + 1) * before
    if hits * (hits + 1 - expected) <= best * expected or hits < least:  # since log x <= x - 1
        return 0.0
    return hits * math.log((hits + 1) / expected)


@_loops
def _best_span(
    column: np.ndarray,
    entries: np.ndarray,
    unordered: bool,
    signed: np.ndarray,
    hits: float,
    weight: float,
    least: float,
    best: float,
) -> tuple[float, float, float]:
    """Return the gain and the span of a column's best condition, if it gains more than `best`."""
    before, low, high, count = (hits + 1) / (weight + 1), 0.0, 0.0, len(entries)
    absent_hits = absent = 0.0
    while count and column[np.uint32(entries[count - 1])] == np.inf:
        count -= 1
        absent_hits += max(signed[np.uint32(entries[count])], 0.0)
        absent += abs(signed[np.uint32(entries[count])])
    left_hits = left = 0.0
    for i in range(count):
        row = np.uint32(entries[i])
        left_hits += max(signed[row], 0.0)
        left += abs(signed[row])
        following = entries[min(i + 1, count - 1)]
        if i + 1 < count and (entries[i] ^ following) >> np.uint64(32) == 0:
            continue
        gain = _foil_gain(left_hits, left, before, best, least)
        if unordered:
            if gain > best + _TIE:
                best, low, high = gain, column[row] - 1, column[row]
            left_hits = left = 0.0
        elif i + 1 < count:
            other = _foil_gain(hits - absent_hits - left_hits, weight - absent - left, before, best, least)
            if max(gain, other) > best + _TIE:
                above = column[np.uint32(following)]
                cut = column[row] / 2 + above / 2
                cut = cut if column[row] <= cut < above else column[row]
                best, low, high = (gain, -np.inf, cut) if gain >= other else (other, cut, LARGEST)
    gain = _foil_gain(absent_hits, absent, before, best, least)
    return (gain, LARGEST, np.inf) if gain > best + _TIE else (best, low, high)


@_loops
def _extend(data: Sorted, signed: np.ndarray, least: float, spans: np.ndarray, length: int) -> int:
    """Add to the first `length` spans until no wrong row is covered, or nothing gains. Return the length."""
    columns, widths, source, lists = data
    applied, count = 0, len(signed)
    while length < len(spans):
        for j, low, high in spans[applied:length]:
            column = columns[int(j)]
            for entry in source[0, :count]:
                row = np.uint32(entry)
                signed[row] *= (low < column[row]) & (column[row] <= high)
        hits = misses = 0.0
        for entry in source[0, :count]:
            hits += max(signed[np.uint32(entry)], 0.0)
            misses += max(-signed[np.uint32(entry)], 0.0)
        if hits == 0 or misses == 0:
            break
        best, kept = 0.0, np.uint64(0)
        for j in range(len(columns)):
            kept, narrowed = np.uint64(0), lists[j]
            for entry in source[j, :count]:
                narrowed[kept] = entry
                kept += np.uint64(signed[np.uint32(entry)] != 0)
            gain, low, high = _best_span(
                columns[j], narrowed[:kept], widths[j] > 0, signed, hits, hits + misses, least, best
            )
            if gain > best:
                best, spans[length, 0], spans[length, 1], spans[length, 2] = gain, j, low, high
        if best == 0:
            break
        source, count, applied, length = lists, int(np.int64(kept)), length, length + 1
    return length


@_loops
def _cut_back(
    columns: np.ndarray, spans: np.ndarray, signed: np.ndarray, whole: bool, depth: np.ndarray
) -> int:
    """Return the best length for a rule, and count in `depth` the leading conditions that each row meets."""
    best, length = -np.inf, 0
    for c in range(len(spans)):
        column, low, high = columns[int(spans[c, 0])], spans[c, 1], spans[c, 2]
        net = weight = 0.0
        for row in range(len(depth)):
            meets = (depth[row] == c) & (low < column[row]) & (column[row] <= high)
            depth[row] += meets
            net += signed[row] * meets
            weight += abs(signed[row]) * meets
        worth = net if whole else net / (weight + 2)
        if worth > best + _TIE:
            best, length = worth, c + 1
    return length


def grow_rule(data: Sorted, signed: np.ndarray, least: float, start: np.ndarray | None = None) -> np.ndarray:
    """Return a rule's spans, one row of (column, low, high) each.

    Parameters
    ----------
    signed : ndarray of shape (n_rows,)
        Each row's weight: positive in the rule's class, negative outside it, and 0 to leave the row out.
    least : float
        The least weight of its class that the rule must cover.
    start : ndarray of shape (n_conditions, 3), optional
        Spans to begin with.
    """
    spans, length = np.empty((_MAX_CONDITIONS, 3)), 0 if start is None else len(start)
    spans[:length] = start
    return spans[: _extend(data, signed.copy(), least - _TIE, spans, length)]


def prune_rule(
    data: Sorted, spans: np.ndarray, signed: np.ndarray, whole: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Cut a rule back to its best beginning on held-out weights. Return it, and all the rows that it covers.

    Best is by the rule's own precision or, if `whole`, by the errors that it saves the whole rule set.
    """
    depth = np.zeros(len(signed), np.uint8)
    length = _cut_back(data.columns, spans, signed, whole, depth)
    return spans[:length], (depth >= length).nonzero()[0]
