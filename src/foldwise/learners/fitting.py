"""Fit a learner on some rows, alone or along its path."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Features, FittedTransformer, Fold
from foldwise.learners.learner import Context, Learner
from foldwise.models.output import widen
from foldwise.models.predictor import Constant, Inputs, Predictor
from foldwise.schema.schema import Schema
from foldwise.schema.target import Target
from foldwise.stored import Stored, require, require_array


@dataclass(frozen=True, eq=False)
class Fitted(Stored, tag="fitted"):
    """One learner with its feature steps. `present` marks the classes that it was trained on."""

    learner: str
    settings: dict[str, Any]
    steps: tuple[FittedTransformer, ...]
    predictor: Predictor
    present: np.ndarray

    def features(self, table: Table) -> Any:
        """Return what the predictor sees of a table."""
        x: Any = table
        for step in self.steps:
            x = step.transform(x)
        return x

    def inputs(self, schema: Schema, target: Target) -> Inputs:
        """Describe the predictor's inputs and outputs."""
        return Inputs(
            schema,
            tuple(compress(target.classes, self.present)),
            self.steps,
            target.task.positive_label,
            studied=True,
        )

    def scores(self, table: Table) -> np.ndarray:
        """Return raw scores (n_rows, n_outputs)."""
        return widen(self.predictor.scores(self.features(table)), self.present)

    def check(self) -> None:
        require_array(self.present, np.bool_, (None,))
        require(self.present.any(), "the model knows no class")


@dataclass(frozen=True, eq=False)
class Training:
    """A fold whose classes are renumbered to those that it holds, ready for any learner."""

    fold: Fold
    present: np.ndarray
    problem: Problem

    @classmethod
    def of(
        cls,
        table: Table,
        outcome: Outcome,
        rows: np.ndarray,
        new: Table | None,
        problem: Problem,
        limit: int | None,
        resample: bool = False,
    ) -> Training:
        """Take the training `rows`, or a stratified sample of `limit` of them.

        With `resample`, any weights give way to as many rows, drawn systematically in proportion to them.
        """
        if resample and outcome.weights is not None:
            rng = np.random.default_rng(problem.options.seed)
            rows = rng.permutation(rows)
            rows = rows[np.argsort(outcome.task.strata(outcome.y[rows]), kind="stable")]
            ends = np.cumsum(outcome.weights[rows])
            draws = (np.arange(len(rows)) + rng.random()) * (ends[-1] / len(rows))
            rows, outcome = np.sort(rows[ends[:-1].searchsorted(draws)]), replace(outcome, weights=None)
        if limit is not None and len(rows) > limit:
            shuffled = np.random.default_rng(problem.options.seed).permutation(rows)
            shuffled = shuffled[np.argsort(outcome.task.strata(outcome.y[shuffled], 1), kind="stable")]
            rows = np.sort(shuffled[np.linspace(0, len(rows) - 1, limit).astype(np.intp)])
        present, outcome = outcome.task.present(outcome.take(rows).as_counts())
        return cls(
            Fold(table if len(rows) == len(table) and not resample else table.take(rows), outcome, new),
            present,
            problem,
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

    def fit(self, learner: Learner, candidate: Candidate, jobs: int = 1, independent: bool = True) -> Fitted:
        """Fit one candidate. `independent` is False if the rows come in groups."""
        if (features := self._features(learner, candidate)) is None:
            return Fitted(learner.name, dict(candidate), (), self._constant, self.present)
        obstacle = None
        if not independent:
            obstacle = "the rows come in groups, and the standard errors would treat them as independent"
        elif candidate.get("screen", self.problem.options.screen):
            obstacle = "the columns were chosen for their link with the outcome"
        context = Context(self.problem.options.seed, jobs, obstacle)
        predictor = learner.fit(features.train, self.fold.outcome, candidate, context)
        return Fitted(learner.name, dict(candidate), features.steps, predictor, self.present)

    def path(self, learner: Learner, candidates: Sequence[Candidate]) -> np.ndarray:
        """Score the new rows for candidates that share their features and one fit."""
        if (features := self._features(learner, candidates[0])) is None:
            return widen(np.stack([self._constant.scores(self.fold.new)] * len(candidates)), self.present)
        context = Context(self.problem.options.seed)
        scores = learner.path(features.train, self.fold.outcome, features.new, candidates, context)
        scores[~np.isfinite(scores).all(axis=(1, 2))] = np.nan
        return widen(scores, self.present)
