"""The forest against oneDAL, scikit-learn and ranger, with the same settings and threads.

python benchmarks/forest_speed.py [--threads N] [--peers onedal,sklearn,ranger] [SHAPE ...]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import race, run_r, show, synthetic, word_counts
from scipy.stats import gmean
from sklearn import ensemble
from sklearn.metrics import accuracy_score, r2_score

from foldwise.models import ForestClassifier, ForestRegressor

SHAPES = {
    "tiny": {"rows": 300, "columns": 13},
    "small": {"rows": 2_000},
    "medium": {"rows": 20_000},
    "tall": {"rows": 200_000},
    "wide": {"rows": 500, "columns": 2_000},
    "40 classes": {"rows": 10_000, "classes": 40},
    "500 levels": {"rows": 20_000, "columns": 10, "categories": 3, "levels": 500},
    "30% missing": {"rows": 20_000, "blanks": 0.3},
    "word counts": {"rows": 5_000},
    "regression": {"rows": 20_000, "classes": 0},
    "long tails": {"rows": 20_000, "classes": 0},
}

RANGER = """
a <- commandArgs(TRUE); d <- read.csv(a[1], stringsAsFactors = TRUE); classes <- a[5] == "True"
if (classes) d$y <- factor(d$y)
invisible(loadNamespace("ranger"))
took <- timed(ranger::ranger(x = d[-1], y = d$y, num.trees = as.integer(a[2]), mtry = as.integer(a[3]),
  num.threads = as.integer(a[4]), min.node.size = if (classes) 1 else 5, oob.error = FALSE,
  respect.unordered.factors = "order", verbose = FALSE))
cat(jsonlite::toJSON(took, auto_unbox = TRUE, digits = NA))
"""


def problem(name):
    """Return training and test rows. Peers get categories as integer codes."""
    shape = SHAPES[name]
    rows = shape["rows"]
    make = word_counts if name == "word counts" else synthetic
    frame, y = make(**shape | {"rows": rows + min(max(rows, 2_000), 50_000)})
    if name == "long tails":
        frame = np.exp(frame)
        y = y + frame.x0.to_numpy() * 2 + frame.x1.to_numpy()
    numbers = frame.apply(lambda c: c if c.dtype == float else pd.factorize(c)[0]).to_numpy(float)
    ours = frame if "categories" in shape else numbers
    return (ours[:rows], ours[rows:]), (numbers[:rows], numbers[rows:]), (y[:rows], y[rows:])


def measure(name, threads, peers):
    """Time one shape."""
    ours, numbers, (y, truth) = problem(name)
    classify, trees = y.dtype.kind == "i", 100 if len(y) <= 20_000 else 20
    features = int(np.sqrt(numbers[0].shape[1]))
    settings = {"n_estimators": trees, "max_features": features, "min_samples_split": 2 if classify else 6}
    settings |= {"n_jobs": threads, "random_state": 0, "oob_score": False}
    kind = "RandomForestClassifier" if classify else "RandomForestRegressor"
    models = {"foldwise": ((ForestClassifier if classify else ForestRegressor)(**settings), ours)}
    if "onedal" in peers and not np.isnan(numbers[0]).any():
        from sklearnex import ensemble as accelerated

        models["oneDAL"] = getattr(accelerated, kind)(**settings), numbers
    if "sklearn" in peers:
        models["scikit-learn"] = getattr(ensemble, kind)(**settings), numbers
    for model, (x, _) in models.values():
        model.fit(x[:100], y[:100]).predict(x[:100])
    fit, _, mb = race({who: partial(model.fit, x, y) for who, (model, (x, _)) in models.items()})
    predict, labels, _ = race(
        {who: partial(model.predict, x) for who, (model, (_, x)) in models.items()}, 1.0
    )
    if "ranger" in peers and not np.isnan(numbers[0]).any():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "rows.csv"
            pd.concat([pd.Series(y, name="y"), pd.DataFrame(ours[0])], axis=1).to_csv(path, index=False)
            fit["ranger"], mb["ranger"] = run_r(RANGER, path, trees, features, threads, classify).values()
    score = accuracy_score if classify else r2_score
    row = {"shape": name, "fit s": fit.pop("foldwise"), "predict s": predict.pop("foldwise")}
    row |= {f"fit vs {who}": time / row["fit s"] for who, time in fit.items()}
    row |= {f"predict vs {who}": time / row["predict s"] for who, time in predict.items()}
    row |= {f"{who} fit MB": size for who, size in mb.items()}
    return row | {f"{who} score": score(truth, predicted) for who, predicted in labels.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peers", default="onedal,sklearn,ranger")
    arguments = parser.parse_args()
    rows = [measure(name, arguments.threads, arguments.peers) for name in arguments.shapes]
    ratios = pd.DataFrame(rows).filter(like=" vs ")
    show([*rows, {"shape": "geometric mean", **{name: gmean(ratios[name].dropna()) for name in ratios}}])


if __name__ == "__main__":
    main()
