"""Grow a conditional inference tree: test every column, then split on the most significant."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.core.validation import check_number, check_whole
from foldwise.models.trees.ctree.independence import quadratic_statistics
from foldwise.models.trees.growing.growth import GrowerSettings, grow
from foldwise.models.trees.growing.sample import Limits, Nodes, Sample, are_whole
from foldwise.models.trees.growing.splitting import Picks, pick, search
from foldwise.models.trees.nesting import Nested
from foldwise.models.trees.settings import TreeSettings

_TINY = 1e-154  # p-values below this are not told apart, and the larger statistic wins
_SAME = 1e-10  # p-values whose logarithms are this close, relatively, are equal but for rounding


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
    """Grow a tree on rows that all have some weight. `cut(-alpha)` gives the tree for a smaller alpha.

    Whole-number weights are counts of rows. Others are scaled to add up to their effective number of rows,
    so that their size cannot make a test significant.
    """
    weights = outcome.row_weights
    if not are_whole(weights):
        outcome = replace(outcome, weights=weights * (weights.sum() / (weights @ weights)))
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
