"""Fit C5.0: winnow the columns, grow and prune, make rules, and boost."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from foldwise.core.errors import InputError, check_whole
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.rules.cases import Cases, deal
from foldwise.models.trees.c50.arrays import Cells, Groups, Nodes, Scan, code_cells
from foldwise.models.trees.c50.kernels import MAX_LEVELS, grow_nodes
from foldwise.models.trees.c50.predictor import ClassCosts, Committee, Member, PrunedTree
from foldwise.models.trees.c50.pruning import prune
from foldwise.models.trees.c50.rules import rules_of
from foldwise.models.trees.structure import LEAF, NO_TABLE, SPREAD, Detail, Trees

_CHOICE = 1.5  # what a test pays at least, in multiples of the information that names its column
_LARGE = 3000  # cases from which it pays that in full
_PERFECT = 0.1  # with less weight wrong, there is nothing left to boost
_TIE = 1e-9


def _scan(cells: Cells, weights: np.ndarray, n_classes: int) -> Scan:
    n = len(weights) + 1
    # Thresholds and groupings pay for their number, but a yes/no column would pay nothing, and among many
    # one always gains by chance. Pruning leaves hundreds of such tests in a large tree.
    least_penalty = _CHOICE * math.log(max(len(cells.widths), 1)) * min(1.0, float(weights.sum()) / _LARGE)
    return Scan(
        least_penalty=least_penalty,
        first_weights=weights,
        sums=np.zeros(n),
        words=np.zeros(n // 64 + 1, np.uint64),
        pages=np.zeros(n // 4096 + 1, np.uint64),
        branch=np.empty(n, np.int32),
        **{name: np.empty(n, np.uint32) for name in ("found", "label")},
        **{name: np.empty(n) for name in ("value", "weight")},
        **{name: np.empty(n_classes) for name in ("known", "left", "term", "inverse")},
        **{name: np.empty(len(cells.widths)) for name in ("gain", "ratio")},
    )


def _groups(cells: Cells, n_classes: int) -> Groups:
    n = max(MAX_LEVELS, n_classes) + 1
    return Groups(
        of_level=np.empty(cells.widths.max(initial=0), np.int64),
        **{name: np.empty(n, np.int64) for name in ("seat", "owner", "branch")},
        size=np.empty(n),
        information=np.empty(n),
        counts=np.empty((n, n_classes)),
        loss=np.empty((n, n)),
    )


def _root(cells: Cells, weights: np.ndarray, n_classes: int) -> Nodes:
    n, buffers = len(weights), len(weights) // 2 + 64
    nodes = Nodes(
        used=np.array([1, 0, 1], np.int64),
        feature=np.full(buffers, -1, np.int32),
        threshold=np.zeros(buffers),
        counts=np.zeros((buffers, n_classes)),
        **{name: np.zeros(buffers, np.int32) for name in ("table", "child", "branches", "parent", "tables")},
        **{name: np.zeros(buffers, np.int64) for name in ("low", "high", "waiting")},
        rows=np.empty(3 * n + 64, np.uint32),
        weights=np.empty(3 * n + 64),
    )
    nodes.counts[0], nodes.high[0] = np.bincount(cells.y, weights, n_classes), n
    nodes.rows[:n], nodes.weights[:n] = np.arange(n), weights
    return nodes


def _enlarged(nodes: Nodes, groups: Groups) -> Nodes:
    """Double the arrays that have run short."""
    if nodes.used[0] + len(groups.size) > len(nodes.feature):
        names = Nodes._fields[1 : Nodes._fields.index("tables")]
    elif nodes.used[1] + len(groups.of_level) > len(nodes.tables):
        names = ("tables",)
    else:
        names = ("rows", "weights")
    return nodes._replace(**{name: np.concatenate([getattr(nodes, name)] * 2) for name in names})


def grow(cells: Cells, weights: np.ndarray, n_classes: int, min_cases: float) -> Nodes:
    """Grow a tree until no test gains anything. Each test sends `min_cases` down two branches or more."""
    scan, groups = _scan(cells, weights, n_classes), _groups(cells, n_classes)
    nodes = _root(cells, weights, n_classes)
    while nodes.used[2]:
        if not grow_nodes(cells, nodes, float(min_cases), scan, groups):
            nodes = _enlarged(nodes, groups)
    return nodes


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
