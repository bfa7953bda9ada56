"""Every figure for predictions that were made elsewhere, on one set of rows."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any

import pandas as pd

from foldwise.core.prediction import Decision, Prediction
from foldwise.core.task import Binary
from foldwise.metrics.confusion_matrix import Confusion, confusion_of
from foldwise.metrics.curves import roc, threshold_table
from foldwise.metrics.inference import Difference, Estimate, HeldOutFolds, adjusted
from foldwise.metrics.reliability import Reliability, calibration
from foldwise.metrics.scoring import METRICS
from foldwise.validation.against import delong_test, suits_delong
from foldwise.validation.assessment import Assessment, assess
from foldwise.validation.calibration import INTERCEPT, SLOPE
from foldwise.validation.covariates import Covariates


@dataclass(frozen=True, eq=False)
class Scorecard:
    """One set of predictions, judged. What does not apply to its kind is None.

    Attributes
    ----------
    threshold
        The score from which a row was called positive, for `confusion`.
    """

    assessment: Assessment = field(repr=False)
    confusion: Confusion | None = None
    threshold: float | None = None
    calibration: Reliability | None = None
    thresholds: pd.DataFrame | None = None
    decision_curve: pd.DataFrame | None = None

    @property
    def name(self) -> str:
        return self.assessment.name

    @property
    def estimates(self) -> dict[str, Estimate]:
        """By metric: the score with its 95% interval."""
        return self.assessment.scores

    @property
    def undefined(self) -> dict[str, str]:
        """The reason for each score that is NaN."""
        return {
            name: own.undefined
            for name, own in self.assessment.metrics.items()
            if not self.estimates[name].known
        }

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
    confusion = confusion_of(found.truth, prediction.point, found.task.classes) if "labels" in reads else None
    return Scorecard(found, confusion)


def completed(card: Scorecard, covariates: Covariates) -> Scorecard:
    """Add the subgroups and, for a score of one of two classes, DeLong's interval and the curves."""
    found = replace(card.assessment, covariates=covariates)
    if not (isinstance(found.task, Binary) and "ranks" in found.reads):
        return replace(card, assessment=found)
    hits = found.positive_scores("A scorecard")
    curve = roc(**hits)
    if found.sample.is_simple and curve.standard_error > 0:  # else DeLong would claim certainty
        found = replace(found, scores=found.scores | {"auc": Estimate(curve.auc, *curve.auc_interval)})
    card = replace(card, assessment=found, thresholds=threshold_table(**hits))
    if found.calibration is None:
        return card
    slope, intercept = (found.calibration.estimates[name] for name in (SLOPE, INTERCEPT))
    reliability = replace(
        calibration(probability=hits.pop("score"), **hits),
        positive=found.task.positive_label,
        slope_interval=(slope.low, slope.high),  # these allow for groups
        intercept_interval=(intercept.low, intercept.high),
    )
    return replace(card, calibration=reliability, decision_curve=found.decision_curve)


def compare_judged(
    sample: HeldOutFolds, judgements: Sequence[Scorecard], metric: str
) -> tuple[Difference, ...]:
    """Test every pair of those that have the metric, and adjust the tests together."""
    predictions = {one.name: one.prediction for one in judgements if metric in one.estimates}
    if not suits_delong(sample, METRICS[metric]):
        measures = {name: sample.measure(METRICS[metric], [one]) for name, one in predictions.items()}
        return sample.differences(METRICS[metric], measures)
    pairs = combinations(predictions.items(), 2)
    return adjusted([replace(delong_test(sample.truth, a, b), first=i, second=j) for (i, a), (j, b) in pairs])
