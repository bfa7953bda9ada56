"""Fit a learner on some rows, alone or along its path."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from foldwise.features.chains import Candidate, Problem
from foldwise.features.steps import Fold, Step
from foldwise.learners.learner import Context, Learner
from foldwise.models.output import widen
from foldwise.models.predictor import Constant, Inputs, Predictor
from foldwise.stored import Stored, require, require_array
from foldwise.tables.schema import Schema
from foldwise.tables.table import Outcome, Table
from foldwise.tables.target import Target


@dataclass(frozen=True, eq=False)
class Fitted(Stored, tag="fitted"):
    """One learner with its feature steps. `present` marks the classes that it was trained on."""

    learner: str
    settings: dict[str, Any]
    steps: tuple[Step, ...]
    predictor: Predictor
    present: np.ndarray

    def features(self, table: Table) -> Any:
        """Return what the predictor sees of a table."""
        x: Any = table
        for step in self.steps:
            x = step.apply(x)
        return x

    def inputs(self, schema: Schema, target: Target) -> Inputs:
        """Describe the predictor's inputs and outputs."""
        positive = None if target.positive is None else target.classes[target.positive]
        return Inputs(
            schema, tuple(compress(target.classes, self.present)), self.steps, positive, studied=True
        )

    def scores(self, table: Table) -> np.ndarray:
        """Return raw scores (n_rows, n_outputs)."""
        return widen(self.predictor.scores(self.features(table)), self.present)

    def check(self) -> None:
        require_array(self.present, np.bool_, (None,))
        require(self.present.any(), "the model knows no class")


def _is_empty(x: Any) -> bool:
    """Say whether the feature steps have left no column, as they do if no word of a text is common."""
    return not (x.columns if isinstance(x, Table) else getattr(x, "shape", (0, 1))[1])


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
    ) -> Training:
        """Take the training `rows`, or a stratified sample of `limit` of them."""
        if limit is not None and len(rows) > limit:
            shuffled = np.random.default_rng(problem.options.seed).permutation(rows)
            if outcome.n_classes:
                shuffled = shuffled[np.argsort(outcome.y[shuffled], kind="stable")]
            rows = np.sort(shuffled[np.linspace(0, len(rows) - 1, limit).astype(np.intp)])
        outcome, present = outcome.take(rows), np.ones(1, dtype=bool)
        if outcome.n_classes:
            present = np.bincount(outcome.y, minlength=outcome.n_classes) > 0
            outcome = Outcome((np.cumsum(present) - 1)[outcome.y], int(present.sum()))
        return cls(
            Fold(table if len(rows) == len(table) else table.take(rows), outcome, new), present, problem
        )

    def fit(self, learner: Learner, candidate: Candidate, jobs: int = 1, independent: bool = True) -> Fitted:
        """Fit one candidate. `independent` is False if the rows come in groups."""
        if self.fold.outcome.n_classes == 1:
            return Fitted(learner.name, dict(candidate), (), Constant(np.zeros(1)), self.present)
        features = self.fold.features(learner.recipes(self.problem, candidate))
        if _is_empty(features.train):
            return Fitted(learner.name, dict(candidate), (), Constant.of(self.fold.outcome), self.present)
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
        if self.fold.outcome.n_classes == 1:
            return widen(np.zeros((len(candidates), len(self.fold.new or ()), 1)), self.present)
        features = self.fold.features(learner.recipes(self.problem, candidates[0]))
        if _is_empty(features.train):
            scores = Constant.of(self.fold.outcome).scores(features.new)
            return widen(np.stack([scores] * len(candidates)), self.present)
        context = Context(self.problem.options.seed)
        scores = learner.path(features.train, self.fold.outcome, features.new, candidates, context)
        scores[~np.isfinite(scores).all(axis=(1, 2))] = np.nan
        return widen(scores, self.present)
