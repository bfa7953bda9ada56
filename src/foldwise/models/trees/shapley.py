"""Exact Shapley values of trees. A split on an absent player spreads a row as it did the training rows.

That is the game of Lundberg and others (2020). Each player on a leaf's path has `o`, the part of the row
that passes its splits, and `z`, the part of the training rows that does. The leaf gives player i

    value * (o[i] - z[i]) * the integral over t from 0 to 1 of the product of z[j] + (o[j] - z[j]) t, j != i.

The products are polynomials, so a few Gauss-Legendre points integrate them exactly. They are multiplied up
on the way down a tree and summed on the way back, as in Yu and others (2022), for a tile of rows at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise._numba.jit import kernel
from foldwise._numba.simd import load, spread, store, where
from foldwise.models.trees.descent import Tests, branch_of, gather_tests
from foldwise.models.trees.structure import SPREAD, STOP, Trees, sibling_proportions

_TILE = 8  # rows
_TINY = 1e-16  # the part of the training rows that a branch with none is taken to have
_MAX_COUNTED = 256  # players


@kernel(allocates=False, forceinline=True)
def _choose_branches(tests: Tests, cells: np.ndarray, node: int, taken: np.ndarray) -> None:
    if tests.table[node] < 0 and tests.start[node] == tests.start[node + 1]:
        own, cut = load(cells, tests.feature[node] * _TILE, _TILE), tests.threshold[node]
        known = where(own > cut, spread(1.0, _TILE), 0.0)
        store(taken, 0, where(own == own, known, tests.missing[node]))
    else:
        for row in range(_TILE):
            taken[row] = branch_of(tests, cells, _TILE, row, node)


@kernel(allocates=False, forceinline=True)
def _go_down(level: int, earlier: int, o: Any, z: float, points: np.ndarray, buffers: Any) -> None:
    """Replace the factor that the player had from level `earlier` by its new one."""
    products, inverses, sums = buffers
    size = len(points) * _TILE
    for q in range(len(points)):
        at, factor = q * _TILE, (o - z) * points[q] + z
        above = load(products, (level - 1) * size + at, _TILE) * load(inverses, earlier * size + at, _TILE)
        store(products, level * size + at, above * factor)
        store(inverses, level * size + at, spread(1.0, _TILE) / factor)
        store(sums, level * size + at, spread(0.0, _TILE))


@kernel(allocates=False, forceinline=True)
def _go_up(level: int, earlier: int, gap: Any, earlier_gap: Any, weights: np.ndarray, buffers: Any) -> Any:
    """Return the player's part in the leaves below, less what its earlier split will be given for them."""
    _, inverses, sums = buffers
    size, part = len(weights) * _TILE, spread(0.0, _TILE)
    for q in range(len(weights)):
        at = level * size + q * _TILE
        below = load(sums, at, _TILE)
        store(sums, at - size, load(sums, at - size, _TILE) + below)
        given = load(inverses, earlier * size + q * _TILE, _TILE) * earlier_gap
        part += below * (load(inverses, at, _TILE) * gap - given) * weights[q]
    return part


@kernel(allocates=False, forceinline=True)
def _visit_leaf(
    level: int, earlier: int, o: Any, z: float, earlier_gap: Any, value: Any, rule: Any, buffers: Any
) -> Any:
    """Go down to a leaf and up again, which takes no division."""
    (points, weights), (products, inverses, sums) = rule, buffers
    size, part = len(points) * _TILE, spread(0.0, _TILE)
    for q in range(len(points)):
        at, inverse = level * size + q * _TILE, load(inverses, earlier * size + q * _TILE, _TILE)
        others = load(products, at, _TILE) * inverse * value
        below = others * ((o - z) * points[q] + z)
        store(sums, at, load(sums, at, _TILE) + below)
        part += (others * (o - z) - below * inverse * earlier_gap) * weights[q]
    return part


