"""One readable tree: CART, pruned by its complexity parameter, or ctree, stopped by significance tests."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.learner import Context, Learner, grid
from foldwise.models.trees.cart.costs import CostsAndPriors
from foldwise.models.trees.cart.fitting import CARTSettings, bar_for, grow_cart, sample_for
from foldwise.models.trees.ctree.fitting import CTreeSettings, grow_ctree
from foldwise.models.trees.nesting import Nested
from foldwise.models.trees.ordered import with_predictions
from foldwise.models.trees.predictor import TreePredictor

_CP = (0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001)
_FEW_LEVELS = 20
_ROWS_A_LEVEL = 30


def _grow(x: Table, outcome: Outcome, settings: CARTSettings, gaps: np.ndarray | None = None) -> Nested:
    scored = outcome.scored
    costs = CostsAndPriors.of(scored)
    nested = grow_cart(sample_for(x, scored, settings, costs), settings, costs, gaps).nested
    return replace(nested, trees=with_predictions(nested.trees, x, outcome))


def _grow_by_tests(x: Table, outcome: Outcome, settings: CTreeSettings) -> Nested:
    nested = grow_ctree(x, outcome.scored, settings)
    return replace(nested, trees=with_predictions(nested.trees, x, outcome))


class CART(Learner):
    """One tree, grown for the smallest cp, answers for every larger one."""

    name = "cart"
    title = "Decision tree (CART)"
    survival_title = "Survival tree (CART)"
    complexity = 5
    weighting = "balanced"
    verbatim = readable = True
    parameters = CARTSettings.tunable("cp", "criterion", "max_levels")
    along = ("cp",)
    pipeline = staticmethod(pipelines.readable)

    def candidates(self, problem: Problem) -> list[Candidate]:
        # A cp that is worth less than one row would prune nothing more.
        cps = [cp for cp in _CP if cp >= min(0.01, 1 / problem.rows)]
        # A category with few rows a level wins every split by chance, so a tree without it is tried too.
        most = max(_FEW_LEVELS, problem.rows // _ROWS_A_LEVEL)
        if any(column.kind == "categorical" and len(column.levels) > most for column in problem.columns):
            return grid({"max_levels": [most, None], "cp": cps})
        return grid({"cp": cps})

    def fit(self, x: Table, outcome: Outcome, candidate: Candidate, context: Context) -> TreePredictor:
        settings = CARTSettings.in_study(candidate)
        return TreePredictor(_grow(x, outcome, settings).cut(bar_for(settings.cp)))

    def path(
        self, x: Table, outcome: Outcome, new: Table, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        settings = [CARTSettings.in_study(candidate) for candidate in candidates]
        gaps = np.isnan(x.values).any(axis=0) | np.isnan(new.values).any(axis=0)
        nested = _grow(x, outcome, min(settings, key=lambda each: each.cp), gaps)
        return nested.scores(new.values, [bar_for(each.cp) for each in settings])


class CTree(Learner):
    """One tree, grown for the largest alpha, answers for every smaller one."""

    name = "ctree"
    title = "Conditional inference tree"
    survival_title = "Conditional inference survival tree"
    complexity = 6
    weighting = "balanced"
    verbatim = readable = True
    parameters = CTreeSettings.tunable("alpha", "adjust", "min_leaf_share", "split_tries")
    along = ("alpha",)
    pipeline = staticmethod(pipelines.readable)

    def candidates(self, problem: Problem) -> list[Candidate]:
        return grid({"alpha": [0.01, 0.05, 0.2]})

    def fit(self, x: Table, outcome: Outcome, candidate: Candidate, context: Context) -> TreePredictor:
        return TreePredictor(_grow_by_tests(x, outcome, CTreeSettings.in_study(candidate)).trees)

    def path(
        self, x: Table, outcome: Outcome, new: Table, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        settings = [CTreeSettings.in_study(candidate) for candidate in candidates]
        nested = _grow_by_tests(x, outcome, max(settings, key=lambda each: each.alpha))
        return nested.scores(new.values, [-each.alpha for each in settings])


LEARNERS = [CART(), CTree()]
