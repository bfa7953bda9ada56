"""Cox's and the proportional-odds regression as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.prediction import softmax
from foldwise.core.table import Table
from foldwise.core.task import Ordinal, Outcome
from foldwise.core.threads import serial_blas
from foldwise.features.dense import Encode
from foldwise.metrics.concordance import Pairs
from foldwise.models.base import TableClassifier, TableEstimator
from foldwise.models.baseline_hazard import BaselineHazard
from foldwise.models.linear.regression import fit_linear
from foldwise.models.output import widen
from foldwise.models.predictor import Inputs
from foldwise.models.survival import TableSurvival


@dataclass(eq=False, repr=False)
class _Linear(TableEstimator):
    C: float | None = None
    _: KW_ONLY
    robust: bool | None = None

    def _fit(self, table: Table, outcome: Outcome, by_horizon: str = "") -> np.ndarray:
        """Set the coefficients, and return the training rows' scores."""
        self._encoded = Encode().fit(table, outcome)
        x = self._encoded.transform(table)
        robust = bool((outcome.row_weights % 1).any()) if self.robust is None else self.robust
        with serial_blas:
            self._affine = fit_linear(x, outcome, self.C, robust=robust)
        inputs = Inputs(self.schema_, outcome.task.classes, (self._encoded,), by_horizon=by_horizon)
        self.summary_ = self._affine.readable(inputs)
        return self._sums(x)

    def _sums(self, x: np.ndarray) -> np.ndarray:
        return x @ self._affine.weights[:, 0] + self._affine.intercept

    def __str__(self) -> str:
        return f"{self!r}\n{self.summary_}" if hasattr(self, "summary_") else repr(self)


class CoxRegression(_Linear, TableSurvival):
    """Cox's proportional hazards with Efron's ties, as R's `coxph`. It takes categories and missing values.

    Parameters
    ----------
    C : float, optional
        1 over the ridge penalty on the standardised columns. By default there is none.
    robust : bool, optional
        Whether standard errors are robust. By default they are if some weight is not whole, as in R.

    Attributes
    ----------
    summary_ : Summary
        It prints. Its `table()` has the coefficients and hazard ratios and, with no penalty, their errors.
    concordance_ : float
        Harrell's C on the training rows.

    Examples
    --------
    >>> frame = foldwise.simulate.censored_times(300)
    >>> model = foldwise.models.CoxRegression().fit(frame[["x1", "x2"]], frame[["time", "event"]])
    >>> model.summary_.table().term.tolist()
    ['x1', 'x2']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the coefficients and the baseline hazard. `y` has two columns: the time, and 1 for an event."""
        table, outcome = self._training_data(X, y, sample_weight)
        scores = self._fit(table, outcome, "by the last event")
        self.baseline_hazard_ = BaselineHazard.of(outcome, scores)
        self.concordance_ = Pairs(outcome).concordance(scores)
        return self

    def _log_hazards(self, table: Table) -> np.ndarray:
        return self._sums(self._encoded.transform(table))


@dataclass(eq=False, repr=False)
class ProportionalOddsClassifier(_Linear, TableClassifier):
    """Proportional-odds regression, as R's `MASS::polr`. It takes categories and missing values.

    Parameters
    ----------
    C, robust
        As for `CoxRegression`.
    order : sequence, optional
        The classes, from the lowest. Numbers and an ordered pandas category need none.

    Attributes
    ----------
    summary_ : Summary
        It prints. Its `table()` has the coefficients and odds ratios, and then the cutpoints.

    Examples
    --------
    >>> frame = foldwise.simulate.censored_times(300)
    >>> model = foldwise.models.ProportionalOddsClassifier().fit(frame[["x1"]], frame.time.clip(0, 2) // 1)
    >>> model.predict_proba(frame[["x1"]]).shape
    (300, 3)
    """

    _: KW_ONLY
    order: Sequence[Any] | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags

    def _places(self, y: Any) -> np.ndarray:
        """Return the sorted classes' numbers, from the lowest class to the highest."""
        order = (
            y.dtype.categories
            if self.order is None and getattr(getattr(y, "dtype", None), "ordered", False)
            else self.order
        )
        if order is None and len(self.classes_) > 2 and isinstance(self.classes_[0], str):
            raise InputError(f"Give the order of {quoted(self.classes_)}, or make y an ordered category.")
        places = pd.Index(self.classes_ if order is None else order).unique().get_indexer(self.classes_)
        if places.min() < 0:
            raise InputError(f"order lacks {quoted(self.classes_[places < 0])}.")
        return np.argsort(places)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the coefficients and the cutpoints. A weight counts as that many rows."""
        table, outcome = self._training_data(X, y, sample_weight)
        places = self._places(y)
        self.classes_ = self.classes_[places]
        table, outcome = replace(outcome, y=np.argsort(places)[outcome.y]).nonzero(table)
        self._present, outcome = outcome.task.present(outcome)
        if outcome.n_classes < 2:
            raise InputError("y has only one class, so there is nothing to order.")
        self._fit(
            table, replace(outcome, task=Ordinal(classes=tuple(map(str, self.classes_[self._present]))))
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability of each of `classes_`, which run from the lowest."""
        table = self._new_data(X)
        return softmax(widen(self._affine.scores(self._encoded.transform(table)), self._present))
