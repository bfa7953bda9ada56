"""The best way to part each unordered category's levels in two.

For regression or two classes, the levels are put in order of their mean and only cuts of that order are tried
(Breiman and others, 1984). For more classes every subset is tried, while there are few levels. Beyond that
they are ordered along the first principal component of their class proportions (Coppersmith, Hong and
Hosking, 1999), and the best cut is improved by moving single levels across.

The kernels share a matrix `cells` with one row for each level in the node: its weight, its size in rows, and
then its weight in each class, or the sum of its values. `branch` and `whole` are sums of such rows.
"""

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.growing.sample import Nodes, Sample

_WEIGHT, _SIZE, _OUTPUTS = 0, 1, 2  # columns of `cells`
_SLIVER = 1e-9  # a branch lighter than this proportion of its node is lost in the rounding of the sums
_POWER_STEPS = 8
_MAX_PASSES = 8


@kernel
def _x_log_x(x: float) -> float:
    return x * np.log(x) if x > 0 else 0.0


@kernel(inline="always")
def _gain(branch: np.ndarray, whole: np.ndarray, scale: np.ndarray, least: float, entropy: bool) -> float:
    """Return the gain of parting `branch` from `whole`, or 0 if a side is too small."""
    weight, low = whole[_WEIGHT], branch[_WEIGHT]
    high, gain = weight - low, 0.0
    if min(branch[_SIZE], whole[_SIZE] - branch[_SIZE]) >= least and min(low, high) > _SLIVER * weight:
        if entropy:
            gain = _x_log_x(weight) - _x_log_x(low) - _x_log_x(high)
            for k in range(_OUTPUTS, len(whole)):
                gain += _x_log_x(branch[k]) + _x_log_x(whole[k] - branch[k]) - _x_log_x(whole[k])
        else:
            for k in range(_OUTPUTS, len(whole)):
                excess = branch[k] * weight - whole[k] * low
                gain += scale[k] * excess * excess
            gain /= weight * low * high
    return gain


@kernel
def _move(cells: np.ndarray, level: int, sign: float, branch: np.ndarray) -> None:
    for k in range(len(branch)):
        branch[k] += sign * cells[level, k]


@kernel
def _try_all(
    cells: np.ndarray,
    sides: np.ndarray,
    branch: np.ndarray,
    whole: np.ndarray,
    scale: np.ndarray,
    least: float,
    entropy: bool,
    tolerance: float,
) -> float:
    """Visit the subsets in Gray code order, in which each differs from the last by one level."""
    best, chosen, subset = 0.0, 0, 0
    for step in range(1, 1 << (len(sides) - 1)):
        level = 0
        while not step >> level & 1:
            level += 1
        subset ^= 1 << level
        _move(cells, level, 1.0 if subset >> level & 1 else -1.0, branch)
        gain = _gain(branch, whole, scale, least, entropy)
        if gain > best + tolerance:
            best, chosen = gain, subset
    for level in range(len(sides)):
        sides[level] = 1 - (chosen >> level & 1)
    return best


@kernel
def _project(
    cells: np.ndarray, whole: np.ndarray, scale: np.ndarray, axis: np.ndarray, keys: np.ndarray
) -> None:
    """Give each level its place along the direction in which the levels' outputs vary most."""
    if len(whole) <= _OUTPUTS + 2:
        for level in range(len(keys)):
            keys[level] = cells[level, len(whole) - 1] / cells[level, _WEIGHT]
        return
    for k in range(_OUTPUTS, len(whole)):
        axis[k] = np.sin(float(k))  # any start will do that no pattern of classes is square to
    for _ in range(_POWER_STEPS):
        centre = norm = 0.0
        for k in range(_OUTPUTS, len(whole)):
            centre += axis[k] * whole[k] / whole[_WEIGHT]
        for level in range(len(keys)):
            along = 0.0
            for k in range(_OUTPUTS, len(whole)):
                along += axis[k] * cells[level, k]
            keys[level] = along / cells[level, _WEIGHT] - centre
            norm += abs(keys[level]) * cells[level, _WEIGHT]
        if not norm:
            return
        for k in range(_OUTPUTS, len(whole)):
            axis[k] = 0.0
        for level in range(len(keys)):
            pull = keys[level] / norm
            for k in range(_OUTPUTS, len(whole)):
                axis[k] += pull * scale[k] * cells[level, k]


