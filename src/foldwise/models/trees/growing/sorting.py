"""Columns that are sorted once, and stay sorted within every node.

`entries[j]` lists the rows in the order of column j. An entry is one int64: the value's rank among the
column's distinct values in the high half, and the row in the low half. A missing value has rank -1, so its
entry is negative, and it comes last. A node owns the same stretch of every column.
"""

import numpy as np

from foldwise._numba.jit import kernel

_BLOCK = 1 << 18  # cells sorted at a time


@kernel(allocates=False)
def _rank(columns: np.ndarray, order: np.ndarray, entries: np.ndarray) -> None:
    for j in range(len(columns)):
        rank, previous = -1, -np.inf
        for i in range(order.shape[1]):
            row = order[j, i]
            value = columns[j, row]
            rank += value != previous
            previous = value
            entries[j, i] = ((-1 if value == np.inf else rank) << 32) | row


def sort_columns(values: np.ndarray) -> np.ndarray:
    """Return the entries (n_columns, n_rows) of `Table.values`."""
    n, width = values.shape
    entries = np.empty((width, n), np.int64)
    step = max(1, _BLOCK // n)
    for j in range(0, width, step):
        # NumPy's vectorised sort gives way to a slow one if it meets a NaN.
        columns = np.fmin(values.T[j : j + step], np.inf, order="C")
        _rank(columns, columns.argsort(axis=1), entries[j : j + step])
    return entries


def hide_columns(entries: np.ndarray, hidden: np.ndarray) -> None:
    """Mark every value of some columns as missing, so that nothing is split on them."""
    entries[hidden] |= -1 << 32


@kernel(allocates=False)
def _select(entries: np.ndarray, members: np.ndarray, spare: np.ndarray, out: np.ndarray) -> None:
    n = entries.shape[1]
    for j in range(len(entries)):
        count = 0
        for tree in range(len(members)):
            for entry in entries[j]:
                spare[count] = entry + tree * n
                count += members[tree, entry & 0xFFFFFFFF]
        for i in range(count):
            out[j, i] = spare[i]


def select_rows(entries: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return the entries of several subsets of the rows, one after another, without sorting again.

    `members` (n_subsets, n_rows) marks them. Row r of subset s is renumbered `s * n_rows + r`.
    """
    total = int(members.sum())
    out = np.empty((len(entries), total), np.int64)
    _select(entries, np.require(members, np.bool_, ["C", "W"]), np.empty(total + 1, np.int64), out)
    return out


@kernel(allocates=False)
def _partition(
    entries: np.ndarray,
    bounds: np.ndarray,
    parents: np.ndarray,
    side: np.ndarray,
    spare: np.ndarray,
    children: np.ndarray,
) -> None:
    for place in range(len(parents)):
        start, end = bounds[parents[place], 0], bounds[parents[place], 1]
        low = high = np.uint64(0)
        for j in range(len(entries)):
            stretch = entries[j, start:end]
            low = high = np.uint64(0)
            for i in range(len(stretch)):  # write to both sides and advance one: nothing is mispredicted
                entry = stretch[i]
                branch = side[entry & 0xFFFFFFFF]
                stretch[low] = entry
                spare[high] = entry
                low += np.uint64(branch == 0)
                high += np.uint64(branch == 1)
            for i in range(np.int64(high)):
                stretch[low + np.uint64(i)] = spare[i]
        middle = start + np.int64(low)
        children[2 * place, 0], children[2 * place, 1] = start, middle
        children[2 * place + 1, 0], children[2 * place + 1, 1] = middle, middle + np.int64(high)


def partition(entries: np.ndarray, bounds: np.ndarray, parents: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Part some nodes' stretches in place, keeping the order, and return the children's bounds.

    Parameters
    ----------
    bounds, parents : int64 ndarray
        Where each node starts and ends (n_nodes, 2), and the numbers of those to part.
    side : int8 ndarray
        Each row's branch. A row with any other value goes to neither child.
    """
    children = np.empty((2 * len(parents), 2), np.int64)
    _partition(entries, bounds, parents, side, np.empty(entries.shape[1], np.int64), children)
    return children
