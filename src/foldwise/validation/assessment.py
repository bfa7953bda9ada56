"""All that is said of one set of predictions: the same for a study, a validation and `evaluate`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.prediction import Decision, Prediction
from foldwise.core.task import Binary, Classification, Outcome, Task
from foldwise.metrics.confusion_matrix import Confusion, confusion_of
from foldwise.metrics.curves import decision_curve, threshold_table
from foldwise.metrics.inference import Estimate, HeldOutFolds
from foldwise.metrics.lift import gains
from foldwise.metrics.scoring import Metric, metrics_for
from foldwise.validation import calibration
from foldwise.validation.against import Comparison, ExistingScore, against_score
from foldwise.validation.calibration import CalibrationCheck
from foldwise.validation.covariates import Covariates
from foldwise.validation.subgroups import Heterogeneity, Subgroup, by_subgroup

_BY_SUBGROUP = (
    *("auc", "concordance", "rps", "weighted_kappa", "brier", "accuracy"),
    *("sensitivity", "specificity", "ppv", "npv", "rmse", "mae", "r2"),
)


@dataclass(frozen=True, eq=False)
class Assessment:
    """Predictions of rows that the model never saw, with each row once.

    Attributes
    ----------
    sample
        Those rows, as one fold.
    scores
        By metric, for those that the predictions allow.
    decision
        The rule that gave the labels. A score that is no probability may have any threshold.
    folds
        In a study: all the outer folds, with their predictions and covariates, which `against` is judged on.
    """

    name: str
    sample: HeldOutFolds
    prediction: Prediction
    scores: dict[str, Estimate]
    decision: Decision = field(default_factory=Decision)
    covariates: Covariates = field(default_factory=Covariates)
    folds: tuple[HeldOutFolds, Sequence[Prediction], Covariates] | None = None

    @property
    def truth(self) -> Outcome:
        return self.sample.truth

    @property
    def task(self) -> Task:
        return self.truth.task

    @property
    def metrics(self) -> dict[str, Metric]:
        """Those that it has scores by, the default first."""
        suited = metrics_for(self.task, self.decision.costs)
        return {name: metric for name, metric in suited.items() if name in self.scores and metric.routine}

    @property
    def reads(self) -> Collection[str]:
        """What the predictions really have: ranks, probabilities, labels or values."""
        return {metric.reads for metric in self.metrics.values()}

    @cached_property
    def known(self) -> Assessment:
        """Itself or, for a time to an event, the two classes at the horizon under censoring weights."""
        sample, prediction = self.sample.known(self.prediction)
        if sample is self.sample:
            return self
        covariates = self.covariates.take(self.truth.known[0])
        return replace(self, sample=sample, prediction=prediction, covariates=covariates, folds=None)

    @cached_property
    def calibration(self) -> CalibrationCheck | None:
        """The check of its probabilities or values, if it has such."""
        has_scale = "probabilities" in self.reads or "values" in self.reads
        return (
            CalibrationCheck.of(self.sample, self.prediction) if has_scale and len(self.known.truth) else None
        )

    def check(self, label: int | None = None) -> CalibrationCheck:
        """Return the check of one class's probabilities. The default is `calibration`."""
        if self.calibration and label in (None, self.task.positive):
            return self.calibration
        return CalibrationCheck.of(self.sample, self.prediction, label)

    @property
    def estimates(self) -> dict[str, Estimate]:
        """The scores, and then the figures of calibration."""
        scores = {name: self.scores[name] for name in self.metrics}
        return scores | (self.calibration.estimates if self.calibration else {})

    @property
    def undefined(self) -> dict[str, str]:
        """The reason for each estimate that is NaN."""
        reasons = {name: m.undefined for name, m in self.metrics.items() if not self.scores[name].known}
        return reasons | (self.calibration.undefined if self.calibration else {})

    def like(self, name: str) -> float:
        """Return a number with as many decimals as an estimate should be written with."""
        if name == calibration.INTERCEPT and "rmse" in self.scores:
            return self.scores["rmse"].score
        return 0.5 if name in calibration.TITLES else self.scores[name].score

    def title(self, name: str) -> str:
        """Return an estimate's name in words."""
        return calibration.TITLES.get(name) or self.metrics[name].title

    @property
    def confusion(self) -> Confusion:
        """The confusion matrix of its labels."""
        self.task.require(Classification, "A confusion matrix")
        return confusion_of(self.known.truth, self.known.prediction.point, self.task.labels.tolist())

    def positive_scores(self, subject: str) -> dict[str, Any]:
        """Return the keywords that give a function of `foldwise.metrics` the positive class's scores."""
        self.task.require(Binary, subject)
        truth, k = self.known.truth, self.task.positive
        score = self.known.prediction.values[:, k]
        return {"truth": truth.y == k, "score": score, "positive": True, "weights": truth.weights}

    def thresholds(self, also: float | None = None) -> pd.DataFrame:
        """Return the metrics of two classes at the usual thresholds, and at one more if it is given."""
        scores, costs = self.positive_scores("A table of thresholds"), self.decision.costs
        table = threshold_table(**scores)
        if also is not None:
            table = threshold_table(thresholds=np.union1d(table.threshold, also), **scores)
        if costs is not None:
            cells = costs.ravel()[:: -1 if self.task.positive else 1]
            table["cost"] = table[["tp", "fn", "fp", "tn"]] @ cells / self.known.truth.row_weights.sum()
        return table

    @property
    def gains(self) -> pd.DataFrame:
        """The cumulative gains and lift by tenths of the rows, for two classes."""
        return gains(**self.positive_scores("A table of gains"))

    @property
    def decision_curve(self) -> pd.DataFrame:
        """The net benefit at each threshold, for the probabilities of two classes."""
        scores = self.positive_scores("A decision curve")
        return decision_curve(probability=scores.pop("score"), **scores)

    @cached_property
    def _by_subgroup(self) -> tuple[tuple[Subgroup, ...], tuple[Heterogeneity, ...]]:
        metrics = [self.metrics[name] for name in _BY_SUBGROUP if name in self.metrics]
        calibrated = self.calibration is not None
        return by_subgroup(self.sample, self.prediction, self.covariates.subgroups, metrics, calibrated)

    @property
    def subgroups(self) -> tuple[Subgroup, ...]:
        return self._by_subgroup[0]

    @property
    def heterogeneity(self) -> tuple[Heterogeneity, ...]:
        return self._by_subgroup[1]

    @cached_property
    def against(self) -> tuple[Comparison, ...]:
        """The comparison with each existing score."""
        sample, own, covariates = self.folds or (self.sample, [self.prediction], self.covariates)
        return tuple(against_score(sample, own, *score) for score in covariates.scores.items())

    @cached_property
    def existing(self) -> dict[str, ExistingScore]:
        """The existing scores, along `sample`."""
        scores = self.covariates.scores
        return {name: ExistingScore.of(name, self.truth, values) for name, values in scores.items()}


def assess(
    name: str,
    sample: HeldOutFolds,
    prediction: Prediction,
    decision: Decision,
    covariates: Covariates,
    reads: Collection[str] | None = None,
) -> Assessment:
    """Score predictions of one fold by the routine metrics: all, or those that read what `reads` lists."""
    every = metrics_for(sample.truth.task, decision.costs).values()
    suited = [m for m in every if m.routine and (reads is None or m.reads in reads)]
    scores = {metric.name: sample.measure(metric, [prediction]).estimate for metric in suited}
    return Assessment(name, sample, prediction, scores, decision, covariates)
