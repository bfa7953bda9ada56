"""Tuning naive Bayes from raw text, against a search over a scikit-learn pipeline.

Both try presence and counts at the same smoothing strengths, on the same five folds and one thread, and
then fit on all rows. Only foldwise stems. The whole `compare` also audits, nests and calibrates.
"""

import argparse

import numpy as np
from harness import race, show
from public_tables import public_table
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

import foldwise
from foldwise.core.options import Options
from foldwise.core.table import Column
from foldwise.core.task import Outcome, Task
from foldwise.features.pipelines import Problem
from foldwise.learners.catalogue import catalogue
from foldwise.learners.fitting import Training
from foldwise.learners.specs import LearnerSpec
from foldwise.schema.schema import type_frame
from foldwise.tuning.plan import paths

TEXTS = {"sms_spam": "text", "mtsamples": "transcription"}
OPTIONS = Options(text="text")


def log_loss(scores, y):
    return (np.logaddexp.reduce(scores, axis=-1) - scores[..., np.arange(len(y)), y]).mean(axis=-1)


def tune(frame, y, folds, problem, spec):
    """Go from the strings to the tuned model as a study does, without its nesting."""
    table, outcome = type_frame(frame, OPTIONS)[1], Outcome(y, problem.task)
    losses = np.zeros(len(spec.candidates))
    for train, test in folds:
        training = Training.of(table, outcome, train, table.take(test), problem, spec.learner)
        for path in paths(spec, problem):
            scores = training.path(spec.learner, [spec.candidates[c] for c in path])
            losses[list(path)] += log_loss(scores, y[test])
    training = Training.of(table, outcome, np.arange(len(y)), None, problem, spec.learner)
    return training.fit(spec.learner, spec.candidates[losses.argmin()])


def search(frame, y, folds, alphas):
    words = CountVectorizer(min_df=2, max_features=10_000, stop_words="english")
    pipeline = Pipeline([("words", words), ("bayes", MultinomialNB())])
    grid = {"bayes": [BernoulliNB(), MultinomialNB()], "bayes__alpha": alphas}
    return GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=folds).fit(frame.text, y)


def measure(name, rows):
    table, target = public_table(name)
    table = table.dropna(subset=TEXTS[name]).sample(frac=1, random_state=0).iloc[:rows]
    table = table[table.groupby(target)[target].transform("size") >= 5]
    frame, y = table[TEXTS[name]].to_frame("text"), table[target].factorize()[0]
    folds = list(StratifiedKFold(5).split(frame, y))
    problem, learner = (
        Problem(len(y), (Column("text", "text"),), Task.of(int(y.max()) + 1), 6, OPTIONS),
        catalogue()["bayes"],
    )
    spec = LearnerSpec(learner, tuple(learner.candidates(problem)))
    labelled = frame.assign(y=table[target])

    def study():
        return foldwise.compare(labelled, "y", text="text", learners="bayes", repeats=1, jobs=1).model

    study()  # imports and compiles
    times, _, mb = race(
        {
            "search": lambda: search(frame, y, folds, sorted({c["alpha"] for c in spec.candidates})),
            "tune": lambda: tune(frame, y, folds, problem, spec),
            "study": study,
        }
    )
    return {
        "table": name,
        "rows": len(y),
        "GridSearchCV, s": times["search"],
        "foldwise, s": times["tune"],
        "ratio": times["search"] / times["tune"],
        "whole compare, s": times["study"],
        "its ratio": times["search"] / times["study"],
        **{f"{name} MB": size for name, size in mb.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TEXTS, default=list(TEXTS))
    parser.add_argument("--rows", type=int, help="the most rows to take from each table")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        show([measure(name, arguments.rows) for name in arguments.tables])


if __name__ == "__main__":
    main()
