"""Grow a CART tree, and rank its splits for pruning."""

import math
from dataclasses import dataclass

import numpy as np

from foldwise.core.errors import InputError, check_number, check_whole
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.trees.cart.costs import CostsAndPriors
from foldwise.models.trees.cart.pruning import weakest_links
from foldwise.models.trees.growing.growth import GrowerSettings, Growth, grow
from foldwise.models.trees.growing.sample import Limits, Nodes, Sample
from foldwise.models.trees.growing.sorting import hide_columns
from foldwise.models.trees.growing.splitting import Picks, pick, search
from foldwise.models.trees.nesting import Nested
from foldwise.models.trees.settings import TreeSettings
from foldwise.models.trees.structure import STOP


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
