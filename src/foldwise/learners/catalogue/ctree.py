"""A conditional inference tree, stopped by significance tests."""

from collections.abc import Sequence

import numpy as np

from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner, grid
from foldwise.models.trees.ctree.fitting import CTreeSettings, grow_ctree
from foldwise.models.trees.predictor import TreePredictor


class CTree(Learner):
    """One tree, grown for the largest alpha, answers for every smaller one."""

    name = "ctree"
    title = "Conditional inference tree"
    complexity = 6
    verbatim = readable = True
    parameters = CTreeSettings.tunable("alpha", "adjust", "min_leaf_share", "split_tries")
    along = ("alpha",)

    def candidates(self, problem: Problem) -> list[Candidate]:
        return grid({"alpha": [0.01, 0.05, 0.2]})

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        return pipelines.readable(problem, candidate)

    def fit(self, x: Table, outcome: Outcome, candidate: Candidate, context: Context) -> TreePredictor:
        return TreePredictor(grow_ctree(x, outcome, CTreeSettings.in_study(candidate)).trees)

    def path(
        self, x: Table, outcome: Outcome, new: Table, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        settings = [CTreeSettings.in_study(candidate) for candidate in candidates]
        nested = grow_ctree(x, outcome, max(settings, key=lambda each: each.alpha))
        return nested.scores(new.values, [-each.alpha for each in settings])


LEARNERS = [CTree()]
