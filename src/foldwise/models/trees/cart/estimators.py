"""CART as scikit-learn estimators."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted

from foldwise.core.errors import InputError, check_number, check_whole
from foldwise.core.task import Outcome
from foldwise.models.base import draw_seed
from foldwise.models.trees.cart.costs import CostsAndPriors
from foldwise.models.trees.cart.fitting import SAME, CARTSettings, bar_for, grow_cart, sample_for
from foldwise.models.trees.cart.summary import Fold, cp_table, importances, random_folds, split_table
from foldwise.models.trees.estimator import TreeClassifier, TreeEstimator, TreeRegressor


@dataclass(eq=False, repr=False)
class _CART(TreeEstimator):
    """Fitting, pruning and the tables, for classification and regression alike."""

    cp: float = 0.01
    _: KW_ONLY
    criterion: str = "gini"
    min_samples_split: int = 20
    min_samples_leaf: int | None = None
    max_depth: int | None = 30
    max_surrogates: int = 5
    max_competitors: int = 4
    max_levels: int | None = None
    cv: Any = 10
    weights_as_rows: bool = True
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree, prune it at `cp`, and cross-validate each of its subtrees."""
        settings = CARTSettings.of(vars(self))
        table, given = self._training_data(X, y, sample_weight)
        (table, outcome), rows = given.nonzero(table), np.flatnonzero(given.row_weights)
        costs, folds = self._costs(outcome), self._folds(given, rows)
        sample = sample_for(table, outcome, settings, costs)
        whole = sample.subsets(np.ones((1, len(table)), np.bool_)) if folds else sample
        self._grown = grow_cart(whole, settings, costs)
        self._subtrees = cp_table(self._grown, sample, settings, costs, folds)
        self._cut(settings.cp)
        return self

    def prune(self, cp: float | str = "1se") -> Self:
        """Return a pruned copy. This estimator keeps its tree.

        Parameters
        ----------
        cp : float, "min" or "1se"
            A value of cp, which can only shrink the tree. Or the subtree with the least cross-validated
            error, or the smallest within one standard error of that.
        """
        check_is_fitted(self)
        value = self._best_cp(cp) if cp in ("min", "1se") else cp
        if isinstance(value, str):
            raise InputError(f"Prune by a value of cp, 'min' or '1se'; got {cp!r}.")
        check_number("cp", value, -np.inf, np.inf)
        pruned = copy(self)
        pruned.cp = max(float(value), self._pruned_at)
        pruned._cut(pruned.cp)
        return pruned

    def splits(self) -> pd.DataFrame:
        """Return each node's split, its competitors and its surrogates, the best of each first.

        The columns are `node`, `role`, `column`, `condition` (which sends a row to the first branch),
        `improvement` (the fall in impurity times the rows), and for a surrogate `agreement` (the proportion
        of rows that it sends the split's way) and `adjusted` (the same, beyond the larger branch's
        proportion).
        """
        check_is_fitted(self)
        return split_table(self._grown, self._bar, self.schema_.columns)

    @property
    def cp_table_(self) -> pd.DataFrame:
        """The optimal subtrees, from the root alone to this tree, whose `cp` is the estimator's."""
        check_is_fitted(self)
        cp = self._subtrees["cp"]
        count = 1 + np.count_nonzero(cp[:-1] > self._bar)
        table = pd.DataFrame({name: column[:count] for name, column in self._subtrees.items()})
        return table.assign(cp=np.append(cp[: count - 1], self._pruned_at))

    @property
    def importances_(self) -> pd.Series:
        """Each column's summed improvement, as a split and as a surrogate, the largest first."""
        check_is_fitted(self)
        values = pd.Series(importances(self._grown, self._bar), self.schema_.names, name="importance")
        return values.sort_values(ascending=False, kind="stable")

    @property
    def feature_importances_(self) -> np.ndarray:
        """`importances_` as proportions, in column order. All are 0 if the tree has no split."""
        check_is_fitted(self)
        values = importances(self._grown, self._bar)
        return values / (values.sum() or 1.0)

    def _cut(self, cp: float) -> None:
        self._pruned_at, self._bar = float(cp), bar_for(cp)
        self._set_tree(self._grown.nested.cut(self._bar))

    def _best_cp(self, rule: float | str) -> float:
        table = self.cp_table_
        if len(table) == 1:
            return table.cp[0]
        if table.cv_error.isna().any():
            raise InputError(f"Pruning by '{rule}' needs cross-validation. Fit with cv=10, or give a cp.")
        best = table.loc[table.cv_error.idxmin()]
        limit = best.cv_error * (1 + SAME) + (best.cv_se if rule == "1se" else 0.0)
        return table.cp[table.cv_error <= limit].iloc[0]

    def _costs(self, outcome: Outcome) -> CostsAndPriors:
        return CostsAndPriors.of(outcome)

    def _folds(self, outcome: Outcome, rows: np.ndarray) -> list[Fold]:
        """Return the folds of `cv`, as masks over the `rows` that have some weight."""
        if self.cv is None or (isinstance(self.cv, Integral) and int(self.cv) == 0):
            return []
        if isinstance(self.cv, int | float | np.number):
            check_whole("cv, if not 0,", self.cv, 2)
            seed = draw_seed(self.random_state)
            return random_folds(outcome.y[rows], outcome.n_classes > 0, int(self.cv), seed)
        if isinstance(self.cv, str):
            raise InputError(
                f"cv must be a number of folds, a splitter or a list of splits; got {self.cv!r}."
            )
        places, folds = np.arange(len(outcome)), []
        for train, test in check_cv(self.cv).split(places[:, None], outcome.y):
            folds.append((np.isin(rows, places[train]), np.isin(rows, places[test])))
        return folds


