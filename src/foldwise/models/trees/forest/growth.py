"""Prepare the rows of a forest, and grow its trees in batches."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, log2, sqrt
from numbers import Integral, Real
from typing import Any

import numpy as np

from foldwise.core.errors import InputError, check_whole
from foldwise.core.task import Outcome
from foldwise.models.trees.bins import Binned
from foldwise.models.trees.forest import kernels, splits
from foldwise.models.trees.forest.ensemble import Packed, Tiles
from foldwise.models.trees.forest.levels import rank_levels
from foldwise.models.trees.node_sums import node_sums
from foldwise.models.trees.structure import Trees

_BATCH_CELLS = 2**16  # rows times trees in one kernel call
_MAX_DRAWS = 4  # for each row: a larger bag would cost more time, and leave no row out
_WEIGHT_STEPS = 64  # with no bootstrap, the mean weight is rounded to at least this many steps


@dataclass(frozen=True)
class Settings:
    """The parameters of a forest, as `ForestClassifier` describes them."""

    n_estimators: int = 500
    max_features: Any = "sqrt"
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    max_depth: int | None = None
    bootstrap: bool = True
    max_samples: float | None = None
    splitter: str = "best"

    def __post_init__(self) -> None:
        for name, least in {"n_estimators": 1, "min_samples_split": 2, "min_samples_leaf": 1}.items():
            check_whole(name, getattr(self, name), least)
        if self.max_depth is not None:
            check_whole("max_depth", self.max_depth, 1)
        if self.splitter not in ("best", "random"):
            raise InputError(f"splitter must be 'best' or 'random'; got {self.splitter!r}.")
        if self.max_samples is not None and not (self.bootstrap and _is_fraction(self.max_samples)):
            raise InputError(
                f"max_samples must lie in (0, 1], and needs bootstrap; got {self.max_samples!r}."
            )

    def n_features(self, n_columns: int) -> int:
        """Return how many columns a split chooses among."""
        wanted = self.max_features
        if wanted in (None, "sqrt", "log2"):
            return max(1, int({None: float, "sqrt": sqrt, "log2": log2}[wanted](max(n_columns, 1))))
        if isinstance(wanted, Integral) and int(wanted) >= 1:
            return int(wanted)
        if _is_fraction(wanted):
            return max(1, int(wanted * n_columns))
        raise InputError(
            f"max_features must be 'sqrt', 'log2', None, a count or a proportion; got {wanted!r}."
        )


def _is_fraction(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) <= 1


@dataclass(frozen=True, eq=False)
class Batch:
    """Some trees, with each one's bag, each node's weight in rows, and each column's fall in impurity."""

    trees: Trees
    bags: np.ndarray
    weight: np.ndarray
    gain: np.ndarray


