"""Every figure for predictions that were made elsewhere, on one set of rows."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any

import pandas as pd

from foldwise.core.prediction import Decision, Prediction
from foldwise.core.task import Binary
from foldwise.metrics.confusion_matrix import Confusion, confusion_of
from foldwise.metrics.curves import decision_curve, roc, roc_test, threshold_table
from foldwise.metrics.inference import Difference, Estimate, HeldOutFolds, adjusted
from foldwise.metrics.reliability import Reliability, calibration
from foldwise.metrics.scoring import METRICS
from foldwise.validation.assessment import Assessment, assess
from foldwise.validation.calibration import INTERCEPT, SLOPE
from foldwise.validation.covariates import Covariates


@dataclass(frozen=True, eq=False)
class Scorecard:
    """One set of predictions, judged. What does not apply to its kind is None.

    Attributes
    ----------
    estimates, undefined
        By metric: the score with its 95% interval, and the reason for any that is NaN.
    threshold
        The score from which a row was called positive, for `confusion`.
    """

    name: str
    assessment: Assessment = field(repr=False)
    estimates: dict[str, Estimate]
    undefined: dict[str, str]
    confusion: Confusion | None = None
    threshold: float | None = None
    calibration: Reliability | None = None
    thresholds: pd.DataFrame | None = None
    decision_curve: pd.DataFrame | None = None

    @property
    def prediction(self) -> Prediction:
        return self.assessment.prediction

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as plain values, leaving out what does not apply."""
        parts = {
            "metrics": {name: estimate.score for name, estimate in self.estimates.items()},
            "intervals": {name: (estimate.low, estimate.high) for name, estimate in self.estimates.items()},
            "undefined": self.undefined,
            "threshold": self.threshold,
            "confusion": self.confusion and self.confusion.to_dict(),
            "calibration": self.calibration and asdict(self.calibration),
            "thresholds": self.thresholds,
            "decision_curve": self.decision_curve,
        }
        return {"name": self.name} | {key: part for key, part in parts.items() if part is not None}


def judge(
    name: str,
    sample: HeldOutFolds,
    prediction: Prediction,
    reads: Collection[str],
    decision: Decision,
) -> Scorecard:
    """Apply the metrics that read what the prediction really has: ranks, probabilities, labels or numbers."""
    found = assess(name, sample, prediction, decision, Covariates(), reads)
    undefined = {name: reason for name, reason in found.undefined.items() if name in found.scores}
    confusion = confusion_of(found.truth, prediction.point, found.task.classes) if "labels" in reads else None
    return Scorecard(name, found, found.scores, undefined, confusion)


def with_curves(judgement: Scorecard, sample: HeldOutFolds) -> Scorecard:
    """Add what a score for one of two classes allows: DeLong's interval, thresholds and calibration."""
    truth, task, estimates = sample.truth, sample.truth.task, judgement.estimates
    hits, score = (
        {"truth": truth.y == task.positive, "positive": True, "weights": truth.weights},
        judgement.prediction.values[:, task.positive],
    )
    curve = roc(score=score, **hits)
    if sample.is_simple and curve.standard_error > 0:  # else DeLong would claim certainty
        estimates["auc"] = Estimate(curve.auc, *curve.auc_interval)
    judgement = replace(judgement, thresholds=threshold_table(score=score, **hits))
    if "brier" not in estimates:
        return judgement
    slope, intercept = (
        judgement.assessment.estimates[name] for name in (SLOPE, INTERCEPT)
    )  # they know of groups
    reliability = replace(
        calibration(probability=score, **hits),
        positive=task.positive_label,
        slope_interval=(slope.low, slope.high),
        intercept_interval=(intercept.low, intercept.high),
    )
    return replace(
        judgement, calibration=reliability, decision_curve=decision_curve(probability=score, **hits)
    )


def compare_judged(
    sample: HeldOutFolds, judgements: Sequence[Scorecard], metric: str
) -> tuple[Difference, ...]:
    """Test every pair of those that have the metric, and adjust the tests together."""
    predictions = {one.name: one.prediction for one in judgements if metric in one.estimates}
    if not isinstance(sample.truth.task, Binary) or not sample.is_simple:
        # DeLong's test is for two classes and a simple random sample.
        measures = {name: sample.measure(METRICS[metric], [one]) for name, one in predictions.items()}
        return sample.differences(METRICS[metric], measures)
    tests, k = [], sample.truth.task.positive
    for (first, a), (second, b) in combinations(predictions.items(), 2):
        test = roc_test(truth=sample.truth.y == k, score=a.values[:, k], other=b.values[:, k], positive=True)
        tests.append(replace(test, first=first, second=second))
    return adjusted(tests)
