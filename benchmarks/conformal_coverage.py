"""The coverage of 90% intervals and sets on rows that a default study never saw.

    python benchmarks/conformal_coverage.py [intervals|sets]

Each third of a table is predicted from the other two, and the figures pool the thirds. `width` is the mean
width over that of MAPIE's CV+ with five folds, around the study's own learner with its tuned settings.
Nothing was tuned on these tables. `reported` is what the studies measured for themselves.
"""

import sys
import warnings

import accuracy_tables
import numpy as np
import pandas as pd
from accuracy_tables import THIRDS, third
from harness import show
from mapie.regression import CrossConformalRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold

import foldwise
from foldwise.tuning.refit import refit

LEVEL = 0.9
MORE = {
    "AER/HousePrices": ("price", "", None),
    "stevedata/TV16": ("age", "uid", 6_000),
    "carData/SLID": ("wages", "", None),
    "AER/BankWages": ("job", "", None),
    "ISLR/OJ": ("Purchase", "", None),
    "modeldata/attrition": ("Attrition", "", None),
}
accuracy_tables.LONG |= MORE
TABLES = [*accuracy_tables.HELD_OUT, *MORE]


class Tuned(RegressorMixin, BaseEstimator):
    """The study's learner, refitted as it was tuned. A negative row number is one of the new rows."""

    def __init__(self, study=None, new=None):
        self.study, self.new = study, new

    def __sklearn_clone__(self):
        return Tuned(self.study, self.new)

    def fit(self, X, y):
        results = self.study.results
        self.model_ = refit(results, results.selected.learner, rows=X[:, 0].astype(int))
        return self

    def predict(self, X):
        rows = X[:, 0].astype(int)
        table = self.new.take(-rows - 1) if rows[0] < 0 else self.study.results.data.table.take(rows)
        return self.model_.apply(table).point


def intervals(study, part):
    y, new = study.results.data.outcome.y, study.model.encode(part.test)
    mapie = CrossConformalRegressor(Tuned(study, new), LEVEL, cv=KFold(5, shuffle=True, random_state=0))
    mapie.fit_conformalize(np.arange(len(y))[:, None], y)
    theirs = mapie.predict_interval(-np.arange(len(new))[:, None] - 1)[1][..., 0]
    own, predicted = study.model.predict_interval(part.test, LEVEL), study.model.apply(new).point
    return own.assign(
        inside=(own.low <= part.truth) & (own.high >= part.truth),
        part=predicted.argsort().argsort() * 3 // len(predicted),
        size=own.high - own.low,
        mapie=theirs[:, 1] - theirs[:, 0],
        mapie_inside=(theirs[:, 0] <= part.truth) & (part.truth <= theirs[:, 1]),
    )


def sets(study, part):
    found = study.model.predict_set(part.test, LEVEL).to_numpy()
    return pd.DataFrame(
        {"inside": found[range(len(found)), part.truth], "part": part.truth, "size": found.sum(axis=1)}
    )


def line(name, judge):
    thirds, reported, learners = [], [], []
    for number in THIRDS:
        study = foldwise.compare((part := third(name, number)).train, "outcome")
        thirds.append(judge(study, part))
        reported += [own.covered.score for own in study.results.coverage if own.level == LEVEL]
        learners.append(study.model.learner)
    rows = pd.concat(thirds)
    found = {
        "table": name,
        "learners": " ".join(learners),
        "reported": np.mean(reported),
        "covered": rows.inside.mean(),
    }
    found["least part"] = rows.groupby("part").inside.mean().min()
    parts = pd.concat(own.groupby("part").inside.agg(["mean", "size"]) for own in thirds)
    found["in one study"] = parts["mean"][parts["size"] >= 50].min()
    if judge is sets:
        return found | {"classes in a set": rows["size"].mean()}
    return found | {
        "MAPIE covered": rows.mapie_inside.mean(),
        "width": rows["size"].mean() / rows.mapie.mean(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for judge in (intervals, sets):
        if judge.__name__ in (sys.argv[1:] or [judge.__name__]):
            show(
                [
                    line(name, judge)
                    for name in TABLES
                    if (third(name, 0).task == "regression") == (judge is intervals)
                ]
            )
