"""Fit a learner on some rows, alone or along its path."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.survival import truncated
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Features, Fold
from foldwise.learners.learner import Context, Learner
from foldwise.models.fitted import Fitted, floored
from foldwise.models.link import AdjacentLink, Link
from foldwise.models.output import widen
from foldwise.models.predictor import Constant


def _by_class(outcome: Outcome, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(rows)
    return shuffled[np.argsort(outcome.strata(1)[shuffled], kind="stable")]


def _resampled(outcome: Outcome, rng: np.random.Generator) -> np.ndarray:
    """Draw as many rows as there are, systematically, in proportion to their weights."""
    rows = _by_class(outcome, np.arange(len(outcome)), rng)
    ends = np.cumsum(outcome.row_weights[rows])
    return np.sort(rows[ends[:-1].searchsorted((np.arange(len(rows)) + 0.5) * (ends[-1] / len(rows)))])


@dataclass(frozen=True, eq=False)
class Training:
    """A fold whose classes are renumbered to those that it holds, ready for a learner.

    `offset` is what a fit's scores lack of the population's priors. `path` adds it, and `fit` does not.
    """

    fold: Fold
    present: np.ndarray
    offset: np.ndarray
    problem: Problem
    non_negative: bool

    @classmethod
    def of(
        cls,
        table: Table,
        outcome: Outcome,
        rows: np.ndarray,
        new: Table | None,
        problem: Problem,
        learner: Learner,
        limit: int | None = None,
    ) -> Training:
        """Take the training `rows`, or a stratified sample of `limit` of them."""
        offset = np.zeros(outcome.n_outputs)
        rng, non_negative = np.random.default_rng(problem.options.seed), outcome.take(rows).non_negative
        if limit is not None and len(rows) > limit:
            rows = np.sort(
                _by_class(outcome, rows, rng)[np.linspace(0, len(rows) - 1, limit).astype(np.intp)]
            )
        whole, outcome = len(rows) == len(table), outcome.take(rows)
        if outcome.weights is not None:
            outcome, offset = outcome.as_counts(
                by_class=learner.weighting != "direct" and outcome.times is None
            )
            if learner.weighting == "resampled":
                drawn = _resampled(outcome, rng)
                whole, rows, outcome = False, rows[drawn], Outcome(outcome.y[drawn], outcome.task)
        present, outcome = outcome.task.present(outcome)
        return cls(
            Fold(table if whole else table.take(rows), outcome, new), present, offset, problem, non_negative
        )

    @property
    def _constant(self) -> Constant:
        return Constant(self.fold.outcome.task.baseline(self.fold.outcome))

    def _features(self, learner: Learner, candidate: Candidate) -> Features | None:
        """Return None if there is one class to learn, or no column is left, as when no word is common."""
        if self.present.sum() == 1 < len(self.present):
            return None
        features = self.fold.features(learner.pipeline(self.problem, candidate))
        x = features.train
        return features if (x.columns if isinstance(x, Table) else getattr(x, "shape", (0, 1))[1]) else None

    def _outcome(self, learner: Learner, candidate: Candidate) -> tuple[Outcome, Link]:
        """Return the outcome as a learner takes it, and the link that its scores then need."""
        outcome = self.fold.outcome
        if learner.takes_numbers(self.problem.task):
            return self.problem.task.scored(outcome), AdjacentLink(outcome.n_classes)
        early = candidate.get("until_horizon") and outcome.times is not None
        return truncated(outcome) if early else outcome, Link()

    def fit(self, learner: Learner, candidate: Candidate, jobs: int = 1, independent: bool = True) -> Fitted:
        """Fit one candidate. `independent` is False if the rows come in groups."""
        if (features := self._features(learner, candidate)) is None:
            return Fitted(learner.name, dict(candidate), (), self._constant, self.present)
        obstacle = None
        if not independent:
            obstacle = "the rows come in groups, and the standard errors would treat them as independent"
        elif candidate.get("screen", self.problem.options.screen):
            obstacle = "the columns were chosen for their link with the outcome"
        context = Context(self.problem.options.seed, jobs, obstacle, self.fold.train.subjects)
        outcome, link = self._outcome(learner, candidate)
        predictor = learner.fit(features.train, outcome, candidate, context)
        return Fitted(
            learner.name, dict(candidate), features.steps, predictor, self.present, self.non_negative, link
        )

    def path(self, learner: Learner, candidates: Sequence[Candidate]) -> np.ndarray:
        """Score the new rows for candidates that share their features and one fit."""
        if (features := self._features(learner, candidates[0])) is None:
            return (
                widen(np.stack([self._constant.scores(self.fold.new)] * len(candidates)), self.present)
                + self.offset
            )
        context = Context(self.problem.options.seed, subjects=self.fold.train.subjects)
        outcome, link = self._outcome(learner, candidates[0])
        scores = link.inverse(learner.path(features.train, outcome, features.new, candidates, context))
        scores[~np.isfinite(scores).all(axis=(1, 2))] = np.nan
        scores = floored(widen(scores, self.present), self.non_negative)
        return scores + self.offset if self.offset.any() else scores
