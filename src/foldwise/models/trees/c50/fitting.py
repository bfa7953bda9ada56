"""Fit C5.0: winnow the columns, grow and prune, make rules, and boost."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from foldwise.core.errors import InputError, check_whole
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.rules.cases import Cases, deal
from foldwise.models.trees.c50.arrays import Cells, Nodes, code_cells
from foldwise.models.trees.c50.growth import grow
from foldwise.models.trees.c50.predictor import ClassCosts, Committee, Member, PrunedTree
from foldwise.models.trees.c50.pruning import prune
from foldwise.models.trees.c50.rules import rules_of
from foldwise.models.trees.structure import LEAF, NO_TABLE, SPREAD, Detail, Trees

_PERFECT = 0.1  # with less weight wrong, there is nothing left to boost
_TIE = 1e-9


@dataclass(frozen=True)
class Settings:
    """`C50Classifier`'s parameters, but for the costs and the seed."""

    trials: int = 1
    rules: bool = False
    confidence_factor: float = 0.25
    min_cases: int = 2
    winnow: bool = False
    global_pruning: bool = True
    early_stopping: bool = True

    def __post_init__(self) -> None:
        check_whole("trials", self.trials, 1)
        check_whole("min_cases", self.min_cases, 1)
        factor: object = self.confidence_factor
        if not (isinstance(factor, Real) and 0 < float(factor) < 1):
            raise InputError(f"confidence_factor must lie between 0 and 1, such as 0.25; got {factor!r}.")


@dataclass(frozen=True, eq=False)
class TreeBuilder:
    """What all the trees of one fit share: tilted cases, and their cells."""

    cases: Cases
    cells: Cells
    costs: ClassCosts

    @classmethod
    def of(cls, cases: Cases, costs: ClassCosts) -> TreeBuilder:
        """Tilt the cases by the costs, and code them."""
        return cls(cases.weighted(cases.weights * costs.tilt[cases.y]), code_cells(cases), costs)

    def grow(self, settings: Settings) -> Nodes:
        """Grow an unpruned tree."""
        return grow(self.cells, self.cases.weights, self.cases.n_classes, settings.min_cases)

    def member(self, nodes: Nodes, settings: Settings) -> Member:
        """Prune a grown tree and, if the settings ask for it, turn it into rules."""
        tree = self.tree(nodes, settings)
        return rules_of(tree, self.cases, self.costs) if settings.rules else tree

    def tree(self, nodes: Nodes, settings: Settings) -> PrunedTree:
        """Prune a grown tree, and keep the nodes that can still be reached. Their counts are not tilted."""
        split, proba = prune(nodes, self.costs.loss, settings.confidence_factor, settings.global_pruning)
        reached = split[nodes.parent[: len(split)]]
        reached[0] = True
        kept, numbers = np.flatnonzero(reached), np.cumsum(reached, dtype=np.int32) - 1
        split, proba = split[kept], proba[kept]
        feature = np.where(split, nodes.feature[kept], LEAF)
        widths = np.append(self.cells.widths, np.int32(0))[feature]
        table = np.cumsum(widths, dtype=np.int32) - widths
        entries = np.repeat(nodes.table[kept] - table, widths) + np.arange(widths.sum())
        counts, label = nodes.counts[kept] / self.costs.tilt, self.costs.cheapest(proba).astype(np.int32)
        weight, places = counts.sum(axis=1), np.arange(len(kept), dtype=np.int32)
        trees = Trees(
            widths=self.cells.widths,
            roots=np.zeros(1, np.int32),
            feature=feature,
            threshold=np.where(split & (widths == 0), nodes.threshold[kept], np.nan),
            table=np.where(widths > 0, table, NO_TABLE),
            child=numbers[nodes.child[kept] * split],
            missing=np.full(len(kept), SPREAD, np.int16),
            output=places,
            tables=nodes.tables[entries],
            outputs=counts / weight[:, None],
            detail=Detail(nodes.branches[kept] * split, weight, weight - counts[places, label], label),
        )
        return PrunedTree(trees, proba)

    def losses(self, member: Member, x: Table | None = None) -> np.ndarray:
        """Return a member's loss on each case, from 0 to 1. `x` stands in for the cases' own rows."""
        labels = Committee((member,), self.costs).decide(
            np.exp(member.scores(self.cases.x if x is None else x))
        )
        return self.costs.loss[self.cases.y, labels]


