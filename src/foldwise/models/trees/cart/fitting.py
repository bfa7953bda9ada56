"""Grow a CART tree, and rank its splits for exact weakest-link pruning."""

import math
from dataclasses import dataclass

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.errors import InputError, check_number, check_whole
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.trees.cart.costs import CostsAndPriors
from foldwise.models.trees.growing.growth import GrowerSettings, Growth, grow
from foldwise.models.trees.growing.sample import Limits, Nodes, Sample
from foldwise.models.trees.growing.sorting import hide_columns
from foldwise.models.trees.growing.splitting import Picks, pick, search
from foldwise.models.trees.nesting import Nested
from foldwise.models.trees.settings import TreeSettings
from foldwise.models.trees.structure import LEAF, STOP, Trees

_NOTHING = 1e-13  # a gain below this proportion of the root's risk is rounding
SAME = 1e-9  # strengths closer than this proportion of themselves are equal but for rounding


@kernel
def _meld(a: int, b: int, ratio: np.ndarray, left: np.ndarray, right: np.ndarray) -> int:
    """Join two heaps, each -1 if empty, and return the top."""
    if a < 0 or b < 0:
        return max(a, b)
    if ratio[a] < ratio[b]:
        a, b = b, a
    top = a
    while b >= 0:
        rest, right[a] = right[a], left[a]
        if rest < 0 or ratio[rest] < ratio[b]:
            rest, b = b, rest
        left[a] = rest
        a = rest
    return top


@kernel
def _best_ratios(
    inner: np.ndarray, child: np.ndarray, risk: np.ndarray, figures: np.ndarray, links: np.ndarray
) -> None:
    ratio, gain, splits, left, right = figures[0], figures[1], figures[2], links[0], links[1]
    for node in range(len(inner) - 1, -1, -1):
        if not inner[node]:
            continue
        low, high = np.int64(child[node]), child[node] + 1
        gain[node], splits[node] = risk[node] - risk[low] - risk[high], 1.0
        top = _meld(low if inner[low] else -1, high if inner[high] else -1, ratio, left, right)
        while top >= 0 and ratio[top] * splits[node] > gain[node]:
            gain[node] += gain[top]
            splits[node] += splits[top]
            top = _meld(left[top], right[top], ratio, left, right)
        ratio[node], left[node] = gain[node] / splits[node], top


def weakest_links(trees: Trees, risk: np.ndarray, unit: np.ndarray | float) -> Nested:
    """Give each split the penalty at which it is pruned, as a multiple of `unit`, which may vary by node."""
    figures, links = np.zeros((3, len(risk))), np.full((2, len(risk)), -1, np.int64)
    _best_ratios(trees.feature != LEAF, trees.child, np.ascontiguousarray(risk), figures, links)
    strength = figures[0] / unit
    strength[strength < _NOTHING] = 0.0
    values, places = np.unique(strength, return_inverse=True)
    new = np.append(True, np.diff(values) > SAME * values[1:])
    return Nested.of(trees, values[new][new.cumsum() - 1][places])


def bar_for(cp: float) -> float:
    """Return the strength that a split must exceed to survive `cp`. One that just equals it is pruned."""
    return cp + SAME * abs(cp) / 2


