"""What a study found, as plain values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from foldwise.core.prediction import Decision, Prediction
from foldwise.core.task import Outcome, Task
from foldwise.features.pipelines import Problem
from foldwise.learners.catalogue import catalogue
from foldwise.metrics.inference import Difference, Estimate, HeldOutFolds, Measure, defined_mean
from foldwise.metrics.scoring import Metric
from foldwise.splits.design import Design
from foldwise.tuning.blending import Blend, Mix
from foldwise.tuning.coverage import Coverage, measure_coverage
from foldwise.tuning.dataset import Dataset
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import Choice, InnerScore, TuningResult
from foldwise.validation.against import Comparison
from foldwise.validation.assessment import Assessment
from foldwise.validation.results import ValidationResults

PROCEDURE = "whole procedure"
_CLOSE = 0.01  # of a score such as AUC; for a loss, twice this proportion of it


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
class FinalCheck:
    """Every learner's final model, scored once on `Dataset.test`.

    `leaderboard` keeps the study's order, as these rows take part in no choice. Each row has one
    prediction, and `selected` is that of the saved model. `validation` is all else that is said of it.
    """

    rows: int
    leaderboard: tuple[LeaderboardRow, ...]
    selected: LeaderboardRow
    validation: ValidationResults

    @property
    def failures(self) -> tuple[str, ...]:
        """How the saved model fell short."""
        return self.validation.failures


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
    best_p_values
        By learner: the test that it is the best, against all the others at once.
    sample
        The outer folds' test rows.
    trailed
        The learners that trailed on the inner folds, with the training rows on which they were scored.
    without_outliers
        What `selected` is in the same study without the rows whose target is an outlier, if there are any.
    added_value
        `selected` against what it is on the same folds without the columns in `added`.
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
    best_p_values: dict[str, float]
    blend: Blend | None = None
    trailed: dict[str, int] = field(default_factory=dict)
    final_check: FinalCheck | None = None
    without_outliers: LeaderboardRow | None = None
    added_value: Comparison | None = None

    @cached_property
    def assessment(self) -> Assessment:
        """The whole procedure's predictions in the first repeat, with the scores of all the folds."""
        return assessment_of(self, self.selected)

    @cached_property
    def coverage(self) -> tuple[Coverage, ...]:
        """How often the whole procedure's intervals or sets held the truth, at each of a few levels."""
        inner = [self.choice(name, nest).held_out for nest, name in enumerate(self.picks)]
        return measure_coverage(self.data, self.design, inner, self.selected.predictions)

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

    def max_rows(self, name: str) -> int | None:
        """Return the size of the sample that a learner trains on, or None if it takes all the rows."""
        return self.tunings[name].spec.max_rows if name in self.tunings else None

    def marked(self, name: str) -> str:
        """Return a learner's name for a leaderboard, with a star if it trailed."""
        return name + "*" * (name in self.trailed)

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
    def contenders(self) -> list[str]:
        """A 95% confidence set for the best learner, in the leaderboard's order.

        The baseline is not among them if its own test, which needs no adjustment, has ruled it out.
        """
        beaten = self.baseline.learner if self.beats_baseline else None
        best, *others = (row.learner for row in self.leaderboard)
        return [
            best,
            *(name for name in others if self.best_p_values.get(name, 0) >= 0.05 and name != beaten),
        ]

    @property
    def simplest(self) -> str:
        """The simplest contender that is close to the top row: within its standard error, and `_CLOSE`."""
        top = self.leaderboard[0]
        margin = min(top.measure.error, _CLOSE * (1 if self.metric.sign > 0 else 2 * abs(top.score)))
        close = [name for name in self.contenders if abs(self.row(name).score - top.score) <= margin]
        return next((name for name in self.tunings if name in close), top.learner)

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

    def choice(self, name: str, nest: int | None = None) -> Choice | Mix:
        """Return what was chosen for a row's model: in one outer fold, or for all rows."""
        return self.blend.mix(nest) if name == "blend" and self.blend else self.tunings[name].choice(nest)

    def decision(self, name: str, nest: int | None = None) -> Decision:
        """Return that choice's decision rule, with its threshold."""
        return self.choice(name, nest).decision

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


def assessment_of(results: Results, row: LeaderboardRow) -> Assessment:
    """Pool a row's predictions of the first repeat, so that each of the table's rows counts once."""
    data, folds, every = results.data, results.design.folds, results.sample
    groups = every.groups and (np.concatenate(every.groups[:folds]),)
    sample = HeldOutFolds((Outcome.joined(every.truths[:folds]),), groups)
    tested = data.rows[np.concatenate([nest.outer.test for nest in results.design.nests])]
    scores = {
        name: Estimate(score, *row.intervals.get(name, (np.nan, np.nan)))
        for name, score in row.metrics.items()
    }
    return Assessment(
        PROCEDURE if row is results.selected else row.learner,
        sample,
        Prediction.joined(row.predictions[:folds]),
        scores,
        results.decision(row.learner),
        data.covariates.take(tested[: len(sample.truth)]),
        (every, row.predictions, data.covariates.take(tested)),
    )
