"""Shortlist each query's nearest points by a coarse integer cost.

A query keeps a reservoir of keys, `cost << 32 | point`, and a cut-off. A point enters only if it costs
less than the cut-off. A full reservoir drops its worst, which lowers the cut-off. So no point that is
left off the list costs less than the final cut-off, and the caller can prove its answer from that.

The points come in random order, so few of the nearest are among the first, and the reservoir starts small.
If that bet fails, the cut-off ends too low to prove anything, and the caller asks again.
"""

from typing import Any

import numpy as np

from foldwise._numba.jit import kernel, trailing_zeros
from foldwise._numba.simd import cast, every, lane, least, load, spread, store, view

# A tile of 4 queries by 16 points fills eight 256-bit registers, and leaves room for the operands.
_QUERIES = 4
_POINTS = 16
_CHUNK_BYTES = 1 << 14  # the points that all the queries visit before moving on stay in the L1 cache
_NEVER = 2**31 - 1

# With no code longer than this, give or take its rounding, every cost lies between -_BEYOND / 3 and
# _BEYOND, and so a cost less a cut-off fits in 32 bits.
CODE_RADIUS = 30_000
_BEYOND = 1_500_000_000

u8: Any = np.uint64


@kernel(allocates=False, forceinline=True)
def _products(points: Any, pair: Any) -> Any:
    """Read each int32 as two int16, and sum their products. On x86 LLVM makes this one instruction."""
    products = cast(view(points, np.int16), np.int32) * cast(view(spread(pair, _POINTS), np.int16), np.int32)
    return every(products, 0, 2) + every(products, 1, 2)


@kernel(allocates=False, forceinline=True)
def _bits(truths: Any) -> Any:
    return u8(lane(view(truths, np.uint16), 0))


