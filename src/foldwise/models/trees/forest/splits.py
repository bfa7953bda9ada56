"""Find a node's best split, four columns at a time: one in each lane of a vector.

Each row in a bag carries one integer, its load. The low `shift` bits are its weight. The high bits are
its weight times its scaled outcome or, with many classes, its class. So a histogram costs one addition
a row, and sums are exact whatever their order.

A scan visits every bin up to the highest, without a branch, and clears as it goes. In a small node the
codes are first replaced by their ranks, so that there are no more bins than rows.

A cut's key is its gain, as a float whose lowest bits are overwritten with where the cut lies. The
greatest key therefore names the best cut and, of equal ones, the first.
"""

from typing import Any, NamedTuple

import numpy as np

from foldwise._numba.jit import kernel
from foldwise._numba.simd import (
    cast,
    greater,
    greatest,
    lane,
    least,
    lesser,
    load,
    spread,
    store,
    view,
    where,
)
from foldwise.models.trees.bins import MISSING

LANES = 4
_BLOCK_ROWS = 16
_BLOCK = _BLOCK_ROWS * LANES  # this many codes make one vector
_PAIRS_A_BIN = 27  # ranking compares this many pairs of rows in the time that one class of one bin is scanned
_PLACE = 511  # a key's lowest bits, which count down through the cuts with missing values right, then left
_WHOLE = 1.5 * 2.0**52  # added to this, an integer of under 51 bits lies in a float's lowest bits
_WHOLE_BITS = int(np.float64(_WHOLE).view(np.int64))
_TINY = 1e-200  # keeps a key of no gain from being subnormal
i8: Any = np.int64
u8: Any = np.uint64


class Buffers(NamedTuple):
    """Working space. Arrays with lanes are flat, and the histograms are all zero between uses."""

    order: np.ndarray  # int64 (2, n_columns): a permutation, and the swaps that undo its shuffling
    codes: np.ndarray  # uint8 (n_rows, LANES), and a block to spare
    bins: np.ndarray  # the same, ranked or split in two
    states: np.ndarray  # uint64 (LANES): what drew each lane's column
    cuts: np.ndarray  # uint8 (LANES)
    sums: np.ndarray  # int64 (256, LANES)
    counts: np.ndarray  # int32 (256, n_classes, LANES), with many classes
    left: np.ndarray  # int32 (n_classes, LANES): the counts so far
    whole: np.ndarray  # float64 (n_classes): the counts of the classes that the node has
    slots: np.ndarray  # int64 (n_classes): each such class's place in `counts`, `left` and `whole`

    @classmethod
    def of(cls, n_rows: int, n_columns: int, n_classes: int) -> Buffers:
        """Make room for a table's nodes."""
        codes, bins = np.empty((2, n_rows * LANES + _BLOCK), np.uint8)
        return cls(
            order=np.tile(np.arange(n_columns, dtype=np.int64), (2, 1)),
            codes=codes,
            bins=bins,
            states=np.zeros(LANES, np.uint64),
            cuts=np.empty(LANES, np.uint8),
            sums=np.zeros(256 * LANES, np.int64),
            counts=np.zeros(256 * n_classes * LANES, np.int32),
            left=np.empty((n_classes, LANES), np.int32),
            whole=np.empty(n_classes),
            slots=np.empty(n_classes, np.int64),
        )


class Node(NamedTuple):
    """The rows to split."""

    rows: np.ndarray
    loads: np.ndarray
    weight: int
    high: int
    shift: int
    n_present: int  # with many classes, how many the node has; else 0


@kernel(allocates=False)
def mix(state: Any) -> Any:
    """FittedTransformer SplitMix64 (Steele, Lea and Flood, 2014), using its output as the next state."""
    z = u8(state) + u8(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u8(30))) * u8(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u8(27))) * u8(0x94D049BB133111EB)
    return z ^ (z >> u8(31))


@kernel(allocates=False)
def below(state: Any, bound: int) -> Any:
    """Draw a whole number under `bound` from a state's top half."""
    return ((state >> u8(32)) * u8(bound)) >> u8(32)


@kernel(allocates=False, forceinline=True)
def _repeated(codes: np.ndarray, place: int) -> Any:
    """Return a block in which every row is the one at `place`."""
    return view(spread(lane(view(load(codes, place, LANES), np.uint32), 0), _BLOCK_ROWS), np.uint8)


