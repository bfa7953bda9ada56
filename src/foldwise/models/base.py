"""What every estimator shares: taking frames and arrays in, under scikit-learn's conventions."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.errors import InputError, warn
from foldwise.core.table import Table
from foldwise.core.task import Outcome, Regression, Task
from foldwise.io.frames import as_frame
from foldwise.schema.schema import Schema, type_frame


def _has_text(x: Any) -> bool:
    """Say whether an array or a list of rows holds text cells."""
    if not isinstance(x, np.ndarray | list):
        return False
    cells = np.asarray(x)
    return cells.ndim == 2 and cells.dtype.kind in "OU" and any(isinstance(cell, str) for cell in cells.flat)


def is_plain(x: Any, dimensions: int, kinds: str) -> bool:
    """Say whether an array needs none of scikit-learn's checks, which would double a small fit's time."""
    return type(x) is np.ndarray and x.ndim == dimensions and x.dtype.kind in kinds and x.size > 0


class TableEstimator(BaseEstimator):
    """Subclasses call `_training_data` in `fit` and `_new_data` when they predict."""

    schema_: Schema
    _order: Any = "F"  # None spares new rows a copy, where the learner takes any array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _training_data(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Table, Outcome]:
        """Encode the training rows, and set `schema_`, `classes_` and scikit-learn's own attributes."""
        self._note_features(X, y)
        if hasattr(X, "columns") or _has_text(X):
            self.schema_, table, notes = type_frame(as_frame(X))
            for note in notes:
                warn(note)
            if not table.values.size:
                raise InputError(f"Cannot fit on {len(table)} rows and {len(table.columns)} columns.")
        else:
            table = Table.of_numbers(self._numbers(X))
            self.schema_ = Schema(table.columns)
        return table, self._outcome_for(len(table), y, sample_weight)

    def _outcome_for(self, n_rows: int, y: Any, sample_weight: Any = None) -> Outcome:
        outcome = self._outcome(y, sample_weight)
        if n_rows != len(outcome):
            raise InputError(
                f"X has {n_rows:,} rows and y has {len(outcome):,}: inconsistent numbers of samples."
            )
        return outcome

    def _note_features(self, X: Any, y: Any) -> None:
        names = X.columns.tolist() if isinstance(X, pd.DataFrame) else []
        if y is not None and set(map(type, names)) == {str}:
            self.feature_names_in_, self.n_features_in_ = np.array(names, dtype=object), len(names)
        elif y is not None and is_plain(X, 2, "fiub") and not hasattr(self, "feature_names_in_"):
            self.n_features_in_ = X.shape[1]
        else:
            validate_data(self, X, y, skip_check_array=True)

    def _new_data(self, X: Any) -> Table:
        """Encode new rows. Columns match by name if both frames have names, and otherwise by position."""
        check_is_fitted(self)
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            return self.schema_.encode(as_frame(X))
        self._warn_of_names(X)
        plain = not (_has_text(X) or any(column.levels for column in self.schema_.columns))
        cells = self._numbers(X) if plain else check_array(X, dtype=object, ensure_all_finite=False)
        if cells.shape[1] != len(self.schema_.columns):
            raise InputError(
                f"X has {cells.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(self.schema_.columns)} features as input."
            )
        if plain:
            return Table(self.schema_.columns, cells)
        return self.schema_.encode(as_frame(cells).set_axis(self.schema_.names, axis=1))

    def _warn_of_names(self, X: Any) -> None:
        """Warn, in scikit-learn's words, where only one of the two tables has names."""
        name = type(self).__name__
        if hasattr(self, "feature_names_in_"):
            warn(f"X does not have valid feature names, but {name} was fitted with feature names")
        elif hasattr(X, "columns") and all(isinstance(column, str) for column in X.columns):
            warn(f"X has feature names, but {name} was fitted without feature names")

    def _numbers(self, X: Any) -> np.ndarray:
        if not is_plain(X, 2, "fiub"):
            X = check_array(X, dtype=np.float64, ensure_all_finite=False, estimator=self)
        values = np.asarray(X, np.float64, self._order)
        if not np.isfinite(np.einsum("ij->", values)) and np.isinf(values).any():  # the sum is quicker
            raise InputError("X holds an infinite value. Replace it with a number, or with NaN for missing.")
        return values if self._order is None else np.require(values, requirements=["W"])

    def _outcome(self, y: Any, sample_weight: Any) -> Outcome:
        y = y.to_numpy() if isinstance(y, pd.Series) and isinstance(y.dtype, np.dtype) else y
        if not (is_plain(y, 1, "iub" if is_classifier(self) else "fiub") and np.isfinite(y).all()):
            y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
            if is_classifier(self):
                check_classification_targets(y)
        weights = None
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, order="C", copy=True)
            if weights.shape != y.shape:
                raise InputError(f"sample_weight must have shape {y.shape}; got {weights.shape}.")
            if weights.min() < 0 or not weights.any():
                raise InputError("Sample weights must not be negative, and not all of them may be zero.")
            weights /= min(weights[weights > 0].mean(), 1.0)  # rows stand for at least as many cases
        if not is_classifier(self):
            return Outcome(np.array(y, dtype=np.float64), Regression(), weights)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return Outcome(codes.astype(np.int64), Task.of(len(self.classes_)), weights)


class TableClassifier(ClassifierMixin, TableEstimator):
    """A classifier whose label is its most probable class."""

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class."""
        proba = self.predict_proba(X)
        return self.classes_[proba.argmax(axis=1)]


class TableRegressor(RegressorMixin, TableEstimator):
    """A regressor."""


def draw_seed(random_state: Any) -> int:
    """Turn scikit-learn's `random_state` into a seed. A whole number is its own seed, as in a study."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))
