"""The training rows as growth needs them, and what each node holds of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.trees.growing.sorting import select_rows, sort_columns

Impurity = Literal["squares", "entropy", "chi-square"]  # the Gini index is "squares" of class indicators

TIE = 1e-11  # gains closer than this, as a proportion of the node's impurity, are equal but for rounding
_LONGEST_LOG_TABLE = 1 << 22


def _are_whole(weights: np.ndarray) -> bool:
    """Say whether every weight is a whole number."""
    return bool((weights == np.rint(weights)).all())


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of one tree, or of several that grow together. Growing uses a sample up.

    Attributes
    ----------
    entries, roots : ndarray
        The sorted columns, and each tree's bounds in them.
    y, weights : float64 ndarray
        Target values or class numbers, and weights above zero.
    sizes : float64 ndarray
        How many rows each row counts as, against the least size of a node. Empty if each counts as one.
    emphasis : float64 ndarray of shape (n_classes,)
        What each class's weight is multiplied by when splits are judged.
    """

    table: Table
    entries: np.ndarray
    roots: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    emphasis: np.ndarray
    impurity: Impurity

    @classmethod
    def of(
        cls,
        table: Table,
        outcome: Outcome,
        impurity: Impurity,
        weights_as_rows: bool,
        emphasis: np.ndarray | None = None,
    ) -> Sample:
        """Sort a table for one tree."""
        weights = np.array(outcome.row_weights, np.float64)
        repeats = weights_as_rows and outcome.weights is not None
        return cls(
            table,
            sort_columns(table.values),
            np.array([[0, len(table)]], np.int64),
            np.array(outcome.y, np.float64),
            weights,
            weights if repeats else np.empty(0),
            np.ones(outcome.n_classes) if emphasis is None else emphasis,
            impurity,
        )

    def subsets(self, members: np.ndarray) -> Sample:
        """Return a sample with one tree for each row of `members` (n_trees, n_rows). This one is unharmed."""
        counts = members.sum(axis=1, dtype=np.int64)
        roots = np.column_stack([counts.cumsum() - counts, counts.cumsum()])
        y, weights, sizes = (np.tile(array, len(members)) for array in (self.y, self.weights, self.sizes))
        entries = select_rows(self.entries, members)
        return replace(self, entries=entries, roots=roots, y=y, weights=weights, sizes=sizes)

    @cached_property
    def widths(self) -> np.ndarray:
        """The number of levels of each unordered category, and 0 for every other column."""
        return self.table.level_counts

    @cached_property
    def n_categories(self) -> int:
        """The number of columns that are unordered categories."""
        return int(np.count_nonzero(self.widths))

    @cached_property
    def by_variance(self) -> bool:
        """Whether splits are judged by squared error. Two classes are, as 0 and 1, since it is faster."""
        return len(self.emphasis) <= 2 and self.impurity != "entropy"

    @cached_property
    def columns(self) -> np.ndarray:
        """The values (n_columns, n_rows)."""
        return np.require(self.table.values.T, np.float64, ["C", "W"])

    @cached_property
    def classes(self) -> np.ndarray:
        """Each row's class, or 0 for regression."""
        return self.y.astype(np.int32) if len(self.emphasis) else np.zeros(len(self.y), np.int32)

    @cached_property
    def moments(self) -> np.ndarray:
        """Each row's emphasised weight, and that times the distance of its `y` from its node's mean."""
        moments = np.empty((len(self.y), 2))
        moments[:, 0] = self.weights * self.emphasis[self.classes] if len(self.emphasis) else self.weights
        return moments

    @cached_property
    def marks(self) -> np.ndarray:
        """Beside each entry of a category, its branch in the last split that was sought there."""
        return np.empty(self.entries.shape, np.int8)

    @cached_property
    def logs(self) -> np.ndarray:
        """`c log c` for every count that entropy can meet. Empty if weights are not small counts."""
        if self.impurity != "entropy":
            return np.empty(0)
        weights = self.moments[: len(self.table), 0]
        if weights.sum() > _LONGEST_LOG_TABLE or not _are_whole(weights):
            return np.empty(0)
        counts = np.arange(weights.sum() + 1)
        return counts * np.log(np.maximum(counts, 1))


class Limits(NamedTuple):
    """The fewest rows in a node that may be split, and in a branch: as a count and as a proportion."""

    split: float
    leaf: float
    leaf_fraction: float = 0.0


class Nodes(NamedTuple):
    """The nodes of one level, with one entry of each array a node."""

    bounds: np.ndarray  # int64 (n_nodes, 2)
    totals: np.ndarray  # (n_nodes, n_outputs): the weight of each class, or of all rows
    eligible: np.ndarray  # bool: whether the node is large enough to split, and `y` varies in it
    size: np.ndarray  # rows, as `Sample.sizes` counts them
    least: np.ndarray  # the fewest rows in a branch
    mean: np.ndarray  # of `y`
    squares: np.ndarray  # the sum of squared errors of `y`
    tolerance: np.ndarray  # gains closer than this are tied
    slack: np.ndarray  # weights closer than this are tied


@kernel(allocates=False)
def _summarise(
    entries: np.ndarray,
    bounds: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    moments: np.ndarray,
    by_variance: bool,
    chi_square: bool,
    min_split: float,
    min_leaf: float,
    leaf_fraction: float,
    totals: np.ndarray,
    eligible: np.ndarray,
    figures: np.ndarray,
) -> None:
    for node in range(len(bounds)):
        stretch = entries[0, bounds[node, 0] : bounds[node, 1]]
        origin = y[stretch[0] & 0xFFFFFFFF]  # sums about a member are exact for a constant
        weight = shift = size = squares = 0.0
        for i in range(len(stretch)):
            row = stretch[i] & 0xFFFFFFFF
            if totals.shape[1] > 1:
                totals[node, np.uint32(y[row])] += weights[row]
            size += sizes[row] if len(sizes) else 1.0
            weight += moments[row, 0]
            shift += moments[row, 0] * (y[row] - origin)
        shift /= weight
        for i in range(len(stretch)):
            row = stretch[i] & 0xFFFFFFFF
            error = y[row] - origin - shift
            moments[row, 1] = moments[row, 0] * error
            squares += moments[row, 1] * error
        if totals.shape[1] == 1:
            totals[node, 0] = weight
        eligible[node] = size >= min_split and squares > 0
        figures[0, node], figures[1, node] = size, max(min_leaf, np.ceil(size * leaf_fraction))
        figures[2, node], figures[3, node] = origin + shift, squares
        figures[4, node] = TIE * (squares if by_variance else 1.0 if chi_square else weight)
        figures[5, node] = TIE * weight


def summarise(sample: Sample, bounds: np.ndarray, limits: Limits) -> Nodes:
    """Describe some nodes, none of them empty, and centre `sample.moments` on each."""
    n = len(bounds)
    totals, eligible, figures = (
        np.zeros((n, len(sample.emphasis) or 1)),
        np.empty(n, np.bool_),
        np.empty((6, n)),
    )
    rows = sample.entries, bounds, sample.y, sample.weights, sample.sizes, sample.moments
    _summarise(*rows, sample.by_variance, sample.impurity == "chi-square", *limits, totals, eligible, figures)
    return Nodes(bounds, totals, eligible, *figures)
