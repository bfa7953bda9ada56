"""One readable tree as a fitted learner."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.table import Table
from foldwise.models.predictor import Inputs, log_proba
from foldwise.models.trees.descent import detail_of, row_outputs
from foldwise.models.trees.display import Tree
from foldwise.models.trees.ordered import SurvivalTree
from foldwise.models.trees.structure import Trees
from foldwise.models.trees.summed import TreeSum
from foldwise.stored import require


def node_scores(trees: Trees) -> np.ndarray:
    """Return each node's value, or its log scores. A larger node may claim more certainty."""
    outputs = trees.outputs[trees.output]
    if outputs.shape[1] == 1:
        return outputs
    return log_proba(outputs, np.maximum(detail_of(trees).weight, 1.0)[:, None])


@dataclass(frozen=True, eq=False)
class TreePredictor(TreeSum, tag="tree"):
    """A tree with `Detail`. It has one output for regression, and otherwise one a class."""

    trees: Trees

    @property
    def summed_trees(self) -> list[Trees]:
        scores = node_scores(self.trees)
        return [self.trees.with_outputs(scores if scores.shape[1] == 1 else np.exp(scores))]

    def from_sums(self, sums: np.ndarray) -> np.ndarray:
        return sums if sums.shape[1] == 1 else np.log(sums)

    def scores(self, x: Table) -> np.ndarray:
        require(np.array_equal(x.level_counts, self.trees.widths), "the tree was made for other columns")
        return self.from_sums(row_outputs(self.summed_trees[0], x.values))

    def readable(self, inputs: Inputs) -> Tree:
        return (SurvivalTree if inputs.by_horizon else Tree)(
            self.trees, inputs, scores=node_scores(self.trees)
        )

    def check(self) -> None:
        weight, outputs = detail_of(self.trees).weight, self.trees.outputs
        require(np.isfinite(weight).all() and weight.min() >= 0, "a node has no usable weight")
        require(outputs.shape[1] == 1 or outputs.min() >= 0, "a class proportion is negative")
