"""Give each row its branch: by the split, else by the surrogate that mimics it best, else with the majority.

See Therneau and Atkinson's introduction to rpart.
"""

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.growing.sample import Nodes, Sample

_FEWEST = 2.0  # rows that a cut must send each way


@kernel(inline="always")
def _mimic_cut(
    stretch: np.ndarray,
    signed: np.ndarray,
    sizes: np.ndarray,
    low_side: float,
    high_side: float,
    tolerance: float,
) -> tuple[float, int]:
    """Return the agreeing weight and the place of the best cut, if it beats the larger side."""
    majority, present = max(low_side, high_side), len(stretch)
    while present and stretch[present - 1] < 0:
        present -= 1
        value = signed[stretch[present] & 0xFFFFFFFF]
        low_side -= max(value, 0.0)
        high_side += min(value, 0.0)
    if not present or stretch[0] >> 32 == stretch[present - 1] >> 32:
        return 0.0, 0
    first, last, low, high = -1, present - 1, 0.0, 0.0
    while low < _FEWEST and first < last:
        first += 1
        row = stretch[first] & 0xFFFFFFFF
        low += (signed[row] != 0) * (sizes[row] if len(sizes) else 1.0)
    while high < _FEWEST and last >= 0:
        row = stretch[last] & 0xFFFFFFFF
        high += (signed[row] != 0) * (sizes[row] if len(sizes) else 1.0)
        last -= 1
    # The two directions agree on `half + lead` and `half - lead`, so one test serves both.
    half, lead = (low_side + high_side) / 2, (high_side - low_side) / 2
    bar, best, cut = majority - half + tolerance, 0.0, 0
    for i in range(last + 1):
        lead += signed[stretch[i] & 0xFFFFFFFF]
        if abs(lead) > bar and i >= first and (stretch[i] ^ stretch[i + 1]) >> 32:
            bar, best, cut = abs(lead) + tolerance, half + abs(lead), ~i if lead < 0 else i
    return best, cut


@kernel
def _mimic_subset(
    stretch: np.ndarray,
    signed: np.ndarray,
    sizes: np.ndarray,
    low_side: float,
    high_side: float,
    tolerance: float,
    marks: np.ndarray,
) -> float:
    """Send each level the way that most of its rows go. Return the agreeing weight, if it is of use."""
    agreed, astray, start = 0.0, 0.0, 0
    while start < len(stretch):
        end, lead, weight, low_rows, high_rows = start, 0.0, 0.0, 0.0, 0.0
        while end < len(stretch) and stretch[end] >> 32 == stretch[start] >> 32:
            row = stretch[end] & 0xFFFFFFFF
            value, size = signed[row], sizes[row] if len(sizes) else 1.0
            lead += value
            weight += abs(value)
            low_rows += size * (value > 0)
            high_rows += size * (value < 0)
            end += 1
        branch = -1
        if weight and stretch[start] >= 0:
            branch = int(lead < 0 if abs(lead) > tolerance else high_side >= low_side)
            agreed += (weight + abs(lead)) / 2
            astray += low_rows if branch else high_rows
        for i in range(start, end):
            marks[i] = branch
        start = end
    # rpart passes over a category that sends fewer than two rows astray, and so the trees agree.
    return agreed if agreed > max(low_side, high_side) + tolerance and astray >= _FEWEST else 0.0


@kernel
def _search(
    entries: np.ndarray,
    bounds: np.ndarray,
    chosen: np.ndarray,
    needy: np.ndarray,
    widths: np.ndarray,
    side: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    sent: np.ndarray,
    tolerance: np.ndarray,
    signed: np.ndarray,
    agreed: np.ndarray,
    cuts: np.ndarray,
    marks: np.ndarray,
) -> None:
    for node in range(len(bounds)):
        primary = chosen[node, 0]
        if primary < 0 or not needy[primary]:
            continue
        start, end = bounds[node, 0], bounds[node, 1]
        for entry in entries[0, start:end]:
            row = entry & 0xFFFFFFFF
            signed[row] = weights[row] * ((side[row] == 0) - (side[row] == 1))
        low, high, tie = sent[node, 0], sent[node, 1], tolerance[node]
        for j in range(len(entries)):
            if j == primary:
                continue
            stretch = entries[j, start:end]
            if widths[j]:
                agreed[node, j] = _mimic_subset(stretch, signed, sizes, low, high, tie, marks[j, start:end])
            else:
                agreed[node, j], cuts[node, j] = _mimic_cut(stretch, signed, sizes, low, high, tie)


def mimic(
    sample: Sample,
    nodes: Nodes,
    chosen: np.ndarray,
    needy: np.ndarray,
    side: np.ndarray,
    sent: np.ndarray,
    cuts: np.ndarray,
) -> np.ndarray:
    """Find each column's best imitation of each node's split, and leave it in `cuts` or `sample.marks`.

    A cut whose low values take branch 1 is stored as its complement, so it is negative.

    Parameters
    ----------
    chosen, needy : ndarray
        Each node splits on column `chosen[node, 0]`. It is passed over unless that column is `needy`.
    side, sent : ndarray
        Each row's branch or -1, and the weight that each node sends down each branch.

    Returns
    -------
    agreed : ndarray of shape (n_nodes, n_columns)
        The agreeing weight, or 0 unless it beats sending every row down the larger branch.
    """
    agreed = np.zeros(cuts.shape)
    where = sample.entries, nodes.bounds, chosen, needy, sample.widths
    rows = side, sample.weights, sample.sizes
    _search(*where, *rows, sent, nodes.slack, np.empty(len(side)), agreed, cuts, sample.marks)
    return agreed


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
