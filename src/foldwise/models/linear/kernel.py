"""Kernel ridge regression with an RBF kernel, on centres that are each the mean of several subjects' rows.

Classes are fitted as indicators, as in a least-squares SVM. A first, smaller fit shows how steeply each
column moves the prediction, and the columns are stretched to match (Radhakrishnan and others, 2024).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from foldwise._numba.jit import kernel
from foldwise.core.table import MIN_SUBJECTS
from foldwise.core.task import Outcome
from foldwise.models.linear.svm import kernel_matrix
from foldwise.models.predictor import Predictor
from foldwise.stored import require_array

_BLOCK_ROWS = 2_048
SQUASH = 1.5  # deviations, past which a number counts by about its log
_POOL = 2 * MIN_SUBJECTS  # the rows that are searched for each centre
_FIRST_CENTRES = 100
_FIRST_ROWS = 4_000
_FIRST_GAMMA = 1.0
_SHARPNESS = 4.0  # log-odds for each unit of a class's score, before calibration
_JITTER = 1.0  # deviations
_DAMPING = 0.8  # the power of a column's steepness by which it is stretched


def _squashed(x: np.ndarray) -> np.ndarray:
    return SQUASH * np.arcsinh(x / SQUASH)


def _features(points: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    return np.hstack([np.ones((len(points), 1)), points, kernel_matrix(points, centres, gamma)])


@dataclass(frozen=True, eq=False)
class KernelMachine(Predictor, tag="kernel"):
    """`weights` apply to a 1, to a row's squashed cells times `stretch`, and to its kernel with `centres`."""

    stretch: np.ndarray
    centres: np.ndarray
    gamma: float
    weights: np.ndarray

    def scores(self, x: np.ndarray) -> np.ndarray:
        blocks = np.array_split(x, 1 + len(x) // _BLOCK_ROWS)
        return np.concatenate(
            [_features(_squashed(b) * self.stretch, self.centres, self.gamma) @ self.weights for b in blocks]
        )

    def check(self) -> None:
        require_array(self.stretch, np.float64, (None,))
        require_array(self.centres, np.float64, (None, len(self.stretch)))
        require_array(self.weights, np.float64, (1 + sum(self.centres.shape), None))


@kernel(allocates=False)
def _gather(distances: np.ndarray, subjects: np.ndarray, used: np.ndarray, groups: np.ndarray) -> int:
    """Fill each group with the nearest unused rows of different subjects. Return how many could be filled."""
    for number in range(len(groups)):
        own, last = distances[number], -1
        for place in range(groups.shape[1]):
            best, least = -1, np.inf
            for row in range(len(own)):
                if last >= 0 and subjects[row] == subjects[last]:
                    own[row] = np.inf
                if own[row] < least and not used[row]:
                    best, least = row, own[row]
            if best < 0:
                return number
            groups[number, place] = last = best
            used[best] = True
    return len(groups)


def _centres(pool: np.ndarray, subjects: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Average some of the shuffled rows with their nearest rows of other subjects, using none twice.

    Where the rows are too few for `most` centres, add copies of the centres that are moved at random.
    """
    pool, subjects = pool[: _POOL * most], subjects[: _POOL * most]
    distances = np.einsum("ij,ij->i", pool, pool) / 2 - pool[: min(most, len(pool) // MIN_SUBJECTS)] @ pool.T
    groups = np.empty((len(distances), MIN_SUBJECTS), np.intp)
    groups = groups[: _gather(distances, subjects, np.zeros(len(pool), bool), groups)]
    centres = pool[groups].mean(axis=1)
    copies = np.resize(centres, (min(most, len(pool)) - len(centres), pool.shape[1]))
    return np.vstack([centres, copies + _JITTER * pool.std(axis=0) * rng.standard_normal(copies.shape)])


def _ridge(
    points: np.ndarray, outcome: Outcome, centres: np.ndarray, gamma: float, strengths: Sequence[float]
) -> list[np.ndarray]:
    """Return the weights for each C. The penalty is the function's norm under the kernel, over C."""
    size, targets = 1 + sum(centres.shape), outcome.targets()
    mean = outcome.mean(targets.T)
    gram, products = np.zeros((size, size)), np.zeros((size, len(mean)))
    for start in range(0, len(points), _BLOCK_ROWS):
        block = outcome.take(rows := np.arange(start, min(start + _BLOCK_ROWS, len(points))))
        features = block.weigh(_features(points[rows], centres, gamma), 0.5)
        gram += features.T @ features
        products += features.T @ block.weigh(targets[rows] - mean, 0.5)
    norm = np.eye(size)
    first = 1 + points.shape[1]
    norm[first:, first:] = kernel_matrix(centres, centres, gamma)
    gram.flat[:: size + 1] *= 1 + 1e-11  # centres may coincide
    gram.flat[:: size + 1] += 1e-9
    fits = [cho_solve(cho_factor(gram + norm / c, check_finite=False), products) for c in strengths]
    return [np.vstack([weights[0] + mean, weights[1:]]) for weights in fits]


def _steepness(points: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the root of the mean squared slope of a first fit along each column."""
    near, squares = kernel_matrix(points, centres, _FIRST_GAMMA), np.zeros(points.shape[1])
    for linear, own in (np.split(output[1:], [points.shape[1]]) for output in weights.T):
        pulls = near @ (own[:, None] * centres) - (near @ own)[:, None] * points
        squares += ((linear + 2 * _FIRST_GAMMA * pulls) ** 2).mean(axis=0)
    return np.sqrt(squares)


def kernel_path(
    x: np.ndarray,
    outcome: Outcome,
    strengths: Sequence[float],
    gamma: float,
    n_centres: int,
    subjects: np.ndarray | None,
    seed: int,
) -> KernelMachine:
    """Return a machine with the outputs of each C in turn. `gamma` is for rows of total variance 1."""
    rng, x = np.random.default_rng(seed), _squashed(x)
    shuffled = rng.permutation(len(x))
    drawn, some, variances = shuffled[: _POOL * n_centres], shuffled[:_FIRST_ROWS], x.var(axis=0)
    owners = (drawn if subjects is None else subjects[drawn]).astype(np.int64)

    def normalised(stretch: np.ndarray) -> np.ndarray:
        stretch = stretch / (stretch.max() or 1)
        return stretch / (np.sqrt(variances @ stretch**2) or 1)

    stretch = normalised(np.ones(x.shape[1]))
    points = x[some] * stretch
    centres = _centres(x[drawn] * stretch, owners, min(n_centres, _FIRST_CENTRES), rng)
    [first] = _ridge(points, outcome.take(some), centres, _FIRST_GAMMA, [1.0])
    stretch = normalised(_steepness(points[: _FIRST_ROWS // 4], centres, first) ** _DAMPING)
    centres = _centres(x[drawn] * stretch, owners, n_centres, rng)
    weights = np.hstack(_ridge(x * stretch, outcome, centres, gamma, strengths))
    return KernelMachine(stretch, centres, gamma, weights * (_SHARPNESS if outcome.n_classes else 1))
