"""Boosted symmetric trees as plain arrays, which predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise._numba.jit import kernel
from foldwise._numba.simd import lane, load, spread, store, view, where
from foldwise.core.threads import map_threads
from foldwise.models.link import Link
from foldwise.models.predictor import Predictor
from foldwise.models.trees.bins import MISSING, Binned
from foldwise.stored import require, require_array

MAX_DEPTH = 8
_TILE = 256  # rows
_LANES = 64
_TOGETHER = 32  # trees
_JOB_CELLS = 2**22  # rows times trees
u8: Any = np.uint64


@kernel(allocates=False, forceinline=True)
def _find_leaves(tile: np.ndarray, count: int, columns: Any, thresholds: Any, leaves: np.ndarray) -> None:
    for start in range(0, count, _LANES):
        leaf = spread(np.uint8(0), _LANES)
        for level in range(len(columns)):
            above = load(tile, columns[level] * _TILE + start, _LANES) > thresholds[level]
            leaf = where(above, leaf | (1 << level), leaf)
        store(leaves, start, leaf)


@kernel(allocates=False, forceinline=True)
def _add_four(values: np.ndarray, leaves: Any, sums: Any) -> Any:
    return (
        sums[0] + values[leaves & u8(255)],
        sums[1] + values[leaves >> u8(8) & u8(255)],
        sums[2] + values[leaves >> u8(16) & u8(255)],
        sums[3] + values[leaves >> u8(24) & u8(255)],
    )


@kernel(allocates=False, forceinline=True)
def _add_leaves(leaves: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Add up some trees' values, for eight rows at a time, whose leaves are the bytes of one number."""
    for start in range(0, len(sums), 8):
        a = b = c = d = e = f = g = h = 0.0
        for tree in range(len(leaves)):
            own, eight = values[tree], lane(view(load(leaves, tree * _TILE + start, 8), np.uint64), 0)
            a, b, c, d = _add_four(own, eight, (a, b, c, d))
            e, f, g, h = _add_four(own, eight >> u8(32), (e, f, g, h))
        totals = a, b, c, d, e, f, g, h
        for i in range(min(8, len(sums) - start)):
            sums[start + i] += totals[i]


@kernel(allocates=False)
def _add_trees(
    codes: np.ndarray, rows: Any, lookup: Any, trees: Any, span: Any, buffers: Any, out: np.ndarray
) -> None:
    """Add a span of the trees to `out` (n_outputs, n_rows), for a span of the rows."""
    (sources, starts, tables), (columns, thresholds, values), (tile, leaves) = lookup, trees, buffers
    for first in range(rows[0], rows[1], _TILE):
        count = min(_TILE, rows[1] - first)
        for j in range(len(sources)):
            table, own = tables[starts[j] :], codes[sources[j], first:]
            for i in range(count):
                tile[j, i] = table[own[i]]
        for tree in range(span[0], span[1], _TOGETHER):
            together = min(_TOGETHER, span[1] - tree)
            for t in range(together):
                _find_leaves(tile, count, columns[tree + t], thresholds[tree + t], leaves[t])
            for k in range(len(values)):
                _add_leaves(leaves[:together], values[k, tree:], out[k, first : first + count])


@dataclass(frozen=True, eq=False)
class SymmetricTrees(Predictor, tag="symmetric_trees"):
    """Scores `start + scale * (the sum of one leaf of each tree)`, through the inverse of `link`.

    Attributes
    ----------
    widths : int32 (n_inputs,)
        Those of the `Binned` input.
    sources, tables
        Column j is its table's entry at the code of input `sources[j]`. The tables lie end to end.
    columns, thresholds : int32 and uint8 (n_trees, depth)
        Bit d of a row's leaf is set if its column `columns[tree, d]` is above the threshold.
    values : float32 (n_outputs, n_trees, 2**depth)
        With two classes there is one output, the log-odds of the second.
    gain : float64 (n_inputs,)
        Each input's part in the fall of the training loss.
    """

    widths: np.ndarray
    sources: np.ndarray
    tables: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    start: np.ndarray
    scale: float
    gain: np.ndarray
    link: Link

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.append(0, np.cumsum(np.where(self.widths, self.widths, MISSING + 1)[self.sources]))

    @cached_property
    def column_tables(self) -> list[np.ndarray]:
        """Each column's table."""
        return np.split(self.tables, self._starts[1:-1])

    def leaves(self, x: Binned) -> np.ndarray:
        """Return each row's leaf, as uint8 (n_trees, n_rows)."""
        pairs = zip(self.column_tables, self.sources, strict=True)
        columns = np.stack([table.take(x.codes[:, source]) for table, source in pairs])
        leaves = np.zeros((len(self.columns), len(x)), np.uint8)
        for level in reversed(range(self.columns.shape[1])):
            leaves += leaves
            leaves += (columns[self.columns[:, level]] > self.thresholds[:, level, None]).view(np.uint8)
        return leaves

    def staged_scores(self, x: Binned, rounds: Sequence[int], jobs: int = 1) -> np.ndarray:
        """Return the scores after each number of `rounds`, visiting each tree once."""
        require(np.array_equal(x.widths, self.widths), "the table has other columns than the trees")
        codes, sums = np.ascontiguousarray(x.codes.T), np.zeros((len(self.values), len(x)))
        lookup = self.sources, self._starts, self.tables
        trees = self.columns, self.thresholds, self.values
        stages, done, step = {}, 0, _TILE * max(1, _JOB_CELLS // (_TILE * len(self.columns)))

        def add(first: int) -> None:
            buffers = np.zeros((len(self.sources), _TILE), np.uint8), np.zeros((_TOGETHER, _TILE), np.uint8)
            _add_trees(codes, (first, min(first + step, len(x))), lookup, trees, (done, stop), buffers, sums)

        for stop in sorted(set(map(int, rounds))):
            map_threads(add, range(0, len(x), step), jobs if len(x) > step else 1)
            scores = np.tile(self.start, (len(x), 1))
            scores[:, -len(sums) :] += self.scale * sums.T
            stages[stop], done = self.link.inverse(scores), stop
        return np.stack([stages[stop] for stop in rounds])

    def scores(self, x: Binned, jobs: int = 1) -> np.ndarray:
        return self.staged_scores(x, [len(self.columns)], jobs)[0]

    def check(self) -> None:
        require_array(self.widths, np.int32, (None,), (0, 2**16 + 1))
        require_array(self.sources, np.int32, (None,), (0, len(self.widths)))
        require_array(self.tables, np.uint8, (self._starts[-1],))
        require_array(self.columns, np.int32, (None, None), (0, len(self.sources)))
        n_trees, depth = self.columns.shape
        require(n_trees and 0 < depth <= MAX_DEPTH, "the trees have an impossible shape")
        require_array(self.thresholds, np.uint8, (n_trees, depth))
        require_array(self.start, np.float64, (None,))
        require_array(
            self.values, np.float32, (len(self.start) if len(self.start) > 2 else 1, n_trees, 2**depth)
        )
        require_array(self.gain, np.float64, self.widths.shape)
        require(np.isfinite(self.values).all(), "a leaf is not finite")
