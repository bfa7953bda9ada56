"""The blend: a weighted average of tuned learners, with weights from their inner predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import nnls

from foldwise.core.prediction import Decision, Prediction
from foldwise.core.task import Outcome
from foldwise.splits.design import Design, Split
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import TuningResult

_RIDGE_ROWS = 25  # the pull towards equal weights is worth the error of this many rows
_MIN_WEIGHT = 0.02  # a lighter member is not worth its place in the model file


@dataclass(frozen=True, eq=False)
class Mix:
    """Weights by learner, heaviest first and adding up to 1, and the rule that labels their average."""

    weights: dict[str, float]
    decision: Decision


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


def average(weights: Mapping[str, float], values: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the weighted average of the learners' probabilities or numbers."""
    return np.sum([weight * values[name] for name, weight in weights.items()], axis=0)


def _mix(
    tunings: Mapping[str, TuningResult],
    nest: int | None,
    splits: Sequence[Split],
    outcome: Outcome,
    policy: SelectionPolicy,
) -> Mix:
    rows = np.concatenate([split.test for split in splits])
    held_out = outcome.take(rows)
    values = {
        name: kept for name, tuned in tunings.items() if (kept := tuned.choice(nest).values) is not None
    }
    errors = held_out.weigh(np.stack(list(values.values())) - held_out.targets(), 0.5)
    fitted = fit_weights(errors.reshape(len(values), -1), outcome.take(np.unique(rows)).effective_rows)
    ranked = sorted(zip(values, fitted.tolist(), strict=True), key=lambda member: -member[1])
    weights = {name: weight for name, weight in ranked if weight}
    return Mix(weights, policy.decision_for(held_out, average(weights, values)))


def blend(
    tunings: Mapping[str, TuningResult], design: Design, outcome: Outcome, policy: SelectionPolicy
) -> Blend:
    """Blend the tuning results for each outer fold, from its inner folds alone, and for the final model."""
    mixes = tuple(_mix(tunings, i, nest.inner, outcome, policy) for i, nest in enumerate(design.nests))
    predictions = tuple(
        mix.decision.decide(
            average(mix.weights, {name: t.predictions[i].values for name, t in tunings.items()})
        )
        for i, mix in enumerate(mixes)
    )
    return Blend(mixes, predictions, _mix(tunings, None, design.final, outcome, policy))
