"""How strongly columns go together, on one scale for numbers and categories."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from foldwise.core.table import Column, Table
from foldwise.explain.probe import spread

CORRELATED = 0.7
_ROWS = 2_000
_LEVELS = 20


def _basis(column: Column, values: np.ndarray) -> tuple[np.ndarray, int]:
    """Return B, such that B B' projects on the column's centred ranks or levels, and its rank."""
    if column.kind == "categorical":
        _, codes, counts = np.unique(np.nan_to_num(values, nan=-1), return_inverse=True, return_counts=True)
        pooled = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _LEVELS - 1)[codes]
        marks = pooled[:, None] == np.arange(pooled.max() + 1)
        return (marks - marks.mean(axis=0)) / np.sqrt(marks.sum(axis=0)), marks.shape[1] - 1
    known = ~np.isnan(values) & (column.kind != "text")
    ranks = np.zeros(len(values))
    ranks[known] = rankdata(values[known]) - (known.sum() + 1) / 2
    return ranks[:, None] / (np.linalg.norm(ranks) or 1), 1


def associations(table: Table) -> np.ndarray:
    """Return a strength from 0 to 1 for each pair of columns.

    It is Spearman's correlation for two numbers, the correlation ratio for a number and a category,
    and Cramér's V for two categories, each less what chance gives. Free text goes with nothing.
    """
    table = table.take(spread(len(table), _ROWS))
    bases, ranks = zip(*map(_basis, table.columns, table.values.T, strict=True), strict=True)
    every, starts = np.hstack(bases), np.cumsum([0, *(basis.shape[1] for basis in bases[:-1])])
    shared = np.add.reduceat(np.add.reduceat((every.T @ every) ** 2, starts, axis=0), starts, axis=1)
    chance = np.outer(ranks, ranks) / max(len(table) - 1, 1)
    room = np.minimum.outer(ranks, ranks) - chance
    return np.sqrt(np.clip((shared - chance) / np.where(room > 1e-9, room, np.inf), 0, 1))


def correlated_sets(table: Table, strength: float = CORRELATED) -> list[tuple[int, ...]]:
    """Return the sets of two or more columns whose association is, on average, at least `strength`."""
    if len(table.columns) < 2:
        return []
    distances = squareform(1 - associations(table), checks=False)
    cluster = fcluster(linkage(distances, "average"), 1 - strength, "distance")
    sets = (tuple(np.flatnonzero(cluster == number).tolist()) for number in np.unique(cluster))
    return sorted(members for members in sets if len(members) > 1)
