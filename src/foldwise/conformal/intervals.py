"""Intervals whose width follows a small boosted model of the squared errors (Lei and others, 2018).

Each held-out error is divided by the size that this model expects when it is fitted on the other folds.
"""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.conformal.quantiles import HeldOut, Quantiles
from foldwise.core.errors import InputError
from foldwise.core.formatting import counted
from foldwise.core.table import Table
from foldwise.core.task import Outcome, Task
from foldwise.features.screen import column_evidence
from foldwise.features.text.counts import largest
from foldwise.models.link import LogLink
from foldwise.models.trees.bins import MISSING, Binned, Bins
from foldwise.models.trees.boost.predictor import SymmetricTrees
from foldwise.stored import Stored, require, require_array
lazy from foldwise.models.trees.boost.fitting import Settings, fit_boost

_ROUNDS = (10, 25, 50, 100)
_MIN_ROWS = 100
_MAX_COLUMNS = 50
_PREDICTION_BINS = 20
_CLIPPED = 0.99  # the quantile of the errors, past which they count alike in the fit
_MIN_SQUARE = 1e-6  # as a proportion of the greatest


def _inputs(table: Table, places: np.ndarray, predicted: np.ndarray) -> Table:
    return table.select(places.tolist()).beside(Table.of_numbers(predicted[:, None]))


def _sizes(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(squares, _MIN_SQUARE))


@dataclass(frozen=True, eq=False)
class ErrorSize(Stored, tag="error_size"):
    """Trees that predict a squared error from the prediction and from the columns at `places`."""

    places: np.ndarray
    bins: Bins
    trees: SymmetricTrees

    def at(self, table: Table, predicted: np.ndarray) -> np.ndarray:
        """Return each row's size of error, in a unit of its own."""
        return _sizes(self.trees.scores(self.bins.transform(_inputs(table, self.places, predicted)))[:, 0])

    def check(self) -> None:
        require_array(self.places, np.int64, (len(self.bins.widths) - 1,), (0, 2**31))
        suited = np.array_equal(self.bins.widths, self.trees.widths) and isinstance(self.trees.link, LogLink)
        require(suited and len(self.trees.start) == 1, "the trees do not predict a size of error")


def _coarse_bins(table: Table, predicted: np.ndarray, deciles: np.ndarray) -> tuple[np.ndarray, Bins]:
    """Cut at the deciles that a model keeps anyway. Of many columns, take those that predictions follow."""
    places = np.flatnonzero([column.kind != "text" for column in table.columns])
    if len(places) > _MAX_COLUMNS:
        places = places[largest(column_evidence(table.select(places), Outcome(predicted)), _MAX_COLUMNS)]
    edges, levels = np.full((len(places) + 1, MISSING), np.inf), np.append(table.level_counts[places], 0)
    edges[:-1, : len(deciles)] = np.sort(np.nan_to_num(deciles.T[places], nan=np.inf))
    edges[-1, : _PREDICTION_BINS - 1] = np.quantile(
        predicted, np.arange(1, _PREDICTION_BINS) / _PREDICTION_BINS
    )
    return places, Bins.of(edges, levels)


def _error_size(table: Table, held_out: HeldOut, deciles: np.ndarray) -> tuple[ErrorSize | None, np.ndarray]:
    """Return the model, unless a constant does as well, and each row's size by a fit without its fold."""
    errors, n = np.abs(held_out.truth.y - held_out.predicted), len(table)
    top = np.quantile(errors, _CLIPPED)
    parts = [held_out.folds == fold for fold in np.unique(held_out.folds)]
    if n < _MIN_ROWS or not (top and all(errors[~part].any() for part in parts)):
        return None, np.ones(n)
    weights = None if held_out.truth.weights is None else held_out.truth.relative_weights
    squares = Outcome((np.minimum(errors, top) / top) ** 2, weights=weights)
    places, bins = _coarse_bins(table, held_out.predicted, deciles)
    x = bins.transform(_inputs(table, places, held_out.predicted))
    settings = Settings(_ROUNDS[-1], 0.08, max_depth=3, l2_regularization=10, loss="poisson")
    expected = np.empty((1 + len(_ROUNDS), n))
    for part in parts:
        rest = squares.take(np.flatnonzero(~part))
        trees = fit_boost(Binned(x.codes[~part], x.widths), rest, settings, 0)
        expected[0, part] = rest.mean(rest.y)
        expected[1:, part] = trees.staged_scores(Binned(x.codes[part], x.widths), _ROUNDS)[..., 0]
    expected = np.maximum(expected, _MIN_SQUARE)
    if not (best := int(squares.mean(np.log(expected) + squares.y / expected).argmin())):
        return None, np.ones(n)
    trees = fit_boost(x, squares, replace(settings, n_estimators=_ROUNDS[best - 1]), 0)
    return ErrorSize(places, bins, trees), _sizes(expected[best])


@dataclass(frozen=True, eq=False)
class Intervals(Stored, tag="intervals"):
    """`distances` are those of the errors from their `median`, all in units of each row's `size`."""

    size: ErrorSize | None
    median: float
    distances: Quantiles
    non_negative: bool

    @classmethod
    def of(cls, table: Table, held_out: HeldOut, deciles: np.ndarray, non_negative: bool) -> Intervals:
        """Learn from held-out rows, whose cells are `table`. `deciles` has a column for each of its."""
        return cls._of_sizes(*_error_size(table, held_out, deciles), held_out, non_negative)

    @classmethod
    def _of_sizes(
        cls, size: ErrorSize | None, sizes: np.ndarray, held_out: HeldOut, floor: bool
    ) -> Intervals:
        errors = (held_out.truth.y - held_out.predicted) / sizes
        median = float(np.quantile(errors, 0.5, weights=held_out.truth.row_weights, method="inverted_cdf"))
        return cls(size, median, Quantiles.of(np.abs(errors - median), held_out), floor)

    def sizes(self, table: Table, predicted: np.ndarray) -> np.ndarray:
        """Return each row's size of error."""
        return self.size.at(table, predicted) if self.size and len(table) else np.ones(len(table))

    def renewed(self, table: Table, held_out: HeldOut) -> Intervals:
        """Return the intervals that suit the errors of other rows."""
        floor = self.non_negative and held_out.truth.non_negative
        return self._of_sizes(self.size, self.sizes(table, held_out.predicted), held_out, floor)

    def around(self, table: Table, predicted: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's low and high end. They enclose its prediction."""
        if not self.distances.reaches(level):
            rows = self.distances.rows
            raise InputError(
                f"The model has the errors of {counted(rows, 'held-out row')}, which are too few for a level "
                f"of {level:g}. Use at most {1000 * rows // (rows + 1) / 1000:g}."
            )
        sizes, reach = self.sizes(table, predicted), self.distances.bound(level)
        low, high = (
            predicted + sizes * end for end in (min(self.median - reach, 0), max(self.median + reach, 0))
        )
        return np.maximum(low, 0) if self.non_negative else low, high

    def suits(self, n_columns: int, task: Task) -> bool:
        """Say whether it can belong to a model of so many columns."""
        return not task.classes and not (self.size and (self.size.places >= n_columns).any())

    def check(self) -> None:
        require(np.isfinite(self.median), "the intervals are not finite")
