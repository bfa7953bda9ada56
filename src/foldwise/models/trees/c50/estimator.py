"""C5.0 as a scikit-learn estimator."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from foldwise.metrics.costs import cost_matrix
from foldwise.models.base import draw_seed
from foldwise.models.rules.estimators import RuleClassifier
from foldwise.models.trees.c50.fitting import Settings, fit_c50, tree_builder
from foldwise.models.trees.c50.predictor import Committee, PrunedTree, read_together


@dataclass(eq=False, repr=False, kw_only=True)
class C50Classifier(RuleClassifier):
    """A C5.0 tree or rule set, alone or boosted. The defaults are those of R's C50.

    Parameters
    ----------
    trials : int
        The most trees or rule sets to boost.
    rules : bool
        Turn each tree into voting rules.
    costs : str, dict or DataFrame, optional
        What each mistake costs, with the actual and predicted classes named, as in
        `{"actual": {"sick": {"well": 4}}}`. A mistake that is not listed costs 1. `predict` then gives the
        cheapest class, which need not be the likeliest.
    confidence_factor : float
        Between 0 and 1. The smaller, the harder a tree is pruned.
    min_cases : int
        The least weight that a test must send down at least two of its branches.
    winnow : bool
        First set aside the columns that do not help on half of the rows.
    global_pruning : bool
        Finally cut the weakest branches, while the training error stays within one standard error.
    early_stopping : bool
        Stop boosting at a trial that is all but perfect, or no better than a guess.
    random_state : int, RandomState or None
        Seeds the halves for `winnow`. Nothing else is random.

    Attributes
    ----------
    tree_, rules_ : Tree, ReadableRules
        The model in the user's words or, after boosting, a sequence of them. With `rules` there is no
        `tree_`; without, `rules_` holds a rule for each leaf.
    n_leaves_, n_rules_ : int
        The number of leaves or rules, summed over the trials. The two are equal.
    n_trials_ : int
        The number of trials that were kept.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> X, y = frame[["x1", "x2"]], frame.y
    >>> model = foldwise.models.C50Classifier().fit(X, y)
    >>> model.predict_proba(X).shape
    (200, 2)
    """

    predictor_: Committee = field(init=False)

    trials: int = 1
    rules: bool = False
    costs: Any = None
    confidence_factor: float = 0.25
    min_cases: int = 2
    winnow: bool = False
    global_pruning: bool = True
    early_stopping: bool = True
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the model. A weight counts as that many rows."""
        settings = Settings(**{f.name: getattr(self, f.name) for f in fields(Settings)})
        table, outcome = self._training_data(X, y, sample_weight)
        costs = None if self.costs is None else cost_matrix(self.costs, self.classes_.tolist())
        builder = tree_builder(table, outcome, settings, draw_seed(self.random_state), costs)
        self.predictor_ = fit_c50(builder, settings)
        self.n_trials_ = len(self.predictor_.members)
        self.n_leaves_ = self.n_rules_ = sum(map(len, self.predictor_.members))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class: the likeliest or, with `costs`, the cheapest."""
        table = self._new_data(X)
        return self.classes_[self.predictor_.labels(table)]

    @property
    def tree_(self) -> Any:
        check_is_fitted(self)
        if not isinstance(self.predictor_.members[0], PrunedTree):
            raise AttributeError("A model fitted with rules=True has no tree_. Read its rules_.")
        return self.predictor_.readable(self._inputs())

    @property
    def rules_(self) -> Any:
        check_is_fitted(self)
        inputs, members = self._inputs(), self.predictor_.members
        return read_together(
            [m.readable(inputs).rules() if isinstance(m, PrunedTree) else m.readable(inputs) for m in members]
        )

    def attribute_usage(self, X: Any) -> pd.Series:
        """Return, for each column, the proportion of rows classed with its help, largest first."""
        table = self._new_data(X)
        usage = pd.Series(self.predictor_.usage(table), table.names, name="usage")
        return usage.sort_values(ascending=False, kind="stable")