def sequence(nested: Nested, risk: np.ndarray, cp: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List one tree's optimal subtrees, from its root to the one for `cp`.

    Return the least penalty at which each is optimal, its number of splits, and its risk.
    """
    splits = np.flatnonzero(nested.strength > bar_for(cp))
    values, places, counts = np.unique(-nested.strength[splits], return_inverse=True, return_counts=True)
    low = nested.trees.child[splits]
    gains = np.bincount(places, risk[splits] - risk[low] - risk[low + 1], len(values))
    risks = np.maximum(risk[0] - np.append(0.0, gains.cumsum()), 0.0)
    return np.append(-values, cp), np.append(0, counts.cumsum()), risks


@dataclass(frozen=True)
class CARTSettings(TreeSettings):
    """The controls of rpart, under the names that `CARTClassifier` describes."""

    max_depth: int | None = 30
    max_surrogates: int = 5
    cp: float = 0.01
    criterion: str | None = None
    max_competitors: int = 0
    max_levels: int | None = None
    weights_as_rows: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("cp", self.cp, -1, math.inf)
        check_whole("max_competitors", self.max_competitors, 0)
        if self.max_levels is not None:
            check_whole("max_levels", self.max_levels, 2)


@dataclass(frozen=True, eq=False)
class Grown:
    """Trees as grown, each node's loss as a leaf, and each split's strength as a value of cp."""

    growth: Growth
    risk: np.ndarray
    nested: Nested


def sample_for(table: Table, outcome: Outcome, settings: CARTSettings, costs: CostsAndPriors) -> Sample:
    """Sort a table whose rows all have some weight."""
    known = ("gini", "entropy", "information", "log_loss") if outcome.n_classes else ("squared_error",)
    if settings.criterion is not None and settings.criterion not in known:
        raise InputError(
            f"criterion must be {' or '.join(map(repr, known[:2]))}; got {settings.criterion!r}."
        )
    squares = settings.criterion in (None, known[0])
    sample = Sample.of(
        table, outcome, "squares" if squares else "entropy", settings.weights_as_rows, costs.emphasis
    )
    if settings.max_levels is not None:
        hide_columns(sample.entries, sample.widths > settings.max_levels)
    return sample


class _Chooser:
    """Picks the splits that gain most, in the nodes where a split could survive pruning."""

    def __init__(
        self, sample: Sample, settings: CARTSettings, costs: CostsAndPriors, risk_per_weight: float | None
    ) -> None:
        self.risks: list[np.ndarray] = []  # for each level so far
        self.units: list[np.ndarray] = []
        self._sample, self._cp, self._costs, self._risk_per_weight = (
            sample,
            settings.cp,
            costs,
            risk_per_weight,
        )
        self._n_picks = min(1 + settings.max_competitors, len(sample.widths))
        # For regression or two classes, the order of the levels' means holds the best subset.
        self._exact_levels = settings.exact_levels if len(costs.tilt) > 2 else 0
        self._margin = np.empty(0)

    def __call__(self, nodes: Nodes, parents: np.ndarray, cuts: np.ndarray) -> Picks:
        risk = room = self._costs.risk(nodes)
        if len(parents):
            parents = parents.repeat(2)
            unit, room = self.units[-1][parents], np.minimum(risk, self._margin[parents])
        else:
            unit = risk if self._risk_per_weight is None else self._risk_per_weight * nodes.totals.sum(axis=1)
            unit = np.where(unit > 0, unit, 1.0)
        self.risks.append(risk)
        self.units.append(unit)
        # No subtree gains more than its root's whole risk, and each split on the way down must be paid for.
        self._margin = room - self._cp * unit
        asked = np.where(nodes.eligible & (self._margin > 0), cuts.shape[1], -1)
        return pick(
            search(self._sample, nodes, asked, self._exact_levels, cuts), nodes.tolerance, self._n_picks
        )


def grow_cart(
    sample: Sample,
    settings: CARTSettings,
    costs: CostsAndPriors,
    gaps: np.ndarray | None = None,
    risk_per_weight: float | None = None,
) -> Grown:
    """Grow each tree of a sample as far as a split could survive `settings.cp`.

    Parameters
    ----------
    gaps : ndarray, optional
        As in `GrowerSettings`.
    risk_per_weight : float, optional
        A tree's cp is measured in units of this times its weight, and by default of its own root's risk.
    """
    choose = _Chooser(sample, settings, costs, risk_per_weight)
    limits = Limits(float(settings.min_samples_split), float(settings.least_leaf))
    growth = grow(
        sample, GrowerSettings(limits, settings.deepest, settings.max_surrogates, True, STOP, gaps), choose
    )
    if sample.by_variance and len(costs.tilt):
        growth.tests.merit[:] *= 2  # the Gini index is twice the variance of classes 0 and 1
    risk, unit = np.concatenate(choose.risks), np.concatenate(choose.units)
    trees = growth.trees(*costs.outputs(growth.nodes))
    return Grown(growth, risk, weakest_links(trees, risk, unit))
