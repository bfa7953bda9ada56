"""Ordered rules: OneR's on one column, and RIPPER's."""

import math
from typing import Any

from foldwise.core.task import Classification, Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.learner import Context, Learner
from foldwise.models.rules.oner import MIN_BUCKET, OneRule, fit_oner
from foldwise.models.rules.ripper import fit_ripper
from foldwise.models.rules.ruleset import RuleSet


class OneR(Learner):
    """Intervals widen with the table, or a large one would be cut into thousands."""

    name = "oner"
    title = "OneR"
    complexity = 1
    weighting = "balanced"
    verbatim = readable = True
    task = Classification
    max_rows = 100_000  # more would not change the choice of one column
    parameters = ("min_bucket",)
    pipeline = staticmethod(pipelines.readable)

    def candidates(self, problem: Problem) -> list[Candidate]:
        least = max(MIN_BUCKET, math.isqrt(problem.rows) // max(problem.task.n_classes, 2))
        return [{"min_bucket": least, **pipelines.shortlist(problem)}]

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> OneRule:
        return fit_oner(x, outcome, context.seed, candidate.get("min_bucket", MIN_BUCKET))


class Ripper(Learner):
    """Nothing is tuned: the description length settles the size."""

    name = "ripper"
    title = "RIPPER rules"
    complexity = 7
    weighting = "balanced"
    verbatim = readable = True
    task = Classification
    max_rows = 30_000  # the rules grow in number with the rows, so the time grows faster than they do
    parameters = ("optimizations", "folds", "min_cases")
    pipeline = staticmethod(pipelines.readable)

    def candidates(self, problem: Problem) -> list[Candidate]:
        return [pipelines.shortlist(problem)]

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> RuleSet:
        stated = {name: candidate[name] for name in self.parameters if name in candidate}
        return fit_ripper(x, outcome, context.seed, **stated)


LEARNERS = [OneR(), Ripper()]
