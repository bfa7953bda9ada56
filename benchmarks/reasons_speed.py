"""`Model.reasons` against shap's TreeExplainer and CatBoost's own Shapley values, on one thread.

    python benchmarks/reasons_speed.py PYTHON

PYTHON belongs to an environment with catboost. shap is given foldwise's very trees, so `difference` is the
largest between their values, over the largest value. For XGBoost it is also given a booster of the same
size, for which it calls XGBoost's own code, and the faster of the two counts. CatBoost grows as many trees of
the same depth. Each time includes the explainer's preparation.
"""

import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import shap
import xgboost
from accuracy_tables import third
from harness import race, show, synthetic

import foldwise

ROWS = {"forest": (1, 64), "extra_trees": (64,), "xgboost": (1, 2_000), "boost": (1, 200, 20_000)}
CATBOOST = """
import sys, time, catboost, pandas
folder, trees, depth = sys.argv[1:]
train, new = (pandas.read_csv(f"{folder}/{name}.csv") for name in ("train", "new"))
model = catboost.CatBoostRegressor(int(trees), depth=int(depth), verbose=0, allow_writing_files=False)
model.fit(train.drop(columns="outcome"), train.outcome)
times = []
for _ in range(2):
    start = time.perf_counter()
    model.get_feature_importance(catboost.Pool(new), type="ShapValues", thread_count=1)
    times.append(time.perf_counter() - start)
print(min(times))
"""


def tables():
    """Yield tables of numbers, which every peer takes."""
    for name in ("Ecdat/Computers", "modeldata/deliveries", "modeldata/ames"):
        train = third(name, 0).train
        yield name, train.apply(lambda c: c if c.dtype.kind in "if" else pd.factorize(c)[0]).astype(float)
    frame, y = synthetic(20_000, classes=0)
    yield "20,000 by 20", frame.assign(outcome=y)


def for_shap(model):
    """Describe a model's trees as shap takes them, with thresholds on the bin codes."""
    predictor, [cover] = model.members[0].fitted.predictor, model.background.summaries[0]
    trees, cover = predictor.trees, cover.copy()
    for node in np.flatnonzero(trees.feature >= 0)[::-1]:
        cover[node] = cover[trees.child[node]] + cover[trees.child[node] + 1]
    scale = 1 if model.learner == "xgboost" else len(trees.roots)
    described = []
    for first, last in zip(trees.roots, [*trees.roots[1:], len(cover)], strict=True):
        inner, left = trees.feature[first:last] >= 0, trees.child[first:last] - first
        described.append(
            {
                "children_left": np.where(inner, left, -1),
                "children_right": np.where(inner, left + 1, -1),
                "children_default": np.where(inner, left, -1),
                "features": trees.feature[first:last],
                "thresholds": trees.threshold[first:last],
                "values": trees.outputs[trees.output[first:last]] / scale,
                "node_sample_weight": cover[first:last],
            }
        )
    return {"trees": described}


def catboost_seconds(python, train, new, boosted):
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(f"{folder}/train.csv", index=False)
        new.to_csv(f"{folder}/new.csv", index=False)
        command = [python, "-c", CATBOOST, folder, *map(str, boosted.columns.shape)]
        return float(subprocess.run(command, capture_output=True, check=True).stdout)


def compared(python, train, model, rows):
    fitted, new = (
        model.members[0].fitted,
        train.sample(rows, replace=True, random_state=0)[model.schema.names],
    )
    runs, train = {"foldwise": lambda: replace(model).reasons(new, jobs=1)}, train[[*new, "outcome"]]
    if model.learner == "boost":
        seconds = race(runs).seconds["foldwise"]
        peer = catboost_seconds(python, train, new, fitted.predictor)
        return {"size": fitted.predictor.columns.shape, "seconds": seconds, "ratio": peer / seconds}
    trees, codes = for_shap(model), fitted.features(model.encode(new)).floats()
    runs["shap"] = lambda: shap.TreeExplainer(trees).shap_values(codes, check_additivity=False)
    if model.learner == "xgboost":
        size = {"n_estimators": len(trees["trees"]), "max_depth": fitted.settings["max_depth"]}
        booster = xgboost.XGBRegressor(**size, learning_rate=0.05, n_jobs=1).fit(
            train[list(new)], train.outcome
        )
        runs["own"] = lambda: shap.TreeExplainer(booster).shap_values(new, check_additivity=False)
    found = race(runs)
    own, theirs = found.results["foldwise"].to_numpy()[:, :-1], found.results["shap"]
    seconds = found.seconds.pop("foldwise")
    return {
        "size": f"{len(fitted.predictor.trees.feature):,} nodes",
        "seconds": seconds,
        "ratio": min(found.seconds.values()) / seconds,
        "difference": np.abs(own - theirs).max() / np.abs(theirs).max(),
    }


def main(python):
    warnings.simplefilter("ignore")
    for name, train in tables():
        lines = []
        study = foldwise.compare(
            train, "outcome", learners="forest,extra_trees,xgboost,boost", folds=3, repeats=1
        )
        for learner, sizes in ROWS.items():
            for rows in sizes:
                found = compared(python, train, study.models[learner], rows)
                lines.append({"table": name, "learner": learner, "rows": rows} | found)
        show(lines)


if __name__ == "__main__":
    main(sys.argv[1])
