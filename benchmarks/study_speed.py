"""A study against a nested scikit-learn search, or the whole command against PyCaret.

    python benchmarks/study_speed.py [TABLE ...]
    python benchmarks/study_speed.py --pycaret PYTHON [TABLE ...]

The search has the study's own learners, candidates and folds, for one repeat, on the same threads.
PYTHON belongs to an environment with PyCaret 3. Its LightGBM is left out, which favours PyCaret: with it,
PyCaret took minutes on two cores.
"""

import argparse
import sys
import tempfile
import warnings

import numpy as np
from harness import race, run_process, show, workers_mb
from public_tables import FILES, data_file
from sklearn import discriminant_analysis, ensemble, linear_model, neighbors, svm
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import foldwise

THREADS = 2
PEERS = {
    "linear": linear_model.LogisticRegression(),
    "lda": discriminant_analysis.LinearDiscriminantAnalysis("lsqr"),
    "qda": discriminant_analysis.QuadraticDiscriminantAnalysis(tol=0),
    "knn": neighbors.KNeighborsClassifier(),
    "svm": svm.SVC(),
    "forest": ensemble.RandomForestClassifier(),
    "extra_trees": ensemble.ExtraTreesClassifier(),
    "xgboost": XGBClassifier(n_jobs=1, subsample=0.8),
}

PYCARET = """
import sys, pandas as pd
from pycaret.classification import compare_models, pull, setup
frame = pd.read_csv(sys.argv[1], na_values=[" "]).drop(columns="customerID", errors="ignore")
setup(frame, target=sys.argv[2], session_id=0, n_jobs=2, verbose=False, html=False)
compare_models(exclude=["lightgbm"], verbose=False)
assert len(pull()) >= 12, "PyCaret passes over a model that fails"
"""


def nested_search(results, name):
    """Tune and score one learner as scikit-learn's manual does, and return its mean outer AUC."""
    x, y, categories = results.data.table.values, results.data.outcome.y, results.data.table.level_counts > 0
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ~categories),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
    )
    grid = [
        {f"model__{key}": [np.inf if value is None else value] for key, value in candidate.items()}
        for candidate in results.tunings[name].spec.candidates
    ]

    def search(rows, splits):
        folds = [(np.searchsorted(rows, s.train), np.searchsorted(rows, s.test)) for s in splits]
        pipeline = Pipeline([("encode", encode), ("model", PEERS[name])])
        return GridSearchCV(pipeline, grid, scoring="roc_auc", cv=folds, n_jobs=THREADS).fit(x[rows], y[rows])

    search(np.arange(len(y)), results.design.final)
    nests = results.design.nests
    return np.mean([search(n.outer.train, n.inner).score(x[n.outer.test], y[n.outer.test]) for n in nests])


def against_search(table):
    """Time a study with its final models, and the search."""

    def study():
        found = foldwise.compare(data_file(table), FILES[table], learners=names, repeats=1, jobs=THREADS)
        return found, list(found.models.values())

    names = [name for name in PEERS if name != "svm" or table != "telco"]  # as a default study would
    study()
    seconds, found, mb = race({"study": study}, most=1)
    results = found["study"][0].results
    peer = race({"search": lambda: [nested_search(results, name) for name in names]}, most=1)
    searched = peer.seconds["search"]
    return {
        "table": table,
        "study s": seconds["study"],
        "search s": searched,
        "ratio": searched / seconds["study"],
        "study mean AUC": np.mean([row.score for row in results.leaderboard if row.learner in names]),
        "search mean AUC": np.mean(peer.results["search"]),
        "study MB": mb["study"],
        "search MB, with its workers": peer.mb["search"] + workers_mb(),
    }


def against_pycaret(table, python):
    """Time both as whole processes."""
    with tempfile.TemporaryDirectory() as folder:
        path, target = data_file(table), FILES[table]
        ours = run_process(
            sys.executable, "-m", "foldwise", "compare", path, "--target", target, folder=folder
        )
        theirs = run_process(python, "-c", PYCARET, path, target, folder=folder)
    names = ("foldwise s", "foldwise MB", "PyCaret s", "PyCaret's largest process, MB")
    return {"table": table, **dict(zip(names, ours + theirs, strict=True)), "ratio": theirs[0] / ours[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--pycaret", metavar="PYTHON")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.pycaret:
        show([against_pycaret(table, arguments.pycaret) for table in arguments.tables or ("credit", "telco")])
    else:
        show([against_search(table) for table in arguments.tables or ("heart", "credit", "telco")])


if __name__ == "__main__":
    main()
