"""Columns coded once, so that a tree never sorts again.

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
