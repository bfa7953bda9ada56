"""foldwise's own gradient boosting."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from foldwise.core.task import Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner
from foldwise.models.trees.bins import Bin, Binned
from foldwise.models.trees.boost.fitting import Settings, default_rate, fit_boost
from foldwise.models.trees.boost.predictor import SymmetricTrees

_STAGES = (0.03, 0.06, 0.1, 0.15, 0.22, 0.33, 0.5, 0.7, 1.0)


def _shape(
    problem: Problem, depth: int, noise: float, pace: float, usual: int, **more: str
) -> list[Candidate]:
    """Return one kind of tree at each number of rounds. Where a round is dear, they are fewer and larger."""
    screen = pipelines.shortlist(problem)
    columns = screen.get("screen", problem.width)
    thrift = max(1, 1_500 / problem.rows, columns / 150, problem.task.n_classes / 8)
    rounds = 20 * round(usual / min(thrift, 5) / 20)
    rate = default_rate(problem.rows, problem.task, rounds, pace)
    shape = {"max_depth": depth, "learning_rate": rate, "random_strength": noise, **more, **screen}
    return [{**shape, "n_estimators": round(stage * rounds)} for stage in _STAGES]


def _deep(problem: Problem, **more: str) -> list[Candidate]:
    if problem.rows > 4_000:
        return _shape(problem, 6, 0.5, 2.2, 1_000 if problem.rows <= 30_000 else 600, **more)
    return _shape(problem, 4 + (problem.rows > 500), 0.5, 2.2, 600, **more)


class Boost(Learner):
    """Shallow trees with noisy splits, and deep ones, each scored at nine numbers of rounds."""

    name = "boost"
    title = "Gradient boosting"
    survival_title = "Boosted Cox model"
    complexity = 15.5
    weighting = "balanced"
    ordering = "numbers"
    tries_horizon = True
    always_finalist = True  # it gains the most from more rows
    parameters = tuple(field.name for field in fields(Settings))
    along = ("n_estimators",)

    def candidates(self, problem: Problem) -> list[Candidate]:
        return _shape(problem, 2 + (problem.rows > 1_000), 4.0, 2.0, 600) + _deep(problem)

    def log_candidates(self, problem: Problem) -> list[Candidate]:
        return _deep(problem, loss="poisson")

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        return (*pipelines.native(problem, candidate), Bin())

    def _settings(self, candidate: Candidate, outcome: Outcome) -> Settings:
        """The rate must not depend on the rounds, or one fit could not answer for them all."""
        stated = {
            name: value for name, value in candidate.items() if name in self.parameters and value is not None
        }
        return replace(Settings(learning_rate=default_rate(len(outcome), outcome.task)), **stated)

    def fit(self, x: Binned, outcome: Outcome, candidate: Candidate, context: Context) -> SymmetricTrees:
        return fit_boost(x, outcome, self._settings(candidate, outcome), context.seed, context.jobs)

    def path(
        self, x: Binned, outcome: Outcome, new: Binned, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        rounds = [self._settings(candidate, outcome).n_estimators for candidate in candidates]
        longest = replace(self._settings(candidates[0], outcome), n_estimators=max(rounds))
        return fit_boost(x, outcome, longest, context.seed).staged_scores(new, rounds)


LEARNERS = [Boost()]
