"""What the estimators of one readable tree share."""

from typing import Any

import numpy as np

from foldwise.models.base import TableClassifier, TableEstimator, TableRegressor
from foldwise.models.predictor import Inputs
from foldwise.models.trees.descent import detail_of, end_nodes, row_outputs
from foldwise.models.trees.display import Tree
from foldwise.models.trees.structure import Trees


class TreeEstimator(TableEstimator):
    """An estimator whose `tree_` is a `Tree`. Once it is fitted, `print` shows the tree."""

    tree_: Tree

    def apply(self, X: Any) -> np.ndarray:
        """Return the node at which each row ends, as `tree_` numbers them."""
        values = self._new_data(X).values
        return end_nodes(self.tree_.trees, values)

    def __str__(self) -> str:
        return f"{self!r}\n{self.tree_}" if hasattr(self, "tree_") else repr(self)

    def _set_tree(self, trees: Trees) -> None:
        classes = tuple(map(str, getattr(self, "classes_", ())))
        self.tree_ = Tree(trees, Inputs(self.schema_, classes))
        self.n_leaves_ = int((detail_of(trees).branches == 0).sum())

    def _outputs(self, X: Any) -> np.ndarray:
        values = self._new_data(X).values
        return row_outputs(self.tree_.trees, values)


class TreeClassifier(TreeEstimator, TableClassifier):
    """A tree that predicts classes."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class proportions of each row's leaf, in the order of `classes_`."""
        return self._outputs(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each row's leaf: the likeliest or, under costs, the cheapest."""
        nodes = self.apply(X)
        return self.classes_[detail_of(self.tree_.trees).label[nodes]]


class TreeRegressor(TreeEstimator, TableRegressor):
    """A tree that predicts numbers."""

    def predict(self, X: Any) -> np.ndarray:
        """Return the mean of each row's leaf."""
        return self._outputs(X)[:, 0]
