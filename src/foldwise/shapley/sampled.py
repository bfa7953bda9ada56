"""Shapley values of any learner, from random orders of the columns (Štrumbelj and Kononenko, 2014).

Each background row is changed into the row a column at a time, in an order of its own and then in the
reverse. That is exact for what columns do alone and in pairs. The orders are fixed, so a row's values do not
depend on the other rows. With few columns, every order is taken.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import comb

from foldwise.core.table import Table
from foldwise.models.fitted import Fitted
from foldwise.models.terms import origins
from foldwise.shapley.chain import Scores

_BLOCK_CELLS = 2**19
_MAX_ENUMERATED = 5  # columns


def _every(n_players: int) -> tuple[np.ndarray, np.ndarray]:
    """Mark the players of every coalition, and give its weight in each player's value."""
    coalitions = (np.arange(2**n_players)[:, None] >> np.arange(n_players) & 1).astype(bool)
    others = coalitions.sum(axis=1, keepdims=True) - coalitions
    return coalitions, np.where(coalitions, 1, -1) / (n_players * comb(n_players - 1, others))


def _in_order(turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do as `_every`, for the coalitions that form as players join by their `turns`, and in reverse."""
    sizes = np.arange(len(turns) + 1)[:, None]
    weights = ((sizes == turns + 1) * 1.0 - (sizes == turns)) / 2
    return np.vstack([turns < sizes, turns >= sizes]), np.vstack([weights, -weights])


@dataclass(frozen=True, eq=False)
class Sampled:
    """Explains a predictor against `background` rows. `players` has the number of each column's."""

    fitted: Fitted
    background: np.ndarray
    players: np.ndarray

    def _scores(self, table: Table, values: np.ndarray) -> np.ndarray:
        cells = np.asfortranarray(values.reshape(-1, len(self.players)))
        scores = self.fitted.predictor.scores(self.fitted.features(Table(table.columns, cells, table.texts)))
        return scores.reshape(*values.shape[:-1], -1)

    def __call__(self, table: Table) -> Scores:
        baseline = self._scores(table, self.background).mean(axis=0)
        return Scores.of(baseline, self._scores(table, table.values), lambda own: self._shapley(table, own))

    def _shapley(self, table: Table, directions: np.ndarray) -> np.ndarray:
        places = origins(self.fitted.steps, table.columns)
        used = np.unique(self.players if places is None else self.players[places])
        values, rng = np.zeros((len(table), self.players.max() + 1)), np.random.default_rng(0)
        for other in self.background:
            coalitions, weights = (
                _every(len(used)) if len(used) <= _MAX_ENUMERATED else _in_order(rng.permutation(len(used)))
            )
            present = np.zeros((len(coalitions), values.shape[1]), dtype=bool)
            present[:, used] = coalitions
            step = max(1, _BLOCK_CELLS // (len(present) * (len(self.players) + directions.shape[1])))
            for start in range(0, len(table), step):
                rows = slice(start, start + step)
                scores = self._scores(
                    table, np.where(present[:, self.players], table.values[rows, None], other)
                )
                values[rows, used] += np.einsum("isk,ik->is", scores, directions[rows]) @ weights
        return values / len(self.background)
