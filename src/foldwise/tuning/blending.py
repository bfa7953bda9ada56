"""The blend: a weighted average of tuned learners, with weights from their inner predictions.

Classes are averaged on the link scale, as log probabilities, and the average may then be calibrated.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.optimize import nnls

from foldwise.core.prediction import (
    Calibration,
    Decision,
    Prediction,
    floored_log,
    log_average,
    of_truth,
    pooled,
    softmax,
)
from foldwise.core.task import Classification, Outcome
from foldwise.metrics.recalibration import choose_calibration
from foldwise.splits.design import Design
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import TuningResult, sides

_RIDGE_ROWS = 25  # the pull towards equal weights is worth the error of this many rows
_NEWTON_STEPS = 4
_MIN_PROBABILITY = 1e-4  # in those steps, so that one sure mistake cannot decide them
_MIN_WEIGHT = 0.02  # a lighter member is not worth its place in the model file


@dataclass(frozen=True, eq=False)
class Mix:
    """Weights by learner, heaviest first and adding up to 1, and the rule that labels their average.

    `pooling` turns the average of their log probabilities into probabilities. Regression has none.
    `held_out` is as in `Choice`.
    """

    weights: dict[str, float]
    pooling: Calibration | None
    decision: Decision
    held_out: np.ndarray

    def predict(self, values: Mapping[str, np.ndarray]) -> Prediction:
        """Blend the learners' calibrated predictions of some rows."""
        members = [values[name] for name in self.weights]
        return self.decision.decide(pooled(list(self.weights.values()), members, self.pooling))


@dataclass(frozen=True, eq=False)
class Blend:
    """The mix of each outer fold with its prediction of that fold, and the mix for all rows."""

    mixes: tuple[Mix, ...]
    predictions: tuple[Prediction, ...]
    final: Mix

    def mix(self, nest: int | None) -> Mix:
        """Return the mix for one outer fold, or for the model on all rows."""
        return self.final if nest is None else self.mixes[nest]


def fit_weights(errors: np.ndarray, n_rows: float) -> np.ndarray:
    """Return the weights, none negative and adding up to 1, whose average has the least squared error.

    `errors` has a row for each learner. A ridge spreads the weight where `n_rows` cannot tell them apart.
    """
    gram = errors @ errors.T
    least = gram.diagonal().min()
    if least <= 1e-10 * gram.diagonal().max():
        return np.eye(len(gram))[gram.diagonal().argmin()]
    root = np.linalg.cholesky(gram / least + np.eye(len(gram)) * _RIDGE_ROWS / n_rows).T
    # Asking only that the weights add up to about 1 changes their scale, and not their proportions.
    system, wanted = np.vstack([root, np.ones(len(gram))]), np.append(np.zeros(len(gram)), 1.0)
    weights = nnls(system, wanted)[0]
    weights[weights < min(_MIN_WEIGHT * weights.sum(), weights.max())] = 0
    return weights / weights.sum()


def fit_log_weights(values: np.ndarray, outcome: Outcome, n_rows: float) -> np.ndarray:
    """Do as `fit_weights`, for the log-loss of averaged log probabilities, by reweighted least squares."""
    targets, logs = outcome.targets(), floored_log(values)
    weights = fit_weights(outcome.weigh(values - targets, 0.5).reshape(len(values), -1), n_rows)
    for _ in range(_NEWTON_STEPS):
        scores = np.tensordot(weights, logs, 1)
        proba, errors = np.maximum(softmax(scores), _MIN_PROBABILITY), logs - scores
        errors -= (np.einsum("mik,ik->mi", errors, proba) / proba.sum(axis=1))[..., None]
        errors -= targets / proba - 1
        errors *= np.sqrt(outcome.weigh(proba))
        weights = fit_weights(errors.reshape(len(values), -1), n_rows)
    return weights


def _mix(
    tunings: Mapping[str, TuningResult],
    nest: int | None,
    design: Design,
    outcome: Outcome,
    policy: SelectionPolicy,
) -> Mix:
    splits = design.final if nest is None else design.nests[nest].inner
    rows = np.concatenate([split.test for split in splits])
    held_out, n_rows = outcome.take(rows), outcome.take(np.unique(rows)).effective_rows
    values = {
        name: kept for name, tuned in tunings.items() if (kept := tuned.choice(nest).values) is not None
    }
    stacked, classes = np.stack(list(values.values())), isinstance(outcome.task, Classification)
    if classes:
        seen, known = held_out.known
        fitted = (
            fit_log_weights(stacked[:, seen], known, n_rows)
            if len(known)
            else np.full(len(values), 1 / len(values))
        )
    else:
        fitted = fit_weights(held_out.weigh(stacked - held_out.targets(), 0.5)[..., 0], n_rows)
    ranked = sorted(zip(values, fitted.tolist(), strict=True), key=lambda member: -member[1])
    mix = Mix({name: weight for name, weight in ranked if weight}, None, policy.decision, np.empty(0))
    if classes and len(mix.weights) > 1:
        scores = log_average(list(mix.weights.values()), [values[name] for name in mix.weights])
        units = rows if design.groups is None else design.groups[rows]
        methods = ("none" if outcome.weights is None else "intercept", "platt")
        mix = replace(
            mix, pooling=choose_calibration(scores, held_out, sides(splits, design.groups), units, methods)
        )
    blended = mix.predict(values).values
    return replace(mix, decision=policy.decision_for(held_out, blended), held_out=of_truth(blended, held_out))


def blend(
    tunings: Mapping[str, TuningResult], design: Design, outcome: Outcome, policy: SelectionPolicy
) -> Blend:
    """Blend the tuning results for each outer fold, from its inner folds alone, and for the final model."""
    mixes = tuple(_mix(tunings, i, design, outcome, policy) for i in range(len(design.nests)))
    predictions = tuple(
        mix.predict({name: tuned.predictions[i].values for name, tuned in tunings.items()})
        for i, mix in enumerate(mixes)
    )
    return Blend(mixes, predictions, _mix(tunings, None, design, outcome, policy))
