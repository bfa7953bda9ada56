"""Fast prediction from many two-way trees over binned columns.

A node is packed in one word, and a leaf points to itself, so rows descend without a branch:

    63       41   40   39       8 7      0
    [ feature  ] [leaf] [  child  ] [margin]

A row's code is added to the margin, and the carry turns the first child into the second. Where there are
categories or missing values, the code goes through a table first, which makes a missing one 255 or 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np

from foldwise._numba.jit import kernel
from foldwise._numba.simd import load, store
from foldwise.core.threads import map_threads
from foldwise.models.trees.bins import MISSING, Binned
from foldwise.models.trees.structure import NO_TABLE, Trees
from foldwise.models.trees.summed import TreeSum
from foldwise.stored import require

_CHILD, _LEAF_BIT, _FEATURE = 8, 1 << 40, 41
_LANES = 10  # rows that descend together: as many as stay in registers
_BLOCK_ROWS = 32_768
_BLOCK_CODES = 2**17  # these stay in the cache while the trees pass
_BLOCK_LEAVES = 2**17
_IDENTITY = np.arange(256, dtype=np.uint8)
i8: Any = np.int64
u8: Any = np.uint64


@kernel(allocates=False)
def _pack(nodes: Any, n_entries: int, words: np.ndarray, starts: np.ndarray) -> None:
    feature, threshold, table, child, missing = nodes
    for node in range(len(words)):
        inner = feature[node] >= 0
        margin = 256 - min(max(i8(threshold[node]) + 1, 0), 255)
        test = (i8(feature[node]) << _FEATURE) + (i8(child[node]) << _CHILD) + margin
        words[node] = test if inner else (node << _CHILD) + _LEAF_BIT
        start = (table[node] + len(_IDENTITY)) * (table[node] >= 0) + n_entries * (missing[node] == 0)
        starts[(words[node] >> u8(_CHILD)) & u8(0xFFFFFFFF) if inner else u8(len(words))] = start


@kernel(allocates=False)
def _lay_tiles(columns: np.ndarray, start: int, stop: int, tiles: np.ndarray) -> int:
    """Copy rows into tiles, and return their highest code."""
    n_full, top = (stop - start) // _LANES, np.uint16(0)
    for j in range(len(columns)):
        column = columns[j, start:stop]
        for number in range(n_full):
            store(tiles[number], j * _LANES, load(column, number * _LANES, _LANES))
        for row in range(n_full * _LANES, len(column)):
            tiles[n_full, j * _LANES + row % _LANES] = column[row]
        for row in range(len(column)):
            top = max(top, column[row])
    return int(top)


@kernel(allocates=False, forceinline=True)
def _step(word: Any, lane: Any, arrays: Any, plain: Any) -> Any:
    words, starts, lookup, tile = arrays
    code = u8(tile[(word >> u8(_FEATURE)) * u8(_LANES) + lane])
    if not plain:
        code = u8(lookup[starts[np.uint32(word >> u8(_CHILD))] + code])
    return words[np.uint32((word + code) >> u8(_CHILD))]


@kernel(allocates=False, forceinline=True)
def _descend(root: Any, arrays: Any, plain: Any) -> tuple[Any, ...]:
    """Return the leaves' words for a tile's rows, which hide one another's waits."""
    a = b = c = d = e = f = g = h = i = j = root
    while not a & b & c & d & e & f & g & h & i & j & u8(_LEAF_BIT):
        for _ in range(2):
            a, b = _step(a, u8(0), arrays, plain), _step(b, u8(1), arrays, plain)
            c, d = _step(c, u8(2), arrays, plain), _step(d, u8(3), arrays, plain)
            e, f = _step(e, u8(4), arrays, plain), _step(f, u8(5), arrays, plain)
            g, h = _step(g, u8(6), arrays, plain), _step(h, u8(7), arrays, plain)
            i, j = _step(i, u8(8), arrays, plain), _step(j, u8(9), arrays, plain)
    return a, b, c, d, e, f, g, h, i, j


@kernel(allocates=False)
def _find_leaves(nodes: Any, roots: np.ndarray, tiles: np.ndarray, plain: bool, leaves: np.ndarray) -> None:
    for tree in range(len(roots)):
        root, found = nodes[0][roots[tree]], leaves[tree]
        for number in range(len(tiles)):
            arrays = nodes[0], nodes[1], nodes[2], tiles[number]
            # Two calls, so that each is compiled for its own case.
            words = _descend(root, arrays, True) if plain else _descend(root, arrays, False)
            for lane in range(_LANES):
                found[u8(number * _LANES + lane)] = np.uint32(words[lane] >> u8(_CHILD))


@kernel(allocates=False)
def _add_outputs(leaves: np.ndarray, output: np.ndarray, outputs: np.ndarray, sums: np.ndarray) -> None:
    n_outputs = sums.shape[1]
    for tree in range(len(leaves)):
        for row in range(len(sums)):
            leaf = np.uint32(output[np.uint32(leaves[tree, row])])
            if n_outputs <= 2:  # a loop this short costs more than its body
                sums[row, 0] += outputs[leaf, 0]
                if n_outputs == 2:
                    sums[row, 1] += outputs[leaf, 1]
            else:
                for k in range(n_outputs):
                    sums[row, k] += outputs[leaf, k]


