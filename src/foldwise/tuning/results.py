"""What a study found, as plain values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.checks.findings import OUTLIER, Audit
from foldwise.core.prediction import Decision, Prediction
from foldwise.core.table import Table
from foldwise.core.task import Binary, Classification, Outcome, Task
from foldwise.features.pipelines import Problem
from foldwise.learners.catalogue import catalogue
from foldwise.metrics.confusion_matrix import Confusion, confusion_of
from foldwise.metrics.curves import threshold_table
from foldwise.metrics.inference import Difference, Estimate, HeldOutFolds, Measure, defined_mean
from foldwise.metrics.scoring import Metric
from foldwise.schema.new_data import Ranges
from foldwise.schema.schema import Schema
from foldwise.schema.target import Target
from foldwise.splits.design import Design
from foldwise.tuning.blending import Blend
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import InnerScore, TuningResult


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


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that a study resamples, and what the audit made of them.

    Attributes
    ----------
    schema, table
        The features alone.
    rows : ndarray
        Each row's place in the user's table, from 0.
    source : str or None
        The file's name, if it came from one.
    labels : dict
        What the file says that each column holds.
    copied : DataFrame
        The columns that go with the predictions, for all the user's rows and with their index.
    """

    target: Target
    schema: Schema
    table: Table
    outcome: Outcome
    rows: np.ndarray
    audit: Audit
    source: str | None = None
    notes: tuple[str, ...] = ()
    test: Dataset | None = None  # rows for the final check
    labels: dict[str, str] = field(default_factory=dict)
    copied: pd.DataFrame = field(default_factory=pd.DataFrame)

    @cached_property
    def ranges(self) -> Ranges:
        """What new data is compared with."""
        return Ranges.of(self.table)

    @property
    def outliers(self) -> list[int]:
        """The numbers, from 1, of the user's rows whose target is an outlier."""
        found = [f for f in self.audit.findings if f.code == OUTLIER and f.columns == (self.target.name,)]
        return [row for finding in found for row in finding.evidence["rows"]]

    def take(self, rows: np.ndarray) -> Dataset:
        """Return the given rows, with their groups and times."""
        groups, times = (None if of is None else of[rows] for of in (self.audit.groups, self.audit.times))
        audit = replace(self.audit, groups=groups, times=times, removed=None)
        table, outcome = self.table.take(rows), self.outcome.take(rows)
        return replace(self, table=table, outcome=outcome, rows=self.rows[rows], audit=audit)


