"""Forests as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.prediction import log_hazards
from foldwise.core.table import Table
from foldwise.core.threads import thread_count
from foldwise.metrics.concordance import Pairs
from foldwise.metrics.recalibration import fit_hazard_scaling
from foldwise.models.base import TableClassifier, TableEstimator, TableRegressor, draw_seed
from foldwise.models.baseline_hazard import BaselineHazard
from foldwise.models.survival import TableSurvival
from foldwise.models.trees.bins import Bin
from foldwise.models.trees.forest.forest import fit_forest, fit_with_out_of_bag, permutation_rises
from foldwise.models.trees.forest.growth import Grower, Settings


@dataclass(eq=False, repr=False)
class _Forest(TableEstimator):
    _order = None

    n_estimators: int = 500
    _: KW_ONLY
    max_features: Any = "sqrt"
    min_samples_split: int | None = None
    min_samples_leaf: int = 1
    max_depth: int | None = None
    bootstrap: bool = True
    max_samples: float | None = None
    splitter: str = "best"
    oob_score: bool = True
    n_jobs: int | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. A weight counts as that many rows."""
        table, outcome = self._training_data(X, y, sample_weight)
        table, outcome = outcome.nonzero(table)
        given = {field.name: getattr(self, field.name) for field in fields(Settings)}
        if self.min_samples_split is None:
            given["min_samples_split"] = 2 if outcome.n_classes else 6
        self._settings, self._seed = Settings(**given), draw_seed(self.random_state)
        jobs = thread_count(self.n_jobs)
        self.bins_ = Bin().fit(table, outcome, jobs)
        x = self.bins_.transform(table, jobs)
        self.forest_ = fit_forest(x, outcome, self._settings, self._seed, jobs, self.oob_score)
        gain = self.forest_.impurity_importance
        self.feature_importances_ = gain / (gain.sum() or 1)
        self.oob_curve_ = self.forest_.oob_curve
        self.oob_error_ = None if self.oob_curve_ is None else float(self.oob_curve_[-1])
        return self

    def oob_importance(self, X: Any, y: Any, sample_weight: Any = None) -> pd.Series:
        """Return how much shuffling each column raises the mean tree's out-of-bag error.

        Pass what was passed to `fit`: the forest does not keep its training rows.
        """
        table, outcome = self._outcome(y, sample_weight).nonzero(self._new_data(X))
        if not self._settings.bootstrap:
            raise InputError(
                "Without bootstrap no row is out of bag. Use permutation importance on new rows."
            )
        grower = Grower(self.bins_.transform(table), outcome, self._settings, self._seed)
        rises = permutation_rises(self.forest_.packed, grower, self._seed)
        return pd.DataFrame(rises, columns=self.schema_.names).mean().rename("importance")

    def _means(self, X: Any) -> np.ndarray:
        table, jobs = self._new_data(X), thread_count(self.n_jobs)
        return self.forest_.means(self.bins_.transform(table, jobs), jobs)


class ForestClassifier(_Forest, TableClassifier):
    """A random forest (Breiman, 2001) that takes categories and missing values, with ranger's defaults.

    Parameters
    ----------
    n_estimators : int, default 500
    max_features : "sqrt", "log2", int, float or None, default "sqrt"
        How many columns each split chooses among. None takes them all, which is bagging.
    min_samples_split : int, optional
        The fewest rows of the bag in a node that is split: 2 for classes and 6 for regression.
    min_samples_leaf : int, default 1
    max_depth : int, optional
    bootstrap : bool, default True
    max_samples : float, optional
        The bag's size, as a proportion of the rows.
    splitter : "best" or "random", default "best"
        "random" tries one random cut a column. With `bootstrap=False` that is extra trees.
    oob_score : bool, default True
        Whether to work out `oob_error_` and `oob_curve_`.
    n_jobs : int, optional
        Threads; every core by default. They do not change the result.
    random_state : int, RandomState or None

    Attributes
    ----------
    oob_error_ : float or None
        The out-of-bag proportion misclassified or, for regression, mean squared error.
    oob_curve_ : ndarray of shape (n_estimators,), or None
        That error after each tree.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's proportion of the fall in impurity. It favours columns with many distinct values.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "x2"]], frame.y
    >>> model = foldwise.models.ForestClassifier(n_estimators=50, random_state=0).fit(X, y)
    >>> model.predict_proba(X).shape
    (200, 2)
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the trees' mean class proportions."""
        return self._means(X)


class ForestRegressor(_Forest, TableRegressor):
    """A random forest for regression. Its parameters and attributes are those of `ForestClassifier`.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "y"]], frame.x2
    >>> model = foldwise.models.ForestRegressor(n_estimators=50, random_state=0).fit(X, y)
    >>> model.predict(X).shape
    (200,)
    """

    def predict(self, X: Any) -> np.ndarray:
        """Return the trees' mean."""
        return self._means(X)[:, 0]


@dataclass(eq=False, repr=False)
class SurvivalForest(TableSurvival):
    """A relative risk forest (Ishwaran and others, 2004), which takes categories and missing values.

    Splits are chosen by log-rank scores. A row's relative risk is the observed over the expected events in
    its leaves, and a Cox regression on the out-of-bag risks gives their scale and the baseline hazard.

    Parameters
    ----------
    n_estimators, max_features, max_depth, max_samples, splitter, n_jobs, random_state
        As for `ForestClassifier`.
    min_samples_split : int, default 32
    min_samples_leaf : int, default 1

    Attributes
    ----------
    oob_concordance_ : float
        Harrell's C of the out-of-bag risks.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's proportion of the fall in the scores' squared error.

    Examples
    --------
    >>> frame = foldwise.simulate.censored_times(300)
    >>> X, y = frame[["x1", "x2"]], frame[["time", "event"]]
    >>> model = foldwise.models.SurvivalForest(n_estimators=50, random_state=0).fit(X, y)
    >>> model.predict_survival(X, [1, 2]).shape
    (300, 2)
    """

    _order = None

    n_estimators: int = 500
    _: KW_ONLY
    max_features: Any = "sqrt"
    min_samples_split: int = 32
    min_samples_leaf: int = 1
    max_depth: int | None = None
    max_samples: float | None = None
    splitter: str = "best"
    n_jobs: int | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. `y` has two columns: the time, and 1 for an event."""
        settings = Settings(
            **{f.name: getattr(self, f.name) for f in fields(Settings) if hasattr(self, f.name)}
        )
        (table, outcome), jobs = self._training_data(X, y, sample_weight), thread_count(self.n_jobs)
        outcome = (
            outcome
            if outcome.weights is None
            else replace(outcome, weights=outcome.weights / min(outcome.weights.mean(), 1))
        )
        self.bins_ = Bin().fit(table, outcome, jobs)
        x, seed = self.bins_.transform(table, jobs), draw_seed(self.random_state)
        self.forest_, outcome, scores = fit_with_out_of_bag(x, outcome, settings, seed, jobs)
        self._scaling, risks = fit_hazard_scaling(scores, outcome), log_hazards(scores)
        self.baseline_hazard_ = BaselineHazard.of(outcome, self._scaling.slope * risks)
        self.oob_concordance_ = Pairs(outcome).concordance(risks)
        self.feature_importances_ = self.forest_.impurity_importance / (
            self.forest_.impurity_importance.sum() or 1
        )
        return self

    def _log_hazards(self, table: Table) -> np.ndarray:
        jobs = thread_count(self.n_jobs)
        risks = log_hazards(self.forest_.scores(self.bins_.transform(table, jobs), jobs))
        return self._scaling.slope * risks + self._scaling.intercept
