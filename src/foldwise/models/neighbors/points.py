"""Training rows merged into distinct points, so that a million equal rows cost no more than one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise._numba.jit import csr_arrays, kernel
from foldwise.stored import Stored, require, require_array


@dataclass(frozen=True, eq=False)
class SparseRows(Stored, tag="knn-sparse-rows"):
    """A CSR matrix as plain arrays."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    n_columns: int

    def matrix(self) -> Any:
        """Return it as SciPy's type."""
        from scipy.sparse import csr_array

        return csr_array((self.data, self.indices, self.indptr), (len(self.indptr) - 1, self.n_columns))

    def check(self) -> None:
        require_array(self.data, np.float64, (None,))
        require_array(self.indices, np.int64, self.data.shape, (0, self.n_columns))
        require_array(self.indptr, np.int64, (None,), (0, len(self.data) + 1))
        require(len(self.indptr) and (np.diff(self.indptr) >= 0).all(), "sparse rows are out of order")
        require((np.abs(self.data) <= 1.001).all(), "sparse rows are not of length 1")


@kernel
def _hash_rows(bits: np.ndarray, hashes: np.ndarray) -> None:
    for row in range(len(bits)):
        total = np.uint64(0)
        for j in range(bits.shape[1]):
            mixed = (bits[row, j] + np.uint64(j + 1)) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
            total += mixed ^ mixed >> np.uint64(29)
        hashes[row] = total


def _group_equal_rows(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Order rows by their hashes, and say where each run of equal rows starts.

    Equal rows that a collision keeps apart do no harm: they tie, and so still vote together.
    """
    bits, hashes = np.require(x, np.float64, ["C", "W"]).view(np.uint64), np.empty(len(x), np.uint64)
    _hash_rows(bits, hashes)
    rows = np.argsort(hashes)
    alike = np.flatnonzero(np.diff(hashes[rows]) == 0)
    fresh = np.ones(len(x), bool)
    fresh[alike + 1] = (bits[rows[alike]] != bits[rows[alike + 1]]).any(axis=1)
    starts = np.flatnonzero(fresh)
    if len(starts) < len(x):  # the sort was not stable, so put each point's rows back in their order
        rows = np.sort(np.cumsum(fresh) << 32 | rows) & 0xFFFFFFFF
    return rows, starts


@dataclass(frozen=True, eq=False)
class Points(Stored, tag="knn-points"):
    """Point i stands for the training rows `rows[starts[i] : starts[i + 1]]`.

    The points are in random order, so the first few are a sample, and a search meets no sorted run.
    """

    coordinates: np.ndarray | SparseRows
    rows: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, x: Any) -> Points:
        """Merge the equal rows of a dense matrix. Each row of a sparse one stays a point of its own."""
        if isinstance(x, np.ndarray):
            rows, starts = _group_equal_rows(x)
            return cls(x.take(rows[starts], axis=0), rows, np.append(starts, len(rows)))
        rows = np.random.default_rng(0).permutation(x.shape[0])
        x = x[rows]
        starts, columns, values = csr_arrays(x)
        stored = SparseRows(values, columns, starts, x.shape[1])
        return cls(stored, rows, np.arange(len(rows) + 1))

    @cached_property
    def matrix(self) -> Any:
        """The coordinates, as an ndarray or in CSR form."""
        return self.coordinates if isinstance(self.coordinates, np.ndarray) else self.coordinates.matrix()

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows at each point."""
        return np.diff(self.starts)

    @cached_property
    def homes(self) -> np.ndarray:
        """The point of each training row."""
        homes = np.empty(len(self.rows), np.int64)
        homes[self.rows] = np.repeat(np.arange(len(self.counts)), self.counts)
        return homes

    def first_rows(self, points: np.ndarray, distances: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Expand lists of points, nearest first, into the distances and numbers of their first k rows."""
        taken = np.diff(np.minimum(self.counts[points].cumsum(axis=1), k), prepend=0).ravel()
        places = np.repeat(self.starts[points].ravel() - taken.cumsum() + taken, taken)
        rows = self.rows[places + np.arange(len(places))]
        return np.repeat(distances, taken).reshape(-1, k), rows.reshape(-1, k)

    def check(self) -> None:
        if not isinstance(self.coordinates, SparseRows):
            require_array(self.coordinates, np.float64, (None, None))
        require_array(self.rows, np.int64, (None,))
        require(np.array_equal(np.sort(self.rows), np.arange(len(self.rows))), "a training row has no point")
        require_array(self.starts, np.int64, (self.matrix.shape[0] + 1,), (0, len(self.rows) + 1))
        ends = self.starts[0] == 0 and self.starts[-1] == len(self.rows) > 0
        require(ends and (self.counts > 0).all(), "a point has no training row")
