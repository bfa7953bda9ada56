"""Send rows down a readable tree: one with `Detail`, and so with any kind of split."""

from typing import NamedTuple

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.structure import SPREAD, STOP, Detail, Surrogates, Trees
from foldwise.stored import require

_BLOCK = 1 << 16  # rows a call, so that Ctrl-C is seen


class Tests(NamedTuple):
    """The arrays that choose a branch, as the kernel takes them."""

    widths: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    table: np.ndarray
    tables: np.ndarray
    missing: np.ndarray
    start: np.ndarray
    spare_feature: np.ndarray
    spare_threshold: np.ndarray
    spare_table: np.ndarray
    flipped: np.ndarray


@kernel(inline="always")
def _answer(value: float, threshold: float, table: int, width: int, tables: np.ndarray) -> int:
    """Return the branch that one test names, or -1 if the value is missing or its level unknown."""
    if table >= 0:
        if not 0 <= value < width:
            return -1
        entry = tables[table + int(value)]
        if entry < 0 or np.isnan(threshold):
            return entry
        value = float(entry)
    return -1 if np.isnan(value) else int(value > threshold)


@kernel(inline="always")
def branch_of(tests: Tests, cells: np.ndarray, n: int, row: int, node: int) -> int:
    """Return the branch that a row takes at an inner node, or SPREAD or STOP. `cells` has columns of `n`."""
    widths, feature, threshold, table, tables, missing, start, spare, cut, spare_table, flipped = tests
    j, s = feature[node], start[node]
    branch = _answer(cells[j * n + row], threshold[node], table[node], widths[j], tables)
    while branch < 0 and s < start[node + 1]:
        k = spare[s]
        answer = _answer(cells[k * n + row], cut[s], spare_table[s], widths[k], tables)
        if answer >= 0:
            branch = int((answer > 0) != flipped[s])
        s += 1
    return branch if branch >= 0 else missing[node]


@kernel(allocates=False)
def _descend(
    tests: Tests,
    child: np.ndarray,
    branches: np.ndarray,
    weight: np.ndarray,
    outputs: np.ndarray,
    cells: np.ndarray,
    roots: np.ndarray,
    first_row: int,
    last_row: int,
    waiting: np.ndarray,
    parts: np.ndarray,
    ends: np.ndarray,
    blend: np.ndarray,
) -> None:
    """Fill `ends` with each row's node and, unless `blend` has no columns, add its outputs to `blend`."""
    for row in range(first_row, last_row):
        node, part, held = np.int64(roots[row if len(roots) > 1 else 0]), 1.0, 0
        ends[row] = -1
        while True:
            branch = branch_of(tests, cells, len(ends), row, node) if tests.feature[node] >= 0 else STOP
            if branch >= 0:
                node = child[node] + branch
                continue
            if ends[row] < 0:
                ends[row] = node
            if not blend.shape[1]:
                break
            total = 0.0
            if branch == SPREAD:
                for below in range(child[node], child[node] + branches[node]):
                    total += weight[below]
            if total > 0:
                for below in range(child[node], child[node] + branches[node]):
                    waiting[held], parts[held] = below, part * weight[below] / total
                    held += 1
            else:
                for c in range(blend.shape[1]):
                    blend[row, c] += part * outputs[node, c]
            if not held:
                break
            held -= 1
            node, part = waiting[held], parts[held]


def detail_of(trees: Trees) -> Detail:
    """Return the `Detail` that a readable tree must have."""
    if trees.detail is None:
        raise ValueError("the tree has no detail")
    return trees.detail


def gather_tests(trees: Trees) -> Tests:
    """Gather the tests of any trees, with their surrogates if they have some."""
    none, starts = np.empty(0, np.int32), np.zeros(len(trees.feature) + 1, np.int32)
    spare = (trees.detail and trees.detail.surrogates) or Surrogates(
        starts, none, np.empty(0), none, none > 0
    )
    own = (trees.widths, trees.feature, trees.threshold, trees.table, trees.tables, trees.missing)
    return Tests(
        *map(_plain, (*own, spare.start, spare.feature, spare.threshold, spare.table, spare.flipped))
    )


def _run(
    trees: Trees, values: np.ndarray, tree: int | np.ndarray, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    require(values.ndim == 2 and values.shape[1] == len(trees.widths), "the rows do not suit the tree")
    detail, tests, n_nodes = detail_of(trees), gather_tests(trees), len(trees.feature)
    shape = tuple(map(_plain, (trees.child, detail.branches, detail.weight, outputs)))
    cells = _plain(np.asarray(values, np.float64).ravel(order="F"))
    n, roots = len(values), trees.roots[np.atleast_1d(tree)]
    waiting, parts = np.empty(n_nodes, np.int64), np.empty(n_nodes)
    ends, blend = np.empty(n, np.int32), np.zeros((n, outputs.shape[1]))
    for first in range(0, n, _BLOCK):
        _descend(tests, *shape, cells, roots, first, min(first + _BLOCK, n), waiting, parts, ends, blend)
    return ends, blend


def _plain(array: np.ndarray) -> np.ndarray:
    """Give an array the one layout that the kernel is compiled for."""
    return array if array.flags.carray else np.array(array, order="C")


def end_nodes(trees: Trees, values: np.ndarray, tree: int | np.ndarray = 0) -> np.ndarray:
    """Return the last node that each row reaches whole.

    That is a leaf, unless a missing value stops the row or spreads it over several branches.

    Parameters
    ----------
    values : ndarray of shape (n_rows, n_columns)
        As in `Table.values`.
    tree : int, or ndarray of shape (n_rows,)
        Which of `trees.roots` to start from.
    """
    return _run(trees, values, tree, np.empty((0, 0)))[0]


def row_outputs(
    trees: Trees, values: np.ndarray, tree: int = 0, outputs: np.ndarray | None = None
) -> np.ndarray:
    """Return each row's outputs (n_rows, n_outputs), averaged over its leaves if it is spread.

    `outputs`, with one row a node, is used in place of the tree's own.
    """
    outputs = trees.outputs[trees.output] if outputs is None else np.asarray(outputs, np.float64)
    require(outputs.ndim == 2 and len(outputs) == len(trees.feature), "the outputs do not suit the tree")
    return _run(trees, values, tree, outputs)[1]
