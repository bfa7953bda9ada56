"""Run CatBoost, LightGBM or AutoGluon at its defaults, in an environment that need not have foldwise.

`peer` starts this file under that environment's Python, which reads and writes files in a folder.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def _catboost(x, y, task, threads):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostRegressor if task == "regression" else CatBoostClassifier
    words = list(x.select_dtypes("category"))
    model = kind(thread_count=threads, cat_features=words, verbose=False, allow_writing_files=False).fit(x, y)
    method = model.predict if task == "regression" else model.predict_proba
    return lambda new: method(new, thread_count=threads)


def _lightgbm(x, y, task, threads):
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMRegressor if task == "regression" else LGBMClassifier)(n_jobs=threads, verbose=-1).fit(x, y)
    return model.predict if task == "regression" else model.predict_proba


def _autogluon(x, y, task, threads):
    from autogluon.tabular import TabularPredictor

    metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[task]
    model = TabularPredictor("outcome", task, metric, "models", verbosity=0).fit(
        x.assign(outcome=y),
        hyperparameters={name: {} for name in ("GBM", "CAT", "XGB", "RF", "XT", "NN_TORCH")},
        num_bag_folds=5,
        num_cpus=threads,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    if missing := model.model_failures().get("model", pd.Series()).tolist():
        sys.exit(f"AutoGluon could not fit {missing}")
    return model.predict if task == "regression" else model.predict_proba


def _serve(name, task, threads, budget):
    train, test = pd.read_parquet("train.parquet"), pd.read_parquet("test.parquet")
    y, fit = train.pop("outcome"), globals()[f"_{name}"]
    __import__("autogluon.tabular" if name == "autogluon" else name)
    times = []
    while not times or (len(times) < 3 and sum(own[1] for own in times) < float(budget)):
        cpu, start = time.process_time(), time.perf_counter()
        predict = fit(train, y, task, int(threads))
        cpu, fitted = time.process_time() - cpu, time.perf_counter()
        predicted = np.asarray(predict(test))
        times.append((cpu, fitted - start, time.perf_counter() - fitted))
    np.save("predicted.npy", predicted)
    print(json.dumps(dict(zip(("cpu", "fit", "predict"), np.min(times, axis=0), strict=True))))


def peer(python, name, part, threads=1, budget=0):
    """Return a peer's `error` on a `Third`, its `cpu` seconds, and its seconds to `fit` and `predict`.

    The times are the best of up to three runs, which stop once they have taken `budget` seconds.
    """
    both = pd.concat([part.train.drop(columns="outcome"), part.test], ignore_index=True)
    for column in both.select_dtypes(exclude=["number", "bool"]):  # CatBoost refuses a missing level
        both[column] = both[column].astype(object).fillna("missing").astype("category")
    with tempfile.TemporaryDirectory() as made:
        folder, rows = Path(made), len(part.train)
        both[:rows].assign(outcome=part.train.outcome.to_numpy()).to_parquet(folder / "train.parquet")
        both[rows:].to_parquet(folder / "test.parquet")
        command = [python, Path(__file__).resolve(), name, part.task, str(threads), str(budget)]
        printed = subprocess.check_output(command, cwd=folder, text=True)
        return {
            "error": part.error(np.load(folder / "predicted.npy")),
            **json.loads(printed.splitlines()[-1]),
        }


if __name__ == "__main__":
    _serve(*sys.argv[1:])
