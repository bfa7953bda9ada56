"""What a study found, as plain values."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from foldwise.checks.findings import OUTLIER, Audit
from foldwise.features.chains import Problem
from foldwise.learners.catalogue import catalogue
from foldwise.metrics.decision import Decision
from foldwise.metrics.inference import Difference, Estimate, Measure, Sample
from foldwise.metrics.scoring import Metric
from foldwise.resampling.blending import Blend
from foldwise.resampling.rules import Rules
from foldwise.resampling.selection import Trial
from foldwise.resampling.standing import Standing
from foldwise.splits.design import Design
from foldwise.tables.new_data import Ranges
from foldwise.tables.schema import Schema
from foldwise.tables.table import Outcome, Table
from foldwise.tables.target import Target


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

    `leaderboard` keeps the study's order, as these rows take part in no choice. Each standing has one
    prediction, and `selected` is that of the saved model. `failures` say how that model fell short.
    """

    rows: int
    leaderboard: tuple[Standing, ...]
    selected: Standing
    failures: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Results:
    """Everything that the leaderboard, the verdict and the report are made from.

    Attributes
    ----------
    trials
        By learner, simplest first. `trials[name].final` holds its candidate, calibration and threshold.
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
    trials: dict[str, Trial]
    leaderboard: tuple[Standing, ...]
    selected: Standing
    beats_baseline: bool
    skipped: dict[str, str]
    notes: tuple[str, ...]
    rules: Rules
    sample: Sample
    picks: tuple[str, ...]
    gain: Difference
    signal: bool
    differences: tuple[Difference, ...]
    blend: Blend | None = None
    final_check: FinalCheck | None = None
    without_outliers: Standing | None = None

    @property
    def metric(self) -> Metric:
        """The metric that the study ranks by."""
        return self.rules.metric

    def standing(self, name: str) -> Standing:
        """Return a learner's leaderboard row."""
        return {row.learner: row for row in self.leaderboard}[name]

    def _measures(self, metric: Metric) -> dict[str, Measure]:
        return {row.learner: self.sample.measure(metric, row.predictions) for row in self.leaderboard}

    def estimates(self, metric: str) -> dict[str, Estimate]:
        """Return every row's score and interval by any metric that suits the task."""
        return {name: own.estimate for name, own in self._measures(self.rules.find(metric)).items()}

    def paired(self, metric: str) -> tuple[Difference, ...]:
        """Return what `differences` holds, by any metric that suits the task."""
        found = self.rules.find(metric)
        return self.sample.differences(found, self._measures(found))

    @property
    def tied(self) -> list[str]:
        """The learners that cannot be told from the top row, best first.

        The baseline is not among them if its own test, which needs no adjustment, has ruled it out.
        """
        best = self.leaderboard[0].learner
        against = [d for d in self.differences if d.first == best and not np.isnan(d.p_value)]
        tied = [difference.second for difference in against if not difference.distinct]
        return [name for name in tied if not (name == "baseline" and self.beats_baseline)]

    @property
    def simplest(self) -> str:
        """The simplest of the top row and those tied with it."""
        contenders = [self.leaderboard[0].learner, *self.tied]
        return next((name for name in self.trials if name in contenders), contenders[0])

    @property
    def failed_check(self) -> bool:
        """Whether there was a final check, and the selected model fell short in it."""
        return bool(self.final_check and self.final_check.failures)

    @property
    def outside(self) -> list[str]:
        """The outside estimators in the selected model. With any, it has no model file."""
        return [name for name in self.weights(self.selected.learner) if name not in catalogue()]

    def decision(self, name: str, nest: int | None = None) -> Decision:
        """Return a row's decision rule, with its threshold: in one outer fold, or for all rows."""
        if name == "blend" and self.blend:
            return self.blend.mix(nest).decision
        return self.trials[name].choice(nest).decision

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
