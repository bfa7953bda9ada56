"""Compile the kernels that a study of numbers and two classes does not use."""

import numpy as np
import pandas as pd
from scipy import sparse

from foldwise.core.table import Table
from foldwise.core.task import Outcome, Task
from foldwise.models.linear.likelihood import Likelihood
from foldwise.models.linear.newton import ridge_path
from foldwise.models.neighbors.estimators import KNNClassifier
from foldwise.models.trees.bins import Bin
from foldwise.models.trees.boost.fitting import Settings, fit_boost
from foldwise.models.trees.boost.shapley import SymmetricGame
from foldwise.models.trees.cart.estimators import CARTClassifier
from foldwise.models.trees.forest.estimators import ForestClassifier, SurvivalForest
from foldwise.splits.design import assign_folds


def compile_the_rest() -> None:
    """Fit categories, gaps, many classes, times, groups, terms and other distances, and find reasons."""
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    x = pd.DataFrame({"number": y + rng.random(len(y)), "category": rng.choice(list("abc"), len(y))})
    x.loc[:4, "number"] = np.nan
    learners = (
        CARTClassifier(cv=2),
        ForestClassifier(1),
        KNNClassifier(metric="minkowski", p=3),
        KNNClassifier(metric="gower"),
    )
    for learner in learners:
        learner.fit(x, y).predict(x)
    SurvivalForest(1).fit(x, np.column_stack([y + 1, y > 0]))
    terms = sparse.csr_array(np.eye(len(y)))
    KNNClassifier(metric="cosine").fit(terms, y).predict(terms)
    ridge_path(terms, Likelihood(Outcome(y, Task.of(3))), [1.0])
    assign_folds(y, y, 3, rng)
    bins = Bin().fit(
        table := Table.of_numbers(rng.random((len(y), 2))), outcome := Outcome(rng.random(len(y)))
    )
    boosted = fit_boost(binned := bins.transform(table), outcome, Settings(n_estimators=1, max_depth=2), 0)
    SymmetricGame.of(boosted, np.arange(2), np.ones(4)).values(binned, np.ones((len(y), 1)), 2)
