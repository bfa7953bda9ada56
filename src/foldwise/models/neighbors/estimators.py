"""Nearest neighbours as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.errors import InputError
from foldwise.core.threads import thread_count
from foldwise.models.base import TableClassifier, TableEstimator, TableRegressor, is_plain
from foldwise.models.neighbors.points import SparseRows
from foldwise.models.neighbors.predictor import Neighbors
from foldwise.models.neighbors.scaling import Scale
from foldwise.models.neighbors.spaces import TABLE_METRICS, is_tame


def _is_coordinates(X: Any) -> bool:
    return is_plain(X, 2, "f") and is_tame(np.asarray(X, np.float64))


@dataclass(eq=False, repr=False)
class _KNN(TableEstimator):
    n_neighbors: int = 5
    _: KW_ONLY
    weights: str = "uniform"
    metric: str = "euclidean"
    p: float = 2
    scale: str | None = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric == "cosine" and self.scale is None
        return tags

    def _is_ready(self, X: Any) -> bool:
        """Say whether `X` already holds coordinates, and so need not be copied into a table and back."""
        if sparse.issparse(X):
            if not self.__sklearn_tags__().input_tags.sparse:
                raise InputError(
                    "Sparse input needs metric='cosine' and scale=None. Otherwise make it dense."
                )
            return True
        as_given = self.scale is None and self.metric not in TABLE_METRICS
        return as_given and _is_coordinates(X)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the scaling and keep the rows."""
        self._scaled, self._fill = None, None
        if self._is_ready(X):
            self._note_features(X, y)
            x = check_array(X, "csr", dtype=np.float64) if sparse.issparse(X) else np.asarray(X, np.float64)
            outcome, self._fill = self._outcome_for(x.shape[0], y), np.ravel(x.mean(axis=0))
        else:
            x, outcome = self._training_data(X, y)
            if self.metric not in TABLE_METRICS:
                self._scaled = Scale(self.scale).fit(x, outcome)
                x = self._scaled.transform(x)
        self.neighbors_ = Neighbors.fit(x, outcome, self.n_neighbors, self.weights, self.metric, self.p)
        return self

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self, "neighbors_")
        if isinstance(self.neighbors_.points.coordinates, SparseRows):
            return sparse.csr_array(validate_data(self, X, accept_sparse="csr", reset=False))
        X = X.toarray() if sparse.issparse(X) else X
        if self._fill is not None:
            if _is_coordinates(X) and X.shape[1] == len(self._fill):
                return X
            x = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
            return np.where(np.isnan(x), self._fill, x)
        table = self._new_data(X)
        return table if self._scaled is None else self._scaled.transform(table)

    def _means(self, X: Any) -> np.ndarray:
        queries = self._queries(X)
        return self.neighbors_.means(queries, [self.n_neighbors], thread_count(self.n_jobs))[0]

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Return the distances and the numbers (n_rows, n_neighbors) of the nearest training rows.

        Without `X`, they are each training row's neighbours other than itself. Where rows tie for the
        last places, only enough to fill them are listed, though all of them vote.
        """
        check_is_fitted(self, "neighbors_")
        distances, rows = self.neighbors_.nearest(
            None if X is None else self._queries(X),
            self.n_neighbors if n_neighbors is None else n_neighbors,
            thread_count(self.n_jobs),
        )
        return (distances, rows) if return_distance else rows

    def leave_one_out(self, n_neighbors: Sequence[int]) -> np.ndarray:
        """Predict each training row from the others, for every k in `n_neighbors`, from one search.

        Returns class proportions (n_ks, n_rows, n_classes), or values (n_ks, n_rows).
        """
        check_is_fitted(self, "neighbors_")
        means = self.neighbors_.own_means(n_neighbors, jobs=thread_count(self.n_jobs))[1]
        return means if self.neighbors_.n_classes else means[..., 0]

    def error_curve(self, n_neighbors: Sequence[int]) -> pd.DataFrame:
        """Return the `training` and `leave_one_out` error rate, or RMSE, for every k, from one search."""
        check_is_fitted(self, "neighbors_")
        return self.neighbors_.error_curve(n_neighbors, jobs=thread_count(self.n_jobs))


class KNNClassifier(_KNN, TableClassifier):
    """Exact k-nearest-neighbour classification. Every row that ties with the k-th nearest votes too.

    Parameters
    ----------
    n_neighbors : int
        If it exceeds the number of training rows, they all vote.
    weights : {"uniform", "distance"}
        "distance" weights a vote by 1 / distance, and lets exact matches decide alone.
    metric : str
        "euclidean", "manhattan", "chebyshev", "minkowski", "mahalanobis", "cosine", "hamming" or "gower".
        Only "cosine" takes sparse input.
    p : float
        The power of "minkowski", at least 1.
    scale : {None, "standard", "minmax", "robust"}
        Leave numbers as they are, or scale them by the training rows' standard deviation, range, or
        median and MAD. Scale unless the columns share a unit. "hamming" and "gower" need no scaling.
    n_jobs : int, optional
        Threads for searching. The default is every core.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "x2"]], frame.y
    >>> model = foldwise.models.KNNClassifier().fit(X, y)
    >>> model.predict_proba(X).shape
    (200, 2)
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's proportion of the vote, in the order of `classes_`."""
        return self._means(X)


class KNNRegressor(_KNN, TableRegressor):
    """Exact k-nearest-neighbour regression, with the parameters and the tie rule of `KNNClassifier`.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "y"]], frame.x2
    >>> model = foldwise.models.KNNRegressor().fit(X, y)
    >>> model.predict(X).shape
    (200,)
    """

    def predict(self, X: Any) -> np.ndarray:
        """Return the mean of each row's neighbours."""
        return self._means(X)[:, 0]
