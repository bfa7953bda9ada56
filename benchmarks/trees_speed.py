"""CART against rpart and scikit-learn, and ctree against partykit, on one thread.

Each ratio is the peer's time over ours. R's time is that of the fit alone. The single fits grow the same
full tree, for which ours also finds surrogates, competitors and the pruning sequence.

    python benchmarks/trees_speed.py [--rows 1000 20000 200000] [--classes 2 0] [--categories 0] [--blanks 0]
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from harness import race, run_r, show, synthetic
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise import models

_R = """
arguments <- commandArgs(TRUE)
frame <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
if (arguments[2] != "0") frame$y <- factor(frame$y)
best <- function(fit) {
  first <- timed(fit(y ~ ., frame))
  times <- first$seconds
  while (length(times) < 7 && sum(times) < 2) times <- c(times, timed(fit(y ~ ., frame))$seconds)
  c(min(times), first$mb)
}
invisible(lapply(c("rpart", "partykit"), loadNamespace))
cat(jsonlite::toJSON(list(rpart = best(rpart::rpart), partykit = best(partykit::ctree)), digits = NA))
"""


def our_fits(x, y, classes):
    cart = models.CARTClassifier if classes else models.CARTRegressor
    ctree = models.ConditionalTreeClassifier if classes else models.ConditionalTreeRegressor
    return {
        "cart": lambda: cart().fit(x, y),
        "single": lambda: cart(cp=-1, cv=0).fit(x, y),
        "ctree": lambda: ctree().fit(x, y),
    }


def r_times(x, y, classes):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        x.assign(y=y).to_csv(path, index=False)
        return run_r(_R, path, classes)


def measure(rows, classes, shape):
    x, y = synthetic(rows, classes=classes, **shape)
    for fit in our_fits(x[:300], y[:300], classes).values():
        fit()
    peer = DecisionTreeClassifier if classes else DecisionTreeRegressor
    tree, coded = peer(min_samples_split=20, min_samples_leaf=7, max_depth=30), pd.get_dummies(x, dtype=float)
    times, _, mb = race({**our_fits(x, y, classes), "sklearn": lambda: tree.fit(coded, y)})
    for peer, figures in r_times(x, y, classes).items():
        times[peer], mb[peer] = figures
    return {
        "rows": rows,
        "classes": classes or "amounts",
        "CART with CV (s)": times["cart"],
        "rpart": times["rpart"] / times["cart"],
        "single fit (s)": times["single"],
        "scikit-learn": times["sklearn"] / times["single"],
        "ctree (s)": times["ctree"],
        "partykit": times["partykit"] / times["ctree"],
        **{f"{name} MB": size for name, size in mb.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 20_000, 200_000])
    parser.add_argument("--classes", type=int, nargs="+", default=[2, 0], help="0 is regression")
    parser.add_argument("--columns", type=int, default=10)
    parser.add_argument("--categories", type=int, default=0)
    parser.add_argument("--levels", type=int, default=8)
    parser.add_argument("--blanks", type=float, default=0.0)
    shape = vars(parser.parse_args())
    sizes, tasks = shape.pop("rows"), shape.pop("classes")
    show([measure(rows, classes, shape) for classes in tasks for rows in sizes])


if __name__ == "__main__":
    main()
