"""The arrays that the kernels grow a C5.0 tree in. Columns are coded once, so that no tree sorts again.

A cell is a distinct pair of a value and a class, and a column's cells are numbered in order of value. To
scan a node, add its rows' weights up by cell and visit the cells that got any. That costs the same for
any number of classes, and lets a row go down several branches without copying a sorted list.
"""

from typing import NamedTuple

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.rules.cases import Cases


class Cells(NamedTuple):
    """Row i of column j is in cell `start[j] + codes[j, i]`. Missing values are infinite, so come last."""

    codes: np.ndarray  # uint32 (n_columns, n_rows)
    start: np.ndarray  # int64 (n_columns + 1)
    value: np.ndarray  # float64 (n_cells)
    label: np.ndarray  # uint32 (n_cells)
    widths: np.ndarray  # int32 (n_columns): `Table.level_counts`
    y: np.ndarray  # int64 (n_rows)


@kernel
def _number(columns: np.ndarray, order: np.ndarray, latest: np.ndarray, cells: Cells) -> None:
    codes, start, value, label, _, y = cells
    count = 0
    for j in range(len(columns)):
        run, current = count, -np.inf
        for row in order[j]:
            if columns[j, row] != current:
                run, current = count, columns[j, row]
            if latest[y[row]] < run:
                latest[y[row]], value[count], label[count] = count, current, y[row]
                count += 1
            codes[j, row] = latest[y[row]] - start[j]
        start[j + 1] = count


def code_cells(cases: Cases) -> Cells:
    """Sort each column, and number its cells."""
    columns, order = cases.sorted_columns()
    cells = Cells(
        np.empty_like(order),
        np.zeros(len(columns) + 1, np.int64),
        np.empty(columns.size),
        np.empty(columns.size, np.uint32),
        cases.x.level_counts,
        cases.y,
    )
    _number(columns, order, np.full(cases.n_classes, -1), cells)
    return cells


class Nodes(NamedTuple):
    """A tree as it grows. The tests read as those of `Trees` do."""

    used: np.ndarray  # int64: how many nodes, entries of `tables` and entries of `waiting` there are
    feature: np.ndarray  # int32
    threshold: np.ndarray  # float64
    table: np.ndarray  # int32
    child: np.ndarray  # int32
    branches: np.ndarray  # int32
    parent: np.ndarray  # int32
    counts: np.ndarray  # float64 (n_nodes, n_classes): the weight of each class
    low: np.ndarray  # int64: a waiting node holds `rows[low:high]`
    high: np.ndarray  # int64
    waiting: np.ndarray  # int64: a stack of nodes
    tables: np.ndarray  # int32
    rows: np.ndarray  # uint32
    weights: np.ndarray  # float64: of `rows`


class Scan(NamedTuple):
    """Room to examine one column at one node."""

    least_penalty: float  # taken from the gain of any test
    first_weights: np.ndarray  # float64 (n_rows): at the root
    sums: np.ndarray  # float64, by cell: zero between scans, as are `words` and `pages`
    words: np.ndarray  # uint64
    pages: np.ndarray  # uint64
    branch: np.ndarray  # int32, by cell
    found: np.ndarray  # uint32: the occupied cells, which the next three describe
    value: np.ndarray  # float64
    weight: np.ndarray  # float64
    label: np.ndarray  # uint32
    known: np.ndarray  # float64, by class: the weight whose value is not missing
    left: np.ndarray  # float64, by class: the weight below the cut
    term: np.ndarray  # float64, by class: its part of the gain
    inverse: np.ndarray  # float64, by class: 1 / known
    gain: np.ndarray  # float64, by column
    ratio: np.ndarray  # float64, by column


class Groups(NamedTuple):
    """Room to group the levels of one category."""

    of_level: np.ndarray  # int64: the group that a level starts in
    seat: np.ndarray  # int64: the group of a pool of levels
    owner: np.ndarray  # int64: the group that a group has joined, or itself
    branch: np.ndarray  # int64
    size: np.ndarray  # float64
    information: np.ndarray  # float64
    counts: np.ndarray  # float64 (n_groups, n_classes)
    loss: np.ndarray  # float64 (n_groups, n_groups): the information lost by merging
