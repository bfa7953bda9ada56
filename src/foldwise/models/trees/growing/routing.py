"""Give each training row its branch: by the split, else by a surrogate, else with the majority."""

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.growing.sample import Nodes, Sample


@kernel(allocates=False)
def _by_split(
    entries: np.ndarray,
    bounds: np.ndarray,
    chosen: np.ndarray,
    cuts: np.ndarray,
    marks: np.ndarray,
    widths: np.ndarray,
    side: np.ndarray,
    sent: np.ndarray,
    weights: np.ndarray,
) -> int:
    unplaced = 0
    for node in range(len(bounds)):
        j, start = chosen[node, 0], bounds[node, 0]
        if j < 0:
            continue
        stretch, low, high = entries[j, start : bounds[node, 1]], 0.0, 0.0
        unordered, cut = widths[j] > 0, cuts[node, j]
        for i in range(len(stretch)):
            row = stretch[i] & 0xFFFFFFFF
            branch = -1 if stretch[i] < 0 else marks[j, start + i] if unordered else int(i > cut)
            side[row] = branch
            low += weights[row] * (branch == 0)
            high += weights[row] * (branch == 1)
            unplaced += branch < 0
        sent[node, 0], sent[node, 1] = low, high
    return unplaced


def route(
    sample: Sample, nodes: Nodes, chosen: np.ndarray, cuts: np.ndarray, side: np.ndarray
) -> tuple[np.ndarray, int]:
    """Set `side` by each node's split on column `chosen[node, 0]`, and to -1 for a row that lacks it.

    Return the weight (n_nodes, 2) that goes down each branch, and the number of rows that are left.
    """
    sent = np.zeros((len(chosen), 2))
    splits = sample.entries, nodes.bounds, chosen, cuts, sample.marks, sample.widths
    return sent, _by_split(*splits, side, sent, sample.weights)


@kernel(allocates=False)
def _by_surrogates(
    entries: np.ndarray,
    bounds: np.ndarray,
    spares: np.ndarray,
    cuts: np.ndarray,
    marks: np.ndarray,
    widths: np.ndarray,
    side: np.ndarray,
    sent: np.ndarray,
    slack: np.ndarray,
    even: int,
) -> None:
    for node in range(len(bounds)):
        if not sent[node, 0]:
            continue
        start, end = bounds[node, 0], bounds[node, 1]
        left = 0
        for i in range(start, end):
            left += side[entries[0, i] & 0xFFFFFFFF] < 0
        for j in spares[node]:
            if j < 0 or not left:
                break
            cut, flipped = start + max(cuts[node, j], ~cuts[node, j]), cuts[node, j] < 0
            for i in range(start, end):
                row = entries[j, i] & 0xFFFFFFFF
                if side[row] < 0 <= entries[j, i]:
                    side[row] = marks[j, i] if widths[j] else int((i > cut) != flipped)
                    left -= side[row] >= 0
        lead = sent[node, 1] - sent[node, 0]
        for i in range(start, end if left else start):
            if side[entries[0, i] & 0xFFFFFFFF] < 0:
                side[entries[0, i] & 0xFFFFFFFF] = int(lead > 0) if abs(lead) > slack[node] else even


def route_the_rest(
    sample: Sample,
    nodes: Nodes,
    spares: np.ndarray,
    cuts: np.ndarray,
    side: np.ndarray,
    sent: np.ndarray,
    even: int,
) -> None:
    """Place the rows that `route` left, by the first of their node's `spares` that they have.

    A row that has none takes the branch that was `sent` more, or `even` if neither was.
    """
    splits = sample.entries, nodes.bounds, spares, cuts, sample.marks, sample.widths
    _by_surrogates(*splits, side, sent, nodes.slack, even)
