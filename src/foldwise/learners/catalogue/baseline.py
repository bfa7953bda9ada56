"""The learner that ignores every column."""

from typing import Any

from foldwise.features.chains import Candidate, Problem
from foldwise.features.steps import Recipe
from foldwise.learners.learner import Context, Learner
from foldwise.models.predictor import Constant
from foldwise.tables.table import Outcome


class Baseline(Learner):
    """The training rows' class shares, or their mean."""

    name = "baseline"
    title = "Baseline"
    complexity = 0

    def recipes(self, problem: Problem, candidate: Candidate) -> tuple[Recipe, ...]:
        return ()

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> Constant:
        return Constant.of(outcome)


LEARNERS = [Baseline()]
