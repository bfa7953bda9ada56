"""The steps that work on one shard's rows: gradients, histograms, and the leaves' sums."""

from typing import Any

import numpy as np

from foldwise._numba.jit import kernel, trailing_zeros
from foldwise._numba.simd import lane, load, prefetch, store, view
from foldwise.models.trees.boost.losses import derive
from foldwise.models.trees.boost.state import (
    AHEAD,
    BLOCK,
    CELL,
    COPIES,
    LANES,
    Shard,
    Shared,
    draw_place,
    f4,
    n_parents,
    u8,
)


@kernel(allocates=False, forceinline=True, fastmath={"reassoc"})
def _sum_of_squares(pairs: np.ndarray) -> Any:
    total = f4(0)
    for i in range(len(pairs)):
        total += pairs[i, 0] * pairs[i, 0] / pairs[i, 1]
    return total


@kernel(allocates=False, forceinline=True)
def _start_round(shard: Shard, shared: Shared, tree: int) -> None:
    """Add the last tree to the scores, and work out the gradients."""
    scores, g, h = shard.scores, shard.gradients, shard.hessians
    leaves, pairs = shard.leaves[: len(shard.y)], shard.pairs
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
            normals = shared.normals[draw_place(-tree * len(pairs) - channel) :]
            for k in range(len(scores)):
                sign = f4(0) if k == channel else np.sign(normals[k])
                for i in range(len(leaves)):
                    pair[i, 0] += sign * g[k, i]
    shared.squares[shard.number] = _sum_of_squares(pairs[0])


@kernel(allocates=False, forceinline=True)
def _pick(shard: Shard, shared: Shared, tree: int, level: int) -> int:
    """List the sampled rows of the lighter leaves in `picked`, and count them."""
    draws, lighter, count = shard.draws[draw_place(tree) :], shared.lighter[: n_parents(level)], 0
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
            _add_rows(cells, rows, count, u8(n_parents(level) - 1), size, width)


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
def shard_step(shard: Shard, shared: Shared, tree: int, level: int) -> None:
    """Apply the last split, or start the round. Then fill this level's histograms, or sum the leaves."""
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
