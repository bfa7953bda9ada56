"""foldwise's own gradient boosting."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from foldwise.core.task import Classification, Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner
from foldwise.models.trees.bins import Bin, Binned
from foldwise.models.trees.boost.fitting import Settings, default_rate, fit_boost
from foldwise.models.trees.boost.predictor import SymmetricTrees

_STAGES = (0.03, 0.06, 0.1, 0.15, 0.22, 0.33, 0.5, 0.7, 1.0)
_MAX_RATE = 0.3


def _shape(problem: Problem, depth: int, noise: float, pace: float, **more: str) -> list[Candidate]:
    """Return one kind of tree at each number of rounds. Where a round is dear, they are fewer and larger."""
    screen, usual = pipelines.shortlist(problem), Settings.n_estimators
    columns = screen.get("screen", len(problem.columns) + problem.text_components)
    thrift = max(1, 1_200 / problem.rows, columns / 80, problem.task.n_classes / 8)
    rounds = 20 * round(usual / min(thrift, 5) / 20)
    rate = pace * default_rate(problem.rows, isinstance(problem.task, Classification)) * usual / rounds
    shape = {
        "max_depth": depth,
        "learning_rate": float(f"{min(rate, _MAX_RATE):.2g}"),
        "random_strength": noise,
    }
    return [{**shape, **more, **screen, "n_estimators": round(stage * rounds)} for stage in _STAGES]


def _deep(problem: Problem, **more: str) -> list[Candidate]:
    return _shape(problem, 4 + (problem.rows > 300) + (problem.rows > 1_000), 0.5, 1.5, **more)


class Boost(Learner):
    """Shallow trees with noisy splits, and deep ones, each scored at nine numbers of rounds."""

    name = "boost"
    title = "Gradient boosting"
    complexity = 15.5
    weighting = "balanced"
    parameters = tuple(field.name for field in fields(Settings))
    along = ("n_estimators",)

    def candidates(self, problem: Problem) -> list[Candidate]:
        return _shape(problem, 2 + (problem.rows > 1_000), 4.0, 2.0) + _deep(problem)

    def log_candidates(self, problem: Problem) -> list[Candidate]:
        return _deep(problem, loss="poisson")

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        return (*pipelines.native(problem, candidate), Bin())

    def _settings(self, candidate: Candidate) -> Settings:
        return Settings(**{name: value for name, value in candidate.items() if name in self.parameters})

    def fit(self, x: Binned, outcome: Outcome, candidate: Candidate, context: Context) -> SymmetricTrees:
        return fit_boost(x, outcome, self._settings(candidate), context.seed, context.jobs)

    def path(
        self, x: Binned, outcome: Outcome, new: Binned, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        rounds = [self._settings(candidate).n_estimators for candidate in candidates]
        longest = replace(self._settings(candidates[0]), n_estimators=max(rounds))
        return fit_boost(x, outcome, longest, context.seed).staged_scores(new, rounds)


LEARNERS = [Boost()]
