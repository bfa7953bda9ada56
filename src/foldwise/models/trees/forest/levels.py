"""Put each category's levels in order, afresh for each tree, so that a category splits as a number does.

Ordering by each level's mean outcome would let a category of many rare levels memorise the rows. So the
order is that of a draw from the means' posterior: close to the means where they differ by more than
chance, and close to random where they do not. Only the tree's own bag is read, so out-of-bag scores
stay honest.
"""

from itertools import pairwise

import numpy as np

from foldwise._numba.jit import kernel
from foldwise._numba.simd import load, spread, store, where
from foldwise.models.trees.bins import MISSING
from foldwise.models.trees.forest.kernels import Rows
from foldwise.models.trees.structure import UNKNOWN

_MIN_SPREAD = 1e-4  # of the means, as a proportion of the outcome's variance
_FIRST = np.array([1.0, 0.0])


@kernel(allocates=False)
def _draw_means(
    bags: np.ndarray,
    levels: np.ndarray,
    bounds: np.ndarray,
    y: np.ndarray,
    class_scores: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
    draws: np.ndarray,
) -> None:
    """Turn standard normal `draws` into posterior draws, and into NaN for levels that a bag lacks."""
    for tree in range(len(bags)):
        n, mean, square = 0, 0.0, 0.0
        for row in range(len(y)):
            rows[n], values[n] = row, class_scores[tree, int(y[row])] if class_scores.shape[1] else y[row]
            n += bags[tree, row] > 0
        for i in range(n):
            mean += values[i]
        mean /= n
        for level in range(len(sums)):
            sums[level, 0] = sums[level, 1] = 0.0
        for i in range(n):  # a row at a time, since a column's sums would wait on one another
            value = values[i] - mean
            square += value * value
            pair = where(load(_FIRST, 0, 2) > 0, spread(1.0, 2), value)
            for place in range(len(levels)):
                at = np.uint64(2 * (bounds[place] + levels[place, rows[i]]))
                store(sums, at, load(sums, at, 2) + pair)
        variance = square / n if 0 < square < np.inf else 1.0
        for place in range(len(levels)):
            start, width = bounds[place], bounds[place + 1] - bounds[place]
            counts, totals = sums[start:, 0], sums[start:, 1]
            between, present = 0.0, 0
            for level in range(width):
                if counts[level]:
                    between += totals[level] ** 2 / counts[level]
                    present += 1
            scatter = max((between / variance - (present - 1)) / n, _MIN_SPREAD)
            for level in range(width):
                trust = scatter / (scatter + 1 / counts[level])
                doubt = np.sqrt(trust * variance / counts[level]) * draws[tree, start + level]
                draws[tree, start + level] = trust * totals[level] / counts[level] + doubt
            draws[tree, start + width - 1] = np.nan  # the last level stands for missing


def rank_levels(data: Rows, widths: np.ndarray, bags: np.ndarray, seed: int) -> np.ndarray:
    """Return int32 (n_trees, total width): each level's bin, or UNKNOWN if the tree's bag lacks it."""
    bounds = np.concatenate([[0], np.cumsum(widths[data.categories], dtype=np.int64)])
    ranks = np.empty((len(bags), bounds[-1]), dtype=np.int32)
    if not ranks.size:
        return ranks
    # Many classes have no one mean, so each tree scores the classes at random.
    n_scores = data.n_classes if data.n_classes > 2 else 0
    normals = np.random.default_rng(seed).standard_normal((len(bags), bounds[-1] + n_scores))
    draws, class_scores = normals[:, n_scores:].copy(), normals[:, :n_scores].copy()
    buffers = np.empty(len(data.y), np.uint32), np.empty(len(data.y)), np.empty((bounds[-1], 2))
    _draw_means(bags, data.levels, bounds, data.y, class_scores, *buffers, draws)
    for start, stop in pairwise(bounds):
        places = draws[:, start:stop].argsort(axis=1).argsort(axis=1)
        ranks[:, start:stop] = places if stop - start <= MISSING else places * MISSING // (stop - start)
    ranks[np.isnan(draws)] = UNKNOWN
    return ranks