@dataclass(frozen=True, eq=False)
class Tiles:
    """Binned rows, ten to a tile. `codes` is (n_tiles, n_columns * 10), and made up with zeros."""

    codes: np.ndarray
    widths: np.ndarray
    plain: bool  # there is no category, and nothing is missing

    @classmethod
    def of(cls, x: Binned, rows: slice = slice(None)) -> Tiles:
        """Lay a run of rows out for the descent."""
        start, stop, _ = rows.indices(len(x))
        tiles = np.zeros((ceil((stop - start) / _LANES), max(len(x.widths), 1) * _LANES), np.uint16)
        top = _lay_tiles(np.ascontiguousarray(x.codes.T), start, stop, tiles)
        return cls(tiles, x.widths, top < MISSING and not x.widths.any())


@dataclass(frozen=True, eq=False)
class Packed:
    """Trees as words. A node's table begins in `lookup` at its first child's entry in `starts`.

    `lookup` has every table twice: with missing values as 255, and then as 0. The leaves write to the last
    entry of `starts`, which is not read.
    """

    trees: Trees
    words: np.ndarray
    starts: np.ndarray
    lookup: np.ndarray

    @classmethod
    def of(cls, trees: Trees) -> Packed:
        """Pack trees whose thresholds are bin codes."""
        words = np.empty(len(trees.feature), dtype=np.uint64)
        # A leaf looks column 0 up in any table, to no effect, so there is room for any code.
        padding = np.zeros(trees.widths.max(initial=len(_IDENTITY)), dtype=np.uint8)
        tables = np.concatenate([_IDENTITY, trees.tables.astype(np.uint8)])
        lookup = np.concatenate([tables, tables * (tables < MISSING), padding])
        starts = np.zeros(len(words) + 1, dtype=np.uint32)
        nodes = trees.feature, trees.threshold, trees.table, trees.child, trees.missing
        _pack(nodes, len(tables), words, starts)
        return cls(trees, words, starts, lookup)

    def leaves(self, x: Tiles, trees: slice = slice(None)) -> np.ndarray:
        """Return each row's leaf, (n_trees, n_rows made up to whole tiles)."""
        require(np.array_equal(x.widths, self.trees.widths), "the columns do not suit the trees")
        roots = self.trees.roots[trees]
        leaves = np.empty((len(roots), len(x.codes) * _LANES), dtype=np.int32)
        _find_leaves((self.words, self.starts, self.lookup), roots, x.codes, x.plain, leaves)
        return leaves

    def sums(self, x: Binned, jobs: int = 1) -> np.ndarray:
        """Return each row's outputs summed over the trees, in their order, so threads change nothing."""
        return self.sums_under([self.trees.output], x, jobs)[0]

    def sums_under(self, outputs: Sequence[np.ndarray], x: Binned, jobs: int = 1) -> np.ndarray:
        """Return the `sums` for each of several stand-ins for `Trees.output`, from one descent."""
        sums = np.zeros((len(outputs), len(x), self.trees.outputs.shape[1]))
        n_trees = len(self.trees.roots)
        jobs = jobs if len(x) * n_trees > _BLOCK_LEAVES else 1
        # A large tree takes longer to come into the cache, so it is given more rows.
        most = min(max(_BLOCK_CODES // (len(x.widths) + 1), len(self.words) // n_trees, 64), _BLOCK_ROWS)
        rows = ceil(len(x) / (jobs * ceil(len(x) / (jobs * most)))) if len(x) else 1
        step = _BLOCK_LEAVES // rows

        def add(start: int) -> None:
            block = Tiles.of(x, slice(start, start + rows))
            for first in range(0, n_trees, step):
                leaves = self.leaves(block, slice(first, first + step))
                for output, total in zip(outputs, sums, strict=True):
                    _add_outputs(leaves, output, self.trees.outputs, total[start : start + rows])

        map_threads(add, range(0, len(x), rows), jobs)
        return sums


@dataclass(frozen=True, eq=False)
class Ensemble(TreeSum):
    """Two-way trees over `Binned` columns, whose thresholds are bin codes."""

    trees: Trees

    @cached_property
    def packed(self) -> Packed:
        return Packed.of(self.trees)

    @property
    def summed_trees(self) -> list[Trees]:
        return [self.trees]

    def check(self) -> None:
        require(self.trees.detail is None and len(self.trees.widths) < 2**22, "the trees cannot be packed")


def join(parts: Sequence[Trees]) -> Trees:
    """Lay several sets of trees end to end."""
    if len(parts) == 1:
        return parts[0]

    def joined(name: str, shifted_by: str | None = None) -> np.ndarray:
        arrays = [getattr(part, name) for part in parts]
        whole = np.concatenate(arrays)
        if shifted_by is not None:
            pieces = np.split(whole, np.cumsum([len(array) for array in arrays[:-1]]))
            shifts = np.cumsum([len(getattr(part, shifted_by)) for part in parts[:-1]]).tolist()
            for piece, shift in zip(pieces[1:], shifts, strict=True):
                piece += shift if name != "table" else (piece != NO_TABLE) * np.int32(shift)
        return whole

    return Trees(
        widths=parts[0].widths,
        roots=joined("roots", "feature"),
        feature=joined("feature"),
        threshold=joined("threshold"),
        table=joined("table", "tables"),
        child=joined("child", "feature"),
        missing=joined("missing"),
        output=joined("output", "outputs"),
        tables=joined("tables"),
        outputs=joined("outputs"),
    )
