"""A row of a leaderboard: one set of predictions under every metric."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.prediction import Prediction
from foldwise.metrics.inference import HeldOutFolds, Measure, defined_mean
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import InnerScore


@dataclass(frozen=True, eq=False)
class LeaderboardRow:
    """A learner's score and 95% interval by the study's metric, and its predictions of each fold.

    Attributes
    ----------
    fold_scores, metrics
        By metric: each fold's score, and their mean. NaN is undefined, for the reason in `undefined`.
    intervals
        By metric, for those that were asked for.
    no_information_rate, accuracy_p_value
        The largest class's proportion, and the exact test of the accuracy against it. NaN for regression.
    """

    learner: str
    score: float
    low: float
    high: float
    predictions: tuple[Prediction, ...]
    fold_scores: dict[str, np.ndarray]
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    undefined: dict[str, str]
    no_information_rate: float
    accuracy_p_value: float
    measure: Measure

    def inner(self, policy: SelectionPolicy) -> InnerScore:
        """Return what ranks this row, and what a rule of choice goes by."""
        return InnerScore(self.score, self.metrics[policy.tie_breaker.name], self.measure.error)


def leaderboard_row(
    name: str,
    predictions: Sequence[Prediction],
    sample: HeldOutFolds,
    policy: SelectionPolicy,
    intervals: Collection[str] = (),
) -> LeaderboardRow:
    """Score predictions by every reported metric, with intervals for the study's and for those named."""
    reported = policy.reported
    measures = {
        key: sample.measure(metric, predictions)
        for key, metric in reported.items()
        if key == policy.metric_name or key in intervals
    }
    fold_scores = {
        key: measures[key].scores if key in measures else sample.scores(metric, predictions)
        for key, metric in reported.items()
    }
    means = {key: float(defined_mean(scores)) for key, scores in fold_scores.items()}
    rate, p_value = sample.against_majority(predictions) if "accuracy" in reported else (np.nan, np.nan)
    main = measures[policy.metric_name]
    return LeaderboardRow(
        learner=name,
        score=main.estimate.score,
        low=main.estimate.low,
        high=main.estimate.high,
        predictions=tuple(predictions),
        fold_scores=fold_scores,
        metrics=means,
        intervals={key: (own.estimate.low, own.estimate.high) for key, own in measures.items()},
        undefined={key: reported[key].undefined for key, mean in means.items() if np.isnan(mean)},
        no_information_rate=rate,
        accuracy_p_value=p_value,
        measure=main,
    )
