"""The vote of the k nearest rows, for every k in one pass."""

import numpy as np

from foldwise._numba.jit import kernel

# Distances this close, relatively, are tied. Scaling rounds equal gaps apart by far less.
TIED = 1 + 1e-9


@kernel
def _vote(
    points: np.ndarray,
    distances: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    ks: np.ndarray,
    weighted: bool,
    own_points: np.ndarray,
    own_targets: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
    masses: np.ndarray,
) -> None:
    for query in range(len(points)):
        for output in range(len(sums)):
            sums[output] = 0.0
        place, voters, mass, nearest, reach = np.uintp(0), 0, 0.0, 0.0, 0.0
        for slot in range(len(ks)):
            while place < points.shape[1] and (voters < ks[slot] or distances[query, place] <= reach):
                point, distance = np.uintp(points[query, place]), distances[query, place]
                own = points[query, place] == own_points[query]
                place += np.uintp(1)
                if counts[point] == own:
                    continue
                if voters == 0:
                    nearest = distance
                if voters < ks[slot]:
                    reach = distance * TIED
                weight = nearest / distance if weighted and distance > nearest else 1.0
                voters += counts[point] - own
                mass += weight * (counts[point] - own)
                for output in range(len(sums)):
                    sums[output] += weight * (totals[point, output] - own * own_targets[query, output])
            masses[slot, query] = mass
            for output in range(len(sums)):
                means[slot, query, output] = sums[output] / mass


def vote(
    points: np.ndarray,
    distances: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    ks: np.ndarray,
    weighted: bool,
    without: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Average the targets of the k nearest rows, and of every row that ties with the k-th.

    Parameters
    ----------
    points, distances : ndarray of shape (n_queries, width)
        Nearest first, and complete as far as the largest k and its ties.
    counts, totals : ndarray of shape (n_points,) and (n_points, n_outputs)
        The number of rows at each point, and the sum of their targets.
    ks : ndarray
        In rising order.
    weighted : bool
        Weight by 1 / distance. Rows at distance 0 then outvote all others.
    without : (ndarray, ndarray), optional
        For each query, the point and the targets of one row that does not vote.

    Returns
    -------
    means : ndarray of shape (n_ks, n_queries, n_outputs)
    masses : ndarray of shape (n_ks, n_queries)
        The total weight of the voters, the nearest of which weighs 1.
    """
    n_queries, n_outputs = len(points), totals.shape[1]
    own_points, own_targets = without or (np.full(n_queries, -1), np.zeros((n_queries, n_outputs)))
    points, counts, ks, own_points = (
        np.require(array, np.int64, ["C", "W"]) for array in (points, counts, ks, own_points)
    )
    distances, totals, own_targets = (
        np.require(array, np.float64, ["C", "W"]) for array in (distances, totals, own_targets)
    )
    means, masses = np.empty((len(ks), n_queries, n_outputs)), np.empty((len(ks), n_queries))
    sums = np.empty(n_outputs)
    _vote(points, distances, counts, totals, ks, bool(weighted), own_points, own_targets, sums, means, masses)
    return means, masses
