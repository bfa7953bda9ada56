"""The fitted nearest-neighbour learner, whose k nearest rows vote for every k in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foldwise._numba.jit import kernel
from foldwise.core.errors import InputError, check_whole
from foldwise.core.formatting import counted
from foldwise.core.task import Outcome, Task
from foldwise.models.neighbors.index import TIED, Index
from foldwise.models.neighbors.points import Points
from foldwise.models.neighbors.spaces import FARTHEST, Cosine, Gower, Space, learn_space
from foldwise.models.predictor import Predictor, log_proba
from foldwise.stored import require, require_array


@kernel
def _vote(
    points: np.ndarray,
    distances: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    ks: np.ndarray,
    weighted: bool,
    own_points: np.ndarray,
    own_targets: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
    masses: np.ndarray,
) -> None:
    for query in range(len(points)):
        for output in range(len(sums)):
            sums[output] = 0.0
        place, voters, mass, nearest, reach = np.uintp(0), 0, 0.0, 0.0, 0.0
        for slot in range(len(ks)):
            while place < points.shape[1] and (voters < ks[slot] or distances[query, place] <= reach):
                point, distance = np.uintp(points[query, place]), distances[query, place]
                own = points[query, place] == own_points[query]
                place += np.uintp(1)
                if counts[point] == own:
                    continue
                if voters == 0:
                    nearest = distance
                if voters < ks[slot]:
                    reach = distance * TIED
                weight = nearest / distance if weighted and distance > nearest else 1.0
                voters += counts[point] - own
                mass += weight * (counts[point] - own)
                for output in range(len(sums)):
                    sums[output] += weight * (totals[point, output] - own * own_targets[query, output])
            masses[slot, query] = mass
            for output in range(len(sums)):
                means[slot, query, output] = sums[output] / mass


def vote(
    points: np.ndarray,
    distances: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    ks: np.ndarray,
    weighted: bool,
    without: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Average the targets of the k nearest rows, and of every row that ties with the k-th.

    Parameters
    ----------
    points, distances : ndarray of shape (n_queries, width)
        Nearest first, and complete as far as the largest k and its ties.
    counts, totals : ndarray of shape (n_points,) and (n_points, n_outputs)
        The number of rows at each point, and the sum of their targets.
    ks : ndarray
        In rising order.
    weighted : bool
        Weight by 1 / distance. Rows at distance 0 then outvote all others.
    without : (ndarray, ndarray), optional
        For each query, the point and the targets of one row that does not vote.

    Returns
    -------
    means : ndarray of shape (n_ks, n_queries, n_outputs)
    masses : ndarray of shape (n_ks, n_queries)
        The total weight of the voters, the nearest of which weighs 1.
    """
    n_queries, n_outputs = len(points), totals.shape[1]
    own_points, own_targets = without or (np.full(n_queries, -1), np.zeros((n_queries, n_outputs)))
    points, counts, ks, own_points = (
        np.require(array, np.int64, ["C", "W"]) for array in (points, counts, ks, own_points)
    )
    distances, totals, own_targets = (
        np.require(array, np.float64, ["C", "W"]) for array in (distances, totals, own_targets)
    )
    means, masses = np.empty((len(ks), n_queries, n_outputs)), np.empty((len(ks), n_queries))
    sums = np.empty(n_outputs)
    _vote(points, distances, counts, totals, ks, bool(weighted), own_points, own_targets, sums, means, masses)
    return means, masses


def _votes(outcome: Outcome) -> np.ndarray:
    """Return each row's targets or, with weights, those times its weight and then the weight itself."""
    votes = outcome.weigh(outcome.targets())
    return votes if outcome.weights is None else np.column_stack([votes, outcome.weights])


def checked_k(k: Any) -> int:
    """Return a number of neighbours, or say why it is not one."""
    return check_whole("n_neighbors", k, 1)


