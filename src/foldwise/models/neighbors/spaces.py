"""The distances, each as a way to place rows in a space and to search it."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from foldwise._numba.jit import csr_arrays
from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.table import Table
from foldwise.models.neighbors.distances import chord_distances, gower_distances
from foldwise.models.neighbors.searches import Scan, Search, minkowski_search
from foldwise.stored import Stored, require, require_array

_POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": np.inf}
TABLE_METRICS = ("hamming", "gower")  # these take a `Table`; the others take a matrix
METRICS = (*_POWERS, "minkowski", "mahalanobis", "cosine", *TABLE_METRICS)
FARTHEST = 1e30  # no power of a gap between such coordinates overflows


def is_tame(x: np.ndarray) -> bool:
    """Say, from one quick pass, that every value is known and within `FARTHEST`. False proves nothing."""
    flat = x.ravel("K")
    return bool(np.einsum("i,i", flat, flat) < FARTHEST**2)


def _bounded(x: np.ndarray) -> np.ndarray:
    x = np.require(x, np.float64, ["C", "W"])
    return x if is_tame(x) else np.nan_to_num(x).clip(-FARTHEST, FARTHEST)


class Space(Stored):
    """A distance, with whatever it has learned from the training rows."""

    def place(self, x: Any) -> Any:
        """Return the coordinates of rows: a row-major matrix, or CSR."""
        return _bounded(x)

    def search(self, points: Any) -> Search:
        """Prepare placed rows for searching."""
        return minkowski_search(points, 2.0)

    def distances(self, found: np.ndarray) -> np.ndarray:
        """Turn the distances of the search into the metric's own, which rise with them."""
        return found


@dataclass(frozen=True, eq=False)
class Minkowski(Space, tag="knn-minkowski"):
    """The p-norm of the difference. An infinite `p` gives Chebyshev's distance."""

    p: float

    def search(self, points: np.ndarray) -> Search:
        return minkowski_search(points, self.p)

    def check(self) -> None:
        require(self.p >= 1, "a distance has a power below 1")


@dataclass(frozen=True, eq=False)
class Mahalanobis(Space, tag="knn-mahalanobis"):
    """Euclidean distance after whitening. Directions in which the training rows do not vary are dropped."""

    centre: np.ndarray
    whitening: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> Mahalanobis:
        """Whiten by the sample covariance. Its rank is judged on correlations, so units do not matter."""
        centre = x.mean(axis=0)
        spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        _, sizes, axes = np.linalg.svd((x - centre) / spread, full_matrices=False)
        kept = sizes > 1e-7 * sizes.max(initial=0)
        return cls(centre, axes[kept].T / sizes[kept] * np.sqrt(len(x) - 1) / spread[:, None])

    def place(self, x: np.ndarray) -> np.ndarray:
        return _bounded((_bounded(x) - self.centre) @ self.whitening)

    def check(self) -> None:
        require_array(self.centre, np.float64, (None,))
        require_array(self.whitening, np.float64, (len(self.centre), None))


@dataclass(frozen=True, eq=False)
class Cosine(Space, tag="knn-cosine"):
    """One minus the cosine. A row of zeros gets an axis of its own, and so lies at 1 from all the others."""

    def place(self, x: Any) -> Any:
        if isinstance(x, np.ndarray):
            x = _bounded(x)
            lengths = np.linalg.norm(x, axis=1, keepdims=True)
            return np.hstack([x / np.where(lengths > 0, lengths, 1), lengths == 0])
        from scipy import sparse

        rows = sparse.csr_array(x, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.data = _bounded(rows.data)
        lengths = np.sqrt(rows.power(2).sum(axis=1))
        rows.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(rows.indptr))
        return sparse.hstack([rows, sparse.csr_array((lengths == 0)[:, None])], format="csr")

    def search(self, points: Any) -> Search:
        if isinstance(points, np.ndarray):
            return super().search(points)
        columns, n_points = csr_arrays(points.T), points.shape[0]
        return Scan(partial(chord_distances, columns=columns, n_points=n_points), n_points)

    def distances(self, found: np.ndarray) -> np.ndarray:
        distances = found**2 / 2
        return np.where(distances < 1e-14, 0.0, distances)  # parallel rows tie, though they round apart


@dataclass(frozen=True, eq=False)
class Gower(Space, tag="knn-gower"):
    """Gower's distance. With every range 0 it is Hamming's: the proportion of columns that differ."""

    ranges: np.ndarray

    @classmethod
    def fit(cls, x: Table) -> Gower:
        """Take each number's range from the training rows."""
        ranges = np.nan_to_num(np.fmax.reduce(x.values) - np.fmin.reduce(x.values))
        return cls(np.where((x.level_counts > 0) | (ranges < np.finfo(float).tiny), 0.0, ranges))

    def place(self, x: Table) -> np.ndarray:
        return np.ascontiguousarray(x.values.clip(-FARTHEST, FARTHEST))

    def search(self, points: np.ndarray) -> Search:
        require(points.shape[1] == len(self.ranges), "the ranges do not match the columns")
        return Scan(partial(gower_distances, columns=points.T.copy(), ranges=self.ranges), len(points))

    def check(self) -> None:
        require_array(self.ranges, np.float64, (None,))
        require(np.isfinite(self.ranges).all() and (self.ranges >= 0).all(), "a range is not a length")


def learn_space(x: Any, metric: str, p: float) -> Space:
    """Learn a metric from training rows: a `Table` for `TABLE_METRICS`, and otherwise a matrix."""
    if metric not in METRICS:
        raise InputError(f"There is no metric {metric!r}. Choose from {quoted(METRICS)}.")
    values = x.values if isinstance(x, Table) else x if isinstance(x, np.ndarray) else x.data
    if not is_tame(values) and (np.abs(values) > FARTHEST).any():
        raise InputError(f"Cannot measure distances between values beyond {FARTHEST:g}. Scale the columns.")
    if metric in TABLE_METRICS:
        return Gower.fit(x) if metric == "gower" else Gower(np.zeros(len(x.columns)))
    if metric == "mahalanobis":
        return Mahalanobis.fit(x)
    if metric == "cosine":
        return Cosine()
    if metric != "minkowski":
        return Minkowski(_POWERS[metric])
    if not (isinstance(p, Real) and p >= 1):
        raise InputError(f"p must be a number, at least 1; got {p!r}.")
    return Minkowski(float(p))
