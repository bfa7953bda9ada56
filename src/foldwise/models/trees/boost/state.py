"""The arrays that the kernels of a fit work on.

A row's leaf has one bit for each level. Of two sibling leaves only the lighter is filled, and the other is
their parent less that one. Histograms lie as [16 columns' block][leaf][bin][column][gradient, weight], so
that the search for a split runs across the columns of a block in one vector.
"""

from typing import Any, NamedTuple

import numpy as np

from foldwise._numba.jit import kernel

BLOCK = 16  # columns
CELL = 2 * BLOCK  # the numbers in one bin of a block
NEVER = 255  # a threshold that no code is above
DRAWS = 2**14  # the places at which a round may start to read a table of random numbers
LANES = 64  # rows
AHEAD = 24  # rows, whose cells are fetched into the cache before they are needed
COPIES = 8  # of each leaf's sums, so that a run of rows in one leaf does not wait on itself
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
def draw_place(key: int) -> Any:
    """Scatter a whole number over the `DRAWS` places."""
    mixed = u8(key + 1) * u8(0x9E3779B97F4A7C15)
    return ((mixed ^ (mixed >> u8(32))) * u8(0xD6E8FEB86659FD93) >> u8(32)) % u8(DRAWS)


@kernel(allocates=False, forceinline=True)
def n_parents(level: int) -> int:
    """Count the parents of a level's leaves. The root is its own."""
    return max(1 << level >> 1, 1)
