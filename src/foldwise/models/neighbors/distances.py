"""Kernels that measure. For dense rows they subtract first, so a large offset costs no precision."""

from typing import Any

import numpy as np

from foldwise._numba.jit import csr_arrays, kernel
from foldwise._numba.simd import prefetch

_CHUNK = 512  # this many points' running sums stay in the L1 cache
_AHEAD = 6  # a listed point is fetched this many turns before it is measured


def _plain(array: np.ndarray) -> np.ndarray:
    return np.require(array, np.float64, ["C", "W"])


@kernel(fastmath={"reassoc", "contract"})
def _measure_listed(queries: np.ndarray, points: np.ndarray, listed: np.ndarray, out: np.ndarray) -> None:
    ahead, width = listed.reshape(-1)[_AHEAD:], queries.shape[1]
    for query in range(len(queries)):
        for place in range(listed.shape[1]):
            if query * listed.shape[1] + place < len(ahead):
                for j in range(0, min(width, 128), 8):
                    prefetch(points, ahead[query * listed.shape[1] + place] * width + j)
            point = np.uintp(listed[query, place])
            total = 0.0
            for j in range(queries.shape[1]):
                gap = queries[query, j] - points[point, j]
                total += gap * gap
            out[query, place] = np.sqrt(total)


def listed_distances(queries: np.ndarray, points: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """Return the Euclidean distance from each query to each point in its row of `listed`."""
    out = np.empty(listed.shape)
    _measure_listed(_plain(queries), _plain(points), np.require(listed, np.int64, ["C", "W"]), out)
    return out


@kernel(fastmath={"reassoc", "contract"})
def _round_within(x: np.ndarray, centre: np.ndarray, radius: float, steps: float, codes: np.ndarray) -> None:
    for row in range(len(x)):
        total = 0.0
        for j in range(len(centre)):
            total += (x[row, j] - centre[j]) ** 2
        factor = steps / max(radius, np.sqrt(total))
        for j in range(len(centre)):
            # Truncating a positive number rounds it down, and unlike `rint` it compiles to vectors.
            codes[row, j] = np.int32((x[row, j] - centre[j]) * factor + 32768.5) - 32768


def ball_codes(x: np.ndarray, centre: np.ndarray, radius: float, steps: int) -> np.ndarray:
    """Pull rows that lie outside a ball onto it, and round them to int16, with `steps` to a radius."""
    codes = np.empty(x.shape, np.int16)
    _round_within(_plain(x), _plain(centre), float(radius), float(steps), codes)
    return codes


@kernel(fastmath={"nnan", "nsz"})
def _measure_gaps(queries: np.ndarray, columns: np.ndarray, add: bool, out: np.ndarray) -> None:
    """Add up the absolute gaps, or take the largest."""
    for start in range(0, columns.shape[1], _CHUNK):
        low, high = np.uintp(start), np.uintp(min(start + _CHUNK, columns.shape[1]))
        for query in range(len(queries)):
            for j in range(len(columns)):
                value = queries[query, j]
                for point in range(low, high):
                    gap, before = abs(columns[j, point] - value), out[query, point]
                    # Without `abs`, LLVM makes the maximum a masked store, which is slow on AMD.
                    out[query, point] = before + gap if add else abs(max(before, gap))


@kernel
def _measure_powers(queries: np.ndarray, columns: np.ndarray, p: float, out: np.ndarray) -> None:
    """Turn the largest gaps in `out` into distances. Powers of gaps relative to them cannot overflow."""
    whole = int(p) if p < 64 and p == int(p) else 0
    for point in range(columns.shape[1]):
        for query in range(len(queries)):
            if out[query, point] > 0:
                total = 0.0
                for j in range(len(columns)):
                    fraction = abs(columns[j, point] - queries[query, j]) / out[query, point]
                    total += fraction**whole if whole else fraction**p
                out[query, point] *= total ** (1 / p)


def minkowski_distances(queries: np.ndarray, columns: np.ndarray, p: float) -> np.ndarray:
    """Return (n_queries, n_points) distances to points that are laid out as (n_columns, n_points)."""
    queries, columns = _plain(queries), _plain(columns)
    out = np.zeros((len(queries), columns.shape[1]))
    _measure_gaps(queries, columns, bool(p == 1), out)
    if p not in (1, np.inf):
        _measure_powers(queries, columns, float(p), out)
    return out


@kernel
def _measure_gower(
    queries: np.ndarray, columns: np.ndarray, ranges: np.ndarray, shared: np.ndarray, out: np.ndarray
) -> None:
    for start in range(0, columns.shape[1], _CHUNK):
        low, high = np.uintp(start), np.uintp(min(start + _CHUNK, columns.shape[1]))
        for query in range(len(queries)):
            for point in range(low, high):
                shared[point] = 0.0
            for j in range(len(columns)):
                value, nominal, unit = queries[query, j], ranges[j] == 0, 1 / ranges[j]
                for point in range(low, high):
                    gap = abs(columns[j, point] - value)
                    part = 1.0 if nominal else gap * unit
                    out[query, point] += part if gap > 0 else 0.0  # NaN fails this test and the next
                    shared[point] += 1.0 if gap >= 0 else 0.0
            for point in range(low, high):
                out[query, point] = (out[query, point] + (shared[point] == 0)) / max(shared[point], 1.0)


def gower_distances(queries: np.ndarray, columns: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Return the mean of gap / range over the columns that both rows have, or 1 if they share none.

    Where a range is 0, the two values only match or differ. Shapes are those of `minkowski_distances`.
    """
    out = np.zeros((len(queries), columns.shape[1]))
    _measure_gower(_plain(queries), _plain(columns), _plain(ranges), np.empty(columns.shape[1]), out)
    return out


@kernel(allocates=False)
def _measure_chords(queries: Any, columns: Any, out: np.ndarray) -> None:
    (starts, terms, weights), (bounds, holders, values) = queries, columns
    for query in range(len(out)):
        cosines = out[query]
        for at in range(starts[query], starts[query + 1]):
            weight, term = weights[at], terms[at]
            for entry in range(np.uintp(bounds[term]), np.uintp(bounds[term + 1])):
                cosines[np.uintp(holders[entry])] += weight * values[entry]
        for point in range(len(cosines)):
            cosines[point] = np.sqrt(abs(2 - 2 * cosines[point]))


def chord_distances(queries: Any, columns: tuple[np.ndarray, ...], n_points: int) -> np.ndarray:
    """Return the Euclidean distances between sparse rows of length 1.

    `queries` is CSR, and `columns` is the `csr_arrays` of the points' transpose.
    """
    out = np.zeros((queries.shape[0], n_points))
    _measure_chords(csr_arrays(queries), columns, out)
    return out