@dataclass(frozen=True, eq=False)
class Neighbors(Predictor, tag="knn"):
    """The training rows, with their outcomes. Every row that ties with the k-th nearest votes too.

    Methods that take `ks` answer for all of them from one search, in the order given. Where k exceeds
    the number of rows, they all vote.
    """

    holds_rows = True

    space: Space
    points: Points
    y: np.ndarray
    n_classes: int
    k: int
    weighted: bool
    row_weights: np.ndarray | None = None  # they weigh the votes, and k still counts rows

    @classmethod
    def fit(
        cls,
        x: Any,
        outcome: Outcome,
        n_neighbors: int = 5,
        weights: str = "uniform",
        metric: str = "euclidean",
        p: float = 2,
    ) -> Neighbors:
        """Keep the rows of `x`: a `Table` for Gower and Hamming, and otherwise a matrix with no gaps."""
        if weights not in ("uniform", "distance"):
            raise InputError(f"weights must be 'uniform' or 'distance'; got {weights!r}.")
        k, space = checked_k(n_neighbors), learn_space(x, metric, p)
        points = Points.of(space.place(x))
        return cls(space, points, outcome.y, outcome.n_classes, k, weights == "distance", outcome.weights)

    @property
    def outcome(self) -> Outcome:
        """The training rows' outcome."""
        return Outcome(self.y, Task.of(self.n_classes), self.row_weights)

    @cached_property
    def _index(self) -> Index:
        return Index(self.space, self.points)

    @cached_property
    def _totals(self) -> np.ndarray:
        """The sums of `_votes` at each point."""
        homes, n_points, weights = self.points.homes, len(self.points.counts), self.outcome.row_weights
        if self.n_classes:
            totals = np.bincount(homes * self.n_classes + self.y, weights, n_points * self.n_classes)
        else:
            totals = np.bincount(homes, weights * self.y, n_points)
        mass = [] if self.row_weights is None else [np.bincount(homes, weights)]
        return np.column_stack([totals.reshape(n_points, -1), *mass])

    def _poll(
        self, queries: Any, ks: Sequence[int], jobs: int, rows: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `vote`'s arrays under a first axis: all rows voting and then, if given, all but `rows`."""
        rising, slots = np.unique([min(checked_k(k), len(self.y)) for k in ks], return_inverse=True)
        masses = np.empty((1 + (rows is not None), len(ks), queries.shape[0]))
        means = np.empty((*masses.shape, self.outcome.n_outputs))
        ballot = self.points.counts, self._totals, rising, self.weighted

        def count(numbers: np.ndarray, points: np.ndarray, distances: np.ndarray) -> None:
            absent: list[Any] = [None]
            if rows is not None:
                absent.append((self.points.homes[rows[numbers]], _votes(self.outcome.take(rows[numbers]))))
            for turn, without in enumerate(absent):
                mean, mass = vote(points, distances, *ballot, without)
                if self.row_weights is not None:
                    mean = np.maximum(mean[..., :-1], 0 if self.n_classes else -np.inf) / mean[..., -1:]
                means[turn][:, numbers], masses[turn][:, numbers] = mean[slots], mass[slots]

        self._index.visit(queries, int(rising[-1]) + (rows is not None), count, jobs)
        return means, masses

    def means(self, x: Any, ks: Sequence[int], jobs: int = 1) -> np.ndarray:
        """Return the voters' class proportions, or their mean value, as (n_ks, n_rows, n_outputs)."""
        return self._poll(self.space.place(x), ks, jobs)[0][0]

    def path(self, x: Any, ks: Sequence[int]) -> np.ndarray:
        """Return `scores` for each k."""
        [means], [masses] = self._poll(self.space.place(x), ks, 1)
        return log_proba(means, masses[..., None]) if self.n_classes else means

    def scores(self, x: Any) -> np.ndarray:
        return self.path(x, [self.k])[0]

    def own_means(
        self, ks: Sequence[int], rows: np.ndarray | None = None, jobs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `means` for training `rows` (default: all): with each row's own vote, and without it."""
        if len(self.y) < 2:
            raise InputError("Cannot leave a row out: the model has only 1 training row.")
        rows = np.arange(len(self.y)) if rows is None else rows
        training, left_out = self._poll(self.points.matrix[self.points.homes[rows]], ks, jobs, rows)[0]
        return training, left_out

    def error_curve(self, ks: Sequence[int], most_rows: int | None = None, jobs: int = 1) -> pd.DataFrame:
        """Return `n_neighbors`, `training` and `leave_one_out`: the error rate, or the RMSE, at each k.

        With `most_rows`, a fixed sample of the training rows is scored. Leaving one row out knows nothing
        of groups, of time, or of columns that were chosen with the labels, and any of these flatters it.
        """
        rows = np.arange(len(self.y))
        if most_rows is not None and most_rows < len(rows):
            rows = np.random.default_rng(0).choice(rows, most_rows, replace=False)
        training, left_out = (
            (means.argmax(axis=2) != self.y[rows]).mean(axis=1)
            if self.n_classes
            else np.sqrt(((means[..., 0] - self.y[rows]) ** 2).mean(axis=1))
            for means in self.own_means(ks, rows, jobs)
        )
        return pd.DataFrame({"n_neighbors": list(ks), "training": training, "leave_one_out": left_out})

    def nearest(self, x: Any, k: int, jobs: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return the distances and numbers (n_rows, k) of the nearest training rows, nearest first.

        With `x` None, they are each training row's neighbours other than itself. Where rows tie for the
        last places, only enough to make k are listed.
        """
        own = x is None
        if checked_k(k) > len(self.y) - own:
            raise InputError(
                f"Cannot list {counted(k, 'neighbour')} among {counted(len(self.y) - own, 'row')}."
            )
        queries = self.points.matrix[self.points.homes] if own else self.space.place(x)
        found, rows = (np.empty((queries.shape[0], k + own), kind) for kind in (np.float64, np.int64))

        def expand(numbers: np.ndarray, points: np.ndarray, distances: np.ndarray) -> None:
            found[numbers], rows[numbers] = self.points.first_rows(points, distances, k + own)

        self._index.visit(queries, k + own, expand, jobs)
        if not own:
            return found, rows
        others = rows != np.arange(len(rows))[:, None]
        others[others.all(axis=1), -1] = False
        return found[others].reshape(-1, k), rows[others].reshape(-1, k)

    def check(self) -> None:
        require(self.k > 0, "the number of neighbours is not a count")
        require(0 <= self.n_classes <= len(self.y), "too many classes")
        if self.n_classes:
            require_array(self.y, np.int64, self.points.rows.shape, (0, self.n_classes))
        else:
            require_array(self.y, np.float64, self.points.rows.shape)
        if self.row_weights is not None:
            require_array(self.row_weights, np.float64, self.y.shape)
            require((self.row_weights > 0).all(), "a row has no weight")
        matrix = self.points.matrix
        if not isinstance(matrix, np.ndarray):
            require(isinstance(self.space, Cosine), "only the cosine distance takes sparse rows")
        elif not isinstance(self.space, Gower):
            require((np.abs(matrix) <= FARTHEST).all(), "a coordinate is out of range")
