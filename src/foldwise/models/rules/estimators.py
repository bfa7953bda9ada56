"""RIPPER and OneR as scikit-learn estimators."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from foldwise.core.prediction import softmax
from foldwise.models.base import TableClassifier, draw_seed
from foldwise.models.predictor import Inputs, Predictor
from foldwise.models.rules.oner import MIN_BUCKET, fit_oner
from foldwise.models.rules.ripper import fit_ripper


class RuleClassifier(TableClassifier):
    """A classifier whose `fit` sets `predictor_`."""

    predictor_: Predictor

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability of each of `classes_`."""
        table = self._new_data(X)
        return softmax(self.predictor_.scores(table))

    def _inputs(self) -> Inputs:
        return Inputs(self.schema_, tuple(map(str, self.classes_)))


@dataclass(eq=False, repr=False, kw_only=True)
class RipperClassifier(RuleClassifier):
    """An ordered list of rules, learned by RIPPER. The defaults are those of Weka's JRip.

    Parameters
    ----------
    optimizations : int
        How many times each rule is set against a replacement and a revision.
    folds : int
        One part in this many is held back to prune each rule.
    min_cases : int
        The least weight of its class that a rule must cover while it grows.
    random_state : int, RandomState or None
        Seeds the choice of rows to prune on.

    Attributes
    ----------
    rules_ : ReadableRules
        It prints, gives a `table()`, and says which rule `fired()` for a row.
    n_rules_ : int
        The number of rules, without the default.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "x2"]], frame.y
    >>> model = foldwise.models.RipperClassifier().fit(X, y)
    >>> model.predict_proba(X).shape
    (200, 2)
    """

    optimizations: int = 2
    folds: int = 3
    min_cases: int = 2
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules. A weight counts as that many rows."""
        table, outcome = self._training_data(X, y, sample_weight)
        seed = draw_seed(self.random_state)
        self.predictor_ = rules = fit_ripper(
            table, outcome, seed, self.optimizations, self.folds, self.min_cases
        )
        self.rules_, self.n_rules_ = rules.readable(self._inputs()), len(rules)
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class OneRClassifier(RuleClassifier):
    """Rules on the single column that classes held-out rows best.

    Parameters
    ----------
    min_bucket : int
        The least weight of its commonest class that an interval of a numeric column holds.
    random_state : int, RandomState or None
        Seeds the folds that rank the columns.

    Attributes
    ----------
    column_ : str or None
        The chosen column, or None if no column gives a rule.
    ranking_ : DataFrame
        Every column's `accuracy` on the training rows and `validated` accuracy, best first.
    rules_ : ReadableRules
        It prints, gives a `table()`, and says which rule `fired()` for a row.
    n_rules_ : int
        The number of rules, without the default.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "x2"]], frame.y
    >>> model = foldwise.models.OneRClassifier().fit(X, y)
    >>> model.predict_proba(X).shape
    (200, 2)
    """

    min_bucket: int = MIN_BUCKET
    random_state: Any = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # one column cannot part classes that differ in two
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Rank the columns, and learn the rules. A weight counts as that many rows."""
        table, outcome = self._training_data(X, y, sample_weight)
        self.predictor_ = model = fit_oner(table, outcome, draw_seed(self.random_state), self.min_bucket)
        self.rules_, self.n_rules_ = model.readable(self._inputs()), len(model.rules)
        self.ranking_ = self.rules_.ranking()
        self.column_ = self.ranking_["column"][0] if self.n_rules_ else None
        return self