@kernel(allocates=False, forceinline=True)
def _cost_tile(tile: np.ndarray, queries: np.ndarray, cutoffs: np.ndarray, costs: np.ndarray) -> Any:
    """Cost a tile's points for four queries, whose pairs of columns take turns, in registers.

    Bit `16 q + p` of the result says that point p is under query q's cut-off, and then `costs` holds its
    cost at that place.
    """
    a = b = c = d = load(tile, len(queries) * (_POINTS // _QUERIES), _POINTS)
    for j in range(len(queries) // _QUERIES):
        points, at = load(tile, j * _POINTS, _POINTS), u8(j * _QUERIES)
        a, b = a + _products(points, queries[at]), b + _products(points, queries[at + u8(1)])
        c, d = c + _products(points, queries[at + u8(2)]), d + _products(points, queries[at + u8(3)])
    # Few tiles hold a point under a cut-off, so one sign test comes before any store.
    margins = (least(a, 8) - cutoffs[0]) | (least(b, 8) - cutoffs[1])
    margins = margins | (least(c, 8) - cutoffs[2]) | (least(d, 8) - cutoffs[3])
    if not lane(view(margins < 0, np.uint8), 0):
        return u8(0)
    mask = u8(0)
    for q, total in enumerate((a, b, c, d)):
        store(costs, q * _POINTS, total)
        mask |= _bits(total < cutoffs[q]) << u8(q * _POINTS)
    return mask


@kernel(allocates=False)
def _worth_keeping(width: int, seen: int, n_points: int) -> int:
    """Return a count that the `width` nearest points will seldom exceed among the first `seen`."""
    expected = width * min(seen / n_points, 1.0)
    return min(width, int(expected + 2.5 * np.sqrt(expected * (1 - expected / width))) + 2)


@kernel(allocates=False)
def _prune(keys: np.ndarray, query: int, held: int, width: int) -> int:
    """Move a query's `width` smallest keys to the front, by quickselect, and return the worst cost kept."""
    row, last = np.uintp(query), np.uintp(width - 1)
    one, low, high = np.uintp(1), np.uintp(0), np.uintp(held - 1)
    while low < high:
        middle = (low + high) >> one
        pivot, keys[row, middle] = keys[row, middle], keys[row, high]
        split = low
        for i in range(low, high):  # swapping every time leaves no branch to mispredict
            key = keys[row, i]
            keys[row, i], keys[row, split] = keys[row, split], key
            split += np.uintp(key < pivot)
        keys[row, high], keys[row, split] = keys[row, split], pivot
        if split == last:
            break
        if split < last:
            low = split + one
        else:
            high = split - one
    return keys[row, last] >> 32


@kernel(allocates=False)
def _sift_tiles(
    tiles: np.ndarray,
    queries: np.ndarray,
    chunk: int,
    keys: np.ndarray,
    held: np.ndarray,
    full: np.ndarray,
    cutoffs: np.ndarray,
    costs: np.ndarray,
) -> None:
    width = keys.shape[1] // 2
    for start in range(0, len(tiles), chunk):
        for first in range(0, len(keys), _QUERIES):
            four, limits = queries[first // _QUERIES], cutoffs[first:]
            for tile in range(start, min(start + chunk, len(tiles))):
                mask = _cost_tile(tiles[u8(tile)], four, limits, costs)
                while mask:
                    bit = np.uintp(trailing_zeros(mask))
                    mask &= mask - u8(1)
                    query = np.uintp(first) + bit // np.uintp(_POINTS)
                    if costs[bit] < cutoffs[query]:  # the cut-off may have fallen within this tile
                        point = tile * _POINTS + np.intp(bit % np.uintp(_POINTS))
                        keys[query, np.uintp(held[query])] = np.int64(costs[bit]) << 32 | point
                        held[query] += 1
                        if held[query] == full[query]:
                            kept = _worth_keeping(width, tile + 1, len(tiles))
                            cutoffs[query] = _prune(keys, np.intp(query), held[query], min(kept, held[query]))
                            held[query], full[query] = min(kept, held[query]), max(width, 2 * kept)
    for number in range(len(keys)):
        if held[number] > width:
            cutoffs[number] = _prune(keys, number, held[number], width)


@kernel(allocates=False)
def _sift_rows(bits: np.ndarray, keys: np.ndarray, cutoffs: np.ndarray) -> None:
    buffers = keys.shape[1]
    for query in range(len(bits)):
        held, cutoff = np.intp(0), np.int64(_NEVER)
        for point in range(bits.shape[1]):
            cost = bits[query, point] >> 32
            if cost < cutoff:
                keys[query, held] = cost << 32 | point
                held += 1
                if held == buffers:
                    held, cutoff = buffers // 2, _prune(keys, query, buffers, buffers // 2)
        cutoffs[query] = _prune(keys, query, held, buffers // 2)


def _squared_norms(codes: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", codes, codes, dtype=np.int32)


def _in_pairs(codes: np.ndarray, multiple: int) -> np.ndarray:
    """Put two int16 columns in each int32, and pad the rows with zeros to a multiple."""
    n_rows, n_columns = codes.shape
    padded = np.zeros((n_rows + -n_rows % multiple, n_columns + n_columns % 2), np.int16)
    padded[:n_rows, :n_columns] = codes
    return padded.view(np.int32)


def pack_tiles(codes: np.ndarray) -> np.ndarray:
    """Lay int16 points out for `nearest_codes`. Points and queries lie within `CODE_RADIUS`.

    Returns
    -------
    int32 ndarray of shape (n_tiles, n_pairs + 1, 16)
        Each line holds two columns of 16 points. The last holds half of each point's squared length.
    """
    pairs = _in_pairs(codes, _POINTS)
    halves = np.full(len(pairs), _BEYOND, np.int32)
    halves[: len(codes)] = _squared_norms(codes) // 2
    shape = (len(pairs) // _POINTS, pairs.shape[1] + 1, _POINTS)
    memory = np.empty(np.prod(shape) + _POINTS, np.int32)
    start = -memory.ctypes.data % 64 // 4  # a load that straddles two cache lines costs double
    tiles = memory[start : start + len(memory) - _POINTS].reshape(shape)
    tiles[:, :-1] = pairs.reshape(len(tiles), _POINTS, -1).transpose(0, 2, 1)
    tiles[:, -1] = halves.reshape(-1, _POINTS)
    return tiles


def nearest_codes(tiles: np.ndarray, codes: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Shortlist the `width` packed points nearest to each int16 query. There must be that many points.

    Returns
    -------
    points : ndarray of shape (n_queries, width)
        In no order.
    floors : ndarray of shape (n_queries,)
        No other point has a smaller Euclidean distance.
    """
    n_queries = len(codes)
    queries = _in_pairs(-codes, _QUERIES)  # the cost is |x|² / 2 - x·q
    if queries.shape[1] != tiles.shape[1] - 1:
        raise ValueError("The queries and the points have different numbers of columns.")
    keys = np.empty((len(queries), 2 * width), np.int64)
    cutoffs = np.zeros(len(queries), np.int32)  # nothing costs a padding query less than 0
    cutoffs[:n_queries] = _BEYOND
    held, costs = np.zeros(len(queries), np.intp), np.empty(_QUERIES * _POINTS, np.int32)
    chunk, full = _CHUNK_BYTES // tiles[0].nbytes + 1, np.full(len(queries), width, np.intp)
    fours = queries.reshape(-1, _QUERIES, queries.shape[1]).swapaxes(1, 2).reshape(len(keys) // _QUERIES, -1)
    _sift_tiles(tiles, np.ascontiguousarray(fours), chunk, keys, held, full, cutoffs, costs)
    squares = _squared_norms(codes) + 2.0 * cutoffs[:n_queries]
    return keys[:n_queries, :width] & 0xFFFFFFFF, np.sqrt(np.maximum(squares, 0))


def nearest_in_rows(distances: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Do as `nearest_codes` does, for a matrix (n_queries, n_points) of distances, none negative."""
    bits = np.require(distances, np.float64, ["C", "W"]).view(np.int64)  # they sort as the floats do
    keys, cutoffs = np.empty((len(bits), 2 * width), np.int64), np.empty(len(bits), np.int64)
    _sift_rows(bits, keys, cutoffs)
    return keys[:, :width] & 0xFFFFFFFF, (cutoffs << 32).view(np.float64)
