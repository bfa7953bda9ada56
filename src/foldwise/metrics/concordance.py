"""Concordance: how often the row whose event comes first has the higher risk.

A pair counts if one row's event is seen while the other is still followed, which a row that is censored at
that very time is. Uno's form (Uno and others, 2011) ends at the horizon, and weighs a pair by 1 over its
chance of being seen.
"""

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.prediction import Prediction
from foldwise.core.survival import horizon_of
from foldwise.core.task import Outcome


@kernel
def _count_lower(rows: np.ndarray, turns: np.ndarray, ranks: np.ndarray, loads: np.ndarray) -> np.ndarray:
    """For each row, add up the loads of earlier turns that rank lower, and half of those that tie.

    `rows` lists them turn by turn. The loads so far lie in a Fenwick tree.
    """
    tree, level, lower, added = np.zeros(len(rows) + 1), np.zeros(len(rows)), np.zeros(len(rows)), 0
    for row in rows:
        while turns[rows[added]] != turns[row]:
            other = rows[added]
            level[ranks[other]] += loads[other]
            node = ranks[other] + 1
            while node < len(tree):
                tree[node] += loads[other]
                node += node & -node
            added += 1
        node, lower[row] = ranks[row], level[ranks[row]] / 2
        while node:
            lower[row] += tree[node]
            node -= node & -node
    return lower


class Pairs:
    """The pairs of rows that can be compared."""

    def __init__(self, truth: Outcome, uno: bool = False) -> None:
        table, self._weights = truth.life_table, truth.row_weights
        self._turns, self._leads = 2 * table.place + 1 - truth.y, self._weights * truth.y
        if uno:
            self._leads *= (truth.followup <= horizon_of(truth)) / table.followed[table.place] ** 2
        self._rows = np.argsort(self._turns, kind="stable").astype(np.int64)
        self._backwards = self._rows[::-1].copy()
        outlasting = np.append(table.at_risk[1:], 0) + table.censored
        self.total = self._leads @ outlasting[table.place]

    def _won(self, ranks: np.ndarray) -> np.ndarray:
        return self._leads * _count_lower(self._backwards, self._turns, ranks, self._weights)

    def _parts(self, ranks: np.ndarray) -> np.ndarray:
        """Return the weight of each row's concordant pairs, whether it comes first in them or last."""
        lost = _count_lower(self._rows, self._turns, ranks.max() - ranks, self._leads)
        return self._won(ranks) + self._weights * lost

    def concordance(self, risks: np.ndarray) -> float:
        """Return the concordant proportion, in which a tie counts a half. It is NaN if there is no pair."""
        if not self.total or np.isnan(risks[0]):
            return np.nan
        return float(self._won(_ranks(risks)).sum() / self.total)

    def influence(self, risks: np.ndarray) -> np.ndarray:
        """Return each row's part in the error, by the infinitesimal jackknife."""
        ranks = _ranks(risks)
        concordant, tied = self._parts(ranks), self._parts(0 * ranks)  # each pair is in two rows' parts
        return (concordant - concordant.sum() / self.total * tied) / self.total


def _ranks(risks: np.ndarray) -> np.ndarray:
    return np.unique(risks, return_inverse=True)[1].astype(np.int64)


def _odds(values: np.ndarray) -> np.ndarray:
    """Return what orders the rows even where their risks round to 1."""
    return values[..., 1] / np.maximum(values[..., 0], 1e-300)


def concordance(uno: bool, truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return Harrell's or Uno's concordance of each candidate."""
    return np.apply_along_axis(Pairs(truth, uno).concordance, -1, _odds(prediction.values))


def influence(uno: bool, truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return each row's part in the error of one concordance."""
    return Pairs(truth, uno).influence(_odds(prediction.values))
