"""A pruned C5.0 tree."""

from dataclasses import dataclass

import numpy as np

from foldwise.models.predictor import Inputs, Predictor
from foldwise.models.trees.descent import detail_of, row_outputs
from foldwise.models.trees.structure import LEAF, Trees
from foldwise.stored import require, require_array
from foldwise.tables.table import Table
lazy from foldwise.models.trees.reading import Tree


@dataclass(frozen=True, eq=False)
class PrunedTree(Predictor, tag="c50-tree"):
    """A tree with the smoothed class shares that each node predicts."""

    trees: Trees
    shares: np.ndarray  # float64 (n_nodes, n_classes), all above 0

    def __len__(self) -> int:
        """Count the leaves."""
        return int((self.trees.feature == LEAF).sum())

    def scores(self, x: Table) -> np.ndarray:
        return np.log(row_outputs(self.trees, x.values, outputs=self.shares))

    def parents(self) -> np.ndarray:
        """Return each node's parent, and 0 for the root."""
        branches = detail_of(self.trees).branches
        inner = np.flatnonzero(branches)
        inner = inner[self.trees.child[inner].argsort()]
        return np.append(0, np.repeat(inner, branches[inner]))

    def consulted(self, x: Table) -> np.ndarray:
        """Say which columns are tested on each row's way down, as bools (n_rows, n_columns)."""
        feature = self.trees.feature
        used, places = np.unique(feature, return_inverse=True)  # LEAF comes first
        above = np.zeros((len(feature), len(used)))
        for node, parent in enumerate(self.parents()[1:], start=1):
            above[node] = above[parent]
            above[node, places[parent]] = 1
        tested = np.zeros(x.values.shape, bool)
        tested[:, used[1:]] = row_outputs(self.trees, x.values, outputs=above)[:, 1:] > 0
        return tested

    def readable(self, inputs: Inputs) -> Tree:
        return Tree(self.trees, inputs, scores=np.log(self.shares))

    def check(self) -> None:
        require(isinstance(self.trees, Trees) and self.trees.detail, "there is no readable tree")
        require_array(self.shares, np.float64, (len(self.trees.feature), self.trees.outputs.shape[1]))
        require(((self.shares > 0) & (self.shares <= 1)).all(), "a share is out of range")
