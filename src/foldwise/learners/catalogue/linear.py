"""Logistic, multinomial and least-squares regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.task import Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.learner import Context, Learner, grid
from foldwise.models.linear.regression import Affine, fit_linear, linear_path

_MAX_FREE_PARAMETERS = 300
_MAX_CELLS = 60_000_000


class Linear(Learner):
    """A ridge path, which ends with no penalty where the rows can bear that."""

    name = "linear"
    title = "Linear model"
    readable = True
    complexity = 2
    weighting = "direct"
    parameters = along = ("C",)
    pipeline = staticmethod(pipelines.linear)

    def row_limit(self, problem: Problem) -> int:
        return max(20_000, _MAX_CELLS // (problem.width + 4 * problem.task.n_classes + 1))

    def candidates(self, problem: Problem) -> list[Candidate]:
        if any(column.kind == "text" for column in problem.columns) and not problem.options.components:
            return grid({"C": [0.1, 0.3, 1.0, 3.0] + [10.0, 100.0] * (problem.task.n_classes <= 10)})
        width = problem.options.components or problem.width
        free = width * max(problem.task.n_classes - 1, 1) <= _MAX_FREE_PARAMETERS and width < problem.rows / 2
        return grid({"C": [1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0, None if free else 100.0]})

    def calibrations(self, candidate: Candidate) -> tuple[str, ...]:
        """Platt scaling folds into the coefficients. A fit with no penalty stays the textbook's."""
        return ("none",) if candidate.get("C", 1.0) is None else ("none", "platt")

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> Affine:
        return fit_linear(x, outcome, candidate.get("C", 1.0), context.no_inference)

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        models = linear_path(x, outcome, [candidate.get("C", 1.0) for candidate in candidates])
        return np.stack([model.scores(new) for model in models])


LEARNERS = [Linear()]
