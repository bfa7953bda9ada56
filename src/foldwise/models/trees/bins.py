"""Code each column once as small integers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise._numba.jit import kernel
from foldwise._numba.simd import cast, count_true, lane, lesser, load, spread, store
from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.core.threads import map_threads
from foldwise.features.transformers import FittedTransformer
from foldwise.stored import require, require_array

MISSING = 255  # the code of a missing number; known numbers have codes 0 to 254
_MAX_CODES = 2**16
_FAN = 16
_FEW_EDGES = 24
_TILE = 512
_BLOCK_CELLS = 2**17
_BY_RANGE = 0.4  # the rest of the edges follow the rows
u8: Any = np.uint64


@dataclass(frozen=True, eq=False)
class Binned:
    """`codes` is uint16 (n_rows, n_columns), column-major.

    `widths` is 0 for a number. For a category it is the count of its codes, the last of which is missing.
    """

    codes: np.ndarray
    widths: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def floats(self, dtype: type = np.float64) -> np.ndarray:
        """Return the codes as numbers, with NaN for a missing cell."""
        values: np.ndarray = self.codes.astype(dtype)
        values[self.codes == np.where(self.widths, self.widths - 1, MISSING)] = np.nan
        return values


@kernel(allocates=False, forceinline=True)
def _even_step(mass: np.ndarray, count: int) -> float:
    """Return the mass between edges. A gap takes one edge at most, so its excess goes to the others."""
    store(mass, count, spread(0.0, _FAN))
    step = 1.0
    for _ in range(12):
        sums, limit, total = spread(0.0, _FAN), spread(step, _FAN), 0.0
        for i in range(0, count, _FAN):
            sums += lesser(load(mass, i, _FAN), limit)
        for k in range(_FAN):
            total += lane(sums, k)
        step = total / (MISSING - 1)
    return step


@kernel(allocates=False)
def _place_edges(columns: np.ndarray, gaps: np.ndarray, mass: np.ndarray, edges: np.ndarray) -> None:
    """Put up to 254 edges between the values in each row of `columns`, which are sorted with NaN last.

    Quantiles alone would lump a long tail into one bin, so each gap between distinct values has a mass
    from both its rows and its length, and the edges fall at equal steps of mass.
    """
    for j in range(len(columns)):
        values, known = columns[j], columns.shape[1]
        while known and np.isnan(values[known - 1]):
            known -= 1
        count, run, span = u8(0), 0, values[known - 1] / 2 - values[0] / 2
        for i in range(known - 1):
            run += 1
            low, high = values[i], values[i + 1]
            if low < high:
                middle = low / 2 + high / 2
                gaps[count] = middle if low <= middle < high else low
                length = (high / 2 - low / 2) / span if span > 0 else 0.0
                mass[count] = run * ((1 - _BY_RANGE) / known) + _BY_RANGE * length
                count, run = count + u8(1), 0
        step = _even_step(mass, np.int64(count)) if count >= MISSING else 0.0
        placed, held = u8(0), step / 2
        for i in range(count):
            held += min(mass[i], step)
            if held >= step and placed < MISSING - 1:
                edges[j, placed] = gaps[i]
                placed, held = placed + u8(1), held - step


@kernel(allocates=False, forceinline=True)
def _count_edges(tile: np.ndarray, edges: np.ndarray, buffers: Any, codes: np.ndarray) -> None:
    """Count the edges below each number: first every 16th edge, then every fourth, then the last few."""
    passed, fourths = buffers
    for i in range(MISSING // 4):
        fourths[i] = edges[4 * i + 3]
    for i in range(0, len(codes), _FAN):
        block, count = load(tile, i, _FAN), spread(0, _FAN)
        for pivot in range(3, MISSING // 4, 4):
            count += cast(block > fourths[pivot], np.int64)
        store(passed, i, count * 4)
    for i in range(len(codes)):
        fourth = u8(passed[i]) + count_true(load(fourths, passed[i], 4) < tile[i])
        passed[i] = min(fourth * u8(4), u8(MISSING - 4))
    for i in range(len(codes)):
        code = u8(passed[i]) + count_true(load(edges, passed[i], 4) < tile[i])
        codes[i] = MISSING if np.isnan(tile[i]) else code


@kernel(allocates=False, forceinline=True)
def _count_few_edges(tile: np.ndarray, edges: np.ndarray, passed: np.ndarray, codes: np.ndarray) -> None:
    """Do as `_count_edges`, by comparing with every edge that is not infinite."""
    for i in range(0, len(codes), _FAN):
        block, count, edge = load(tile, i, _FAN), spread(0, _FAN), 0
        while edges[edge] < np.inf:
            count, edge = count + cast(block > edges[edge], np.int64), edge + 1
        store(passed, i, count)
    for i in range(len(codes)):
        codes[i] = MISSING if np.isnan(tile[i]) else passed[i]


@kernel(allocates=False)
def _code_rows(
    values: np.ndarray,
    rows: Any,
    edges: np.ndarray,
    widths: np.ndarray,
    tile: np.ndarray,
    buffers: Any,
    codes: np.ndarray,
) -> None:
    """Code a span of the rows of `values[0]`, into `codes` (n_columns, n_rows)."""
    for start in range(rows[0], rows[1], len(tile)):
        for j in range(len(widths)):
            width, coded = widths[j], codes[j, start : min(start + len(tile), rows[1])]
            for i in range(len(coded)):  # a loop of its own, so that its cache misses overlap
                tile[i] = values[0, u8(start + i), j]
            if width:
                for i in range(len(coded)):
                    coded[i] = tile[i] if 0 <= tile[i] < width else width - 1
            elif edges[j, _FEW_EDGES] == np.inf:
                _count_few_edges(tile, edges[j], buffers[0], coded)
            else:
                _count_edges(tile, edges[j], buffers, coded)


@dataclass(frozen=True, eq=False)
class Bins(FittedTransformer, tag="bins"):
    """`edges` (n_columns, 255) rise along each row, and end in infinities."""

    edges: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, edges: np.ndarray, level_counts: np.ndarray) -> Bins:
        """Give each category a code for each level, and one for a missing cell."""
        return cls(
            edges, np.where(level_counts, np.minimum(level_counts + 1, _MAX_CODES), 0).astype(np.int32)
        )

    def transform(self, x: Table, jobs: int = 1) -> Binned:
        require(len(x.columns) == len(self.widths), "the table has the wrong number of columns")
        codes = np.empty(x.values.shape[::-1], dtype=np.uint16)
        # A broadcast view has one type whatever the order of the values, so none is copied or compiled for.
        values = np.broadcast_to(np.asarray(x.values, np.float64), (2, *x.values.shape))
        rows = max(_TILE, _BLOCK_CELLS // max(len(x.columns), 1))

        def code(start: int) -> None:
            span, buffers = (
                (start, min(start + rows, len(x))),
                (np.empty(_TILE, np.int64), np.full(64, np.inf)),
            )
            _code_rows(values, span, self.edges, self.widths, np.zeros(_TILE), buffers, codes)

        map_threads(code, range(0, len(x), rows), jobs if len(x) > 4 * rows else 1)
        return Binned(codes.T, self.widths)

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        return given

    def check(self) -> None:
        require_array(self.widths, np.int32, (None,), (0, _MAX_CODES + 1))
        require_array(self.edges, np.float64, (len(self.widths), MISSING))


@dataclass(frozen=True)
class Bin:
    """Learn the bins. A column with at most 255 distinct values loses nothing."""

    def fit(self, x: Table, outcome: Outcome, jobs: int = 1) -> Bins:
        levels = x.level_counts
        edges = np.full((len(levels), MISSING), np.inf)
        numbers, step = np.flatnonzero(levels == 0), max(1, _BLOCK_CELLS // max(len(x), 1))

        def place(first: int) -> None:
            chosen = numbers[first : first + step]
            columns, found = np.ascontiguousarray(x.values.T[chosen]), edges[chosen]
            columns.sort()
            _place_edges(columns, *np.empty((2, len(x) + _FAN)), found)
            edges[chosen] = found

        map_threads(place, range(0, len(numbers), step), jobs if len(numbers) > step else 1)
        return Bins.of(edges, levels)
