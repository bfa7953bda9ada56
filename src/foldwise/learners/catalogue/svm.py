"""Support vector machines."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.task import Outcome, Task
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.learner import Context, Learner, grid
from foldwise.models.linear.svm import SVMPredictor, kernel_matrix, resolve_gamma, svm_path
lazy from foldwise.metrics.scoring import Metric

_MAX_ROWS = 3_000


class SVM(Learner):
    """Linear and RBF kernels, on columns that are scaled in the fold."""

    name = "svm"
    title = "Support vector machine"
    complexity = 12
    weighting = "balanced"
    ordering = "numbers"
    parameters = ("kernel", "C", "gamma", "epsilon")
    along = ("C",)
    probabilistic = False
    holds_rows = True
    class_limit = 20, "it fits a machine for every two classes"
    max_rows = 8_000  # the kernel matrix then takes 0.5 GB
    pipeline = staticmethod(pipelines.dense)

    def too_costly(self, problem: Problem) -> str | None:
        if problem.rows <= _MAX_ROWS:
            return super().too_costly(problem)
        return (
            f"its cost grows with the square of the rows, and past {_MAX_ROWS:,} it would swamp the study. "
            "Name it in learners to run it all the same"
        )

    def candidates(self, problem: Problem) -> list[Candidate]:
        return grid({"kernel": ["linear"], "C": [0.01, 0.1]}) + grid(
            {"kernel": ["rbf"], "C": [0.5, 2.0, 16.0]}
        )

    def criterion(self, metric: Metric, task: Task) -> str:
        return metric.name if metric.reads in ("ranks", "values") else task.rank_metric

    def _solve(
        self, x: np.ndarray, outcome: Outcome, candidates: Sequence[Candidate]
    ) -> list[tuple[SVMPredictor, np.ndarray]]:
        shared = candidates[0]
        gamma = resolve_gamma(x, shared.get("kernel", "rbf"), shared.get("gamma", "scale"))
        return svm_path(x, outcome, gamma, [c.get("C", 1.0) for c in candidates], shared.get("epsilon", 0.1))

    def fit(self, x: np.ndarray, outcome: Outcome, candidate: Candidate, context: Context) -> SVMPredictor:
        return self._solve(x, outcome, [candidate])[0][0]

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        machines = self._solve(x, outcome, candidates)
        if len(new) > len(x):  # too many rows to hold their kernel
            return np.stack([machine.scores(new) for machine, _ in machines])
        kernel = kernel_matrix(new, x, machines[0][0].gamma)
        return np.stack([machine.from_kernel(kernel[:, support]) for machine, support in machines])


LEARNERS = [SVM()]
