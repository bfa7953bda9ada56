"""Score predicted risks against times that may be censored."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foldwise.core.errors import InputError, check_number
from foldwise.core.prediction import Prediction
from foldwise.core.survival import Survival
from foldwise.metrics.inference import Estimate, HeldOutFolds
from foldwise.metrics.inputs import read_numbers, read_probabilities, read_survival
from foldwise.metrics.scoring import metrics_for


@dataclass(frozen=True)
class SurvivalScores:
    """Each has a `score` and a 95% interval from `low` to `high`. `undefined` says why any is NaN."""

    auc: Estimate
    brier: Estimate
    concordance: Estimate
    uno_concordance: Estimate
    undefined: dict[str, str]


def survival(
    *, time: Any, event: Any, risk: Any, horizon: float, weights: ArrayLike | None = None
) -> SurvivalScores:
    """Return the AUC and the Brier score at a horizon, and Harrell's and Uno's concordance.

    Parameters
    ----------
    time : array-like of shape (n_rows,)
        When each row's follow-up ended.
    event : array-like of shape (n_rows,)
        1 or true if it ended with the event, and 0 or false if it was censored.
    risk : array-like of shape (n_rows,)
        The predicted chance of the event by the horizon.
    horizon : float
        A time within the follow-up.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    SurvivalScores
        `auc`, `brier`, `concordance` and `uno_concordance`.

    Examples
    --------
    >>> rows = {"time": [1, 2, 3, 4], "event": [1, 0, 1, 0], "risk": [0.9, 0.5, 0.2, 0.4]}
    >>> foldwise.metrics.survival(**rows, horizon=3).concordance.score
    0.75
    """
    time = read_numbers(time, "time")
    truth = read_survival(
        np.column_stack([time, read_numbers(event, "event", len(time))]), len(time), weights
    )
    if not 0 < check_number("horizon", horizon, 0, np.inf) <= time.max():
        raise InputError(f"horizon must lie within the follow-up, from 0 to {time.max():g}; got {horizon!r}.")
    truth = replace(truth, task=Survival(classes=truth.task.classes, horizon=float(horizon)))
    risk, sample = read_probabilities(risk, "risk", len(time)), HeldOutFolds((truth,))
    prediction, suited = Prediction(np.column_stack([1 - risk, risk])), metrics_for(truth.task)
    names = "auc", "brier", "concordance", "uno_concordance"
    found = {name: sample.measure(suited[name], [prediction]).estimate for name in names}
    return SurvivalScores(**found, undefined={n: suited[n].undefined for n in names if not found[n].known})
