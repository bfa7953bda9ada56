"""The likelihoods of a number in each class: a normal distribution, or a kernel density estimate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from foldwise.core.table import Column
from foldwise.core.task import Outcome
from foldwise.features.moments import blocks, moments, standardise
from foldwise.features.text.counts import TextTable
from foldwise.models.bayes.likelihood import Conditional, Likelihood, Strength, require_floats, require_places
from foldwise.stored import Stored, require

_MIN_VARIANCE = 1e-200  # of a column's own: whatever the floor, scores stay finite
NODES_A_BANDWIDTH = 16
_MIN_BANDWIDTH = 1e-9  # of the column's deviation
NEGLIGIBLE = -60.0  # a log that adds nothing to a sum; `exp` is slow where it underflows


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

    def floored(self, floor: Strength) -> np.ndarray:
        """Return the variances that score a row."""
        return np.maximum(self.variance, max(floor or 0.0, _MIN_VARIANCE))

    def log_likelihoods(self, x: TextTable, strengths: Sequence[Strength]) -> np.ndarray:
        used = self.scale > 0
        places, centre, scale, mean = self.places[used], self.centre[used], self.scale[used], self.mean[used]
        variances = np.stack([self.floored(floor)[used].T for floor in strengths], axis=-1)
        precisions, logs = 1 / variances, np.log(variances)
        out = np.empty((len(x), len(strengths), self.n_classes))
        for rows in blocks(len(x), len(places)):
            z = standardise(x.table.values[rows][:, places], centre, scale)
            known = (~np.isnan(z)).astype(np.float64)
            z[np.isnan(z)] = 0.0
            for k in range(self.n_classes):  # expanding the square would be one product, but would cancel
                out[rows, :, k] = ((z - mean[:, k]) * known) ** 2 @ precisions[k] + known @ logs[k]
        return -0.5 * out

    def by_column(self, x: TextTable, strength: Strength) -> Iterator[tuple[int, np.ndarray]]:
        arrays = self.places, self.centre, self.scale, self.mean, self.variance
        for j in np.flatnonzero(self.scale):
            alone = Gaussian(*(array[j : j + 1] for array in arrays))
            yield self.places[j], alone.log_likelihoods(x, [strength])[:, 0]

    def conditionals(self, columns: tuple[Column, ...], strength: Strength) -> Iterator[Conditional]:
        means = self.centre[:, None] + self.scale[:, None] * self.mean
        deviations = self.scale[:, None] * np.sqrt(self.floored(strength))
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
    # The mean takes up one case, or in a class of lighter rows, one such row.
    cells = weight if outcome.weights is None else members.sign() @ known
    freedom = weight - np.minimum(1, _ratio(weight, cells, 0.0))

    total = weight.sum(axis=0)
    middle = _ratio((weight * mean).sum(axis=0), total, 0.0)
    whole = _ratio((squares + weight * (mean - middle) ** 2).sum(axis=0), total, 0.0)
    offsets = _ratio((mean - middle) * (weight > 0), np.sqrt(whole), 0.0)
    return centre + scale * middle, scale * np.sqrt(whole), offsets.T, _ratio(squares, freedom * whole, 1.0).T


def _between_nodes(z: np.ndarray, bandwidth: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the lattice nodes next to some values, and each value's two nodes and weights (2, n_values)."""
    position = z * (NODES_A_BANDWIDTH / bandwidth)
    below = np.floor(position)
    nodes, places = np.unique([below, below + 1], return_inverse=True)
    return nodes / NODES_A_BANDWIDTH, places, np.stack([1 - (position - below), position - below])


def _bandwidth(z: np.ndarray, weights: np.ndarray) -> float:
    """Silverman's rule of thumb. Values that are all alike take their column's deviation, which is 1."""
    deviation = np.sqrt(np.cov(z, aweights=weights, ddof=0))
    low, high = np.quantile(z, [0.25, 0.75], weights=weights, method="inverted_cdf")
    spread = next(s for s in (min(deviation, (high - low) / 1.34), deviation, 1.0) if s > _MIN_BANDWIDTH)
    return float(0.9 * spread * max(weights.sum(), 1) ** -0.2)


