"""Counts and extremes of every column, from one sort."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.core.table import Table

_BLOCK_CELLS = 2_000_000


def blocks(columns: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    """Cut column numbers into runs that are worth one NumPy call and are small in memory."""
    width = max(1, _BLOCK_CELLS // max(rows, 1))
    return (columns[start : start + width] for start in range(0, len(columns), width))


def earlier_ties(ordered: np.ndarray) -> np.ndarray:
    """Count, along sorted rows, the equal values before each one. They add up to the equal pairs."""
    place = np.arange(ordered.shape[-1], dtype=np.int32)
    starts = np.zeros(ordered.shape, dtype=np.int32)
    np.multiply(ordered[..., 1:] != ordered[..., :-1], place[1:], out=starts[..., 1:])
    return place - np.maximum.accumulate(starts, axis=-1)


@dataclass(frozen=True, eq=False)
class Profile:
    """One entry a column. `whole` marks those that hold only whole numbers, as a category's codes are.

    `commonest` is the most rows that share one value, and `ties` the chance that two rows share theirs.
    """

    rows: int
    kinds: np.ndarray
    filled: np.ndarray
    distinct: np.ndarray
    whole: np.ndarray
    low: np.ndarray
    high: np.ndarray
    commonest: np.ndarray
    ties: np.ndarray

    @classmethod
    def of(cls, table: Table) -> Profile:
        """Profile a table that has at least one row."""
        filled, distinct, whole, low, high, commonest, ties = np.zeros((7, len(table.columns)))
        for block in blocks(np.arange(len(table.columns)), len(table)):
            ordered = np.sort(table.values.T[block], axis=1)
            filled[block] = (~np.isnan(ordered)).sum(axis=1)
            distinct[block] = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + (filled[block] > 0)
            whole[block] = ~(ordered > np.floor(ordered)).any(axis=1)
            low[block], high[block] = ordered[:, 0], np.fmax.reduce(ordered, axis=1)
            recurring = distinct[block] < filled[block]
            earlier = earlier_ties(ordered[recurring])
            commonest[block[recurring]], ties[block[recurring]] = earlier.max(axis=1), earlier.sum(axis=1)
        ties /= max(len(table) * (len(table) - 1) / 2, 1)
        kinds = np.array([column.kind for column in table.columns], dtype=str)
        return cls(
            len(table),
            kinds,
            filled.astype(int),
            distinct.astype(int),
            whole > 0,
            low,
            high,
            commonest + 1,
            ties,
        )

    def updated(self, j: int, column: Profile) -> Profile:
        """Return the profile with that of one column in place `j`."""
        arrays = {name: array.copy() for name, array in vars(self).items() if name != "rows"}
        for name, array in arrays.items():
            array[j] = getattr(column, name)[0]
        return Profile(self.rows, **arrays)


def standardised(values: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and variance 1, with 0 for a blank cell and for a constant column."""
    filled = ~np.isnan(values)
    counts = np.maximum(filled.sum(axis=0), 1)
    centred = np.where(filled, values, 0.0)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)  # so that no square overflows
    centred -= centred.sum(axis=0) / counts
    centred *= filled
    spread = np.sqrt((centred**2).sum(axis=0) / counts)
    return centred / np.where(spread > 1e-14, spread, np.inf)
