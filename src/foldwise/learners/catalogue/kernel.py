"""The kernel machine that holds no rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.errors import check_number, check_whole
from foldwise.core.task import Outcome, Task
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.learner import Context, Learner
from foldwise.models.linear.kernel import KernelMachine, kernel_path
lazy from foldwise.metrics.scoring import Metric

_CENTRES = 400
_MAX_CELLS = 30_000_000


class Kernel(Learner):
    """Kernel ridge regression on centres, for every C from one pass over the rows."""

    name = "kernel"
    title = "Kernel machine"
    complexity = 11.5
    weighting = "balanced"
    ordering = "numbers"
    parameters = ("C", "gamma", "n_centres")
    along = ("C",)
    probabilistic = False
    pipeline = staticmethod(pipelines.dense)

    def row_limit(self, problem: Problem) -> int:
        return max(20_000, _MAX_CELLS // (problem.width + 1))

    def candidates(self, problem: Problem) -> list[Candidate]:
        strengths = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
        return [{**way, "C": strength} for way in pipelines.reductions(problem) for strength in strengths]

    def criterion(self, metric: Metric, task: Task) -> str:
        return metric.name if metric.reads in ("ranks", "values") else task.rank_metric

    def _solve(
        self, x: np.ndarray, outcome: Outcome, candidates: Sequence[Candidate], context: Context
    ) -> KernelMachine:
        strengths = [check_number("C", candidate.get("C", 1.0), 1e-9, 1e9) for candidate in candidates]
        gamma = check_number("gamma", candidates[0].get("gamma", 1.0), 1e-6, 1e6)
        centres = check_whole("n_centres", candidates[0].get("n_centres", _CENTRES), 1, 5_000)
        return kernel_path(x, outcome, strengths, gamma, centres, context.subjects, context.seed)

    def fit(self, x: np.ndarray, outcome: Outcome, candidate: Candidate, context: Context) -> KernelMachine:
        return self._solve(x, outcome, [candidate], context)

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        scores = self._solve(x, outcome, candidates, context).scores(new)
        return np.stack(np.split(scores, len(candidates), axis=1))


LEARNERS = [Kernel()]
