"""Fitting time on one thread: C5.0 against R's C50 in each mode, and RIPPER against Weka's JRip.

    python benchmarks/rules_speed.py [ROWS ...] [--jrip-rows MOST] [--classes K] [--categories N] [--blanks P]

Each table has 20 numeric columns. Only the call that fits is timed, and a small table is fitted several
times, so that Java has compiled its loops. JRip takes many minutes on 100,000 rows, so it is left out past
`--jrip-rows`.
"""

import argparse

import numpy as np
from harness import race, show, synthetic
from rules_accuracy import LEARNERS
from rules_peers import run_c50, run_jrip, split_marks

TEST_ROWS = 2000


def compared(learner, frame, y, rows, peer):
    """Time one learner on the first `rows` rows, and set it beside the peer's runs."""
    train, test = frame[:rows], frame[rows:]
    LEARNERS[learner]().fit(train[:300], y[:300])
    seconds, fitted, mb = race({learner: lambda: LEARNERS[learner]().fit(train, y[:rows])}, budget=1.0)
    theirs = min(run["seconds"] for run in peer)
    return {
        "learner": learner,
        "rows": rows,
        "seconds": seconds[learner],
        "peer's seconds": theirs,
        "times as fast": theirs / seconds[learner],
        "accuracy": fitted[learner].score(test, y[rows:]),
        "peer's accuracy": peer[0]["accuracy"],
        "size": fitted[learner].n_rules_,
        "peer's size": peer[0]["size"],
        "MB": mb[learner],
        "peer's MB": peer[0].get("mb", ""),
    }


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("rows", type=int, nargs="*", default=[1000, 10_000, 100_000])
    parser.add_argument("--jrip-rows", type=int, default=20_000)
    parser.add_argument("--classes", type=int, default=2)
    parser.add_argument("--categories", type=int, default=0)
    parser.add_argument("--blanks", type=float, default=0.0)
    given = parser.parse_args()
    lines = []
    for rows in given.rows:
        frame, y = synthetic(rows + TEST_ROWS, 20, given.classes, given.categories, blanks=given.blanks)
        jobs = [(frame, y, [split_marks(len(y), np.arange(rows))] * (5 if rows <= 2000 else 1))]
        peers = run_c50(jobs)[0] | (run_jrip(jobs)[0] if rows <= given.jrip_rows else {})
        lines += [compared(learner, frame, y, rows, runs) for learner, runs in peers.items()]
    show(lines)


if __name__ == "__main__":
    main()
