"""The loop over levels. Each kernel call covers one level of every tree in the sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.models.trees.growing.sample import Limits, Nodes, Sample, summarise
from foldwise.models.trees.growing.sorting import partition
from foldwise.models.trees.growing.splitting import Picks, Tests, TestWriter, pick
from foldwise.models.trees.growing.surrogates import mimic, route, route_the_rest
from foldwise.models.trees.structure import LEAF, Detail, Surrogates, Trees

Chooser = Callable[[Nodes, np.ndarray, np.ndarray], Picks]
"""Given a level's nodes, the places of their parents in the level above, and `cuts` to fill: pick columns.

Each parent is listed once, for its two children, and the roots have none.
"""


@dataclass(frozen=True, eq=False)
class GrowerSettings:
    """How a learner grows, apart from its choice of splits.

    Attributes
    ----------
    midway : bool
        Whether a cut lies half way between two values, or at the lower.
    even : int
        Where a row goes that nothing places, if the branches are equally large: 0, or `STOP`.
    gaps : bool ndarray of shape (n_columns,), optional
        The columns in which any row that will ever meet the tree has a missing value. If given, surrogates
        that could never be used are not sought.
    """

    limits: Limits
    max_depth: float
    max_surrogates: int
    midway: bool
    even: int
    gaps: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Growth:
    """Grown trees, with the roots first.

    The first of a node's `tests` is its split, and `sent` (n_nodes, 2) is the weight that the split itself
    sent down each branch. The merit of one of its `spares`, or surrogates, is the weight that agrees.
    """

    nodes: Nodes
    tests: Tests
    spares: Tests
    sent: np.ndarray
    widths: np.ndarray
    tables: np.ndarray
    even: int

    def trees(self, outputs: np.ndarray, label: np.ndarray, p_value: np.ndarray | None = None) -> Trees:
        """Return the trees, given each node's outputs and class."""
        tests, totals = self.tests, self.nodes.totals
        feature, threshold, table = (a[:, 0].copy() for a in (tests.feature, tests.threshold, tests.table))
        inner, nodes = feature != LEAF, np.arange(len(feature), dtype=np.int32)
        n_roots = len(nodes) - 2 * np.count_nonzero(inner)
        child, missing = np.zeros(len(nodes), np.int32), np.zeros(len(nodes), np.int16)
        lead = self.nodes.size[n_roots + 1 :: 2] - self.nodes.size[n_roots::2]
        child[inner], missing[inner] = nodes[n_roots::2], np.where(lead, lead > 0, self.even)
        weight = totals.sum(axis=1)
        error = self.nodes.squares if totals.shape[1] == 1 else weight - totals[nodes, label]
        branches = 2 * inner.astype(np.int32)
        detail = Detail(branches, weight, error, label.astype(np.int32), p_value, self._surrogates())
        splits = feature, threshold, table, child, missing
        return Trees(self.widths, nodes[:n_roots], *splits, nodes, self.tables, outputs, detail)

    def _surrogates(self) -> Surrogates:
        feature, _, *tests = self.spares
        found, start = feature >= 0, np.zeros(len(feature) + 1, np.int32)
        start[1:] = found.sum(axis=1).cumsum()
        return Surrogates(start, *(array[found] for array in (feature, *tests)))


class _Splitter:
    """Applies a level's splits: writes them down, finds their surrogates, and gives each row its `side`."""

    def __init__(self, sample: Sample, settings: GrowerSettings) -> None:
        self.writer, self.side = TestWriter(sample, settings.midway), np.empty(len(sample.y), np.int8)
        self._sample, self._even = sample, settings.even
        # A node may lack some of a category's levels, and these are treated as missing.
        self._needy = (sample.widths > 2) | (True if settings.gaps is None else settings.gaps)
        self._most = min(settings.max_surrogates, len(sample.widths) - 1) if self._needy.any() else 0

    def split(self, nodes: Nodes, picks: Picks, cuts: np.ndarray) -> tuple[Tests, Tests, np.ndarray]:
        """Return the level's `tests`, `spares` and `sent`."""
        sample, side = self._sample, self.side
        tests = self.writer.write(nodes.bounds, picks, cuts)
        sent, unplaced = route(sample, nodes, picks.feature, cuts, side)
        if self._most:
            agreed = mimic(sample, nodes, picks.feature, self._needy, side, sent, cuts)
            spares = self.writer.write(nodes.bounds, pick(agreed, nodes.slack, self._most), cuts)
        else:
            spares = Tests(*(array[:, :0] for array in tests))
        if unplaced:
            route_the_rest(sample, nodes, spares.feature, cuts, side, sent, self._even)
        return tests, spares, sent


def grow(sample: Sample, settings: GrowerSettings, choose: Chooser) -> Growth:
    """Grow every tree of a sample until `choose` picks no more splits."""
    splitter, closed = _Splitter(sample, settings), settings.limits._replace(split=np.inf)
    bounds, parents = sample.roots, np.empty(0, np.int64)
    levels: list[tuple[Nodes, Tests, Tests, np.ndarray]] = []
    while len(bounds):
        nodes = summarise(sample, bounds, settings.limits if len(levels) < settings.max_depth else closed)
        cuts = np.empty((len(bounds), len(sample.widths)), np.int32)
        picks = choose(nodes, parents, cuts)
        levels.append((nodes, *splitter.split(nodes, picks, cuts)))
        (parents,) = (picks.feature[:, 0] != LEAF).nonzero()
        bounds = partition(sample.entries, bounds, parents, splitter.side)
    all_nodes, tests, spares, sent = zip(*levels, strict=True)
    joined = Nodes(*_join(all_nodes)), Tests(*_join(tests)), Tests(*_join(spares)), np.concatenate(sent)
    return Growth(*joined, sample.widths, splitter.writer.tables(), settings.even)


def _join(levels: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(arrays) for arrays in zip(*levels, strict=True)]
