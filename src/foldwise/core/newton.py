"""Newton's method with step halving, for every logistic and Cox fit."""

from collections.abc import Callable

import numpy as np

# At some coefficients: the loss, and a function that gives its gradient and Newton's step.
Evaluate = Callable[[np.ndarray], tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]]
_MAX_HALVINGS = 60
_BLOCK_CELLS = 2**17


def weighted_gram(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `x.T @ diag(weights) @ x`, a block of rows at a time, which stays in the cache."""
    gram, step = np.zeros((x.shape[1],) * 2), max(_BLOCK_CELLS // x.shape[1], 4 * x.shape[1])
    for start in range(0, len(x), step):
        block, own = x[start : start + step], weights[start : start + step, None]
        if own.min() < 0:
            gram += block.T @ (block * own)
        else:  # BLAS halves the work for a matrix times itself
            gram += (scaled := block * np.sqrt(own)).T @ scaled
    return gram


def newton(
    evaluate: Evaluate, start: np.ndarray, tolerance: float, max_steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Descend until a step promises to lower the loss by less than `tolerance`.

    Return the coefficients, and that last step, which is yet to be subtracted. If none helps, it is 0.
    """
    point, (loss, solve) = start, evaluate(start)
    for _ in range(max_steps):
        gradient, step = solve()
        if np.vdot(step, gradient) <= tolerance:
            return point, step
        for halvings in range(_MAX_HALVINGS):
            tried, solve = evaluate(trial := point - step / 2**halvings)
            if tried <= loss:
                break
        else:
            break
        point, loss = trial, tried
    return point, np.zeros_like(point)
