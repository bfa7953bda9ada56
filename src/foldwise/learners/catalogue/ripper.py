"""RIPPER's ordered rules."""

from typing import Any

from foldwise.core.task import Classification, Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner
from foldwise.models.rules.ripper import fit_ripper
from foldwise.models.rules.ruleset import RuleSet

_MAX_ROWS = 30_000  # the rules grow in number with the rows, so the time grows faster than they do


class Ripper(Learner):
    """Nothing is tuned: the description length settles the size."""

    name = "ripper"
    title = "RIPPER rules"
    complexity = 7
    verbatim = readable = True
    task = Classification
    parameters = ("optimizations", "folds", "min_cases")

    def row_limit(self, problem: Problem) -> int:
        return _MAX_ROWS

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        return pipelines.readable(problem, candidate)

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> RuleSet:
        stated = {name: candidate[name] for name in self.parameters if name in candidate}
        return fit_ripper(x, outcome, context.seed, **stated)


LEARNERS = [Ripper()]
