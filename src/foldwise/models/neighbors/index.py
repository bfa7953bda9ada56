"""Exact neighbourhoods, ties included, from a search that lists a fixed number of points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.core.threads import Memo, map_threads
from foldwise.models.neighbors.points import Points
from foldwise.models.neighbors.searches import Search
from foldwise.models.neighbors.spaces import Space

# Distances this close, relatively, are tied. Scaling rounds equal gaps apart by far less.
TIED = 1 + 1e-9
_BLOCK_QUERIES = 1024
_BLOCK_CELLS = 1 << 16

Visitor = Callable[[np.ndarray, np.ndarray, np.ndarray], None]


class Index:
    """Points, ready to be searched in their space."""

    def __init__(self, space: Space, points: Points) -> None:
        self._space, self._matrix = space, points.matrix
        self._n_points, self._n_columns = points.matrix.shape
        self._searches = Memo()

    @property
    def _search(self) -> Search:
        # Built on first use, when queries have vouched for the number of columns that a file claims.
        return self._searches.get(None, lambda: self._space.search(self._matrix))

    def visit(self, queries: Any, k: int, visitor: Visitor, jobs: int = 1) -> None:
        """Call `visitor(numbers, points, distances)` for blocks of placed queries, on `jobs` threads.

        Each query is in one call. Its list runs nearest first, and holds its k nearest points and all
        that tie with the last. Longer lists come in smaller blocks, so ties cannot swell the memory.
        """
        if queries.shape[1] != self._n_columns:
            raise ValueError(f"Expected {self._n_columns} coordinates; got {queries.shape[1]}.")
        width = k + k // 8 + 3
        blocks = self._blocks(np.arange(queries.shape[0]), width)
        threads = jobs if len(blocks) > 1 else 1
        map_threads(lambda numbers: self._settle(queries, numbers, k, width, visitor), blocks, threads)

    def _blocks(self, numbers: np.ndarray, width: int) -> list[np.ndarray]:
        size = min(_BLOCK_QUERIES, max(_BLOCK_CELLS // min(width, self._n_points), 4))
        return [numbers[start : start + size] for start in range(0, len(numbers), size)]

    def _settle(self, queries: Any, numbers: np.ndarray, k: int, width: int, visitor: Visitor) -> None:
        """Answer the queries whose lists prove complete, and ask again, more widely, for the others."""
        width = min(width, self._n_points)
        points, distances, floors = self._search.nearest(queries[numbers], width)
        order = distances.argsort(axis=1)
        order += np.arange(0, order.size, width)[:, None]
        points, distances = points.take(order), self._space.distances(distances.take(order))
        if width < self._n_points:
            unsure = self._space.distances(floors) <= distances[:, k - 1] * TIED**2
            if unsure.any():
                for block in self._blocks(numbers[unsure], 3 * width):
                    self._settle(queries, block, k, 3 * width, visitor)
                numbers, points, distances = numbers[~unsure], points[~unsure], distances[~unsure]
        visitor(numbers, points, distances)
