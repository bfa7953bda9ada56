"""Generalised linear models: ridge paths and the lasso."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.errors import check_number
from foldwise.core.task import Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.learner import Context, Learner, grid
from foldwise.models.linear.elastic_net import elastic_net_path, rungs
from foldwise.models.linear.profile import likelihood_of
from foldwise.models.linear.regression import Affine, Lasso, fit_linear, linear_path
from foldwise.models.link import named_link

_MAX_FREE_PARAMETERS = 300
_MAX_CELLS = 60_000_000


class Linear(Learner):
    """A ridge path, which ends with no penalty where the rows can bear that."""

    name = "linear"
    title = "Linear model"
    survival_title, ordinal_title = "Cox regression", "Proportional-odds regression"
    ordering = "cumulative"
    own_hazard = tries_horizon = True
    readable = True
    always_finalist = True  # or the gain of a flexible learner over it would be overstated
    complexity = 2.0
    weighting = "direct"
    parameters: tuple[str, ...] = ("C", "link")
    along = ("C",)
    pipeline = staticmethod(pipelines.linear)

    def row_limit(self, problem: Problem) -> int:
        return max(20_000, _MAX_CELLS // (problem.width + 4 * problem.task.n_classes + 1))

    def candidates(self, problem: Problem) -> list[Candidate]:
        if any(column.kind == "text" for column in problem.columns) and not problem.options.components:
            return grid({"C": [0.1, 0.3, 1.0, 3.0] + [10.0, 100.0] * (problem.task.n_classes <= 10)})
        width = problem.options.components or problem.width
        free = width * problem.task.n_contrasts <= _MAX_FREE_PARAMETERS and width < problem.rows / 2
        return grid({"C": [1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0, None if free else 100.0]})

    def log_candidates(self, problem: Problem) -> list[Candidate]:
        return [{"link": "log", **candidate} for candidate in self.candidates(problem)]

    def calibrations(self, candidate: Candidate) -> tuple[str, ...]:
        """Platt scaling folds into the coefficients. A fit with no penalty stays the textbook's."""
        return ("none",) if candidate.get("C", 1.0) is None else ("none", "platt")

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> Affine:
        link = named_link(candidate.get("link"), outcome)
        return fit_linear(x, outcome, candidate.get("C", 1.0), context.no_inference, link)

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        likelihood = likelihood_of(outcome, named_link(candidates[0].get("link"), outcome))
        models = linear_path(x, likelihood, [candidate.get("C", 1.0) for candidate in candidates])
        return np.stack([model.scores(new) for model in models])


class ElasticNet(Linear):
    """The lasso path, from the least penalty that keeps no column."""

    name = "lasso"
    title = "Lasso"
    survival_title, ordinal_title = "Cox lasso", "Proportional-odds lasso"
    tries_horizon = always_finalist = False
    complexity = 2.5
    class_limit = 12, "it solves for one class at a time"
    parameters = ("lambda_ratio", "l1_ratio", "link")
    along = ("lambda_ratio",)

    def candidates(self, problem: Problem) -> list[Candidate]:
        crowded = problem.has_text or 10 * problem.width * problem.task.n_contrasts > problem.rows
        return grid({"lambda_ratio": rungs(0.01 if crowded else 0.001)})

    def calibrations(self, candidate: Candidate) -> tuple[str, ...]:
        return ("none", "platt")

    def _solve(self, x: Any, outcome: Outcome, candidates: Sequence[Candidate]) -> list[Lasso]:
        ratios = [check_number("lambda_ratio", c.get("lambda_ratio", 0.01), 1e-6, 1) for c in candidates]
        l1_ratio = check_number("l1_ratio", candidates[0].get("l1_ratio", 1.0), 0.001, 1)
        likelihood = likelihood_of(outcome, named_link(candidates[0].get("link"), outcome))
        return [
            Lasso.of(weights, likelihood, x) for weights in elastic_net_path(x, likelihood, ratios, l1_ratio)
        ]

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> Lasso:
        caveat = "There are no p-values, because the lasso chose these terms and shrank their coefficients."
        return replace(self._solve(x, outcome, [candidate])[0], caveat=caveat)

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        return np.stack([model.scores(new) for model in self._solve(x, outcome, candidates)])


LEARNERS = [Linear(), ElasticNet()]