@dataclass(frozen=True, eq=False)
class FinalCheck:
    """Every learner's final model, scored once on `Dataset.test`.

    `leaderboard` keeps the study's order, as these rows take part in no choice. Each row has one
    prediction, and `selected` is that of the saved model. `failures` say how that model fell short.
    """

    rows: int
    leaderboard: tuple[LeaderboardRow, ...]
    selected: LeaderboardRow
    failures: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Results:
    """Everything that the leaderboard, the verdict and the report are made from.

    Attributes
    ----------
    tunings
        By learner, simplest first. `tunings[name].final` holds its candidate, calibration and threshold.
    leaderboard
        The best first. It has a row for the `blend`, if one was asked for.
    selected, picks
        The score of the whole procedure under the name of the learner that it saves, and the learner
        that it picked in each outer fold.
    gain
        `selected` less the baseline, by the study's metric.
    signal
        Whether `selected` beats the baseline by AUC, rank correlation or RMSE, on which noise cannot gain.
    beats_baseline
        Whether there is signal, and a gain by the study's metric too.
    differences
        Between every two leaderboard rows, the better one first.
    sample
        The outer folds' test rows.
    without_outliers
        What `selected` is in the same study without the rows whose target is an outlier, if there are any.
    """

    data: Dataset
    problem: Problem
    design: Design
    tunings: dict[str, TuningResult]
    leaderboard: tuple[LeaderboardRow, ...]
    selected: LeaderboardRow
    beats_baseline: bool
    skipped: dict[str, str]
    notes: tuple[str, ...]
    policy: SelectionPolicy
    sample: HeldOutFolds
    picks: tuple[str, ...]
    gain: Difference
    signal: bool
    differences: tuple[Difference, ...]
    blend: Blend | None = None
    final_check: FinalCheck | None = None
    without_outliers: LeaderboardRow | None = None

    @property
    def metric(self) -> Metric:
        """The metric that the study ranks by."""
        return self.policy.metric

    def row(self, name: str) -> LeaderboardRow:
        """Return a learner's leaderboard row."""
        return {row.learner: row for row in self.leaderboard}[name]

    @property
    def task(self) -> Task:
        return self.data.outcome.task

    @property
    def baseline(self) -> LeaderboardRow:
        """The row of the learner that ignores every column, which is the simplest."""
        return self.row(next(iter(self.tunings)))

    @property
    def rivals(self) -> dict[str, TuningResult]:
        """The tunings of all but the baseline."""
        return {name: tuned for name, tuned in self.tunings.items() if not tuned.spec.learner.is_baseline}

    def _measures(self, metric: Metric) -> dict[str, Measure]:
        return {row.learner: self.sample.measure(metric, row.predictions) for row in self.leaderboard}

    def estimates(self, metric: str) -> dict[str, Estimate]:
        """Return every row's score and interval by any metric that suits the task."""
        return {name: own.estimate for name, own in self._measures(self.policy.find(metric)).items()}

    def paired(self, metric: str) -> tuple[Difference, ...]:
        """Return what `differences` holds, by any metric that suits the task."""
        found = self.policy.find(metric)
        return self.sample.differences(found, self._measures(found))

    @property
    def tied(self) -> list[str]:
        """The learners that cannot be told from the top row, best first.

        The baseline is not among them if its own test, which needs no adjustment, has ruled it out.
        """
        best = self.leaderboard[0].learner
        against = [d for d in self.differences if d.first == best and not np.isnan(d.p_value)]
        tied = [difference.second for difference in against if not difference.distinct]
        return [name for name in tied if not (name == self.baseline.learner and self.beats_baseline)]

    @property
    def simplest(self) -> str:
        """The simplest of the top row and those tied with it."""
        contenders = [self.leaderboard[0].learner, *self.tied]
        return next((name for name in self.tunings if name in contenders), contenders[0])

    @property
    def failed_check(self) -> bool:
        """Whether there was a final check, and the selected model fell short in it."""
        return bool(self.final_check and self.final_check.failures)

    @property
    def outside(self) -> list[str]:
        """The outside estimators in the selected model. With any, it has no model file."""
        return [name for name in self.weights(self.selected.learner) if not self.ran_built_in(name)]

    def ran_built_in(self, name: str) -> bool:
        """Say whether the study ran the built-in learner of this name, and not an estimator so named."""
        return name in self.tunings and type(self.tunings[name].spec.learner) is type(catalogue().get(name))

    def decision(self, name: str, nest: int | None = None) -> Decision:
        """Return a row's decision rule, with its threshold: in one outer fold, or for all rows."""
        if name == "blend" and self.blend:
            return self.blend.mix(nest).decision
        return self.tunings[name].choice(nest).decision

    @property
    def skipped_lines(self) -> list[str]:
        """One sentence for each reason that learners were skipped."""
        alike: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            alike.setdefault(reason.rstrip("."), []).append(name)
        return [f"{', '.join(names)}: {reason}." for reason, names in alike.items()]

    def weights(self, name: str, nest: int | None = None) -> dict[str, float]:
        """Return the learners that a row's model is made of, with their weights."""
        return self.blend.mix(nest).weights if name == "blend" and self.blend else {name: 1.0}


def out_of_fold(results: Results) -> tuple[Outcome, Prediction]:
    """Return the truth and the selected procedure's prediction in the first repeat, so each row once."""
    folds = results.design.folds
    return Outcome.joined(results.sample.truths[:folds]), Prediction.joined(
        results.selected.predictions[:folds]
    )


def out_of_fold_confusion(results: Results) -> Confusion:
    """Return the confusion matrix of `out_of_fold`, for a target with classes."""
    results.task.require(Classification, "A confusion matrix")
    truth, prediction = out_of_fold(results)
    return confusion_of(truth, prediction.point, truth.task.labels.tolist())


def thresholds_frame(results: Results) -> pd.DataFrame:
    """Return the metrics of `out_of_fold` across thresholds, for a target with two classes."""
    results.task.require(Binary, "A table of thresholds")
    truth, prediction = out_of_fold(results)
    positive, costs = truth.task.positive, results.policy.decision.costs
    assert positive is not None
    table = threshold_table(
        truth=truth.y == positive, score=prediction.values[:, positive], positive=True, weights=truth.weights
    )
    if costs is not None:
        order = [positive, 1 - positive]
        table["cost"] = (
            table[["tp", "fn", "fp", "tn"]] @ costs[np.ix_(order, order)].ravel() / truth.row_weights.sum()
        )
    return table
