"""The learner that ignores every column."""

from typing import Any

from foldwise.core.task import Outcome
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner
from foldwise.models.predictor import Constant


class Baseline(Learner):
    """The training rows' class proportions, their mean, or their Kaplan-Meier risk."""

    name = "baseline"
    title = "Baseline"
    survival_title = "Kaplan-Meier baseline"
    complexity = 0
    weighting = "direct"
    is_baseline = own_hazard = always_finalist = True

    def calibrations(self, candidate: Candidate) -> tuple[str, ...]:
        return ("none",)

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        return ()

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> Constant:
        return Constant(outcome.task.baseline(outcome))


LEARNERS = [Baseline()]
