"""A default study's model, and its blend, against CatBoost and AutoGluon on unseen thirds of real tables.

    python benchmarks/study_accuracy.py PYTHON [--development] [--keep FOLDER]

PYTHON belongs to an environment with torch and `autogluon.tabular[lightgbm,catboost,xgboost]`. All run on one
thread. Errors are over CatBoost's. The peers take an hour, so `--keep` stores their answers for the next run.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import pandas as pd
from accuracy_peers import peer
from accuracy_tables import DEVELOPMENT, HELD_OUT, THIRDS, geometric_mean, third
from harness import show

import foldwise
from foldwise.models import BoostClassifier, BoostRegressor


def ours(part):
    """Return the errors of the default model, the blend and the estimator, and the blend's CPU seconds."""
    start = time.process_time()
    study = foldwise.compare(part.train, "outcome", select="blend", jobs=1)
    blend, cpu = study.model, time.process_time() - start
    tunings = study.results.tunings
    best = next(n for n in study.leaderboard.learner if n in tunings and tunings[n].spec.selectable)
    new = blend.encode(part.test)
    errors = {
        key: part.error(m.apply(new).values) for key, m in (("default", study.models[best]), ("blend", blend))
    }
    x, y = part.train.drop(columns="outcome"), part.train.outcome
    if part.task == "regression":
        alone = BoostRegressor(n_jobs=1).fit(x, y).predict(part.test)
    else:
        alone = BoostClassifier(n_jobs=1).fit(x, y).predict_proba(part.test)
    return best, errors | {"estimator": part.error(alone)}, cpu


def measure(python, name, folder):
    """Return a table's ratios, as their means over its thirds."""
    picks, rows = [], []
    for number in THIRDS:
        part, peers = third(name, number), {}
        best, errors, cpu = ours(part)
        for kind in ("catboost", "autogluon"):
            if not (path := folder / f"{kind}-{name.replace('/', '-')}-{number}.json").exists():
                path.write_text(json.dumps(peer(python, kind, part)))
            peers[kind] = json.loads(path.read_text())
        errors["AutoGluon"] = peers["autogluon"]["error"]
        picks.append(best)
        rows.append(
            {key: error / peers["catboost"]["error"] for key, error in errors.items()}
            | {"blend's CPU seconds": cpu, "AutoGluon's": peers["autogluon"]["cpu"]}
        )
    return {"table": name, **pd.DataFrame(rows).agg(geometric_mean), "picked": ", ".join(picks)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    small = third("modeldata/credit_data", 0)
    ours(small._replace(train=small.train[:300]))  # compile
    with tempfile.TemporaryDirectory() as made:
        (folder := arguments.keep or Path(made)).mkdir(exist_ok=True)
        names = DEVELOPMENT if arguments.development else HELD_OUT
        rows = [measure(arguments.python, name, folder) for name in names]
    show([*rows, {"table": "mean", **pd.DataFrame(rows).select_dtypes("number").agg(geometric_mean)}])


if __name__ == "__main__":
    main()