@kernel
def _order_by(keys: np.ndarray, order: np.ndarray) -> None:
    """Shell's sort, with ties in level order. Numba's own sort would take seconds to compile."""
    for i in range(len(keys)):
        order[i] = i
    gap = len(keys)
    while gap > 1:
        gap = max(1, gap * 3 // 7)
        for i in range(gap, len(keys)):
            level, at = order[i], i
            while at >= gap:
                other = order[at - gap]
                if keys[other] < keys[level] or (keys[other] == keys[level] and other < level):
                    break
                order[at] = other
                at -= gap
            order[at] = level


@kernel
def _try_in_order(
    cells: np.ndarray,
    sides: np.ndarray,
    branch: np.ndarray,
    whole: np.ndarray,
    scale: np.ndarray,
    least: float,
    entropy: bool,
    tolerance: float,
    order: np.ndarray,
    passes: int,
) -> float:
    """Take the best cut of `order`, then move single levels across for up to `passes` passes."""
    best, cut = 0.0, -1
    for i in range(len(sides)):
        _move(cells, order[i], 1.0, branch)
        gain = _gain(branch, whole, scale, least, entropy)
        if gain > best + tolerance:
            best, cut = gain, i
    for i in range(len(sides)):
        sides[order[i]] = i > cut
        if passes and i > cut:
            _move(cells, order[i], -1.0, branch)
    for _ in range(passes):
        before = best
        for level in range(len(sides)):
            sign = 1.0 if sides[level] else -1.0
            _move(cells, level, sign, branch)
            gain = _gain(branch, whole, scale, least, entropy)
            if gain > best + tolerance:
                best, sides[level] = gain, 1 - sides[level]
            else:
                _move(cells, level, -sign, branch)
        if best == before:
            break
    return best


@kernel
def _tabulate(
    stretch: np.ndarray,
    sizes: np.ndarray,
    moments: np.ndarray,
    classes: np.ndarray,
    slots: np.ndarray,
    by_variance: bool,
    cells: np.ndarray,
    whole: np.ndarray,
) -> int:
    """Fill `cells` and `whole`, with class k in column `slots[k]`. Return the number of levels."""
    level, rank = -1, -1
    for entry in stretch:
        if entry < 0:
            break
        if entry >> 32 != rank:
            level, rank = level + 1, entry >> 32
            for k in range(len(whole)):
                cells[level, k] = 0.0
        row = entry & 0xFFFFFFFF
        cells[level, _WEIGHT] += moments[row, 0]
        cells[level, _SIZE] += sizes[row] if len(sizes) else 1.0
        if by_variance:
            cells[level, _OUTPUTS] += moments[row, 1]
        else:
            cells[level, slots[classes[row]]] += moments[row, 0]
    for k in range(len(whole)):
        whole[k] = 0.0
    for i in range(level + 1):
        _move(cells, i, 1.0, whole)
    return level + 1


@kernel
def _search(
    entries: np.ndarray,
    bounds: np.ndarray,
    asked: np.ndarray,
    widths: np.ndarray,
    least: np.ndarray,
    tolerance: np.ndarray,
    sizes: np.ndarray,
    moments: np.ndarray,
    totals: np.ndarray,
    classes: np.ndarray,
    by_variance: bool,
    entropy: bool,
    chi_square: bool,
    exact_levels: int,
    cells: np.ndarray,
    sums: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    sides: np.ndarray,
    slots: np.ndarray,
    gains: np.ndarray,
    marks: np.ndarray,
) -> None:
    for node in range(len(bounds)):
        start, width = bounds[node, 0], _OUTPUTS
        for k in range(totals.shape[1]):  # only the node's own classes get a column
            slots[k] = width
            width += totals[node, k] > 0
        width = _OUTPUTS + 1 if by_variance else width
        branch, whole, scale, axis = sums[0, :width], sums[1, :width], sums[2, :width], sums[3, :width]
        for j in range(len(entries)):
            if not widths[j] or (asked[node] != j and asked[node] != len(entries)):
                continue
            stretch = entries[j, start : bounds[node, 1]]
            n = _tabulate(stretch, sizes, moments, classes, slots, by_variance, cells, whole)
            if n < 2:
                continue
            for k in range(width):
                branch[k], scale[k] = 0.0, 1 / whole[k] if chi_square and whole[k] > 0 else 1.0
            limit, tie = least[node], tolerance[node]
            if n <= exact_levels:
                gains[node, j] = _try_all(cells, sides[:n], branch, whole, scale, limit, entropy, tie)
            else:
                _project(cells, whole, scale, axis, keys[:n])
                _order_by(keys[:n], order)
                passes = _MAX_PASSES * (totals.shape[1] > 2)
                gain = _try_in_order(
                    cells, sides[:n], branch, whole, scale, limit, entropy, tie, order, passes
                )
                gains[node, j] = gain
            level = 0
            for i in range(len(stretch)):
                level += i > 0 and stretch[i] >> 32 != stretch[i - 1] >> 32
                marks[j, start + i] = sides[level] if level < n else -1


def best_subsets(
    sample: Sample, nodes: Nodes, asked: np.ndarray, exact_levels: int, gains: np.ndarray
) -> None:
    """Search the unordered categories among the columns that are `asked`, as in `search`.

    Every subset is tried where a node holds at most `exact_levels` levels. Write each gain, and each
    entry's branch in `sample.marks`.
    """
    levels, outputs = min(int(sample.widths.max()), len(sample.table)), nodes.totals.shape[1]
    where = sample.entries, nodes.bounds, asked, sample.widths, nodes.least, nodes.tolerance
    rows = sample.sizes, sample.moments, nodes.totals, sample.classes
    chi_square = sample.impurity == "chi-square" and not sample.by_variance
    measure = sample.by_variance, sample.impurity == "entropy", chi_square, int(exact_levels)
    sums = np.empty((levels, _OUTPUTS + outputs)), np.empty((4, _OUTPUTS + outputs)), np.empty(levels)
    places = np.empty(levels, np.int64), np.empty(levels, np.int8), np.empty(outputs, np.int64)
    _search(*where, *rows, *measure, *sums, *places, gains, sample.marks)
