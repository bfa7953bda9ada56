"""`additive` against mgcv's `bam`, and `kernel` against the SVM, on unseen thirds of real tables.

    python benchmarks/additive_accuracy.py mgcv|svm [--development]

mgcv gets its default spline for each number of ten or more values, fREML, and the mean for a missing number.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_tables import DEVELOPMENT, HELD_OUT, THIRDS, geometric_mean, third
from harness import run_r, show

import foldwise

_GAM = """
suppressMessages(library(mgcv))
rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
train <- rows[!is.na(rows$outcome), ]
smooth <- function(n) is.numeric(train[[n]]) && length(unique(train[[n]])) >= 10
terms <- sapply(setdiff(names(rows), "outcome"), function(n) if (smooth(n)) sprintf("s(%s)", n) else n)
family <- if (commandArgs(TRUE)[2] == "binary") binomial() else gaussian()
took <- timed(model <- bam(reformulate(terms, "outcome"), family, train, discrete = TRUE))
found <- predict(model, rows[is.na(rows$outcome), ], type = "response")
cat(jsonlite::toJSON(list(found = as.numeric(found), seconds = took$seconds), digits = NA, auto_unbox = TRUE))
"""


def mgcv(part):
    """Return mgcv's error and seconds."""
    rows = pd.concat([part.train, part.test], ignore_index=True)
    for name in part.test:
        known = part.train[name]
        if pd.api.types.is_numeric_dtype(known):
            rows[name] = rows[name].astype(float).fillna(known.mean())
        else:  # it refuses a level that it has not seen
            rows[name] = rows[name].where(rows[name].isin(known), known.mode()[0]).fillna("missing")
    with tempfile.TemporaryDirectory() as folder:
        rows.loc[:, rows.nunique() > 1].to_csv(path := Path(folder) / "rows.csv", index=False)
        answer = run_r(_GAM, path, part.task)
    found = np.array(answer["found"])
    return part.error(found if part.task == "regression" else np.c_[1 - found, found]), answer["seconds"]


def ours(part, learner):
    """Return a tuned learner's error, and the seconds of its last fit."""
    study = foldwise.compare(part.train, "outcome", learners=learner, jobs=1)
    start = time.perf_counter()
    model = study.models[learner]
    seconds = time.perf_counter() - start
    return part.error(model.apply(model.encode(part.test)).values), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["mgcv", "svm"])
    parser.add_argument("--development", action="store_true")
    arguments, rows = parser.parse_args(), []
    own, tasks = (
        ("additive", ("regression", "binary")) if arguments.peer == "mgcv" else ("kernel", ("binary",))
    )
    for name in DEVELOPMENT if arguments.development else HELD_OUT:
        parts = [third(name, number) for number in THIRDS]
        if parts[0].task in tasks:
            theirs = np.mean([mgcv(p) if own == "additive" else ours(p, "svm") for p in parts], axis=0)
            mine = np.mean([ours(part, own) for part in parts], axis=0)
            errors = {own: mine[0], arguments.peer: theirs[0], "ratio": mine[0] / theirs[0]}
            rows.append({"table": name, **errors, "gap": mine[0] - theirs[0], "speed": theirs[1] / mine[1]})
    frame = pd.DataFrame(rows)
    gap = {"gap": frame.gap.mean()} if own == "kernel" else {}
    show([*rows, {"table": "mean", "ratio": geometric_mean(frame.ratio), **gap}])


if __name__ == "__main__":
    main()