def _winnowed(cases: Cases, costs: ClassCosts, settings: Settings, seed: int) -> Cases:
    """Blank the columns that a tree on half of the rows does not use, or does better without on the rest.

    All the columns stay if a tree on the remaining ones does worse.
    """
    rows = cases.distinct()
    if len(rows) < 2:
        return cases
    halves = deal(rows.y, rows.weights, 2, np.random.default_rng(seed))
    train, test = (TreeBuilder.of(rows.weighted(weights), costs) for weights in halves)

    def error(tree: PrunedTree, x: Table) -> float:
        return round(test.losses(tree, x) @ test.cases.weights, 6)

    tree = train.tree(train.grow(settings), settings)
    before, useless = error(tree, test.cases.x), np.ones(len(cases.x.columns), bool)
    for j in np.unique(tree.trees.feature)[1:]:
        useless[j] = error(tree, test.cases.without(np.arange(len(useless)) == j).x) < before
    train = TreeBuilder.of(rows.without(useless).weighted(halves[0]), costs)
    if useless.all() or error(train.tree(train.grow(settings), settings), test.cases.x) > before:
        return cases
    return cases.without(useless)


def _reweighted(weights: np.ndarray, losses: np.ndarray, original: np.ndarray, guessing: float) -> np.ndarray:
    """Move weight from the cases that a member got right to the others, in equal parts.

    Adding, where AdaBoost multiplies, keeps a few mislabelled rows from taking over. See Kuhn and Johnson,
    Applied Predictive Modeling (2013), chapter 14. `guessing` is the weight that a guess would get wrong:
    among many classes, a member that is mostly wrong may still be of use.
    """
    wrong, right, extra = losses @ weights, (1 - losses) @ weights, losses * original
    moved = max(right - wrong, guessing - wrong, 0) / 4
    return weights * (1 - (1 - losses) * moved / max(right, _TIE)) + extra * (moved / extra.sum())


def _rebalanced(weights: np.ndarray, original: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Give each class the total weight that it had at first."""
    return weights * np.bincount(y, original)[y] / np.bincount(y, weights)[y]


def _discounted(weights: np.ndarray, original: np.ndarray) -> np.ndarray:
    """Scale uneven weights down, halfway to their effective number, lest one heavy row pass for many."""
    return weights * np.sqrt(weights.sum() / (weights @ (weights / original)))


def _boost(work: TreeBuilder, settings: Settings) -> Iterator[Member]:
    """Yield one member a trial, until one is all but perfect, or no better than a guess."""
    original = weights = work.cases.weights
    guessing = original.sum() * (1 - 1 / max(work.cases.n_classes, 2) - _TIE)
    for trial in range(settings.trials):
        member = work.member(work.grow(settings), settings)
        if settings.trials == 1:
            yield member
            return
        losses = work.losses(member)
        wrong = losses @ weights
        if trial and settings.early_stopping and wrong >= guessing:
            return
        yield member
        if wrong < (_PERFECT if settings.early_stopping else _TIE):
            return
        weights = _reweighted(weights, losses, original, guessing)
        if np.ptp(work.costs.tilt):  # most mistakes are now cheap ones, whose gain would undo the costs
            weights = _rebalanced(weights, original, work.cases.y)
        work = replace(work, cases=work.cases.weighted(_discounted(weights, original)))


def tree_builder(
    x: Table, outcome: Outcome, settings: Settings, seed: int = 0, matrix: np.ndarray | None = None
) -> TreeBuilder:
    """Make ready to grow trees. Costs are `matrix[actual, predicted]`, and the seed is for winnowing."""
    cases = Cases.of(x, outcome)
    cases = cases.without(cases.identifiers())
    costs = ClassCosts.of(matrix, cases.class_weights())
    return TreeBuilder.of(_winnowed(cases, costs, settings, seed) if settings.winnow else cases, costs)


def fit_c50(builder: TreeBuilder, settings: Settings) -> Committee:
    """Fit a tree, a rule set, or a boosted committee of either. Fewer trials give its first members."""
    return Committee(tuple(_boost(builder, settings)), builder.costs)
