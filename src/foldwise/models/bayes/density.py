"""A kernel density estimate for each number and class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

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
from foldwise.stored import Stored, require

_NODES_A_BANDWIDTH = 16
_MIN_BANDWIDTH = 1e-9  # of the column's deviation
_NEGLIGIBLE = -60.0  # a log that adds nothing to a sum; `exp` is slow where it underflows


def _between_nodes(z: np.ndarray, bandwidth: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the lattice nodes next to some values, and each value's two nodes and shares (2, n_values)."""
    position = z * (_NODES_A_BANDWIDTH / bandwidth)
    below = np.floor(position)
    nodes, places = np.unique([below, below + 1], return_inverse=True)
    return nodes / _NODES_A_BANDWIDTH, places, np.stack([1 - (position - below), position - below])


def _bandwidth(z: np.ndarray, weights: np.ndarray) -> float:
    """Silverman's rule of thumb. Values that are all alike take their column's deviation, which is 1."""
    deviation = np.sqrt(np.cov(z, aweights=weights, ddof=0))
    low, high = np.quantile(z, [0.25, 0.75], weights=weights, method="inverted_cdf")
    spread = next(s for s in (min(deviation, (high - low) / 1.34), deviation, 1.0) if s > _MIN_BANDWIDTH)
    return float(0.9 * spread * (weights.sum() ** 2 / (weights**2).sum()) ** -0.2)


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
            relative = np.maximum(terms - top[:, None], _NEGLIGIBLE)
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
        for j in np.flatnonzero(self.scale):
            z = standardise(x.table.values[:, self.places[j]], self.centre[j], self.scale[j])
            known = ~np.isnan(z)
            out[known, 0] += np.column_stack([density.logs(z[known]) for density in self.densities[j]])
        return out.repeat(len(strengths), axis=1)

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