@kernel(allocates=False)
def _add_values(
    tests: Tests, nodes: Any, rule: Any, cells: np.ndarray, directions: np.ndarray, work: Any, out: np.ndarray
) -> None:
    """Add a tile's values to `out` (n_players, _TILE). Level 0 of the buffers stands for no split."""
    roots, child, branches, output, outputs, players, passing, spreading = nodes
    path, latest, zs, os, taken, buffers = work
    for root in roots:
        level, path[0, 0], path[0, 1] = 0, root, 0  # a level's node, its next branch, and its `earlier`
        while tests.feature[root] >= 0:
            node, branch = path[level, 0], path[level, 1]
            if branch < branches[node] + (tests.missing[node] == STOP):
                if not branch:
                    _choose_branches(tests, cells, node, taken[level])
                path[level, 1] += 1
                player, stops, own = (
                    players[node],
                    branch == branches[node],
                    load(taken, level * _TILE, _TILE),
                )
                below, earlier = node if stops else child[node] + branch, latest[player]
                o = where(own == SPREAD, spread(spreading[below], _TILE), 0.0)
                o = where(own == (STOP if stops else branch), spread(1.0, _TILE), o)
                before = load(os, earlier * _TILE, _TILE)
                o, z = o * before, zs[earlier] * (_TINY if stops else passing[below])
                if not stops and tests.feature[below] >= 0:
                    level += 1
                    path[level, 0], path[level, 1], path[level, 2] = below, 0, earlier
                    latest[player], zs[level] = level, z
                    store(os, level * _TILE, o)
                    _go_down(level, earlier, o, z, rule[0], buffers)
                    continue
                value = spread(0.0, _TILE)
                for k in range(outputs.shape[1]):
                    value += load(directions, k * _TILE, _TILE) * outputs[output[below], k]
                part = _visit_leaf(level, earlier, o, z, before - zs[earlier], value, rule, buffers)
            elif level:
                player, earlier = players[path[level - 1, 0]], path[level, 2]
                o, before = load(os, level * _TILE, _TILE), load(os, earlier * _TILE, _TILE)
                part = _go_up(level, earlier, o - zs[level], before - zs[earlier], rule[1], buffers)
                latest[player], level = earlier, level - 1
            else:
                break
            store(out, player * _TILE, load(out, player * _TILE, _TILE) + part)


def _tiles(values: np.ndarray) -> np.ndarray:
    """Lay rows out as (n_tiles, n_columns * _TILE), made up with zeros."""
    padded = np.pad(values, ((0, -len(values) % _TILE), (0, 0))).reshape(-1, _TILE, values.shape[1])
    return padded.transpose(0, 2, 1).astype(np.float64, order="C").reshape(len(padded), -1)


@dataclass(frozen=True, eq=False)
class TreeGame:
    """Trees whose outputs add up, with the player that each node's split belongs to.

    `passing` is the part of its parent's training rows that a node has, and `spreading` the part that it
    gets of a row that is spread. `reach` is the weight of each of the outputs with no player present.
    """

    trees: Trees
    tests: Tests
    players: np.ndarray
    passing: np.ndarray
    spreading: np.ndarray
    reach: np.ndarray
    depth: int
    n_points: int

    @classmethod
    def of(cls, trees: Trees, players: np.ndarray, ends: np.ndarray) -> TreeGame:
        """Take the weight of the training rows that end at each node."""
        levels, nodes = [], trees.roots
        while len((below := trees.children(nodes))[0]):
            levels.append((nodes, *below))
            nodes = below[0]
        cover, (passing, spreading, reach) = ends.astype(np.float64), np.ones((3, len(ends)))
        for nodes, children, parents in reversed(levels):
            cover[nodes] += np.bincount(parents, cover[children], len(nodes))
            passing[children] = np.maximum(sibling_proportions(cover[children], parents), _TINY)
            if trees.detail:
                spreading[children] = sibling_proportions(trees.detail.weight[children], parents)
        for nodes, children, parents in levels:
            reach[children] = reach[nodes[parents]] * passing[children]
        reach = np.bincount(trees.output, reach * (trees.feature < 0), len(trees.outputs))
        n_points = max(_most_players(levels, players) + 1, 2) // 2
        players = players.astype(np.int32)
        return cls(trees, gather_tests(trees), players, passing, spreading, reach, len(levels), n_points)

    def values(self, cells: np.ndarray, directions: np.ndarray, n_players: int) -> np.ndarray:
        """Return the Shapley values (n_rows, n_players) of each row's outputs times its `directions`."""
        trees, levels = self.trees, self.depth + 1
        nodes: Any = (
            trees.roots,
            trees.child,
            trees.branches,
            trees.output,
            np.ascontiguousarray(trees.outputs),
        )
        nodes += self.players, self.passing, self.spreading
        points, weights = np.polynomial.legendre.leggauss(self.n_points)
        work: Any = np.zeros((levels, 3), np.int64), np.zeros(n_players, np.int64), np.ones(levels)
        work += *np.ones((2, levels, _TILE)), tuple(np.ones((3, levels * self.n_points * _TILE)))
        out = np.zeros((-(-len(cells) // _TILE), n_players, _TILE))
        for tile, own, values in zip(_tiles(cells), _tiles(directions), out, strict=True):
            _add_values(self.tests, nodes, ((points + 1) / 2, weights / 2), tile, own, work, values)
        return out.transpose(0, 2, 1).reshape(-1, n_players)[: len(cells)]


def _most_players(levels: Sequence[tuple[np.ndarray, ...]], players: np.ndarray) -> int:
    """Return how many different players one path can have."""
    if not levels or players.max() >= _MAX_COUNTED:
        return len(levels)
    met, most = np.zeros((len(levels[0][0]), players.max() // 64 + 1), np.uint64), 0
    for nodes, _, parents in levels:
        met, own = met[parents], players[nodes[parents]]
        met[np.arange(len(met)), own // 64] |= np.uint64(1) << (own % 64).astype(np.uint64)
        most = max(most, int(np.bitwise_count(met).sum(axis=1).max()))
    return most
