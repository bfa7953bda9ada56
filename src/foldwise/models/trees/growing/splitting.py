"""From searches to splits: pick the best columns, and write their tests down."""

from typing import NamedTuple

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.growing.cuts import best_cuts
from foldwise.models.trees.growing.sample import Nodes, Sample
from foldwise.models.trees.growing.subsets import best_subsets
from foldwise.models.trees.structure import NO_TABLE, UNKNOWN

_LONGEST = (
    1e12  # a midpoint within rounding of a decimal with about this many digits is taken to be that decimal
)


class Picks(NamedTuple):
    """Each node's best columns, the best first and -1 for none, with what each scored."""

    feature: np.ndarray  # int32 (n_nodes, n_picks)
    merit: np.ndarray  # float64 (n_nodes, n_picks)


class Tests(NamedTuple):
    """`Picks`, with each one's test as `Trees` and `Surrogates` store it."""

    feature: np.ndarray
    merit: np.ndarray
    threshold: np.ndarray
    table: np.ndarray
    flipped: np.ndarray


def search(
    sample: Sample, nodes: Nodes, asked: np.ndarray, exact_levels: int, cuts: np.ndarray
) -> np.ndarray:
    """Return the best gain (n_nodes, n_columns) of each column, or 0.

    `asked` (int64) is the column to search in each node: -1 for none, or the number of columns for all. The
    splits themselves are left in `cuts` and in `sample.marks`.
    """
    gains = np.zeros(cuts.shape)
    if sample.n_categories < len(sample.widths):
        best_cuts(sample, nodes, asked, gains, cuts)
    if sample.n_categories:
        best_subsets(sample, nodes, asked, exact_levels, gains)
    return gains


@kernel
def _pick(scores: np.ndarray, tolerance: np.ndarray, feature: np.ndarray, merit: np.ndarray) -> None:
    for node in range(len(scores)):
        for place in range(feature.shape[1]):
            best, bar = -1, 0.0
            for j in range(scores.shape[1]):
                if scores[node, j] > bar:
                    best, bar = j, scores[node, j] + tolerance[node]
            feature[node, place], merit[node, place] = best, 0.0
            if best >= 0:
                merit[node, place], scores[node, best] = scores[node, best], 0.0


def pick(scores: np.ndarray, tolerance: np.ndarray, most: int) -> Picks:
    """Take each node's highest scores above 0 out of `scores`. Of tied columns, the earlier comes first."""
    picks = Picks(np.empty((len(scores), most), np.int32), np.empty((len(scores), most)))
    _pick(scores, tolerance, *picks)
    return picks


@kernel
def _below_midpoint(low: float, high: float) -> float:
    """Return the largest number under the midpoint, so that `x <= threshold` means `x < midpoint`."""
    middle, size = low / 2 + high / 2, max(abs(low), abs(high))
    scale = 1e8 if size < _LONGEST / 1e8 else 1.0
    while size * scale < _LONGEST and scale < 1e22:  # powers of ten are exact up to here
        scale *= 10
    short = np.rint(middle * scale) / scale
    if low < short < high and abs(short - middle) <= 4e-16 * size:
        if short < middle:
            return short
        middle = short
    return max(low, np.nextafter(middle, -np.inf))


@kernel
def _write(
    entries: np.ndarray,
    bounds: np.ndarray,
    feature: np.ndarray,
    cuts: np.ndarray,
    marks: np.ndarray,
    columns: np.ndarray,
    widths: np.ndarray,
    ordinal: np.ndarray,
    midway: bool,
    offset: int,
    no_table: int,
    threshold: np.ndarray,
    table: np.ndarray,
    flipped: np.ndarray,
    tables: np.ndarray,
) -> None:
    n, used = columns.shape[1], 0
    for node in range(len(bounds)):
        start = bounds[node, 0]
        for place in range(feature.shape[1]):
            j = feature[node, place]
            threshold[node, place], table[node, place], flipped[node, place] = 0.0, no_table, False
            if j < 0:
                continue
            if widths[j]:
                for i in range(start, bounds[node, 1]):
                    entry = entries[j, i]
                    if entry >= 0 and (i == start or entry >> 32 != entries[j, i - 1] >> 32):
                        tables[used + int(columns[j, (entry & 0xFFFFFFFF) % n])] = marks[j, i]
                threshold[node, place], table[node, place] = 0.5, offset + used
                used += widths[j]
            else:
                at, flipped[node, place] = start + max(cuts[node, j], ~cuts[node, j]), cuts[node, j] < 0
                low = columns[j, (entries[j, at] & 0xFFFFFFFF) % n]
                high = columns[j, (entries[j, at + 1] & 0xFFFFFFFF) % n]
                middle = (low + high) // 2 if ordinal[j] else _below_midpoint(low, high)
                threshold[node, place] = middle if midway else low


class TestWriter:
    """Writes splits down as the tests of `Trees`, and gathers their level tables.

    With `midway`, a cut lies half way between two values. Otherwise it lies at the lower one.
    """

    def __init__(self, sample: Sample, midway: bool) -> None:
        self._sample, self._midway = sample, midway
        self._widths = np.append(sample.widths, 0)  # so that column -1 has no levels
        self._ordinal = np.array([column.kind == "ordinal" for column in sample.table.columns])
        self._tables, self._length = [np.empty(0, np.int32)], 0

    def write(self, bounds: np.ndarray, picks: Picks, cuts: np.ndarray) -> Tests:
        """Return the tests of the picked columns."""
        sample, shape = self._sample, picks.feature.shape
        tests = np.empty(shape), np.empty(shape, np.int32), np.empty(shape, np.bool_)
        if sample.n_categories:
            self._tables.append(np.full(self._widths[picks.feature].sum(), UNKNOWN, np.int32))
        splits = sample.entries, bounds, picks.feature, cuts, sample.marks, sample.columns, sample.widths
        _write(*splits, self._ordinal, self._midway, self._length, NO_TABLE, *tests, self._tables[-1])
        self._length += len(self._tables[-1])
        return Tests(*picks, *tests)

    def tables(self) -> np.ndarray:
        """Return all the level tables, end to end."""
        return np.concatenate(self._tables)
