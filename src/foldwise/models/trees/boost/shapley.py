"""Exact Shapley values of symmetric trees. The rows of a leaf share them, so they are worked out once."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.bins import Binned
from foldwise.models.trees.boost.predictor import SymmetricTrees
from foldwise.models.trees.shapley import TreeGame
from foldwise.models.trees.structure import LEAF, NO_TABLE, Trees

_BLOCK_ROWS = 1024


@kernel(allocates=False)
def _look_up(leaves: np.ndarray, players: np.ndarray, tables: np.ndarray, out: np.ndarray) -> None:
    for tree in range(len(leaves)):
        own = leaves[tree]
        for level in range(players.shape[1]):
            table, values = tables[tree, level], out[players[tree, level]]
            for row in range(len(own)):
                values[row] += table[own[row]]


def _written_out(n_trees: int, depth: int) -> Trees:
    """Return full trees whose level d splits on column d, with an output for each leaf, by its number."""
    level = np.repeat(np.arange(depth + 1), 2 ** np.arange(depth + 1))
    place = np.arange(len(level))
    leaf = sum((place + 1 >> depth - 1 - bit & 1) << bit for bit in range(depth))
    tree, n_nodes = np.arange(n_trees)[:, None], n_trees * len(level)
    return Trees(
        widths=np.zeros(depth, np.int32),
        roots=(tree[:, 0] * len(level)).astype(np.int32),
        feature=np.tile(np.where(level < depth, level, LEAF), n_trees).astype(np.int32),
        threshold=np.zeros(n_nodes),
        table=np.full(n_nodes, NO_TABLE, np.int32),
        child=(tree * len(level) + 2 * place + 1).astype(np.int32).ravel(),
        missing=np.zeros(n_nodes, np.int16),
        output=(tree * 2**depth + leaf).astype(np.int32).ravel(),
        tables=np.zeros(0, np.int32),
        outputs=np.zeros((n_trees * 2**depth, 1)),
    )


@dataclass(frozen=True, eq=False)
class SymmetricGame:
    """`tables` (n_outputs, n_trees, depth, n_leaves) has the value of each level's player.

    A player with several levels in a tree has it all at the first. `expected` is the scores with no player.
    """

    boosted: SymmetricTrees
    players: np.ndarray
    tables: np.ndarray
    expected: np.ndarray

    @classmethod
    def of(cls, boosted: SymmetricTrees, owners: np.ndarray, cover: np.ndarray) -> SymmetricGame:
        """Take each input's player, and the training weight in each leaf of each tree, end to end."""
        players, (n_trees, depth) = owners[boosted.sources[boosted.columns]], boosted.columns.shape
        first = (players[:, :, None] == players[:, None, :]).argmax(axis=2)
        trees, slots = _written_out(n_trees, depth), first + depth * np.arange(n_trees)[:, None]
        by_node = np.take_along_axis(slots, trees.feature.reshape(n_trees, -1), axis=1).ravel()
        bits = np.arange(2**depth)[:, None] >> np.arange(depth) & 1
        game = TreeGame.of(trees, by_node, cover[trees.output] * (trees.feature == LEAF))
        values = boosted.scale * boosted.values.reshape(len(boosted.values), -1, 1).astype(np.float64)
        games = (replace(game, trees=replace(trees, outputs=outputs)) for outputs in values)
        tables = np.array([one.values(bits, np.ones((len(bits), 1)), slots.size).T for one in games])
        expected = boosted.start.copy()
        expected[-len(values) :] += values[..., 0] @ game.reach
        return cls(boosted, players, tables.reshape(len(values), n_trees, depth, -1), expected)

    def values(self, x: Binned, directions: np.ndarray, n_players: int) -> np.ndarray:
        """Return the Shapley values (n_rows, n_players) of each row's scores times its `directions`."""
        total = np.zeros((n_players, len(x)))
        for start in range(0, len(x), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            leaves = self.boosted.leaves(Binned(x.codes[rows], x.widths))
            for tables, factors in zip(self.tables, directions[rows].T[-len(self.tables) :], strict=True):
                _look_up(leaves, self.players, tables, part := np.zeros((n_players, len(factors))))
                total[:, rows] += part * factors
        return total.T
