"""Deal rows out to folds, or cut them into blocks of time."""

import numpy as np

from foldwise._numba.jit import kernel


@kernel
def _place_groups(
    starts: np.ndarray,
    stratum: np.ndarray,
    worth: np.ndarray,
    held: np.ndarray,
    sizes: np.ndarray,
    fold: np.ndarray,
) -> None:
    """Put each group, a run of rows, in the fold that so far has the least of that group's strata."""
    for group in range(len(starts) - 1):
        best, least = 0, np.inf
        for k in range(len(sizes)):
            load = 1e-12 * sizes[k]  # a tie goes to the smaller fold
            for row in range(starts[group], starts[group + 1]):
                load += held[k, stratum[row]] * worth[stratum[row]]
            if load < least:
                best, least = k, load
        for row in range(starts[group], starts[group + 1]):
            held[best, stratum[row]] += 1
            sizes[best] += 1
            fold[row] = best


def assign_folds(
    stratum: np.ndarray, groups: np.ndarray | None, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's fold, with every stratum spread evenly and every group kept whole."""
    fold = np.empty(len(stratum), dtype=np.int64)
    if groups is None:
        shuffled = rng.permutation(len(stratum))
        fold[shuffled[np.argsort(stratum[shuffled], kind="stable")]] = np.arange(len(stratum)) % folds
        return fold
    _, group, size = np.unique(groups, return_inverse=True, return_counts=True)
    # Large groups go first, while there are small ones left to even the folds out. The jitter lets
    # repeats differ where no two groups have the same size.
    turn = np.argsort(-size * rng.uniform(0.5, 1.0, len(size)))
    rows = np.argsort(np.argsort(turn)[group], kind="stable")
    worth = 1.0 / np.maximum(np.bincount(stratum), 1) ** 2
    starts = np.concatenate([[0], np.cumsum(size[turn])])
    placed = np.empty_like(fold)
    _place_groups(
        starts, stratum[rows].astype(np.int64), worth, np.zeros((folds, len(worth))), np.zeros(folds), placed
    )
    fold[rows] = placed
    return fold


def time_blocks(times: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Number blocks of time that end near cumulative `fractions` of the rows. Equal times stay together."""
    _, moment, size = np.unique(times, return_inverse=True, return_counts=True)
    if len(size) <= len(fractions) + 1:
        return moment
    middle = (np.cumsum(size) - size / 2) / len(times)
    return np.unique(np.searchsorted(fractions, middle), return_inverse=True)[1][moment]
