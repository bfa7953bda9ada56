"""Grow symmetric trees from histograms.

The rows are cut into shards, which threads may take at once. A round alternates two kinds of step:

    shard: gradients, fill   shard: split, fill   ...   shard: split, sum the leaves
    all:   choose a split    all:   choose a split      all:   set the leaves' values

A row's leaf has one bit for each level. Of two sibling leaves only the lighter is filled, and the other is
their parent less that one. Histograms lie as [16 columns' block][leaf][bin][column][gradient, weight], so
that the search for a split runs across the columns of a block in one vector.
"""

from typing import Any, NamedTuple

import numpy as np

from foldwise._numba.jit import kernel, trailing_zeros
from foldwise._numba.simd import every, greater, lane, load, prefetch, spread, store, view, where
from foldwise.models.trees.boost.losses import POISSON, derive

BLOCK = 16  # columns
CELL = 2 * BLOCK  # the numbers in one bin of a block
NEVER = 255  # a threshold that no code is above
DRAWS = 2**14  # the places at which a round may start to read a table of random numbers
LANES = 64  # rows
AHEAD = 24  # rows, whose cells are fetched into the cache before they are needed
COPIES = 8  # of each leaf's sums, so that a run of rows in one leaf does not wait on itself
_MAX_LOG_STEP = 4.0
f4: Any = np.float32
u8: Any = np.uint64


class Shard(NamedTuple):
    """Some of the rows. `pairs` hold the gradient and the weight, by which splits are judged."""

    by_column: np.ndarray  # uint8 (n_columns, n_rows)
    by_row: np.ndarray  # uint64 (n_blocks, n_rows, 2), a byte a column
    y: np.ndarray
    weights: np.ndarray
    draws: np.ndarray  # uint8 (n_rows + LANES + DRAWS,)
    scores: np.ndarray  # float32 (n_outputs, n_rows), as are the next two
    gradients: np.ndarray
    hessians: np.ndarray
    pairs: np.ndarray  # float32 (n_channels, n_rows, 2)
    leaves: np.ndarray  # uint8 (n_rows + LANES,), which end in NEVER
    picked: np.ndarray  # uint32 (n_rows + AHEAD,)
    number: int


class Shared(NamedTuple):
    """What all shards work on, the settings, and the trees so far."""

    n_bins: np.ndarray  # float32 (n_blocks * BLOCK,)
    starts: np.ndarray  # (n_blocks + 1,): the bins in all the blocks before
    histograms: np.ndarray  # float32 (n_shards, n_channels, cells)
    cumulative: np.ndarray  # float32 (n_channels, cells), with a bin's gradients before its weights
    merits: np.ndarray
    lighter: np.ndarray  # uint8: for each parent, the child that is to be filled
    sums: np.ndarray  # float32 (n_shards, n_outputs, COPIES, n_leaves, 2)
    squares: np.ndarray  # (n_shards,): of the gradients
    normals: np.ndarray
    columns: np.ndarray  # int32 (n_rounds, depth)
    thresholds: np.ndarray  # uint8 (n_rounds, depth)
    values: np.ndarray  # float32 (n_outputs, n_rounds, n_leaves)
    gain: np.ndarray
    loss: int
    quantile: Any
    rate: float
    penalty: Any
    unsampled: Any  # a row is left out of a round's sample if its draw is below this
    noise: float  # times the sum of the squared gradients, this is the deviation of a root split's merit


@kernel(allocates=False, forceinline=True)
def _place(key: int) -> Any:
    """Scatter a whole number over the `DRAWS` places."""
    mixed = u8(key + 1) * u8(0x9E3779B97F4A7C15)
    return ((mixed ^ (mixed >> u8(32))) * u8(0xD6E8FEB86659FD93) >> u8(32)) % u8(DRAWS)


@kernel(allocates=False, forceinline=True)
def _parents(level: int) -> int:
    """Count the parents of a level's leaves. The root is its own."""
    return max(1 << level >> 1, 1)


@kernel(allocates=False, forceinline=True, fastmath={"reassoc"})
def _sum_of_squares(pairs: np.ndarray) -> Any:
    total = f4(0)
    for i in range(len(pairs)):
        total += pairs[i, 0] * pairs[i, 0] / pairs[i, 1]
    return total


@kernel(allocates=False, forceinline=True)
def _start_round(shard: Shard, shared: Shared, tree: int) -> None:
    """Add the last tree to the scores, and work out the gradients."""
    scores, leaves, pairs, g, h = (
        shard.scores,
        shard.leaves[: len(shard.y)],
        shard.pairs,
        shard.gradients,
        shard.hessians,
    )
    for k in range(len(scores) if tree else 0):
        values = shared.values[k, tree - 1]
        for i in range(len(leaves)):
            scores[k, i] += values[leaves[i]]
    for i in range(len(leaves)):
        leaves[i] = 0
    derive(shared.loss, shared.quantile, shard.y, shard.weights, scores, g, h)
    for channel in range(len(pairs)):
        pair, own = pairs[channel], g[channel]
        for i in range(len(leaves)):
            pair[i, 0] = own[i]
        if len(pairs) < len(scores):  # many classes are judged along a few random directions
            normals = shared.normals[_place(-tree * len(pairs) - channel) :]
            for k in range(len(scores)):
                sign = f4(0) if k == channel else np.sign(normals[k])
                for i in range(len(leaves)):
                    pair[i, 0] += sign * g[k, i]
    shared.squares[shard.number] = _sum_of_squares(pairs[0])


