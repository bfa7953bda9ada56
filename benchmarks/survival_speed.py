"""Cox regression and the survival forest against their peers, and the memory of a long study.

    python benchmarks/survival_speed.py [--sksurv PYTHON] [cox] [forest] [study]

Cox fits are on one thread, and forests on two. It needs R with survival and ranger. PYTHON belongs to an
environment that has scikit-survival.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import race, run_process, run_r, show, synthetic

from foldwise import models

TREES, MIN_SPLIT, MIN_LEAF = 100, 6, 3  # the node sizes are the peers' defaults
_COXPH = """
library(survival)
d <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
cat(min(replicate(3, timed(coxph(Surv(time, event) ~ ., d))$seconds)))
"""
_RANGER = f"""
library(survival)
d <- read.csv(commandArgs(TRUE)[1]); new <- read.csv(commandArgs(TRUE)[2])
grow <- function() ranger::ranger(Surv(time, event) ~ ., d, num.trees = {TREES}, num.threads = 2, verbose = F)
found <- timed(fit <- grow())
risk <- rowSums(predict(fit, new)$chf)
judged <- concordance(Surv(time, event) ~ risk, new, reverse = TRUE)
cat(jsonlite::toJSON(c(found$seconds, judged$concordance)))
"""
_SKSURV = f"""
import sys, time, pandas as pd
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv
tables = map(pd.read_csv, sys.argv[1:])
(x, y), new = ((d.iloc[:, :-2], Surv.from_arrays(d.event == 1, d.time)) for d in tables)
start = time.perf_counter()
forest = RandomSurvivalForest({TREES}, n_jobs=2, low_memory=True).fit(x, y)
print([time.perf_counter() - start, float(forest.score(*new))])
"""


def timed_rows(rows, columns, tied=True, **shape):
    """Return a table with `time` and `event`, of which about half are censored."""
    frame, signal = synthetic(rows, columns, classes=0, **shape)
    rng = np.random.default_rng(1)
    ends, stops = rng.exponential(1_000 * np.exp(-signal / signal.std())), rng.uniform(0, 1_800, rows)
    times = np.minimum(ends, stops)
    return frame.assign(time=np.ceil(times) if tied else times, event=(ends <= stops).astype(int))


def fit(model, frame):
    return model.fit(frame.iloc[:, :-2], frame[["time", "event"]])


def cox(folder, _):
    shapes = [(10_000, 5, True, 0), (10_000, 10, False, 0), (10_000, 10, True, 3), (10_000, 50, True, 0)]
    for rows, columns, tied, categories in [*shapes, (100_000, 20, False, 0), (1_000_000, 10, True, 0)]:
        frame = timed_rows(rows, columns, tied, categories=categories)
        frame.to_csv(folder / "rows.csv", index=False)
        fit(models.CoxRegression(), frame[:200])
        own = race({"own": lambda frame=frame: fit(models.CoxRegression(), frame)}).seconds["own"]
        peer = run_r(_COXPH, folder / "rows.csv")
        shape = {"rows": rows, "columns": columns + categories, "ties": tied}
        yield shape | {"foldwise": own, "coxph": peer, "ratio": peer / own}


def forest(folder, sksurv):
    for rows, columns in [(300, 8), (1_000, 10), (3_000, 20)]:
        frame, paths = timed_rows(rows + 1_000, columns), (folder / "rows.csv", folder / "new.csv")
        train, new = frame[:rows], frame[rows:]
        for part, path in zip((train, new), paths, strict=True):
            part.to_csv(path, index=False)
        model = models.SurvivalForest(TREES, min_samples_split=MIN_SPLIT, min_samples_leaf=MIN_LEAF, n_jobs=2)
        fit(model, train)
        own = race({"own": lambda model=model, train=train: fit(model, train)}).seconds["own"]
        found = {"ranger": run_r(_RANGER, *paths)}
        if sksurv:
            found["sksurv"] = json.loads(subprocess.check_output([sksurv, "-c", _SKSURV, *paths]))
        line = {
            "rows": rows,
            "columns": columns,
            "seconds": own,
            "C": model.score(new.iloc[:, :-2], new.iloc[:, -2:]),
        }
        for name, (seconds, concordance) in found.items():
            line |= {f"{name} ratio": seconds / own, f"{name} C": concordance}
        yield line


def study(folder, _):
    for rows in (1_000, 100_000):
        timed_rows(rows, 17, tied=False, categories=3, blanks=0.02).to_csv(folder / "rows.csv", index=False)
        command = "-m foldwise compare rows.csv --target event --followup time"
        seconds, mb = run_process(sys.executable, *command.split(), folder=folder)
        yield {"rows": rows, "seconds": seconds, "MB": mb}


def main():
    parts, parser = (
        {"cox": cox, "forest": forest, "study": study},
        argparse.ArgumentParser(description=__doc__),
    )
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--sksurv", metavar="PYTHON")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts or parts:
            show(list(parts[name](Path(folder), arguments.sksurv)))


if __name__ == "__main__":
    main()
