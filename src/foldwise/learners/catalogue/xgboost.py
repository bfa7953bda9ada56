"""XGBoost."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np

from foldwise.core.task import Outcome
from foldwise.core.threads import importing
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner
from foldwise.models.trees.bins import Bin, Binned
from foldwise.models.trees.forest.xgboost import Boosted, Boosting

_DEFAULTS = {
    "learning_rate": 0.1,
    "max_depth": 6,
    "min_child_weight": 1.0,
    "subsample": 0.8,
    "colsample_bytree": 1.0,
    "colsample_bynode": 1.0,
    "reg_lambda": 1.0,
    "reg_alpha": 0.0,
    "max_bin": 256,
    "max_cat_to_onehot": 8,
    "max_cat_threshold": 32,
}
_ROUNDS = 100
_STAGES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0)


def _boost(x: Binned, outcome: Outcome, candidate: Candidate, rounds: int, context: Context) -> Boosting:
    parameters = {name: candidate.get(name, default) for name, default in _DEFAULTS.items()}
    return Boosting(x, outcome, rounds, parameters | {"seed": context.seed})


class XGBoost(Learner):
    """Shallow trees and deep ones, each scored at ten numbers of rounds. Nothing stops early."""

    name = "xgboost"
    title = "XGBoost"
    complexity = 16
    weighting = "balanced"
    ordering = "numbers"
    parameters = ("n_estimators", *_DEFAULTS)
    along = ("n_estimators",)

    def unsuitable(self, problem: Problem) -> str | None:
        if reason := super().unsuitable(problem):
            return reason
        try:
            with importing:
                import_module("xgboost")
        except ImportError, ValueError:  # it raises the latter if its library does not load
            return 'it is not installed. Run pip install xgboost or, in a clone, pip install ".[xgboost]"'
        return None

    def candidates(self, problem: Problem) -> list[Candidate]:
        rounds, rate = (50, 0.15) if problem.rows < 1_000 else (100 if problem.rows <= 10_000 else 300, 0.1)
        if problem.task.n_classes > 5:  # each class has a tree in every round
            rounds, rate = rounds * 5 // max(problem.task.n_classes, 10) + 10, 0.2
        # Every node scans every bin of every column, however few its rows.
        bins = 64 if problem.rows <= 10_000 else 256
        if problem.rows < 1_000 or problem.task.n_classes > 10:
            bins = 32
        shapes = [
            {"max_depth": 2, "learning_rate": round(1.5 * rate, 3), "colsample_bytree": 0.5},
            {"max_depth": 6, "learning_rate": rate, "colsample_bytree": 0.7},
        ]
        shapes = [{**shape, "max_bin": bins, **pipelines.shortlist(problem)} for shape in shapes]
        stages = sorted({max(1, round(fraction * rounds)) for fraction in _STAGES})
        return [{**shape, "n_estimators": stage} for shape in shapes for stage in stages]

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        return (*pipelines.native(problem, candidate), Bin())

    def fit(self, x: Binned, outcome: Outcome, candidate: Candidate, context: Context) -> Boosted:
        return _boost(x, outcome, candidate, candidate.get("n_estimators", _ROUNDS), context).predictor()

    def path(
        self, x: Binned, outcome: Outcome, new: Binned, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        rounds = [candidate.get("n_estimators", _ROUNDS) for candidate in candidates]
        return _boost(x, outcome, candidates[0], max(rounds), context).staged_scores(new, rounds)


LEARNERS = [XGBoost()]
