"""Linear and quadratic discriminant analysis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from foldwise.core.task import Classification, Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.learner import Context, Learner
from foldwise.models.linear.coefficients import scatter
from foldwise.models.linear.discriminant import Quadratic, lda_path
from foldwise.models.linear.regression import MAX_GRAM_COLUMNS, Affine

_MAX_CELLS = 30_000_000


def _gram(x: np.ndarray) -> np.ndarray | None:
    return scatter(x) if x.shape[1] <= MAX_GRAM_COLUMNS else None


class _Discriminant(Learner):
    task = Classification
    weighting = "balanced"
    shrinkages: ClassVar[tuple[float, ...]]
    pipeline = staticmethod(pipelines.dense)

    def row_limit(self, problem: Problem) -> int:
        return max(20_000, _MAX_CELLS // (problem.width + 1))

    def candidates(self, problem: Problem) -> list[Candidate]:
        return [
            {**way, self.along[0]: alpha}
            for way in pipelines.reductions(problem)
            for alpha in self.shrinkages
        ]

    def alphas(self, *candidates: Candidate) -> list[float]:
        """Return each candidate's shrinkage."""
        return [candidate.get(self.along[0], 0.0) for candidate in candidates]


class LDA(_Discriminant):
    """One covariance for all classes."""

    name = "lda"
    title = "Linear discriminant analysis"
    complexity = 3
    parameters = along = ("shrinkage",)
    shrinkages = (0.9, 0.6, 0.3, 0.1, 0.01, 0.0)

    def calibrations(self, candidate: Candidate) -> tuple[str, ...]:
        return ("none", "platt")  # which folds into the coefficients

    def fit(self, x: np.ndarray, outcome: Outcome, candidate: Candidate, context: Context) -> Affine:
        return replace(lda_path(x, outcome, self.alphas(candidate))[0], gram=_gram(x))

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        return np.stack([model.scores(new) for model in lda_path(x, outcome, self.alphas(*candidates))])


class QDA(_Discriminant):
    """A covariance for each class."""

    name = "qda"
    title = "Quadratic discriminant analysis"
    complexity = 10
    parameters = along = ("reg_param",)
    shrinkages = (0.9, 0.6, 0.3, 0.1, 0.01, 0.0001)

    def fit(self, x: np.ndarray, outcome: Outcome, candidate: Candidate, context: Context) -> Quadratic:
        return replace(Quadratic.fit(x, outcome, *self.alphas(candidate)), gram=_gram(x))

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        alphas = self.alphas(*candidates)
        return Quadratic.fit(x, outcome, alphas[0]).path(new, alphas)


LEARNERS = [LDA(), QDA()]
