"""Rules on one column."""

import math
from typing import Any

from foldwise.core.task import Classification, Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner
from foldwise.models.rules.oner import MIN_BUCKET, OneRule, fit_oner

_MAX_ROWS = 100_000  # more would not change the choice of one column


class OneR(Learner):
    """Intervals widen with the table, or a large one would be cut into thousands."""

    name = "oner"
    title = "OneR"
    complexity = 1
    verbatim = readable = True
    task = Classification
    parameters = ("min_bucket",)

    def row_limit(self, problem: Problem) -> int:
        return _MAX_ROWS

    def candidates(self, problem: Problem) -> list[Candidate]:
        return [{"min_bucket": max(MIN_BUCKET, math.isqrt(problem.rows) // max(problem.task.n_classes, 2))}]

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        return pipelines.readable(problem, candidate)

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> OneRule:
        return fit_oner(x, outcome, context.seed, candidate.get("min_bucket", MIN_BUCKET))


LEARNERS = [OneR()]
