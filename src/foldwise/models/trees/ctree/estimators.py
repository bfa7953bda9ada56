"""Conditional inference trees as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from foldwise.models.trees.ctree.fitting import CTreeSettings, grow_ctree
from foldwise.models.trees.estimator import TreeClassifier, TreeEstimator, TreeRegressor


@dataclass(eq=False, repr=False)
class _ConditionalTree(TreeEstimator):
    """The parameters and the fit, for classification and regression alike."""

    alpha: float = 0.05
    _: KW_ONLY
    adjust: bool = True
    min_samples_split: int = 20
    min_samples_leaf: int = 7
    min_leaf_share: float = 0.01
    max_depth: int | None = None
    max_surrogates: int = 0
    split_tries: int = 2
    exact_levels: int = 16

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree until no column is significant. A weight counts as that many rows."""
        settings = CTreeSettings.of(vars(self))
        table, outcome = self._training_data(X, y, sample_weight)
        self._set_tree(grow_ctree(*outcome.nonzero(table), settings).trees)
        return self


class ConditionalTreeClassifier(_ConditionalTree, TreeClassifier):
    """A classification tree that splits only where a permutation test is significant, as R's ctree does.

    The column is chosen by its p-value and the split only afterwards, so a column with many values has no
    advantage, and the tree needs no pruning.

    Parameters
    ----------
    alpha : float
        A node is split if a column's p-value is below this.
    adjust : bool
        Whether p-values are adjusted for the number of columns tested in the node.
    min_samples_split, min_samples_leaf : int
        The fewest rows in a node that may be split, and in a leaf.
    min_leaf_share : float
        The least proportion of a node's rows in each of its branches.
    max_depth : int, optional
        The most splits between the root and a leaf.
    max_surrogates : int
        How many stand-ins a split keeps for missing values. A row that none places takes the larger branch.
    split_tries : int
        How many significant columns are tried, if the best has no split that is large enough.
    exact_levels : int
        Every subset of a category is tried in a node that holds at most this many levels. The time doubles
        with each. Beyond it a fast search takes over.

    Attributes
    ----------
    tree_ : Tree
        Prints with each split's p-value, and gives `table()`, `rules()` and `path(row)`.
    n_leaves_ : int

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "x2"]], frame.y
    >>> model = foldwise.models.ConditionalTreeClassifier().fit(X, y)
    >>> model.predict_proba(X).shape
    (200, 2)
    """


class ConditionalTreeRegressor(_ConditionalTree, TreeRegressor):
    """A conditional inference tree for regression, with the parameters of `ConditionalTreeClassifier`.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "y"]], frame.x2
    >>> model = foldwise.models.ConditionalTreeRegressor().fit(X, y)
    >>> model.predict(X).shape
    (200,)
    """
