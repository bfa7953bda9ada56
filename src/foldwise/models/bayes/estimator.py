"""Naive Bayes as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse
from scipy.special import log_softmax
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.errors import InputError
from foldwise.core.options import listed
from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.features.text.counts import Count, Terms, TextTable
from foldwise.features.text.settings import TextSettings
from foldwise.models.base import TableClassifier
from foldwise.models.bayes.likelihood import BayesTables
from foldwise.models.bayes.model import fit_bayes, stated_likelihood
from foldwise.models.predictor import Inputs
from foldwise.schema.names import find_columns
from foldwise.schema.schema import Schema, type_frame

_MATRIX = Column("X", "text")


@dataclass(eq=False, repr=False)
class NaiveBayes(TableClassifier):
    """Naive Bayes with a likelihood for each column, computed in log space. Missing cells are skipped.

    `X` is a frame, an array, or a sparse matrix of term counts. An array's columns are `x0`, `x1` and so on.

    Parameters
    ----------
    alpha : float, optional
        The count added to each level and term. By default categories get 0, and a proportion of 0 is taken as
        0.001, as in e1071; terms get 1, as in scikit-learn.
    var_smoothing : float
        The least variance within a class, as a proportion of that column's own variance.
    priors : "empirical", "uniform", sequence in the order of `classes_`, or dict by class
    likelihood : str or dict by column, optional
        "gaussian" (the default), "kernel", "categorical", "bernoulli" (above 0 or not) or "multinomial".
        A single name is for all the numeric columns, or for a sparse matrix.
    text : list of column names or numbers, optional
        The columns that hold free text.
    text_likelihood : "multinomial" or "bernoulli"
        The model of free text, and of a sparse matrix: counts, or presence and absence.
    language, terms
        How text becomes terms, as in `foldwise.compare`.

    Attributes
    ----------
    class_prior_ : ndarray of shape (n_classes,)
    tables_ : BayesTables
        The priors and conditional tables. Print it, or call its `table()`.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "x2"]], frame.y
    >>> model = foldwise.models.NaiveBayes().fit(X, y)
    >>> model.predict_proba(X).shape
    (200, 2)
    """

    alpha: float | None = None
    _: KW_ONLY
    var_smoothing: float = 1e-09
    priors: Any = "empirical"
    likelihood: Any = None
    text: Any = None
    text_likelihood: str = "multinomial"
    language: str = "english"
    terms: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> NaiveBayes:
        """Count. A weight stands for that many copies of its row."""
        self.sparse_ = issparse(X)
        if self.sparse_:
            x, outcome = self._matrix(X, reset=True), self._outcome(y, sample_weight)
            check_consistent_length(X, outcome.y)
            likelihood = {_MATRIX.name: self.likelihood or self.text_likelihood}
        else:
            table, outcome = self._training_data(X, y, sample_weight)
            likelihood = self._by_name(self.likelihood)
            x = self._learn_terms(self._retyped(X, table, likelihood), outcome)
        self.model_ = fit_bayes(
            x,
            outcome,
            priors=self._by_class(self.priors),
            likelihood=likelihood,
            text_likelihood=self.text_likelihood,
            alpha=self.alpha,
            var_smoothing=self.var_smoothing,
        )
        self.class_prior_ = self.model_.priors
        return self

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return each row's log probability of each of `classes_`."""
        check_is_fitted(self)
        if self.sparse_:
            x = self._matrix(X, reset=False)
        else:
            x = self.counted_.transform(self._new_data(X.toarray() if issparse(X) else X))
        return log_softmax(self.model_.scores(x), axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability of each of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    @property
    def tables_(self) -> BayesTables:
        check_is_fitted(self)
        if self.sparse_:
            terms = tuple(f"x{j}" for j in range(self.n_features_in_))
            columns: tuple[Column, ...] = (replace(_MATRIX, levels=terms),)
        else:
            columns = self.counted_.columns(self.schema_.columns)
        return self.model_.readable(Inputs(Schema(columns), tuple(map(str, self.classes_))))

    def _matrix(self, X: Any, reset: bool) -> TextTable:
        """Take a matrix of counts as the terms of one text column."""
        checked = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64, copy=True)
        matrix = csr_array(checked)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if (matrix.data < 0).any():
            raise InputError(
                "A sparse X must hold counts, but has a negative value. Pass it as a dense array."
            )
        rows = matrix.shape[0]
        return TextTable(Table((), np.empty((rows, 0))), (Terms(_MATRIX, matrix, np.ones(rows, dtype=bool)),))

    def _name(self, column: Any, parameter: str) -> str:
        """Find a column by its name or, failing that, its number."""
        names = self.schema_.names
        if str(column) not in names and column in range(len(names)):
            return names[column]
        return find_columns([column], names, parameter)[0]

    def _by_name(self, likelihood: Any) -> Any:
        if not isinstance(likelihood, Mapping):
            return likelihood
        return {self._name(column, "likelihood"): name for column, name in likelihood.items()}

    def _by_class(self, priors: Any) -> Any:
        if not isinstance(priors, Mapping):
            return priors
        if set(priors) != set(self.classes_):
            raise InputError(f"priors must name the classes {self.classes_.tolist()}; got {list(priors)}.")
        return [priors[label] for label in self.classes_]

    def _retyped(self, X: Any, table: Table, likelihood: Any) -> Table:
        """Encode the rows again if the parameters make text or categories of some columns."""
        named = [self.text] if self.text in table.names else listed(self.text)
        texts = {self._name(column, "text") for column in named}
        columns = list(table.columns)
        for j, column in enumerate(columns):
            if column.name in texts:
                columns[j] = Column(column.name, "text")
            elif column.kind == "numeric" and stated_likelihood(column, likelihood) == "categorical":
                cells = pd.DataFrame({column.name: pd.Categorical(table.values[:, j])})
                columns[j] = type_frame(cells)[0].columns[0]
        if tuple(columns) == table.columns:
            return table
        self.schema_ = Schema(tuple(columns))
        table = self._new_data(X)
        if texts and not table.texts:
            raise InputError("text names a column of X, but X holds only numbers.")
        return table

    def _learn_terms(self, table: Table, outcome: Outcome) -> TextTable:
        self.counted_ = Count.of(TextSettings.of(self.language, self.terms)).fit(table, outcome)
        return self.counted_.transform(table)
