"""Three ways to list a query's nearest points: a k-d tree, an integer sieve, and a full scan.

Each lists a fixed number of points with their exact distances, and gives a floor under the distance of
every point that it left out. The list is the true answer as far as that floor.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from foldwise.core.threads import importing
from foldwise.models.neighbors.distances import ball_codes, listed_distances, minkowski_distances
from foldwise.models.neighbors.shortlist import CODE_RADIUS, nearest_codes, nearest_in_rows, pack_tiles

_CENTRE_SAMPLE, _RADIUS_SAMPLE = 31, 1024
_SCAN_CELLS = 1 << 20
_TREE_COLUMNS = 20
_TREE_POWER = 8  # the tree raises raw gaps to the power p, and a higher one could overflow


class Listing(NamedTuple):
    """`points` and `distances` are (n_queries, width), in no order. `floors` is (n_queries,)."""

    points: np.ndarray
    distances: np.ndarray
    floors: np.ndarray


class Search(Protocol):
    """Points that are ready to be searched."""

    def nearest(self, queries: Any, width: int) -> Listing:
        """List `width` points for each query. There must be that many."""
        ...


class Tree:
    """SciPy's k-d tree."""

    def __init__(self, points: np.ndarray, p: float) -> None:
        with importing:
            from scipy.spatial import KDTree

        self._tree = KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)
        self._p = p

    def nearest(self, queries: np.ndarray, width: int) -> Listing:
        distances, points = (a.reshape(-1, width) for a in self._tree.query(queries, width, p=self._p))
        return Listing(points, distances, distances[:, -1])


class Sieve:
    """Euclidean search that shortlists in 16-bit integers, and measures the shortlist in float64.

    Far points are pulled in to a ball round the bulk, which brings no two points further apart. Rounding
    then moves each by at most half the diagonal of a grid cell, and the integer arithmetic is exact. So a
    distance between codes, less one diagonal, is a floor under the true distance, whatever the data.
    """

    def __init__(self, points: np.ndarray) -> None:
        few = np.sort(points[:_CENTRE_SAMPLE], axis=0)
        self._points, self._centre = points, few[len(few) // 2]
        sample = np.arange(min(len(points), _RADIUS_SAMPLE))
        lengths = np.sort(listed_distances(self._centre[None], points, sample[None])[0])
        # A wider ball has a coarser grid, so a few wild rows are left outside it.
        self._radius = max(min(2 * lengths[-1], 16 * lengths[len(lengths) * 19 // 20]), 1e-100)
        self._tiles = pack_tiles(ball_codes(points, self._centre, self._radius, CODE_RADIUS))

    def nearest(self, queries: np.ndarray, width: int) -> Listing:
        codes = ball_codes(queries, self._centre, self._radius, CODE_RADIUS)
        points, floors = nearest_codes(self._tiles, codes, width)
        slack = np.sqrt(queries.shape[1]) + 0.01  # the hundredth covers floating-point error many times
        floors = np.maximum(floors - slack, 0) * (self._radius / CODE_RADIUS)
        return Listing(points, listed_distances(queries, self._points, points), floors)


class Scan:
    """Measure every pair, a few queries at a time. `measure` gives (n_queries, n_points) distances."""

    def __init__(self, measure: Callable[[Any], np.ndarray], n_points: int) -> None:
        self._measure = measure
        self._block = max(8, _SCAN_CELLS // n_points)

    def nearest(self, queries: Any, width: int) -> Listing:
        parts = []
        for start in range(0, queries.shape[0], self._block):
            distances = self._measure(queries[start : start + self._block])
            points, floors = nearest_in_rows(distances, width)
            parts.append((points, np.take_along_axis(distances, points, axis=1), floors))
        return Listing(*map(np.concatenate, zip(*parts, strict=True)))


def _local_dimension(search: Search, points: np.ndarray) -> float:
    """Estimate how many dimensions the points fill from how their distances grow (Levina and Bickel)."""
    distances = np.sort(search.nearest(points[:16], 17).distances)[:, 1:].clip(min=1e-100)
    return 1 / max(np.log(distances[:, -1:] / distances[:, :-1]).mean(), 1e-3)


def minkowski_search(points: np.ndarray, p: float) -> Search:
    """Choose the quickest search of distinct points in random order. The choice changes no answer."""
    n_points, n_columns = points.shape
    sieved = p == 2 and n_columns > 0
    # A tree's cost multiplies with each dimension that the points fill, and the others' grows with the
    # number of points. This is the dimension at which they meet.
    crossing = np.log(n_points / (1000 if sieved else 100)) / np.log(2.5)
    tree_suits = 1 <= p <= _TREE_POWER or p == np.inf
    if tree_suits and 0 < n_columns <= crossing:
        return Tree(points, p)
    search = (
        Sieve(points)
        if sieved
        else Scan(partial(minkowski_distances, columns=points.T.copy(), p=p), n_points)
    )
    if tree_suits and crossing > 2 and n_columns <= _TREE_COLUMNS:
        return Tree(points, p) if _local_dimension(search, points) <= crossing else search
    return search