class Grower:
    """Grows any batch of one forest, on any thread.

    `x` and `outcome` hold the rows in an order of their own, so that the order given changes nothing.
    Weights must be positive. Ordered classes and times are split by `Outcome.scored`, and each node then gets
    the means of `Task.node_values`.
    """

    def __init__(self, x: Binned, outcome: Outcome, settings: Settings, seed: int) -> None:
        columns, hashes = np.ascontiguousarray(x.codes.T), np.empty(len(x), dtype=np.uint64)
        scored = outcome.scored
        kernels.hash_rows(columns, scored.y.astype(np.float64).view(np.uint64), hashes)
        order = np.argsort(hashes)
        self.x, self.outcome = Binned(columns.take(order, axis=1).T, x.widths), outcome.take(order)
        self._settings = settings
        self._seeds = np.random.SeedSequence(seed).generate_state(settings.n_estimators, np.uint64)
        self._ends, total, self._unit = np.empty(0), float(len(x)), 1.0  # a bag holds `_unit` for each case
        if (weights := self.outcome.weights) is not None:
            self._ends, total = np.cumsum(weights), weights.sum()
            self._unit = min(_MAX_DRAWS * len(x) / total, 1.0)
            if not settings.bootstrap:
                self._unit = 2.0 ** ceil(log2(min(_WEIGHT_STEPS * len(x), 2**24) / total))
        self._draws = ceil((settings.max_samples or 1) * max(round(total * self._unit), 1))
        y, categories = scored.y[order].astype(np.float64), np.flatnonzero(x.widths)
        centre = 0.0 if scored.n_classes else float(self.outcome.mean(y / 2) * 2)
        self._rows = kernels.Rows(
            codes=np.ascontiguousarray(self.x.codes.T, dtype=np.uint8),
            levels=np.ascontiguousarray(self.x.codes.T[categories]),
            categories=categories,
            table_start=np.where(x.widths, np.cumsum(x.widths, dtype=np.int64) - x.widths, -1),
            y=y - centre,
            centre=centre,
            n_classes=max(scored.n_classes, 2) if scored.n_classes else 0,
        )
        self._n_outputs = scored.n_outputs
        self._values = None if scored is outcome else outcome.task.node_values(outcome)[order]
        size = max(1, min(_BATCH_CELLS // (len(x) * (1 + outcome.n_outputs // 16)), 64))
        self.batches = [slice(first, first + size) for first in range(0, settings.n_estimators, size)]

    def bags(self, batch: slice) -> np.ndarray:
        """Return int32 (n_trees, n_rows): each row's weight in each tree."""
        seeds, weights = self._seeds[batch], self.outcome.weights
        bags = np.zeros((len(seeds), len(self.x)), dtype=np.int32)
        if self._settings.bootstrap:
            kernels.draw_bags(seeds, self._ends, self._draws, bags)
        elif weights is None:
            bags[:] = 1
        else:  # rounded at random, so that light rows have their weight on average
            bags[:] = [
                weights * self._unit + np.random.default_rng(seed).random(len(weights)) for seed in seeds
            ]
        return bags

    def grow(self, batch: slice, every_node: bool = False) -> Batch:
        """Grow one of `batches`. With `every_node`, inner nodes have outputs too."""
        seeds, bags, settings, rows = self._seeds[batch], self.bags(batch), self._settings, self._rows
        ranks = rank_levels(rows, self.x.widths, bags, int(seeds[0]))
        if ranks.size:
            rows = rows._replace(codes=rows.codes.copy())
        controls = kernels.Controls(
            settings.n_features(len(rows.codes)),
            self.least_weight(settings.min_samples_split),
            self.least_weight(settings.min_samples_leaf, 1),
            int(settings.max_depth or len(self.x)),
            settings.splitter == "random",
            every_node,
        )
        out = _buffers(len(seeds), 2 * int(np.count_nonzero(bags)), rows)
        n, n_outputs = kernels.grow_trees(seeds, bags, ranks, rows, controls, *_scratch(rows), out)
        names = ("feature", "threshold", "table", "child", "missing", "output")
        trees = Trees(
            widths=self.x.widths,
            roots=out.roots,
            tables=ranks.ravel(),
            outputs=out.outputs[:n_outputs, : self._n_outputs].copy(),
            **{name: getattr(out, name)[:n].copy() for name in names},
        )
        if self._values is not None:
            sums = node_sums(trees, Packed.of(trees).leaves(self.tiles), bags, self._values)
            own = (trees.feature < 0) | every_node
            outputs = np.empty((n_outputs, sums.shape[1]))
            outputs[trees.output[own]] = sums[own] / out.weight[:n][own, None]
            trees = replace(trees, outputs=outputs)
        return Batch(trees, bags, out.weight[:n], out.gain / self._unit)

    @cached_property
    def tiles(self) -> Tiles:
        """The training rows, laid out for the descent."""
        return Tiles.of(self.x)

    def least_weight(self, cases: int, lowest: int = 2) -> int:
        """Return the weight in a bag of so many cases. The `lowest` setting is no limit at all."""
        return lowest if cases <= lowest else max(ceil(cases * self._unit), lowest)


def _buffers(n_trees: int, n_nodes: int, rows: kernels.Rows) -> kernels.Nodes:
    outputs = np.empty((n_nodes + rows.n_classes, rows.n_classes or 1))
    outputs[: rows.n_classes] = np.eye(rows.n_classes, outputs.shape[1])
    feature, table, child, output, weight = np.empty((5, n_nodes), dtype=np.int32)
    roots, threshold, missing = np.empty(n_trees, np.int32), np.empty(n_nodes), np.empty(n_nodes, np.int16)
    gain = np.zeros(len(rows.codes))
    return kernels.Nodes(roots, feature, threshold, table, child, missing, output, outputs, weight, gain)


def _scratch(rows: kernels.Rows) -> tuple[kernels.Scratch, splits.Buffers]:
    (n_columns, n_rows), n_classes = rows.codes.shape, rows.n_classes
    scratch = kernels.Scratch(
        rows=np.empty((2, n_rows), dtype=np.uint32),
        loads=np.empty((2, n_rows), dtype=np.int64),
        stack=np.empty((n_rows + 1, 5), dtype=np.int64),
        classes=np.empty(n_classes),
    )
    return scratch, splits.Buffers.of(n_rows, n_columns, n_classes)
