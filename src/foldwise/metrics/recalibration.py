"""Regress the outcome on a learner's scores: to calibrate them, and to check their calibration."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, logit

from foldwise._numba.jit import kernel
from foldwise.core.losses import MIN_PROBABILITY, log_losses
from foldwise.core.newton import newton
from foldwise.core.prediction import Calibration, HazardScaling, Isotonic, Platt, Prediction, log_hazards
from foldwise.core.risk_sets import RiskSets
from foldwise.core.survival import horizon_of, truncated
from foldwise.core.task import Outcome
from foldwise.metrics.hazards import cox_slope

_MAX_CELLS = 50_000  # rows times classes; a few coefficients gain nothing from more
_MIN_SAMPLE = 1_000
_ISOTONIC_EVENTS = 200  # distinct rows, or groups, of the rarer class
_ISOTONIC_BINS = 50
_MAX_STEPS = 50
# Faint pulls towards no change. They settle what the rows cannot, such as the intercept of an absent class.
_INTERCEPT_RIDGE = 0.1
_SLOPE_RIDGE = 1e-3


@kernel
def _add_derivatives(
    scores: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    theta: np.ndarray,
    roots: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> float:
    """Return the log-loss at `theta` (the intercepts, then the slope), and add its derivatives.

    The intercepts' Hessian still needs `roots.T @ roots` taken off, which BLAS does best.
    As in Platt's method, each label is doubted a little, so that separable rows give a finite slope.
    """
    n_rows, n_classes = scores.shape
    doubt = 1.0 / (weights.sum() + 1) / n_classes
    slope, loss = theta[n_classes], 0.0
    for row in range(n_rows):
        top, weight, proba = -np.inf, weights[row], roots[row]
        for k in range(n_classes):
            proba[k] = slope * scores[row, k] + theta[k] if scores[row, k] > -np.inf else -np.inf
            if proba[k] > top:
                top = proba[k]
        total, mean, trust = 0.0, 0.0, 1.0
        for k in range(n_classes):
            if proba[k] > -np.inf:
                loss -= weight * doubt * (proba[k] - top)
                trust -= doubt
                proba[k] = 1.0 if proba[k] == top else np.exp(proba[k] - top)
                total += proba[k]
                mean += proba[k] * scores[row, k]
            else:
                proba[k] = 0.0
        mean /= total
        loss += weight * (np.log(total) - trust * (slope * scores[row, truth[row]] + theta[truth[row]] - top))
        for k in range(n_classes):
            if scores[row, k] > -np.inf:
                fraction, centred = proba[k] / total, scores[row, k] - mean
                residual = weight * (fraction - doubt - (trust if k == truth[row] else 0.0))
                fraction *= weight
                gradient[k] += residual
                gradient[n_classes] += residual * centred
                hessian[k, k] += fraction
                hessian[k, n_classes] += fraction * centred
                hessian[n_classes, k] += fraction * centred
                hessian[n_classes, n_classes] += fraction * centred * centred
                proba[k] *= np.sqrt(weight) / total
    return loss


def _mean_weights(outcome: Outcome) -> np.ndarray:
    """Return the mean weight of a row of each class that has any."""
    counts = np.bincount(outcome.y)
    return np.bincount(outcome.y, outcome.row_weights)[counts > 0] / counts[counts > 0]


def fit_platt(scores: np.ndarray, outcome: Outcome, free_slope: bool = True) -> Platt:
    """Fit a slope and intercepts by Newton's method. Each row's own class must have a finite score.

    The slope stays above 0, so scores that point the wrong way are flattened and never reversed.
    """
    scores, truth = np.require(scores, np.float64, ["C", "W"]), np.require(outcome.y, np.int64, ["C", "W"])
    n_classes = scores.shape[1]
    if truth.shape != scores.shape[:1] or not 0 <= truth.min() <= truth.max() < n_classes:
        raise ValueError("truth must give a class for each row of scores.")
    # In units of the lightest class's rows, so that the doubt and the ridge do not outweigh that class.
    weights = outcome.row_weights / _mean_weights(outcome).min()
    margins = scores - scores[np.arange(len(truth)), truth, None]
    spread = max(1.0, free_slope * float(np.abs(margins[np.isfinite(margins)]).mean()))
    unchanged = np.append(np.zeros(n_classes), 1.0)
    ridge = np.append(
        np.full(n_classes, _INTERCEPT_RIDGE), _SLOPE_RIDGE if free_slope else 1e12 * weights.sum()
    )
    roots = np.empty(scores.shape)

    def evaluate(theta: np.ndarray) -> tuple[float, Any]:
        gradient, hessian = ridge * (theta - unchanged), np.diag(ridge)
        loss = gradient @ (theta - unchanged) / 2
        loss += _add_derivatives(margins, truth, weights, theta, roots, gradient, hessian)
        hessian[:-1, :-1] -= roots.T @ roots
        return loss, lambda: (gradient, np.linalg.solve(hessian, gradient))

    theta = newton(evaluate, unchanged / spread, 1e-3, _MAX_STEPS)[0]  # far within their own error
    flattest = 1e-3 / spread
    if theta[-1] < flattest:
        return Platt(flattest, np.log(np.bincount(truth, weights, n_classes) + 0.5))
    return Platt(float(theta[-1]), theta[:-1].copy())


def fit_hazard_scaling(scores: np.ndarray, outcome: Outcome, free_slope: bool = True) -> HazardScaling:
    """Fit Cox's regression on the log hazard, with follow-up ending at the horizon. The slope stays above 0.

    Unlike a fit under censoring weights, it holds where rows of high risk are censored sooner.
    """
    x, sets = log_hazards(scores), RiskSets(truncated(replace(outcome, weights=outcome.relative_weights)))
    slope = max(cox_slope(sets, x)[0], 1e-3 / max(1.0, float(x.std()))) if free_slope else 1.0
    return HazardScaling(slope, float(sets.at(slope * x).log_hazard(horizon_of(outcome))))


def fit_scaling(scores: np.ndarray, outcome: Outcome, free_slope: bool = True) -> Platt | HazardScaling:
    """Fit a level and a slope: on the log scores of classes, or on the log hazard of an event."""
    return (fit_platt if outcome.times is None else fit_hazard_scaling)(scores, outcome, free_slope)


def fit_isotonic(scores: np.ndarray, outcome: Outcome) -> Isotonic:
    """Pool adjacent violators among bins of log-odds, and join the centres of the blocks that remain."""
    log_odds, truth, weights = scores[:, 1] - scores[:, 0], outcome.y, outcome.row_weights
    half_negative, half_positive = _mean_weights(outcome)[[0, -1]] / 2  # half a row of each joins a block
    edges = np.sort(log_odds)[np.arange(1, _ISOTONIC_BINS) * len(truth) // _ISOTONIC_BINS]
    place = edges.searchsorted(log_odds)
    bins = np.column_stack([np.bincount(place, weights * part) for part in (1, truth, log_odds)])

    def odds(block: np.ndarray) -> float:
        return (block[1] + half_positive) / (block[0] - block[1] + half_negative)

    blocks: list[np.ndarray] = []  # each holds its rows, its positives and its sum of log-odds
    for block in bins[bins[:, 0] > 0]:
        while blocks and odds(blocks[-1]) >= odds(block):
            block = block + blocks.pop()
        blocks.append(block)
    return Isotonic(np.array([b[2] / b[0] for b in blocks]), np.log([odds(b) for b in blocks]))


Fit = Callable[[np.ndarray, Outcome], Calibration]
_FITS: dict[str, Fit] = {
    "none": lambda *_: Calibration(),
    "intercept": partial(fit_scaling, free_slope=False),
    "platt": fit_scaling,
    "isotonic": fit_isotonic,
}


def rarer_units(truth: np.ndarray, units: np.ndarray) -> int:
    """Count the distinct units outside the commonest class. They set how much a sample can tell."""
    return int(np.count_nonzero(np.bincount(units[truth != np.bincount(truth).argmax()])))


def _usable_rows(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Leave out rows that a fit could not judge for want of a class, and thin the rest if they are many."""
    known = np.isfinite(scores)
    rows = np.arange(len(truth))
    rows = rows if known.all() else rows[known[rows, truth] & (known.sum(axis=1) > 1)]
    # Thinning stops short of leaving too few rows outside the commonest class.
    rare = len(rows) - int(np.bincount(truth[rows]).max(initial=0))
    most = max(_MAX_CELLS // scores.shape[1], len(rows) * _MIN_SAMPLE // max(rare, 1))
    if len(rows) <= most:
        return rows
    by_class = rows[np.argsort(truth[rows], kind="stable")]
    return by_class[np.linspace(0, len(rows) - 1, most).astype(np.intp)]


def _log_losses(truth: Outcome, values: np.ndarray) -> np.ndarray:
    """Return each row's log-loss, times any weight that makes up for censoring."""
    (rows, known), losses = truth.known, np.zeros(len(truth))
    losses[rows] = log_losses(known, Prediction(values[rows])) * (known.row_weights / truth.row_weights[rows])
    return losses


def choose_calibration(
    scores: np.ndarray, outcome: Outcome, side: np.ndarray, units: np.ndarray, methods: Sequence[str]
) -> Calibration:
    """Return the simplest calibration that no other clearly beats, fitted on all the rows.

    Parameters
    ----------
    scores : ndarray of shape (n_rows, n_classes)
        Log scores of rows that the learner was not trained on.
    side : bool ndarray of shape (n_rows,)
        Each method is fitted on one side and scored on the other, as isotonic regression always wins on
        its own rows. It is taken if it lowers the log-loss by more than one standard error.
    units : int ndarray of shape (n_rows,)
        Each row's number, or its group's. The repeats of a unit are one piece of evidence.
    methods : sequence of str
        Those of `none`, `intercept`, `platt` and `isotonic` that may be chosen, in that order.
    """
    outcome = outcome if outcome.times is None else truncated(outcome)
    truth = outcome.y
    rows = _usable_rows(scores, truth)
    if len(rows) < 2 or not np.ptp(truth[rows]):
        return Calibration()
    ample = rarer_units(truth, units) >= _ISOTONIC_EVENTS
    fits = [_FITS[method] for method in methods if method != "isotonic" or ample]
    scores, outcome, side, units = scores[rows], outcome.take(rows), side[rows], units[rows]
    halves = [(scores[half], outcome.take(half)) for half in (side, ~side)]
    if len(fits) == 1 or not all(len(half) and np.ptp(half.y) for _, half in halves):
        return fits[0](scores, outcome)
    unit = np.unique(np.concatenate([units[side], units[~side]]), return_inverse=True)[1]

    joined = Outcome.joined([half for _, half in halves])

    def held_out_losses(fit: Fit) -> np.ndarray:
        pairs = zip(halves, halves[::-1], strict=True)
        return np.concatenate([_log_losses(half, fit(*other).apply(x)) for (x, half), other in pairs])

    best, least = fits[0], held_out_losses(fits[0])
    for fit in fits[1:]:
        losses = held_out_losses(fit)
        gains = least - losses
        gain = joined.mean(gains)
        if gain * len(gains) > np.linalg.norm(np.bincount(unit, joined.relative_weights * (gains - gain))):
            best, least = fit, losses
    return best(scores, outcome)


def _expected_error(hit: np.ndarray, x: np.ndarray, fitted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the standard errors that the fit implies under weights.

    The rows alone understate them if the sample happens to lack a heavy row with a large residual.
    """
    heavy_hit, heavy_miss = (weights[side] @ weights[side] / weights[side].sum() for side in (hit, ~hit))
    curvature = weights * fitted * (1 - fitted)
    inverse = np.linalg.pinv((x.T * curvature) @ x)
    spread = (x.T * (curvature * ((1 - fitted) * heavy_hit + fitted * heavy_miss))) @ x
    return np.sqrt(np.abs(np.diag(inverse @ spread @ inverse)))


def _regress(
    hit: np.ndarray, x: np.ndarray, offset: np.ndarray | float, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a logistic regression. Return its coefficients, and each row's part in their error."""
    mass = np.ones(len(hit)) if weights is None else weights / weights.mean()

    def derive(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitted = expit(x @ at + offset)
        information = (x.T * (mass * fitted * (1 - fitted))) @ x + 1e-12 * np.eye(x.shape[1])
        residuals = x * (mass * (hit - fitted))[:, None]
        return residuals, residuals @ np.linalg.inv(information)

    def evaluate(at: np.ndarray) -> tuple[float, Any]:
        loss = np.logaddexp(0, np.where(hit, -1, 1) * (x @ at + offset)) @ mass
        return loss, lambda: [-part.sum(axis=0) for part in derive(at)]

    # The loss is a sum, so its rounding grows with the rows.
    coefficients = np.subtract(*newton(evaluate, np.zeros(x.shape[1]), 1e-12 * len(hit), _MAX_STEPS))
    influence = derive(coefficients)[1]
    if np.ptp(mass):
        influence = influence * np.maximum(
            1,
            _expected_error(hit, x, expit(x @ coefficients + offset), mass)
            / np.linalg.norm(influence, axis=0),
        )
    return coefficients, influence


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, MIN_PROBABILITY, 1 - MIN_PROBABILITY))


def calibration_slope(
    hit: np.ndarray, probability: np.ndarray, weights: np.ndarray | None
) -> tuple[float, np.ndarray]:
    """Return the slope, ideally 1, and each row's influence. It is NaN unless the classes overlap."""
    x = _log_odds(probability)
    if hit.all() or not hit.any() or x[hit].min() >= x[~hit].max() or x[hit].max() <= x[~hit].min():
        return np.nan, np.zeros(len(hit))
    scale = x.std()
    coefficients, influence = _regress(
        hit, np.column_stack([np.ones(len(x)), (x - x.mean()) / scale]), 0.0, weights
    )
    return float(coefficients[1] / scale), influence[:, 1] / scale


def calibration_intercept(
    hit: np.ndarray, probability: np.ndarray, weights: np.ndarray | None
) -> tuple[float, np.ndarray]:
    """Return the intercept with the slope held at 1, ideally 0, and each row's influence."""
    if hit.all() or not hit.any():
        return np.nan, np.zeros(len(hit))
    coefficients, influence = _regress(hit, np.ones((len(hit), 1)), _log_odds(probability), weights)
    return float(coefficients[0]), influence[:, 0]
