"""The gradients and Hessians of each loss, as kernels."""

from typing import Any

import numpy as np

from foldwise._numba.jit import kernel

SQUARED, LOGISTIC, SOFTMAX, POISSON, QUANTILE = range(5)
f4: Any = np.float32


@kernel(allocates=False, forceinline=True)
def _exp(x: Any) -> Any:
    """Return exp(x) to about four digits, in a form that LLVM can vectorise."""
    x = min(max(x, f4(-24)), f4(24)) * f4(1 / 32)
    power = f4(1 / 24) + x * (f4(1 / 120) + x * (f4(1 / 720) + x * f4(1 / 5040)))
    power = f4(1) + x * (f4(1) + x * (f4(1 / 2) + x * (f4(1 / 6) + x * power)))
    for _ in range(5):
        power *= power
    return power


@kernel(allocates=False, forceinline=True)
def _softmax(y: np.ndarray, w: np.ndarray, scores: np.ndarray, g: np.ndarray, h: np.ndarray) -> None:
    total = h[len(h) - 1]  # which is overwritten last
    for i in range(len(y)):
        total[i] = 0
    for k in range(len(scores)):
        for i in range(len(y)):
            g[k, i] = _exp(scores[k, i])
            total[i] += g[k, i]
    for k in range(len(scores)):
        for i in range(len(y)):
            p = g[k, i] / total[i]
            g[k, i], h[k, i] = w[i] * (f4(y[i] == f4(k)) - p), w[i] * p * (f4(1) - p)


@kernel(allocates=False, forceinline=True)
def _pinball(quantile: Any, y: np.ndarray, w: np.ndarray, scores: np.ndarray, g: Any, h: Any) -> None:
    """The loss has no curvature, so take that of a parabola above it (Hunter and Lange, 2000)."""
    size, total = 0.0, 0.0
    for i in range(len(y)):
        size += w[i] * np.sqrt(abs(y[i] - scores[i]))  # the root, so that outliers count for little
        total += w[i]
    near = f4((size / total) ** 2 + 1e-6)
    for i in range(len(y)):
        residual = y[i] - scores[i]
        slope = quantile - f4(residual < 0) if residual else f4(0)
        g[i], h[i] = w[i] * slope, w[i] * f4(0.5) / (abs(residual) + f4(0.25) * near)


@kernel(allocates=False, internal=True)
def derive(
    loss: int, quantile: Any, y: np.ndarray, w: np.ndarray, scores: np.ndarray, g: np.ndarray, h: np.ndarray
) -> None:
    """Fill `g` with the weighted negative gradient and `h` with the Hessian, each (n_outputs, n_rows)."""
    if loss == SQUARED:
        for i in range(len(y)):
            g[0, i], h[0, i] = w[i] * (y[i] - scores[0, i]), w[i]
    elif loss == LOGISTIC:
        for i in range(len(y)):
            p = f4(1) / (f4(1) + _exp(-scores[0, i]))
            g[0, i], h[0, i] = w[i] * (y[i] - p), w[i] * p * (f4(1) - p)
    elif loss == POISSON:
        for i in range(len(y)):
            mean = _exp(scores[0, i])
            g[0, i], h[0, i] = w[i] * (y[i] - mean), w[i] * mean
    elif loss == SOFTMAX:
        _softmax(y, w, scores, g, h)
    else:
        _pinball(quantile, y, w, scores[0], g[0], h[0])
