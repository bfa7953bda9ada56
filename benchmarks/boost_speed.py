"""`BoostClassifier` and `BoostRegressor` against CatBoost and LightGBM, all at their defaults.

    python benchmarks/boost_speed.py PYTHON [--threads N] [--development] [real] [long] [generated]

PYTHON belongs to an environment with catboost and lightgbm. `fit` and `predict` are CatBoost's time over
ours. `LightGBM` is its time over ours at the fewest of ROUNDS whose error on the test rows is no higher.
"""

import argparse

import pandas as pd
from accuracy_peers import peer
from accuracy_tables import DEVELOPMENT, HELD_OUT, LONG, Third, geometric_mean, third
from harness import race, show, synthetic

from foldwise.models import BoostClassifier, BoostRegressor

ROUNDS = (10, 15, 20, 30, 40, 60, 80, 100, 150, 200, 300, 600)
# rows, columns, classes, categories
GENERATED = [(500, 10, 2, 0), (500, 10, 0, 2), (5_000, 100, 0, 0), (20_000, 20, 5, 0), (100_000, 20, 2, 3)]
GENERATED += [(100_000, 20, 0, 0), (1_000_000, 20, 2, 0), (1_000_000, 20, 0, 0)]


def generated(rows, columns, classes, categories):
    """Return generated training rows, and half as many to test on."""
    frame, y = synthetic(rows + rows // 2, columns, classes, categories)
    task = "regression" if not classes else "binary" if classes == 2 else "multiclass"
    return Third(frame[:rows].assign(outcome=y[:rows]), frame[rows:], y[rows:], task)


def measure(python, name, part, threads):
    """Return one table's ratios."""
    words = dict.fromkeys(part.test.select_dtypes(exclude=["number", "bool"]), "category")
    x, y, new = part.train.drop(columns="outcome").astype(words), part.train.outcome, part.test.astype(words)
    kind = BoostRegressor if part.task == "regression" else BoostClassifier

    def run(**settings):
        fit = race({"": lambda: kind(n_jobs=threads, **settings).fit(x, y)}, budget=1, most=3)
        method = getattr(fit.results[""], "predict" if part.task == "regression" else "predict_proba")
        predict = race({"": lambda: method(new)}, budget=1, most=3)
        return part.error(predict.results[""]), fit.seconds[""], predict.seconds[""]

    error, fit, predict = run()
    catboost = peer(python, "catboost", part, threads, budget=3)
    lightgbm = peer(python, "lightgbm", part, threads, budget=1)
    ladder = ((rounds, run(n_estimators=rounds)) for rounds in ROUNDS)
    rounds, reached = next(((n, own[1]) for n, own in ladder if own[0] <= lightgbm["error"]), (None, None))
    return {
        "table": name,
        "rows": len(x),
        "seconds": fit,
        "error": error / catboost["error"],
        "fit": catboost["fit"] / fit,
        "predict": catboost["predict"] / predict,
        "LightGBM": lightgbm["fit"] / reached if reached else float("nan"),
        "rounds": rounds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("parts", nargs="*", default=["real", "long", "generated"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    tables = {
        "real": ((name, third(name, 0)) for name in (DEVELOPMENT if arguments.development else HELD_OUT)),
        "long": ((name, third(name, 0)) for name in LONG),
        "generated": ((f"generated {shape}", generated(*shape)) for shape in GENERATED),
    }
    for part in arguments.parts:
        rows = [measure(arguments.python, *table, arguments.threads) for table in tables[part]]
        ratios = pd.DataFrame(rows)[["error", "fit", "predict", "LightGBM"]]
        show([*rows, {"table": "mean", **{name: geometric_mean(ratios[name].dropna()) for name in ratios}}])


if __name__ == "__main__":
    main()
