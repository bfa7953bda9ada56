"""What a CART tree considered at each split, and how much each column mattered."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.table import Column
from foldwise.models.rules.conditions import condition_text
from foldwise.models.trees.cart.fitting import Grown
from foldwise.models.trees.display import branch_condition
from foldwise.models.trees.growing.splitting import Tests

_COLUMNS = ("node", "role", "column", "condition", "improvement", "agreement", "adjusted")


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
