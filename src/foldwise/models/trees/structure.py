"""One tree or many, as flat arrays. Every tree learner produces this."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.stored import Stored, require, require_array

LEAF = -1  # in `feature`
NO_TABLE = -1  # in `table`
UNKNOWN = -1  # in `tables`: the level is treated as missing
SPREAD = -1  # in `missing`: down every branch, in proportion to `Detail.weight`
STOP = -2  # in `missing`: the node's own output


def sibling_proportions(weights: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Return each node's part of its siblings' weight. Siblings with none have equal parts."""
    weights = weights + (np.bincount(parents, weights) == 0)[parents]
    return weights / np.bincount(parents, weights)[parents]


def _check_tests(feature: np.ndarray, table: np.ndarray, widths: np.ndarray, entries: int) -> None:
    """Check that tests on categories, and no others, have a table, and that it lies inside `tables`."""
    width = widths[feature].astype(np.int64)
    require(((table == NO_TABLE) == (width == 0)).all(), "a test does not suit its column")
    require((table >= NO_TABLE).all() and (table + width <= entries).all(), "a table is out of range")


@dataclass(frozen=True, eq=False)
class Surrogates(Stored, tag="surrogates"):
    """Two-way tests to try in turn when a node's own column is missing.

    Node i has tests `start[i]` to `start[i + 1]`. They read as those of `Trees` do, and send a row to
    the other branch where `flipped`.
    """

    start: np.ndarray  # int32 (n_nodes + 1)
    feature: np.ndarray  # int32
    threshold: np.ndarray  # float64
    table: np.ndarray  # int32
    flipped: np.ndarray  # bool


@dataclass(frozen=True, eq=False)
class Detail(Stored, tag="tree-detail"):
    """What readable trees keep for each node, and forests do without."""

    branches: np.ndarray  # int32: the number of children, 0 for a leaf
    weight: np.ndarray  # float64: training weight that reached the node
    error: np.ndarray  # float64: weight misclassified, or the sum of squared errors
    label: np.ndarray  # int32: the class predicted, which costs can move from the likeliest; 0 for regression
    p_value: np.ndarray | None = None  # float64
    surrogates: Surrogates | None = None


@dataclass(frozen=True, eq=False)
class Trees(Stored, tag="trees"):
    """Nodes in parallel arrays. Siblings are adjacent, and come after their parent.

    A test reads column `feature`. An unordered category's level is first looked up at
    `tables[table + level]`; nodes may share a table. The row takes branch 0 if the value is at most
    `threshold` and branch 1 otherwise or, where `threshold` is NaN, the branch that the table names.
    """

    widths: np.ndarray  # int32 (n_columns): `Table.level_counts`
    roots: np.ndarray  # int32 (n_trees)
    feature: np.ndarray  # int32 (n_nodes)
    threshold: np.ndarray  # float64 (n_nodes)
    table: np.ndarray  # int32 (n_nodes)
    child: np.ndarray  # int32 (n_nodes): the node of branch 0
    missing: np.ndarray  # int16 (n_nodes): the branch for a missing value, SPREAD or STOP
    output: np.ndarray  # int32 (n_nodes): a row of `outputs`, which nodes may share
    tables: np.ndarray  # int32
    outputs: np.ndarray  # float64 (n_rows, n_outputs): class proportions, or values
    detail: Detail | None = None

    @property
    def branches(self) -> np.ndarray:
        """Each node's number of children."""
        return self.detail.branches if self.detail else (self.feature != LEAF) * np.int32(2)

    def with_outputs(self, outputs: np.ndarray) -> Trees:
        """Return the same trees with other outputs, one row a node."""
        return replace(self, output=np.arange(len(self.feature), dtype=np.int32), outputs=outputs)

    def children(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return all the children of some nodes, and the place among `nodes` of each one's parent."""
        count = (self.feature[nodes] != LEAF) * (self.detail.branches[nodes] if self.detail else 2)
        parents = np.repeat(np.arange(len(nodes)), count)
        return (self.child[nodes] - np.cumsum(count) + count)[parents] + np.arange(len(parents)), parents

    def check(self) -> None:
        n = len(self.feature)
        require_array(self.widths, np.int32, (None,), (0, 2**31))
        require_array(self.roots, np.int32, (None,), (0, n))
        require_array(self.feature, np.int32, (n,), (LEAF, len(self.widths)))
        require_array(self.threshold, np.float64, (n,))
        require_array(self.table, np.int32, (n,))
        require_array(self.child, np.int32, (n,))
        require_array(self.missing, np.int16, (n,), (STOP if self.detail else 0, 2**15))
        require_array(self.outputs, np.float64, (None, None))
        require_array(self.output, np.int32, (n,), (0, len(self.outputs)))
        require_array(self.tables, np.int32, (None,), (UNKNOWN, 2**31))
        require(len(self.roots) and np.isfinite(self.outputs).all(), "there is no tree, or no finite output")
        inner = np.flatnonzero(self.feature != LEAF)
        _check_tests(self.feature[inner], self.table[inner], self.widths, len(self.tables))
        branches = np.full(n, 2) if self.detail is None else self._check_detail(self.detail)
        first, count = self.child[inner].astype(np.int64), branches[inner]
        require(((first > inner) & (first + count <= n) & (count >= 2)).all(), "a child is out of range")
        require((self.missing[inner] < count).all(), "a branch is out of range")
        children = self.children(inner)[0]
        require(np.bincount(np.concatenate([children, self.roots])).max() == 1, "a node has two parents")
        for node in inner[np.isnan(self.threshold[inner])]:
            start, width = self.table[node], self.widths[self.feature[node]]
            named = self.detail and width and self.tables[start : start + width].max() < branches[node]
            require(named, "a branch is out of range")

    def _check_detail(self, detail: Detail) -> np.ndarray:
        n = len(self.feature)
        require_array(detail.branches, np.int32, (n,), (0, n))
        require(detail.branches.sum() < n, "there are more branches than nodes")
        require_array(detail.label, np.int32, (n,), (0, self.outputs.shape[1]))
        for values in (
            detail.weight,
            detail.error,
            detail.weight if detail.p_value is None else detail.p_value,
        ):
            require_array(values, np.float64, (n,))
        if (extra := detail.surrogates) is not None:
            m = len(extra.feature)
            require_array(extra.start, np.int32, (n + 1,), (0, m + 1))
            require_array(extra.feature, np.int32, (m,), (0, len(self.widths)))
            require_array(extra.threshold, np.float64, (m,))
            require_array(extra.table, np.int32, (m,))
            require_array(extra.flipped, np.bool_, (m,))
            _check_tests(extra.feature, extra.table, self.widths, len(self.tables))
        return detail.branches
