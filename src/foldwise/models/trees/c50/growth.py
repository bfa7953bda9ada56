"""Grow one unpruned C5.0 tree: the arrays that the kernels work on, and the loop that calls them."""

import math

import numpy as np

from foldwise.models.trees.c50.arrays import Cells, Groups, Nodes, Scan
from foldwise.models.trees.c50.kernels import MAX_LEVELS, grow_nodes

_CHOICE = 1.5  # what a test pays at least, in multiples of the information that names its column
_LARGE = 3000  # cases from which it pays that in full


def _scan(cells: Cells, weights: np.ndarray, n_classes: int) -> Scan:
    n = len(weights) + 1
    # Thresholds and groupings pay for their number, but a yes/no column would pay nothing, and among many
    # one always gains by chance. Pruning leaves hundreds of such tests in a large tree.
    least_penalty = _CHOICE * math.log(max(len(cells.widths), 1)) * min(1.0, float(weights.sum()) / _LARGE)
    return Scan(
        least_penalty=least_penalty,
        first_weights=weights,
        sums=np.zeros(n),
        words=np.zeros(n // 64 + 1, np.uint64),
        pages=np.zeros(n // 4096 + 1, np.uint64),
        branch=np.empty(n, np.int32),
        **{name: np.empty(n, np.uint32) for name in ("found", "label")},
        **{name: np.empty(n) for name in ("value", "weight")},
        **{name: np.empty(n_classes) for name in ("known", "left", "term", "inverse")},
        **{name: np.empty(len(cells.widths)) for name in ("gain", "ratio")},
    )


def _groups(cells: Cells, n_classes: int) -> Groups:
    n = max(MAX_LEVELS, n_classes) + 1
    return Groups(
        of_level=np.empty(cells.widths.max(initial=0), np.int64),
        **{name: np.empty(n, np.int64) for name in ("seat", "owner", "branch")},
        size=np.empty(n),
        information=np.empty(n),
        counts=np.empty((n, n_classes)),
        loss=np.empty((n, n)),
    )


def _root(cells: Cells, weights: np.ndarray, n_classes: int) -> Nodes:
    n, buffers = len(weights), len(weights) // 2 + 64
    nodes = Nodes(
        used=np.array([1, 0, 1], np.int64),
        feature=np.full(buffers, -1, np.int32),
        threshold=np.zeros(buffers),
        counts=np.zeros((buffers, n_classes)),
        **{name: np.zeros(buffers, np.int32) for name in ("table", "child", "branches", "parent", "tables")},
        **{name: np.zeros(buffers, np.int64) for name in ("low", "high", "waiting")},
        rows=np.empty(3 * n + 64, np.uint32),
        weights=np.empty(3 * n + 64),
    )
    nodes.counts[0], nodes.high[0] = np.bincount(cells.y, weights, n_classes), n
    nodes.rows[:n], nodes.weights[:n] = np.arange(n), weights
    return nodes


def _enlarged(nodes: Nodes, groups: Groups) -> Nodes:
    """Double the arrays that have run short."""
    if nodes.used[0] + len(groups.size) > len(nodes.feature):
        names = Nodes._fields[1 : Nodes._fields.index("tables")]
    elif nodes.used[1] + len(groups.of_level) > len(nodes.tables):
        names = ("tables",)
    else:
        names = ("rows", "weights")
    return nodes._replace(**{name: np.concatenate([getattr(nodes, name)] * 2) for name in names})


def grow(cells: Cells, weights: np.ndarray, n_classes: int, min_cases: float) -> Nodes:
    """Grow a tree until no test gains anything. Each test sends `min_cases` down two branches or more."""
    scan, groups = _scan(cells, weights, n_classes), _groups(cells, n_classes)
    nodes = _root(cells, weights, n_classes)
    while nodes.used[2]:
        if not grow_nodes(cells, nodes, float(min_cases), scan, groups):
            nodes = _enlarged(nodes, groups)
    return nodes