@dataclass(eq=False, repr=False)
class CARTClassifier(_CART, TreeClassifier):
    """A classification tree with the splits, surrogates and cp table of R's rpart.

    Parameters
    ----------
    cp : float
        The penalty for each split, as a proportion of the root's error. -1 keeps every split.
    criterion : "gini" or "entropy"
        "information" and "log_loss" are other names for entropy.
    min_samples_split : int
        The fewest rows in a node that may be split.
    min_samples_leaf : int, optional
        The fewest rows in a leaf. The default is a third of `min_samples_split`.
    max_depth : int or None
        The most splits between the root and a leaf.
    max_surrogates, max_competitors : int
        How many stand-ins for missing values, and how many runners-up, each split keeps.
    max_levels : int, optional
        Leave out the unordered categories that have more levels than this.
    exact_levels : int
        With more than two classes, every subset of a category is tried in a node that holds at most this
        many levels. The time doubles with each. Beyond it a fast search takes over.
    priors : dict, sequence or "balanced", optional
        The class proportions where the tree will be used. The default is those of the training rows.
    costs : optional
        A loss matrix, in any form that `foldwise.metrics.costs.cost_matrix` reads.
    cv : int, splitter or list of (train, test) rows
        The folds for `cp_table_`; 0 skips them. They do not change the tree until `prune` is called.
    weights_as_rows : bool
        Whether a weight counts as that many rows in the size limits too. In rpart it does not.
    random_state : int, RandomState or None
        Deals the folds.

    Attributes
    ----------
    tree_ : Tree
        Prints, and gives `table()`, `rules()` and `path(row)`.
    cp_table_ : DataFrame
        One row a subtree: `cp`, `splits`, and `error`, `cv_error` and `cv_se` relative to the root's error.
    n_leaves_ : int

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "x2"]], frame.y
    >>> model = foldwise.models.CARTClassifier().fit(X, y)
    >>> model.predict_proba(X).shape
    (200, 2)
    """

    _: KW_ONLY
    exact_levels: int = 16
    priors: Any = None
    costs: Any = None

    def _costs(self, outcome: Outcome) -> CostsAndPriors:
        return CostsAndPriors.of(outcome, self.classes_.tolist(), self.priors, self.costs)


@dataclass(eq=False, repr=False)
class CARTRegressor(_CART, TreeRegressor):
    """A regression tree, split by squared error. The parameters are those of `CARTClassifier`.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "y"]], frame.x2
    >>> model = foldwise.models.CARTRegressor().fit(X, y)
    >>> model.predict(X).shape
    (200,)
    """

    criterion: str = field(default="squared_error", kw_only=True)
