"""Naive Bayes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from foldwise.core.task import Classification, Outcome, Task
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner, grid
from foldwise.models.bayes.model import BayesModel, Smoothing, fit_bayes
from foldwise.schema.names import find_columns
lazy from foldwise.metrics.scoring import Metric

_CATEGORY_ALPHAS = (8.0, 1.0, 0.1)
_TERM_ALPHAS = (3.0, 1.0, 0.3, 0.1, 0.01)
_VARIANCE_FLOORS = (0.2, 0.02, 1e-6)


def _among(candidate: Candidate, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: candidate[name] for name in names if name in candidate}


class Bayes(Learner):
    """Normal numbers, tables for categories, and the presence or the counts of terms."""

    name = "bayes"
    title = "Naive Bayes"
    readable = True
    complexity = 4
    weighting = "balanced"
    task = Classification
    overconfident = True
    along = ("alpha", "var_smoothing")
    parameters = (*along, "priors", "likelihood", "text_likelihood")

    def candidates(self, problem: Problem) -> list[Candidate]:
        """Tune only the parameters that some column answers to."""
        kinds = {"numeric"} if problem.options.components else {column.kind for column in problem.columns}
        values: dict[str, Sequence[Any]] = {}
        if "text" in kinds:
            values = {"text_likelihood": ("bernoulli", "multinomial"), "alpha": _TERM_ALPHAS}
        elif kinds & {"categorical", "ordinal"}:
            values = {"alpha": _CATEGORY_ALPHAS}
        if kinds & {"numeric", "date"}:
            values["var_smoothing"] = _VARIANCE_FLOORS
        return grid(values)

    def criterion(self, metric: Metric, task: Task) -> str:
        """Accuracy can rise as smoothing flattens a model into the majority rule, and log-loss cannot."""
        return "log_loss"

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        if isinstance(stated := candidate.get("likelihood"), Mapping):  # a fit may see only some columns
            find_columns(list(stated), (column.name for column in problem.columns), "likelihood")
        return pipelines.counted(problem, candidate)

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> BayesModel:
        return fit_bayes(x, outcome, **_among(candidate, self.parameters))

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        smoothings = [Smoothing(**_among(candidate, self.along)) for candidate in candidates]
        return self.fit(x, outcome, candidates[0], context).path(new, smoothings)


LEARNERS = [Bayes()]
