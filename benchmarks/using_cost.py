"""What reasons, intervals and SQL cost on long tables.

    python benchmarks/using_cost.py stream [LEARNER ...]
    python benchmarks/using_cost.py sql [LEARNER ...]

`stream` runs `foldwise predict` on a million rows of 20 columns, plain and with `--reasons 3 --level 0.9`.
`sql` runs the query on 10,000 such rows, in PostgreSQL too if FOLDWISE_POSTGRES has a connection string.
The models are trained on 5,000 rows of two classes, or of a number for `blend`.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from harness import run_process, show, synthetic

import foldwise

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from databases import DIALECTS, database, result

TRAINED = 5_000


def table(rows, learner):
    frame, y = synthetic(
        TRAINED + rows, 16, classes=0 if learner == "blend" else 2, categories=4, blanks=0.02
    )
    learners = "linear,additive,boost" if learner == "blend" else learner
    study = foldwise.compare(frame[:TRAINED].round(4), y[:TRAINED], learners=learners, select=learner)
    return study.model, frame[TRAINED:].round(4)


def stream(learner):
    model, new = table(1_000_000, learner)
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        new.to_csv(f"{folder}/new.csv", index=False)
        command = [sys.executable, "-m", "foldwise", "predict", "model", "new.csv", "--out"]
        plain = run_process(*command, "plain.csv", folder=folder)
        full = run_process(*command, "full.csv", "--reasons", "3", "--level", "0.9", folder=folder)
    return dict(zip(("plain s", "plain MB", "s", "MB"), (*plain, *full), strict=True))


def sql(learner):
    model, new = table(10_000, learner)
    line, wanted = {"kB": len(model.to_sql()) // 1000}, model.apply(model.encode(new)).values
    for dialect in DIALECTS:
        with database(dialect, new.assign(key=range(len(new)))) as connection:
            query, start = model.to_sql(dialect=dialect, id="key"), time.perf_counter()
            found = result(connection, query).sort_values("key")[model.target.task.output_names]
            line[dialect] = time.perf_counter() - start
        line["difference"] = max(line.pop("difference", 0.0), np.abs(found.to_numpy() - wanted).max())
    return line


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part, *learners = sys.argv[1:]
    learners = learners or ["linear", "boost", "xgboost", "blend", "forest"]
    show([{"learner": learner} | {"stream": stream, "sql": sql}[part](learner) for learner in learners])
