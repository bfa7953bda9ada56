"""Permutation tests of independence between each column and the outcome, within each node.

Hothorn, Hornik and Zeileis's quadratic statistic has closed forms for these columns and outcomes. With n
the weight of the rows that have the column, it is (n - 1) times:

                 values                          classes
    number       the squared correlation          the proportion of the number's variance between classes
    category     the proportion of variance between    Pearson's chi-square over n
                 levels

An ordered category is the number of its level. So no covariance matrix is formed or inverted.
"""

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.growing.sample import Nodes, Sample

_FLAT = 1e-12  # an outcome whose variance is below this proportion of the node's is constant but for rounding


@kernel
def _with_numbers(
    stretch: np.ndarray, column: np.ndarray, unordered: bool, moments: np.ndarray
) -> tuple[float, int]:
    weight = total = squares = between = x_total = x_squares = products = level_weight = level_total = 0.0
    origin, levels = column[stretch[len(stretch) // 2] & 0xFFFFFFFF], 0
    shrink = 1 / (column[stretch[-1] & 0xFFFFFFFF] - column[stretch[0] & 0xFFFFFFFF])
    for i in range(len(stretch)):
        row = stretch[i] & 0xFFFFFFFF
        w, wy = moments[row, 0], moments[row, 1]
        weight += w
        total += wy
        squares += wy * wy / w
        if unordered:
            level_weight += w
            level_total += wy
            if i + 1 == len(stretch) or (stretch[i] ^ stretch[i + 1]) >> 32:
                between += level_total * level_total / level_weight
                levels, level_weight, level_total = levels + 1, 0.0, 0.0
        else:
            x = (column[row] - origin) * shrink
            x_total += w * x
            x_squares += w * x * x
            products += wy * x
    spread = squares - total * total / weight
    if not spread > _FLAT * squares:
        return 0.0, 0
    if unordered:
        return (weight - 1) * (between - total * total / weight) / spread, levels - 1
    covariance = products - x_total * total / weight
    return (weight - 1) * covariance * covariance / (spread * (x_squares - x_total * x_total / weight)), 1


@kernel
def _with_classes(
    stretch: np.ndarray,
    column: np.ndarray,
    unordered: bool,
    moments: np.ndarray,
    classes: np.ndarray,
    totals: np.ndarray,
    sums: np.ndarray,
) -> tuple[float, int]:
    origin = column[stretch[len(stretch) // 2] & 0xFFFFFFFF]
    shrink = 1 / (column[stretch[-1] & 0xFFFFFFFF] - column[stretch[0] & 0xFFFFFFFF])
    weight = total = squares = between = 0.0
    for k in range(len(totals)):
        totals[k], sums[k] = 0.0, 0.0
    for entry in stretch:
        row = entry & 0xFFFFFFFF
        totals[classes[row]] += moments[row, 0]
        if not unordered:
            x = (column[row] - origin) * shrink
            sums[classes[row]] += moments[row, 0] * x
            squares += moments[row, 0] * x * x
    freedom = -1
    for k in range(len(totals)):
        if totals[k] > 0:
            freedom += 1
            weight += totals[k]
            total += sums[k]
            between += sums[k] * sums[k] / totals[k]
    if not unordered:
        mean_part = total * total / weight
        return (weight - 1) * (between - mean_part) / (squares - mean_part), freedom
    start, levels = 0, 0
    while start < len(stretch):
        end, level_weight = start, 0.0
        while end < len(stretch) and stretch[end] >> 32 == stretch[start] >> 32:
            row = stretch[end] & 0xFFFFFFFF
            sums[classes[row]] += moments[row, 0]
            level_weight += moments[row, 0]
            end += 1
        for k in range(len(totals)):
            if sums[k]:
                between += sums[k] * sums[k] / (totals[k] * level_weight)
                sums[k] = 0.0
        start, levels = end, levels + 1
    return (weight - 1) * (between - 1), (levels - 1) * freedom


@kernel
def _test(
    entries: np.ndarray,
    bounds: np.ndarray,
    eligible: np.ndarray,
    columns: np.ndarray,
    widths: np.ndarray,
    moments: np.ndarray,
    classes: np.ndarray,
    by_variance: bool,
    work: np.ndarray,
    statistic: np.ndarray,
    freedom: np.ndarray,
) -> None:
    for node in range(len(bounds)):
        if not eligible[node]:
            continue
        for j in range(len(entries)):
            start, end = bounds[node, 0], bounds[node, 1]
            while end > start and entries[j, end - 1] < 0:
                end -= 1
            if end == start or entries[j, start] >> 32 == entries[j, end - 1] >> 32:
                continue
            stretch, unordered = entries[j, start:end], widths[j] > 0
            if by_variance:
                value, degrees = _with_numbers(stretch, columns[j], unordered, moments)
            else:
                value, degrees = _with_classes(
                    stretch, columns[j], unordered, moments, classes, work[0], work[1]
                )
            statistic[node, j], freedom[node, j] = max(value, 0.0), degrees


def quadratic_statistics(sample: Sample, nodes: Nodes) -> tuple[np.ndarray, np.ndarray]:
    """Return the statistics (n_nodes, n_columns) of one tree, and their chi-square degrees of freedom.

    There are none where a node is not eligible, or the column or the outcome is constant.
    """
    shape = len(nodes.bounds), len(sample.widths)
    found = np.zeros(shape), np.zeros(shape)
    rows = sample.columns, sample.widths, sample.moments, sample.classes, sample.by_variance
    _test(sample.entries, nodes.bounds, nodes.eligible, *rows, np.empty((2, nodes.totals.shape[1])), *found)
    return found
