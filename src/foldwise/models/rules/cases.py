"""Training rows as C5.0, RIPPER and OneR take them: weighted, sorted once, and dealt into parts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.trees.growing.sorting import sort_columns

_FEW_LEVELS = 10  # a category with no more is never taken for an identifier
_IDENTIFYING = 0.75  # levels a row, from which it is
_HEAVY = 0.02  # a row with more than this proportion of the weight would unbalance any part that got it whole


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows with their classes and their weights, which are all above 0 and count as numbers of rows."""

    x: Table
    y: np.ndarray
    weights: np.ndarray
    n_classes: int

    @classmethod
    def of(cls, x: Table, outcome: Outcome) -> Cases:
        """Take the rows that have some weight."""
        x, outcome = outcome.nonzero(x)
        return cls(x, outcome.y.astype(np.int64), outcome.row_weights, outcome.n_classes)

    def __len__(self) -> int:
        return len(self.y)

    def weighted(self, weights: np.ndarray) -> Cases:
        """Return the rows under other weights, without those that have none."""
        x, outcome = Outcome(self.y, weights=weights).nonzero(self.x)
        return Cases(x, outcome.y, outcome.row_weights, self.n_classes)

    def class_weights(self) -> np.ndarray:
        """Return the weight of each class."""
        return np.bincount(self.y, self.weights, self.n_classes)

    def identifiers(self) -> np.ndarray:
        """Mark the categories that have a level for nearly every row, and so can only be memorised."""
        marks = self.x.level_counts > _FEW_LEVELS
        for j in np.flatnonzero(marks):
            known = self.x.values[~np.isnan(self.x.values[:, j]), j].astype(np.intp)
            marks[j] = np.count_nonzero(np.bincount(known)) > max(_FEW_LEVELS, _IDENTIFYING * len(known))
        return marks

    def without(self, columns: np.ndarray) -> Cases:
        """Return the cases with every value missing in the marked columns."""
        if not columns.any():
            return self
        values = self.x.values.copy(order="F")
        values[:, columns] = np.nan
        return replace(self, x=replace(self.x, values=values))

    def distinct(self) -> Cases:
        """Merge equal rows, and put them in an order that depends only on what they hold.

        Random parts then do not depend on the order of the rows, and no row is checked against its copy.
        """
        keys = pd.util.hash_array(self.y)
        step = max(1, 2**20 // len(self))
        factors = pd.util.hash_array(np.arange(1, len(self.x.columns) + 1)) | np.uint64(1)
        for j in range(0, len(factors), step):
            block = self.x.values[:, j : j + step].T
            hashes = pd.util.hash_array(block.ravel()).reshape(block.shape)
            keys = keys + factors[j : j + step] @ hashes
        _, rows, places = np.unique(keys, return_index=True, return_inverse=True)
        return Cases(self.x.take(rows), self.y[rows], np.bincount(places, self.weights), self.n_classes)

    def columns(self) -> np.ndarray:
        """Return the values (n_columns, n_rows), infinite where missing."""
        return np.fmin(self.x.values.T, np.inf, order="C")

    def sorted_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `columns`, and each one's rows in order."""
        return self.columns(), sort_columns(self.x.values).astype(np.uint32)


def deal(y: np.ndarray, weights: np.ndarray, n_parts: int, rng: np.random.Generator) -> np.ndarray:
    """Deal rows at random into parts with the same mix of classes. Return their weights (n_parts, n_rows).

    A row that stands for many is shared evenly among the parts.
    """
    rows = rng.permutation(len(y))
    rows = rows[y[rows].argsort(kind="stable")]
    parts = np.zeros((n_parts, len(y)))
    parts[np.arange(len(y)) % n_parts, rows] = weights[rows]
    return np.where(weights > max(n_parts - 1, _HEAVY * weights.sum()), weights / n_parts, parts)
