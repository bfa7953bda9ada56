"""Any scikit-learn estimator as a learner. It is selected like any other, but has no model file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import has_fit_parameter

from foldwise.core.losses import MIN_PROBABILITY
from foldwise.core.table import Table
from foldwise.core.task import Classification, Outcome, Regression, Task
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner
from foldwise.models.predictor import Predictor, log_proba

_MAX_INDICATORS = 100  # for one column; its rarer levels share the last


def _decoded(table: Table) -> pd.DataFrame:
    """Return a table's categories and texts as the user wrote them."""
    frame = pd.DataFrame(table.values, columns=table.names)
    for column, values in zip(table.columns, table.values.T, strict=True):
        if column.kind in ("categorical", "ordinal", "text"):
            codes = np.nan_to_num(values, nan=-1).astype(np.intp)
            frame[column.name] = (
                np.append(table.texts[column.name].strings, "")[codes]
                if column.kind == "text"
                else pd.Categorical.from_codes(codes, column.levels, column.kind == "ordinal")
            )
    return frame


@dataclass(frozen=True, eq=False)
class SklearnPredictor(Predictor):
    """A fitted estimator. It has no tag, so it cannot go into a model file.

    `medians` stand in for missing cells; where there are none, the estimator takes a frame as it is.
    """

    estimator: Any
    task: Task
    medians: np.ndarray | None = None

    def scores(self, x: Table) -> np.ndarray:
        rows = _decoded(x) if self.medians is None else _filled(x, self.medians)
        if isinstance(self.task, Regression):
            return np.asarray(self.estimator.predict(rows), dtype=np.float64).reshape(len(x), 1)
        if hasattr(self.estimator, "predict_proba"):
            proba = np.asarray(self.estimator.predict_proba(rows), dtype=np.float64)
            return np.log(np.maximum(proba, MIN_PROBABILITY))
        if hasattr(self.estimator, "decision_function"):
            margins = np.asarray(self.estimator.decision_function(rows), dtype=np.float64)
            return margins if margins.ndim == 2 else np.column_stack([np.zeros(len(x)), margins])
        return log_proba(self.task.targets(self.estimator.predict(rows)), 1.0)


def _filled(table: Table, medians: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(np.where(np.isnan(table.values), medians, table.values), columns=table.names)


def _medians(table: Table) -> np.ndarray:
    """Return each column's median. A category's missing cells become one more level."""
    return np.where(table.level_counts > 0, -1, pd.DataFrame(table.values).median().fillna(0))


def _weight_keyword(estimator: Any) -> str | None:
    """Name the keyword of `fit` that carries weights to the estimator, or to a pipeline's last step."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (keyword := _weight_keyword(last)) and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _fit(estimator: Any, rows: pd.DataFrame, outcome: Outcome) -> Any:
    if outcome.weights is None:
        return estimator.fit(rows, outcome.y)
    return estimator.fit(rows, outcome.y, **{str(_weight_keyword(estimator)): outcome.weights})


class SklearnAdapter(Learner):
    """A scikit-learn estimator that the user supplied.

    It gets numbers unscaled, missing cells filled with the training median, and categories as
    indicators. One that is foldwise's own, or holds a `ColumnTransformer`, gets the cells as they are.
    """

    complexity = np.inf

    def __init__(self, name: str, estimator: Any) -> None:
        self.name = self.title = name
        self.estimator = estimator
        settings = estimator.get_params()
        self.parameters = tuple(settings)
        self.task = (
            Regression if is_regressor(estimator) else Classification if is_classifier(estimator) else Task
        )
        self.ordering = "numbers" if self.task is Regression else "classes"
        self.weighting = "balanced" if _weight_keyword(estimator) else "resampled"
        self.probabilistic = hasattr(estimator, "predict_proba")
        self._takes_cells = any(
            isinstance(part, ColumnTransformer) or type(part).__module__.startswith("foldwise.")
            for part in (estimator, *settings.values())
        )

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        return () if self._takes_cells else super().pipeline(problem, candidate)

    def fit(self, x: Table, outcome: Outcome, candidate: Candidate, context: Context) -> SklearnPredictor:
        settings = {
            name: clone(value, safe=False) for name, value in candidate.items() if name in self.parameters
        }
        estimator = clone(self.estimator).set_params(**settings)
        unseeded = [
            n for n, value in estimator.get_params().items() if n.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, context.seed))
        if self._takes_cells:
            return SklearnPredictor(_fit(estimator, _decoded(x), outcome), outcome.task)
        if categories := np.flatnonzero(x.level_counts).tolist():
            indicators = OneHotEncoder(
                handle_unknown="ignore", max_categories=_MAX_INDICATORS, sparse_output=False
            )
            encoder = ColumnTransformer([("categories", indicators, categories)], remainder="passthrough")
            estimator = Pipeline([("encode", encoder), ("estimator", estimator)])
        medians = _medians(x)
        return SklearnPredictor(_fit(estimator, _filled(x, medians), outcome), outcome.task, medians)