@kernel(allocates=False, forceinline=True)
def _gather(table: np.ndarray, columns: Any, rows: np.ndarray, codes: np.ndarray) -> tuple[Any, Any, Any]:
    """Copy four columns' codes side by side. Return each lane's lowest, highest, and highest known plus 1."""
    for i in range(len(rows)):
        row = rows[i]
        for k in range(LANES):
            codes[u8(i * LANES + k)] = table[u8(columns[k]), row]
    low = top = _repeated(codes, 0)
    store(codes, len(rows) * LANES, low)  # the last block is made up with a repeated row
    beyond = low + 1
    for i in range(0, len(rows) * LANES, _BLOCK):
        block = load(codes, i, _BLOCK)
        low, top, beyond = lesser(low, block), greater(top, block), greater(beyond, block + 1)
    return least(low, LANES), greatest(top, LANES), greatest(beyond, LANES)


@kernel(allocates=False, forceinline=True)
def _rank(codes: np.ndarray, n_rows: int, bins: np.ndarray) -> None:
    """Replace each known code by the count of lower ones in its lane."""
    for i in range(0, n_rows * LANES, _BLOCK):
        block = load(codes, i, _BLOCK)
        ranks = block & 0
        for j in range(n_rows):
            ranks += cast(_repeated(codes, j * LANES) < block, np.uint8)
        store(bins, i, where(block == MISSING, block, ranks))


@kernel(allocates=False, forceinline=True)
def _halve(codes: np.ndarray, n_rows: int, cuts: np.ndarray, bins: np.ndarray) -> None:
    """Replace each known code by whether it lies above its lane's cut."""
    limits = _repeated(cuts, 0)
    for i in range(0, n_rows * LANES, _BLOCK):
        block = load(codes, i, _BLOCK)
        store(bins, i, where(block == MISSING, block, cast(block > limits, np.uint8)))


@kernel(allocates=False, forceinline=True)
def _floats(whole: Any) -> Any:
    """Convert integers of under 51 bits. AVX2 has no instruction for it."""
    return view(whole + _WHOLE_BITS, np.float64) - _WHOLE


@kernel(allocates=False, forceinline=True)
def _key(gain: Any, allowed: Any, place: Any) -> Any:
    return where(allowed, view((view(gain, np.int64) & ~_PLACE) | place, np.float64), 0.0)


@kernel(allocates=False, forceinline=True)
def _scan_sums(bins: np.ndarray, n_bins: int, blanks: bool, node: Any, lightest: int, buffers: Any) -> Any:
    """Return each lane's best key for the fall in squared error, or 0."""
    sums, weight, shift = buffers.sums, float(node.weight), node.shift
    for i in range(len(node.loads)):
        value = node.loads[i]
        for k in range(LANES):
            sums[u8(bins[u8(i * LANES + k)]) * u8(LANES) + u8(k)] += value
    blank, best = load(sums, MISSING * LANES, LANES), spread(0.0, LANES)
    store(sums, MISSING * LANES, spread(0, LANES))
    mean, narrowest = node.high / weight, lightest * (weight - lightest)
    for turn in range(i8(blanks), -1, -1):
        left, place = (blank & -turn) + (1 << 62), spread(_PLACE - 256 * turn, LANES)  # kept positive
        for at in range(n_bins):
            cell = load(sums, at * LANES, LANES)
            store(sums, at * LANES, cell & -turn)
            left += cell
            fraction = _floats(left & ((1 << shift) - 1))
            excess = _floats((left >> shift) - (1 << (62 - shift))) - fraction * mean
            breadth = fraction * (spread(weight, LANES) - fraction)
            best = greater(best, _key((excess * excess + _TINY) / breadth, breadth >= narrowest, place))
            place = place - 1
    return best


@kernel(allocates=False, forceinline=True, fastmath={"contract"})
def _scan_classes(bins: np.ndarray, n_bins: int, blanks: bool, node: Any, lightest: int, buffers: Any) -> Any:
    """Do as `_scan_sums` for Gini impurity, which needs only inner products of the class counts."""
    counts, left, whole, n_present = buffers.counts, buffers.left, buffers.whole, node.n_present
    weight, shift, line = float(node.weight), node.shift, node.n_present * LANES
    for i in range(len(node.loads)):
        slot, value = buffers.slots[u8(node.loads[i] >> shift)] * LANES, node.loads[i] & ((1 << shift) - 1)
        for k in range(LANES):
            counts[u8(bins[u8(i * LANES + k)] * line + slot + k)] += value
    whole2, best, narrowest = 0.0, spread(0.0, LANES), lightest * (weight - lightest)
    for k in range(n_present):
        whole2 += whole[k] * whole[k]
    for turn in range(i8(blanks), -1, -1):
        for k in range(0, line, LANES):
            blank = load(counts, MISSING * line + k, LANES) & -turn
            store(counts, MISSING * line + k, blank)
            store(left, k, blank)
        place = spread(_PLACE - 256 * turn, LANES)
        for at in range(n_bins):
            fraction = left2 = left_whole = spread(0.0, LANES)
            for k in range(n_present):
                cell = load(counts, at * line + k * LANES, LANES)
                store(counts, at * line + k * LANES, cell & -turn)
                cell += load(left, k * LANES, LANES)
                store(left, k * LANES, cell)
                side = cast(cell, np.float64)
                fraction, left2, left_whole = (
                    fraction + side,
                    left2 + side * side,
                    left_whole + side * whole[k],
                )
            part, breadth = fraction * (1 / weight), fraction * (spread(weight, LANES) - fraction)
            excess2 = greater(left2 + part * (part * whole2 - left_whole * 2.0), spread(_TINY, LANES))
            best = greater(best, _key(excess2 / breadth, breadth >= narrowest, place))
            place = place - 1
    return best