@kernel(allocates=False, forceinline=True)
def _pick(shard: Shard, shared: Shared, tree: int, level: int) -> int:
    """List the sampled rows of the lighter leaves in `picked`, and count them."""
    draws, lighter, count = shard.draws[_place(tree) :], shared.lighter[: _parents(level)], 0
    for start in range(0, len(shard.y), LANES):
        leaves = load(shard.leaves, start, LANES)
        light = leaves == lighter[0]
        for leaf in lighter[1:]:
            light = light | (leaves == leaf)
        bits = lane(view(light & (load(draws, start, LANES) >= shared.unsampled), np.uint64), 0)
        while bits:
            shard.picked[u8(count)] = u8(start) + trailing_zeros(bits)
            bits, count = bits & (bits - u8(1)), count + 1
    return count


@kernel(allocates=False, forceinline=True)
def _add_four(cells: np.ndarray, at: Any, codes: Any, pair: Any) -> None:
    """Add a row to four columns, whose codes are the low bytes of one number."""
    for j in range(4):
        cell = at + (codes >> u8(8 * j) & u8(255)) * u8(CELL) + u8(2 * j)
        store(cells, cell, load(cells, cell, 2) + pair)


@kernel(allocates=False, internal=True)
def _add_rows(cells: np.ndarray, rows: Any, count: int, parent: Any, size: Any, width: int) -> None:
    """Add each picked row to one block's histogram, in the place of its leaf's parent.

    A row is read before the last one is added, since many machines hold a load back until the addresses of
    all earlier stores are known.
    """
    picked, leaves, codes, pairs = rows
    row, after = picked[0], picked[1]
    ahead = load(codes, u8(2) * row, 2), leaves[row]
    for i in range(count):
        (own, leaf), pair = ahead, load(pairs, u8(2) * row, 2)
        row, after, later = after, picked[u8(i + 2)], picked[u8(i + AHEAD)]
        prefetch(codes, u8(2) * later)
        prefetch(pairs, u8(2) * later)
        ahead, at = (load(codes, u8(2) * row, 2), leaves[row]), (leaf & parent) * size
        _add_four(cells, at, lane(own, 0), pair)
        if width > 4:
            _add_four(cells, at + u8(8), lane(own, 0) >> u8(32), pair)
        if width > 8:
            _add_four(cells, at + u8(16), lane(own, 1), pair)
        if width > 12:
            _add_four(cells, at + u8(24), lane(own, 1) >> u8(32), pair)


@kernel(allocates=False, forceinline=True)
def _fill(shard: Shard, shared: Shared, level: int, count: int) -> None:
    slots = shared.histograms.shape[2] // shared.starts[-1]
    for block in range(len(shard.by_row)):
        first, width = shared.starts[block], len(shard.by_column) - block * BLOCK
        size = u8((shared.starts[block + 1] - first) * CELL)
        for channel in range(len(shard.pairs)):
            cells = shared.histograms[shard.number, channel, first * slots :]
            rows = shard.picked, shard.leaves, shard.by_row[block], shard.pairs[channel]
            _add_rows(cells, rows, count, u8(_parents(level) - 1), size, width)


@kernel(allocates=False, forceinline=True)
def _sum_leaves(shard: Shard, shared: Shared) -> None:
    for k in range(len(shard.scores)):
        sums, g, h = shared.sums[shard.number, k], shard.gradients[k], shard.hessians[k]
        for start in range(0, len(g), COPIES):
            leaves = lane(view(load(shard.leaves, start, COPIES), np.uint64), 0)
            for copy in range(min(COPIES, len(g) - start)):
                leaf, row = leaves >> u8(8 * copy) & u8(255), u8(start + copy)
                sums[copy, leaf, 0] += g[row]
                sums[copy, leaf, 1] += h[row]


@kernel(allocates=False, forceinline=True)
def _shard_step(shard: Shard, shared: Shared, tree: int, level: int) -> None:
    if level:
        codes, leaves = shard.by_column[shared.columns[tree, level - 1]], shard.leaves[: len(shard.y)]
        threshold, bit = shared.thresholds[tree, level - 1], np.uint8(1 << (level - 1))
        for i in range(len(leaves)):
            leaves[i] |= bit if codes[i] > threshold else np.uint8(0)
    else:
        _start_round(shard, shared, tree)
    if level < shared.columns.shape[1]:
        _fill(shard, shared, level, _pick(shard, shared, tree, level))
    else:
        _sum_leaves(shard, shared)


@kernel(allocates=False, forceinline=True)
def _accumulate(shared: Shared, channel: int, block: int, level: int, parent: int) -> None:
    """Empty a histogram into running sums over the bins, for its leaf and for that leaf's sibling."""
    histograms, first = shared.histograms, shared.starts[block]
    size, bins, right = (
        (shared.starts[block + 1] - first) * CELL,
        shared.starts[-1],
        parent + (1 << level >> 1),
    )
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
def _choose_split(shared: Shared, tree: int, level: int) -> None:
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
            for parent in range(_parents(level)):
                _accumulate(shared, channel, block, level, parent)
                for leaf in range(parent, 1 << level, _parents(level)):
                    _add_merits(
                        shared.cumulative[channel, _leaf_span(shared, block, leaf)], shared.penalty, merits
                    )
        normals = shared.normals[_place((tree * 8 + level) * len(shared.starts) + block) :]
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
def _set_leaves(shared: Shared, tree: int) -> None:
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


@kernel(allocates=False)
def take_steps(shard: Shard, shared: Shared, first: int, stop: int) -> None:
    """Take a run of steps. Even ones work on the shard alone, and odd ones gather from all shards."""
    depth = shared.columns.shape[1]
    for step in range(first, stop):
        tree, level = divmod(step // 2, depth + 1)
        if step % 2 == 0:
            _shard_step(shard, shared, tree, level)
        elif level < depth:
            _choose_split(shared, tree, level)
        else:
            _set_leaves(shared, tree)
