"""Newton's method with step halving, for every logistic fit."""

from collections.abc import Callable

import numpy as np

# At some coefficients: the loss, and a function that gives its gradient and Newton's step.
Evaluate = Callable[[np.ndarray], tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]]
_MAX_HALVINGS = 60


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