@kernel(allocates=False, forceinline=True)
def _midway(codes: np.ndarray, bins: np.ndarray, n_rows: int, k: int, at: int) -> int:
    """Return the code midway across lane k's gap after a bin, or the last code if no known one follows."""
    before, after = spread(np.uint8(0), _BLOCK), spread(np.uint8(MISSING), _BLOCK)
    for i in range(0, n_rows * LANES, _BLOCK):
        block, goes = load(codes, i, _BLOCK), load(bins, i, _BLOCK) > at
        before, after = where(goes, before, greater(before, block)), where(goes, lesser(after, block), after)
    low, high = i8(lane(greatest(before, LANES), k)), i8(lane(least(after, LANES), k))
    return MISSING - 1 if high == MISSING else (low + high - 1) >> 1


@kernel(allocates=False, forceinline=True)
def best_split(table: np.ndarray, node: Any, state: Any, c: Any, buffers: Any) -> tuple[float, int, int]:
    """Try `c.n_features` random columns, and more until one can be split. Return gain, column and split.

    The split is `2 * cut + 1` if missing values go left, `2 * cut` if right, plus 512 if there are any.
    """
    order, swaps, n_rows = buffers.order[0], buffers.order[1], len(node.rows)
    best, feature, split, drawn = 0, -1, 0, 0
    while (drawn < c.n_features or feature < 0) and drawn < len(order):
        first = drawn
        while drawn < min(first + LANES, len(order)):
            state = mix(state)
            other = drawn + i8(below(state, len(order) - drawn))
            order[other], order[drawn], swaps[drawn] = order[drawn], order[other], other
            buffers.states[drawn - first] = state
            drawn += 1
        last = drawn - 1
        columns = order[first], order[min(first + 1, last)], order[min(first + 2, last)], order[last]
        low, top, beyond = _gather(table, columns, node.rows, buffers.codes)
        if not lane(view(top - low, np.uint32), 0):
            continue
        bins, n_bins = buffers.bins, i8(lane(greatest(beyond, 1), 0))
        if c.random_cuts:
            for k in range(LANES):
                gaps = max(i8(lane(beyond, k)) - 1 - i8(lane(low, k)), 0)
                buffers.cuts[k] = min(
                    i8(lane(low, k)) + i8(below(buffers.states[k] << u8(32), gaps)), MISSING - 2
                )
            _halve(buffers.codes, n_rows, buffers.cuts, bins)
            n_bins = 2
        elif n_rows + n_rows * n_rows // (_PAIRS_A_BIN * (2 + node.n_present)) < n_bins:
            _rank(buffers.codes, n_rows, bins)
            n_bins = n_rows
        else:
            bins = buffers.codes
        blanks = lane(greatest(top, 1), 0) == MISSING
        if node.n_present:
            keys = view(_scan_classes(bins, n_bins, blanks, node, c.least_leaf, buffers), np.int64)
        else:
            keys = view(_scan_sums(bins, n_bins, blanks, node, c.least_leaf, buffers), np.int64)
        winner = i8(-1)
        for k in range(drawn - first):
            wins = ((first + k < c.n_features) | (best == 0)) & (lane(keys, k) > best)
            best, winner = (lane(keys, k) | _PLACE, k) if wins else (best, winner)
        if winner >= 0:
            place = ~lane(keys, winner) & _PLACE
            if c.random_cuts:
                cut = MISSING - 1 if place & 255 else i8(buffers.cuts[winner])
            else:
                cut = _midway(buffers.codes, bins, n_rows, winner, place & 255)
            feature = order[first + winner]
            split = 2 * cut + (place >> 8) + 512 * (lane(top, winner) == MISSING)
    for i in range(drawn - 1, -1, -1):
        order[i], order[swaps[i]] = order[swaps[i]], order[i]
    return lane(view(spread(best, 1), np.float64), 0) * node.weight, feature, split
