"""Shapley values of any learner, from random orders of the columns (Štrumbelj and Kononenko, 2014).

Each background row is changed into the row a column at a time, in an order of its own and then in the
reverse. That is exact for what columns do alone and in pairs. The orders are fixed, so a row's values do not
depend on the other rows.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.core.table import Table
from foldwise.models.fitted import Fitted
from foldwise.models.terms import origins
from foldwise.shapley.chain import Scores

_BLOCK_CELLS = 2**19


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
        step = max(1, _BLOCK_CELLS // (2 * (len(used) + 1) * (len(self.players) + directions.shape[1])))
        for other in self.background:
            order, turns = rng.permutation(used), np.zeros(values.shape[1], np.intp)
            turns[order] = np.arange(len(order))
            present = turns[self.players] < np.arange(len(order) + 1)[:, None]
            for start in range(0, len(table), step):
                rows = slice(start, start + step)
                mixed = np.where([present, ~present], table.values[rows, None, None], other)
                outputs = np.einsum("idsk,ik->dis", self._scores(table, mixed), directions[rows])
                values[rows, order] += np.diff(outputs[0] - outputs[1])
        return values / (2 * len(self.background))
