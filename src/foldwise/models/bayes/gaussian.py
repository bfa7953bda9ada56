"""A normal distribution for each number and class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from foldwise.core.table import Column
from foldwise.core.task import Outcome
from foldwise.features.moments import blocks, moments, standardise
from foldwise.features.text.counts import TextTable
from foldwise.models.bayes.likelihood import (
    Conditional,
    Likelihood,
    Strength,
    require_floats,
    require_places,
)

_MIN_VARIANCE = 1e-200  # of a column's own: whatever the floor, scores stay finite


@dataclass(frozen=True, eq=False)
class Gaussian(Likelihood, tag="bayes-gaussian"):
    """`mean` and `variance` (n_columns, n_classes) are in units of each column's own `centre` and `scale`.

    So the floor on the variance is a proportion of the column's, and no unit matters. A constant column has a
    scale of 0, and is passed over.
    """

    smoothed_by = "var_smoothing"

    places: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def fit(cls, x: TextTable, outcome: Outcome, places: np.ndarray) -> Gaussian:
        """Divide squares by n - 1, as R does. A class with too few cells borrows from the whole column."""
        rows = len(outcome)
        members = csc_array((outcome.row_weights, outcome.y, np.arange(rows + 1)), (outcome.n_classes, rows))
        runs = [
            _estimates(x.table.values[:, places[run]], outcome, members) for run in blocks(len(places), rows)
        ]
        return cls(places, *(np.concatenate(parts) for parts in zip(*runs, strict=True)))

    @property
    def n_classes(self) -> int:
        return self.mean.shape[1]

    def _floored(self, floor: Strength) -> np.ndarray:
        return np.maximum(self.variance, max(floor or 0.0, _MIN_VARIANCE))

    def log_likelihoods(self, x: TextTable, strengths: Sequence[Strength]) -> np.ndarray:
        used = self.scale > 0
        places, centre, scale, mean = self.places[used], self.centre[used], self.scale[used], self.mean[used]
        variances = np.stack([self._floored(floor)[used].T for floor in strengths], axis=-1)
        precisions, logs = 1 / variances, np.log(variances)
        out = np.empty((len(x), len(strengths), self.n_classes))
        for rows in blocks(len(x), len(places)):
            z = standardise(x.table.values[rows][:, places], centre, scale)
            known = (~np.isnan(z)).astype(np.float64)
            z[np.isnan(z)] = 0.0
            for k in range(self.n_classes):  # expanding the square would be one product, but would cancel
                out[rows, :, k] = ((z - mean[:, k]) * known) ** 2 @ precisions[k] + known @ logs[k]
        return -0.5 * out

    def conditionals(self, columns: tuple[Column, ...], strength: Strength) -> Iterator[Conditional]:
        means = self.centre[:, None] + self.scale[:, None] * self.mean
        deviations = self.scale[:, None] * np.sqrt(self._floored(strength))
        for j, mean, deviation in zip(self.places, means, deviations, strict=True):
            yield Conditional(columns[j].name, "gaussian", ("mean", "sd"), np.stack([mean, deviation]))

    def check(self) -> None:
        require_places(self.places)
        require_floats(self.centre, self.places.shape, -np.inf)
        require_floats(self.scale, self.places.shape)
        require_floats(self.mean, (len(self.places), None), -np.inf)
        require_floats(self.variance, self.mean.shape)


def _ratio(above: np.ndarray, below: np.ndarray, otherwise: float | np.ndarray) -> np.ndarray:
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


def _estimates(values: np.ndarray, outcome: Outcome, members: csc_array) -> tuple[np.ndarray, ...]:
    """Return `Gaussian`'s arrays for some columns. `members` holds each row's weight under its class."""
    _, centre, scale = moments(values)
    z = standardise(values, centre, np.where(scale, scale, np.inf))
    known = ~np.isnan(z)
    z[~known] = 0.0
    weight = members @ known
    mean = _ratio(members @ z, weight, 0.0)
    squares = members @ ((z - mean[outcome.y]) * known) ** 2
    # A weight counts rows. Weights that average less than 1 cannot, so one row is then their average.
    cells = weight if outcome.weights is None else members.sign() @ known
    freedom = weight - np.minimum(1, _ratio(weight, cells, 0.0))

    total = weight.sum(axis=0)
    middle = _ratio((weight * mean).sum(axis=0), total, 0.0)
    whole = _ratio((squares + weight * (mean - middle) ** 2).sum(axis=0), total, 0.0)
    offsets = _ratio((mean - middle) * (weight > 0), np.sqrt(whole), 0.0)
    return centre + scale * middle, scale * np.sqrt(whole), offsets.T, _ratio(squares, freedom * whole, 1.0).T
