"""Grow a conditional inference tree: test every column, then split on the most significant.

Hothorn, Hornik and Zeileis's quadratic statistic has closed forms for these columns and outcomes. With n
the weight of the rows that have the column, it is (n - 1) times:

                 regression                       classes
    number       the squared correlation          the part of the number's variance between classes
    category     the part of variance between     Pearson's chi-square over n
                 levels

An ordered category is the number of its level. So no covariance matrix is formed or inverted.
"""

from dataclasses import dataclass

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.errors import InputError, check_number, check_whole
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.trees.growing.growth import GrowerSettings, grow
from foldwise.models.trees.growing.sample import Limits, Nodes, Sample
from foldwise.models.trees.growing.splitting import Picks, pick, search
from foldwise.models.trees.nesting import Nested
from foldwise.models.trees.settings import TreeSettings

_FLAT = 1e-12  # an outcome whose variance is below this proportion of the node's is constant but for rounding
_TINY = 1e-154  # p-values below this are not told apart, and the larger statistic wins
_SAME = 1e-10  # p-values whose logarithms are this close, relatively, are equal but for rounding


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


@dataclass(frozen=True)
class CTreeSettings(TreeSettings):
    """The controls of partykit, under the names that `ConditionalTreeClassifier` describes."""

    min_samples_leaf: int | None = 7
    alpha: float = 0.05
    adjust: bool = True
    min_leaf_share: float = 0.01
    split_tries: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("alpha", self.alpha, 0, 1)
        check_number("min_leaf_share", self.min_leaf_share, 0, 0.5)
        check_whole("split_tries", self.split_tries, 1)
        if not isinstance(self.adjust, bool | np.bool_):
            raise InputError(f"adjust must be True or False; got {self.adjust!r}.")


def _p_values(statistic: np.ndarray, freedom: np.ndarray, adjust: bool) -> np.ndarray:
    """Return each test's p-value, or 1 where there is no test. Šidák's adjustment covers a node's tests."""
    from scipy.special import chdtrc  # here, so that predicting does not wait for it

    tested = freedom > 0
    p = np.ones(statistic.shape)
    p[tested] = chdtrc(freedom[tested], statistic[tested])
    if not adjust:
        return p
    with np.errstate(divide="ignore"):
        return -np.expm1(np.maximum(tested.sum(axis=1, keepdims=True), 1) * np.log1p(-p))


def _choose(sample: Sample, settings: CTreeSettings, nodes: Nodes, cuts: np.ndarray) -> Picks:
    """Pick each node's most significant column that has a large enough split, with its p-value."""
    statistic, freedom = quadratic_statistics(sample, nodes)
    p = _p_values(statistic, freedom, settings.adjust)
    evidence = (-np.log(np.maximum(p, _TINY)) + statistic * (p < _TINY)) * (p < settings.alpha)
    tries = pick(evidence, _SAME * evidence.max(axis=1), min(settings.split_tries, p.shape[1])).feature
    chosen = np.full(len(p), -1, np.int32)
    for columns in tries.T:
        asked = np.where(chosen < 0, columns, -1).astype(np.int64)
        if asked.max() >= 0:
            found = search(sample, nodes, asked, settings.exact_levels, cuts).any(axis=1)
            chosen[found] = columns[found]
    return Picks(chosen[:, None], np.where(chosen < 0, np.nan, p[np.arange(len(p)), chosen])[:, None])


def grow_ctree(table: Table, outcome: Outcome, settings: CTreeSettings) -> Nested:
    """Grow a tree on rows that all have some weight. `cut(-alpha)` gives the tree for a smaller alpha."""
    sample = Sample.of(table, outcome, "chi-square", weights_as_rows=True)
    limits = Limits(
        float(settings.min_samples_split), float(settings.least_leaf), float(settings.min_leaf_share)
    )
    growing = GrowerSettings(limits, settings.deepest, settings.max_surrogates, midway=False, even=0)
    growth = grow(sample, growing, lambda nodes, _, cuts: _choose(sample, settings, nodes, cuts))
    totals, p_value = growth.nodes.totals, growth.tests.merit[:, 0].copy()
    outputs = (
        totals / totals.sum(axis=1, keepdims=True) if outcome.n_classes else growth.nodes.mean[:, None].copy()
    )
    return Nested.of(growth.trees(outputs, outputs.argmax(axis=1), p_value), -p_value)
