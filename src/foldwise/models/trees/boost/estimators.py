"""Boosting as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from foldwise.core.prediction import softmax
from foldwise.core.threads import thread_count
from foldwise.models.base import TableClassifier, TableEstimator, TableRegressor, draw_seed
from foldwise.models.output import widen
from foldwise.models.trees.bins import Bin
from foldwise.models.trees.boost.fitting import Settings, fit_boost


@dataclass(eq=False, repr=False)
class _Boost(TableEstimator):
    _order = None

    n_estimators: int = Settings.n_estimators
    _: KW_ONLY
    learning_rate: float | None = None
    max_depth: int = Settings.max_depth
    subsample: float | None = None
    l2_regularization: float = Settings.l2_regularization
    random_strength: float = Settings.random_strength
    n_jobs: int | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. A weight counts as that many rows."""
        settings = Settings(
            **{f.name: getattr(self, f.name) for f in fields(Settings) if hasattr(self, f.name)}
        )
        table, outcome = self._training_data(X, y, sample_weight)
        table, outcome = outcome.nonzero(table)
        self._present, outcome = outcome.task.present(outcome)
        jobs = thread_count(self.n_jobs)
        self.bins_ = Bin().fit(table, outcome, jobs)
        x = self.bins_.transform(table, jobs)
        self.trees_ = fit_boost(x, outcome, settings, draw_seed(self.random_state), jobs)
        self._floor = 0 if outcome.non_negative else -np.inf
        self.feature_importances_ = self.trees_.gain / (self.trees_.gain.sum() or 1)
        return self

    def _scores(self, X: Any) -> np.ndarray:
        table, jobs = self._new_data(X), thread_count(self.n_jobs)
        return self.trees_.scores(self.bins_.transform(table, jobs), jobs)


class BoostClassifier(_Boost, TableClassifier):
    """Gradient boosting of symmetric trees, which takes categories and missing values.

    Parameters
    ----------
    n_estimators : int, default 600
        The rounds. Each adds one tree, however many classes there are.
    learning_rate : float, optional
        By default it rises with the rows, and falls with the rounds.
    max_depth : int, default 6
        From 1 to 8.
    subsample : float, optional
        The proportion of the rows that choose a tree's splits: 0.8, or less of a long table.
    l2_regularization : float, default 1
        Is added to each leaf's sum of Hessians.
    random_strength : float, default 1
        How much noise is added to the merit of each split. More of it makes a smoother model.
    n_jobs : int, optional
        Threads; every core by default. They do not change the result.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each column's proportion of the gain. It favours columns with many distinct values.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "x2"]], frame.y
    >>> foldwise.models.BoostClassifier(n_estimators=50).fit(X, y).predict_proba(X).shape
    (200, 2)
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability."""
        return softmax(widen(self._scores(X), self._present))


@dataclass(eq=False, repr=False, kw_only=True)
class BoostRegressor(_Boost, TableRegressor):
    """Gradient boosting for regression, with the parameters of `BoostClassifier` and two more.

    If no training value is negative, no prediction is.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "quantile"}, default "squared_error"
        "poisson" models the log of the mean, for counts and other skewed targets that are never negative.
    quantile : float, default 0.5
        The one that the "quantile" loss predicts.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "y"]], frame.x2
    >>> foldwise.models.BoostRegressor(loss="quantile", quantile=0.9).fit(X, y).predict(X).shape
    (200,)
    """

    loss: str = Settings.loss
    quantile: float = Settings.quantile

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's mean, or its quantile."""
        return np.maximum(self._scores(X)[:, 0], self._floor)