@dataclass(frozen=True, eq=False)
class Density(Stored, tag="bayes-density"):
    """Normal kernels of `mass` at `nodes`, which are in bandwidths.

    Training values and new ones are both shared between the two nearest nodes of a fine lattice. Only nodes
    that are used exist, so the cost does not grow with the square of the rows, nor with a long tail.
    """

    bandwidth: float
    nodes: np.ndarray
    mass: np.ndarray

    @classmethod
    def fit(cls, z: np.ndarray, weights: np.ndarray) -> Density:
        bandwidth = _bandwidth(z, weights)
        nodes, places, proba = _between_nodes(z, bandwidth)
        mass = np.bincount(places.ravel(), (proba * weights).ravel()) / weights.sum()
        return cls(bandwidth, nodes[mass > 0], mass[mass > 0])

    def logs(self, z: np.ndarray) -> np.ndarray:
        """Return the log density of each value, finite however far out it lies."""
        nodes, places, proba = _between_nodes(z, self.bandwidth)
        at_nodes, log_mass = np.empty(len(nodes)), np.log(self.mass)
        for run in blocks(len(nodes), len(self.nodes)):
            terms = log_mass - 0.5 * (nodes[run, None] - self.nodes) ** 2
            top = terms.max(axis=1)
            relative = np.maximum(terms - top[:, None], NEGLIGIBLE)
            at_nodes[run] = top + np.log(np.exp(relative).sum(axis=1))
        return (at_nodes[places] * proba).sum(axis=0) - np.log(self.bandwidth * np.sqrt(2 * np.pi))

    def check(self) -> None:
        require_floats(self.nodes, (None,), -np.inf)
        require_floats(self.mass, self.nodes.shape)
        require(self.bandwidth > 0 and self.mass.size and self.mass.all(), "a density is empty")


@dataclass(frozen=True, eq=False)
class Kernel(Likelihood, tag="bayes-kernel"):
    """`densities[j][k]` is class k's, in units of column j's `centre` and `scale`. No smoothing applies."""

    places: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    densities: tuple[tuple[Density, ...], ...]

    @classmethod
    def fit(cls, x: TextTable, outcome: Outcome, places: np.ndarray) -> Kernel:
        """A class with no known cell takes the density of the whole column."""
        _, centre, scale = moments(x.table.values[:, places])
        densities = []
        for j, middle, deviation in zip(places, centre, scale, strict=True):
            z = standardise(x.table.values[:, j], middle, deviation) if deviation else np.zeros(len(x))
            known = ~np.isnan(z)
            members = (known & (outcome.y == k) for k in range(outcome.n_classes))
            sources = (rows if rows.any() else known for rows in members)
            densities.append(tuple(Density.fit(z[rows], outcome.row_weights[rows]) for rows in sources))
        return cls(places, centre, scale, tuple(densities))

    @property
    def n_classes(self) -> int:
        return len(self.densities[0])

    def log_likelihoods(self, x: TextTable, strengths: Sequence[Strength]) -> np.ndarray:
        out = np.zeros((len(x), 1, self.n_classes))
        for _, logs in self.by_column(x, None):
            out[:, 0] += logs
        return out.repeat(len(strengths), axis=1)

    def by_column(self, x: TextTable, strength: Strength) -> Iterator[tuple[int, np.ndarray]]:
        for j in np.flatnonzero(self.scale):
            z = standardise(x.table.values[:, self.places[j]], self.centre[j], self.scale[j])
            known, logs = ~np.isnan(z), np.zeros((len(x), self.n_classes))
            logs[known] = np.column_stack([density.logs(z[known]) for density in self.densities[j]])
            yield self.places[j], logs

    def conditionals(self, columns: tuple[Column, ...], strength: Strength) -> Iterator[Conditional]:
        for j, centre, scale, densities in zip(
            self.places, self.centre, self.scale, self.densities, strict=True
        ):
            widths = scale * np.array([density.bandwidth for density in densities])
            means = centre + widths * [density.nodes @ density.mass for density in densities]
            yield Conditional(columns[j].name, "kernel", ("mean", "bandwidth"), np.stack([means, widths]))

    def check(self) -> None:
        require_places(self.places)
        require_floats(self.centre, self.places.shape, -np.inf)
        require_floats(self.scale, self.places.shape)
        require(
            0 < len(self.densities) == len(self.places)
            and all(len(column) == self.n_classes for column in self.densities)
            and all(isinstance(density, Density) for column in self.densities for density in column),
            "the densities do not fit their columns",
        )
