"""The tables that describe a CART tree: its cp table, its competing splits and its importances."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise._numba.jit import kernel
from foldwise.core.table import Column
from foldwise.models.rules.conditions import condition_text
from foldwise.models.trees.cart.costs import CostsAndPriors
from foldwise.models.trees.cart.fitting import CARTSettings, Grown, grow_cart, sequence
from foldwise.models.trees.descent import detail_of, end_nodes
from foldwise.models.trees.display import branch_condition
from foldwise.models.trees.growing.sample import Sample
from foldwise.models.trees.growing.splitting import Tests
from foldwise.models.trees.nesting import Nested

Fold = tuple[np.ndarray, np.ndarray]  # bool masks of the training rows and of the test rows

_TOGETHER = 1 << 20  # cells of the folds that grow in one pass, which spares small tables its overhead
_COLUMNS = ("node", "role", "column", "condition", "improvement", "agreement", "adjusted")


def random_folds(y: np.ndarray, stratified: bool, count: int, seed: int) -> list[Fold]:
    """Deal the rows into `count` folds, or one a row if there are fewer rows."""
    order = np.random.default_rng(seed).permutation(len(y))
    if stratified:
        order = order[np.argsort(y[order], kind="stable")]
    numbers = np.empty(len(y), np.int64)
    numbers[order] = np.arange(len(y)) % count
    return [(numbers != fold, numbers == fold) for fold in range(min(count, len(y)))]


def cp_table(
    grown: Grown, sample: Sample, settings: CARTSettings, costs: CostsAndPriors, folds: Sequence[Fold]
) -> dict[str, np.ndarray]:
    """Tabulate one tree's subtrees. `sample` holds its rows, unused, if there are `folds`.

    Errors are relative to the root's. Without folds, the cross-validated ones are NaN.
    """
    cp, splits, risks = sequence(grown.nested, grown.risk, settings.cp)
    cv_error = cv_se = np.full(len(cp), np.nan)
    root = grown.risk[0]
    folds = [(train, test) for train, test in folds if train.any() and test.any()]
    if folds and root > 0:
        weight = sample.weights.sum()
        mean, variance = _cross_validate(sample, settings, costs, folds, _typical(cp), root / weight)
        cv_error, cv_se = mean * weight / root, np.sqrt(variance) * weight / root
    error = risks / root if root > 0 else np.ones(len(cp))
    return {"cp": cp, "splits": splits, "error": error, "cv_error": cv_error, "cv_se": cv_se}


def _typical(cp: np.ndarray) -> np.ndarray:
    """Return the geometric middle of the range of cp in which each subtree is optimal."""
    return np.append(np.inf, np.where(cp[1:] < 0, cp[1:], np.sqrt(np.abs(cp[1:] * cp[:-1]))))


def _cross_validate(
    sample: Sample,
    settings: CARTSettings,
    costs: CostsAndPriors,
    folds: Sequence[Fold],
    bars: np.ndarray,
    risk_per_weight: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean loss of a test row at each bar, and the variance of that mean."""
    # The folds need grow no further than the lowest bar.
    settings = replace(settings, cp=float(bars[-1]), max_competitors=0)
    values, sums = sample.table.values, np.zeros((2, len(bars)))
    gaps, step = np.isnan(values).any(axis=0), max(1, _TOGETHER // values.size)
    for first in range(0, len(folds), step):
        trains, tests = zip(*folds[first : first + step], strict=True)
        nested = grow_cart(sample.subsets(np.array(trains)), settings, costs, gaps, risk_per_weight).nested
        trees, rows = np.nonzero(tests)
        ends = end_nodes(nested.trees, sample.table.take(rows).values, trees)
        sums += _summed_losses(nested, sample, costs, rows, ends, bars)
    times_tested = np.sum([test for _, test in folds], axis=0)
    mean, square = sums / (sample.weights @ times_tested)
    # A row that is tested many times is still one row, and unless they count as rows, weights add none.
    weights = sample.weights[times_tested > 0]
    rows_worth = weights.sum() if len(sample.sizes) else weights.sum() ** 2 / (weights @ weights)
    return mean, np.maximum(square - mean**2, 0.0) / rows_worth


@kernel
def _climb(
    ends: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    parent: np.ndarray,
    appears: np.ndarray,
    prediction: np.ndarray,
    loss: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Each node on a row's path answers for a run of bars. Mark where each run starts and where it ends."""
    for row in range(len(ends)):
        node, until = np.int64(ends[row]), len(changes) - 1
        while until:
            since = appears[node]
            if since < until:
                cost = (
                    loss[int(y[row]), int(prediction[node])]
                    if len(loss)
                    else (y[row] - prediction[node]) ** 2
                )
                changes[since, 0] += weights[row] * cost
                changes[until, 0] -= weights[row] * cost
                changes[since, 1] += weights[row] * cost * cost
                changes[until, 1] -= weights[row] * cost * cost
            node, until = parent[node], since


def _summed_losses(
    nested: Nested,
    sample: Sample,
    costs: CostsAndPriors,
    rows: np.ndarray,
    ends: np.ndarray,
    bars: np.ndarray,
) -> np.ndarray:
    """Sum the loss and its square for rows that reach the nodes `ends`, under each of the falling `bars`."""
    trees, changes = nested.trees, np.zeros((len(bars) + 1, 2))
    appears = np.searchsorted(-bars, -nested.strength[nested.parent], side="right")
    appears[trees.roots] = 0
    prediction = np.array(detail_of(trees).label if len(costs.tilt) else trees.outputs[:, 0], np.float64)
    loss = np.ascontiguousarray(costs.loss * costs.tilt[:, None])
    _climb(ends, sample.y[rows], sample.weights[rows], nested.parent, appears, prediction, loss, changes)
    return changes.cumsum(axis=0)[:-1].T


def _agreements(grown: Grown) -> tuple[np.ndarray, np.ndarray]:
    """Return each surrogate's agreement: among all rows, and beyond that of the larger branch."""
    spares = grown.growth.spares
    sent = np.where(grown.growth.sent > 0, grown.growth.sent, 1.0)  # a leaf sends nothing
    total, majority = sent.sum(axis=1, keepdims=True), sent.max(axis=1, keepdims=True)
    return spares.merit / total, (spares.merit - majority) / sent.min(axis=1, keepdims=True)


def importances(grown: Grown, bar: float) -> np.ndarray:
    """Sum each column's improvements as a split and, times its adjusted agreement, as a surrogate."""
    tests, spares, split = grown.growth.tests, grown.growth.spares, grown.nested.strength > bar
    total, improvement = np.zeros(len(grown.growth.widths)), tests.merit[:, :1]
    np.add.at(total, tests.feature[split, 0], improvement[split, 0])
    used = split[:, None] & (spares.feature >= 0)
    np.add.at(total, spares.feature[used], (improvement * _agreements(grown)[1])[used])
    return total


def split_table(grown: Grown, bar: float, columns: Sequence[Column]) -> pd.DataFrame:
    """List the split, the competitors and the surrogates of each node of the tree cut at `bar`."""
    return pd.DataFrame(list(_split_lines(grown, bar, columns)), columns=_COLUMNS)


def _split_lines(grown: Grown, bar: float, columns: Sequence[Column]) -> Iterator[tuple[Any, ...]]:
    tests, spares, nested = grown.growth.tests, grown.growth.spares, grown.nested
    agreement, adjusted = _agreements(grown)
    numbers = nested.kept(bar).cumsum() - 1

    def words(found: Tests, at: tuple[np.intp, np.intp]) -> tuple[str, str]:
        j, branch = found.feature[at], int(found.flipped[at])
        condition = branch_condition(nested.trees, j, found.threshold[at], found.table[at], branch)
        return columns[j].name, condition_text(condition, columns)

    for node in np.flatnonzero(nested.strength > bar):
        for place in np.flatnonzero(tests.feature[node] >= 0):
            role, at = "competitor" if place else "split", (node, place)
            yield numbers[node], role, *words(tests, at), tests.merit[at], np.nan, np.nan
        for place in np.flatnonzero(spares.feature[node] >= 0):
            at = node, place
            figures = np.nan, agreement[at], adjusted[at]
            yield numbers[node], "surrogate", *words(spares, at), *figures
