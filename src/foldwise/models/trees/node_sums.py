"""Sums over the training rows in each node, for trees that are split by one outcome and predict another."""

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.structure import Trees


@kernel(allocates=False)
def _add_up(
    ends: np.ndarray,
    bags: np.ndarray,
    values: np.ndarray,
    feature: np.ndarray,
    child: np.ndarray,
    sums: np.ndarray,
) -> None:
    for tree in range(len(bags)):
        for row in range(len(values)):
            node, count = np.uint32(ends[tree, row]), bags[tree, row]
            for k in range(values.shape[1]):
                sums[node, k] += count * values[row, k]
    for parent in range(len(sums) - 1, -1, -1):
        if feature[parent] >= 0:
            for k in range(sums.shape[1]):
                sums[parent, k] += sums[child[parent], k] + sums[child[parent] + 1, k]


def node_sums(trees: Trees, ends: np.ndarray, bags: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Add `values` (n_rows, n_values) up in each node of two-way trees.

    `ends` and `bags` have a line for each tree: the node at which each row ends, and how often it counts.
    """
    sums = np.zeros((len(trees.feature), values.shape[1]))
    ends, bags = (np.require(own, np.int32, ["C", "W"]) for own in (ends, bags))
    _add_up(ends, bags, np.require(values, np.float64, ["C", "W"]), trees.feature, trees.child, sums)
    return sums
