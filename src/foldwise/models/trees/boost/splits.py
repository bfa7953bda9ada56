"""The steps that gather from all shards: choosing a level's split, and the leaves' values."""

from typing import Any

import numpy as np

from foldwise._numba.jit import kernel
from foldwise._numba.simd import every, greater, lane, load, spread, store, where
from foldwise.models.trees.boost.losses import POISSON
from foldwise.models.trees.boost.state import BLOCK, CELL, COPIES, NEVER, Shared, draw_place, f4, n_parents

_MAX_LOG_STEP = 4.0


@kernel(allocates=False, forceinline=True)
def _accumulate(shared: Shared, channel: int, block: int, level: int, parent: int) -> None:
    """Empty a histogram into running sums over the bins, for its leaf and for that leaf's sibling."""
    histograms, first = shared.histograms, shared.starts[block]
    size, bins = (shared.starts[block + 1] - first) * CELL, shared.starts[-1]
    right = parent + (1 << level >> 1)
    source = first * (histograms.shape[2] // bins) + parent * size
    cells, zeros = histograms[0, channel, source:], spread(f4(0), CELL)
    for shard in range(1, len(histograms)):
        others = histograms[shard, channel, source:]
        for at in range(0, size, CELL):
            store(cells, at, load(cells, at, CELL) + load(others, at, CELL))
            store(others, at, zeros)
    sums = shared.cumulative[channel, first * (shared.cumulative.shape[1] // bins) :]
    light, heavy = (parent, right) if shared.lighter[parent] == parent else (right, parent)
    g = h = spread(f4(0), BLOCK)
    for at in range(0, size, CELL):
        cell, whole = load(cells, at, CELL), parent * size + at
        store(cells, at, zeros)
        g, h = g + every(cell, 0, 2), h + every(cell, 1, 2)
        rest = load(sums, whole, BLOCK) - g, load(sums, whole + BLOCK, BLOCK) - h
        store(sums, heavy * size + at, rest[0])  # at the root, this is overwritten at once
        store(sums, heavy * size + at + BLOCK, rest[1])
        store(sums, light * size + at, g)
        store(sums, light * size + at + BLOCK, h)


@kernel(allocates=False, forceinline=True)
def _leaf_span(shared: Shared, block: int, leaf: int) -> Any:
    """Return the slice of a channel's `cumulative` that is one leaf's, in one block."""
    first, bins = shared.starts[block], shared.starts[block + 1] - shared.starts[block]
    start = first * (shared.cumulative.shape[1] // shared.starts[-1]) + leaf * bins * CELL
    return slice(start, start + bins * CELL)


@kernel(allocates=False, forceinline=True)
def _add_merits(sums: np.ndarray, penalty: Any, merits: np.ndarray) -> None:
    """Add what each split of one leaf would take off the loss, times two."""
    g, h = load(sums, len(sums) - CELL, BLOCK), load(sums, len(sums) - BLOCK, BLOCK)
    if lane(h, 0) <= 0:
        return
    least = spread(penalty, BLOCK)  # a difference of sums can round to less than 0
    unsplit = g * g / (h + penalty)
    for at in range(len(sums) // CELL):
        left, mass = load(sums, at * CELL, BLOCK), load(sums, at * CELL + BLOCK, BLOCK)
        right, below, above = g - left, greater(mass + penalty, least), greater(h - mass + penalty, least)
        merit = (left * left * above + right * right * below) / (below * above) - unsplit
        store(merits, at * BLOCK, load(merits, at * BLOCK, BLOCK) + merit)


@kernel(allocates=False, forceinline=True)
def choose_split(shared: Shared, tree: int, level: int) -> None:
    """Take the best split of a whole level, after adding noise for each bin and for each column."""
    merits, best, gain, column, threshold = shared.merits, f4(-np.inf), f4(0), 0, NEVER
    squares = 0.0
    for shard in range(len(shared.squares)):
        squares += shared.squares[shard]
    noise = f4(shared.noise * squares * np.sqrt(1 << level))  # in step with the merit of a useless split
    for block in range(len(shared.starts) - 1):
        bins = shared.starts[block + 1] - shared.starts[block]
        for at in range(bins * BLOCK):
            merits[at] = 0
        for channel in range(len(shared.cumulative)):
            for parent in range(n_parents(level)):
                _accumulate(shared, channel, block, level, parent)
                for leaf in range(parent, 1 << level, n_parents(level)):
                    _add_merits(
                        shared.cumulative[channel, _leaf_span(shared, block, leaf)], shared.penalty, merits
                    )
        normals = shared.normals[draw_place((tree * 8 + level) * len(shared.starts) + block) :]
        last = load(shared.n_bins, block * BLOCK, BLOCK) - f4(1)
        top, where_top = spread(f4(-np.inf), BLOCK), spread(f4(0), BLOCK)
        for at in range(bins - 1):
            merit = load(merits, at * BLOCK, BLOCK) + load(normals, at * BLOCK, BLOCK) * noise
            better = (merit > top) & (last > f4(at))
            top, where_top = where(better, merit, top), where(better, spread(f4(at), BLOCK), where_top)
        top = top + load(normals, 256 * BLOCK, BLOCK) * noise
        for j in range(BLOCK):
            if lane(top, j) > best:
                best, column, threshold = lane(top, j), block * BLOCK + j, int(lane(where_top, j))
                gain = merits[threshold * BLOCK + j]
    shared.columns[tree, level], shared.thresholds[tree, level] = column, threshold
    shared.gain[column] += max(gain, 0)
    for leaf in range(1 << level):
        sums = shared.cumulative[0, _leaf_span(shared, column // BLOCK, leaf)][BLOCK + column % BLOCK :: CELL]
        left = 2 * sums[min(threshold, len(sums) - 1)] <= sums[-1]
        shared.lighter[leaf] = leaf if left else leaf + (1 << level)


@kernel(allocates=False, forceinline=True)
def set_leaves(shared: Shared, tree: int) -> None:
    """Take a shrunken Newton step in each leaf."""
    sums = shared.sums
    for k in range(sums.shape[1]):
        for leaf in range(sums.shape[3]):
            g, h = 0.0, np.float64(shared.penalty)
            for shard in range(len(sums)):
                for copy in range(COPIES):
                    g, h = g + sums[shard, k, copy, leaf, 0], h + sums[shard, k, copy, leaf, 1]
                    sums[shard, k, copy, leaf, 0] = sums[shard, k, copy, leaf, 1] = 0
            step = min(max(g / h, -_MAX_LOG_STEP), _MAX_LOG_STEP) if 0 < shared.loss <= POISSON else g / h
            shared.values[k, tree, leaf] = shared.rate * step
    shared.lighter[0] = 0
