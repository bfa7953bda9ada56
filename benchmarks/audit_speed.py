"""The audit's share of a default study's time, and how its time grows with rows and columns."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from harness import race, show, synthetic

import foldwise
from foldwise.simulate.leaks import repeated_subjects


def table(rows, columns):
    """Return a table with signal, three categories and a record number, so that the audit has work to do."""
    frame, y = synthetic(rows, columns - 4, categories=3)
    return frame.assign(record=np.arange(rows), y=y)


def panel(rows, columns):
    """Return counts by unit and year, which the searches for subjects and clocks have to go through."""
    rng = np.random.default_rng(0)
    unit, year = np.divmod(np.arange(rows), 20)
    frame = pd.DataFrame(rng.poisson(rng.uniform(1, 50, columns - 2), (rows, columns - 2))).add_prefix("n")
    return frame.assign(firm=unit + 1, year=2000 + year, y=frame.n0 + rng.normal(size=rows))


def survey(rows, columns):
    """Return the same counts with no unit, so that every search runs to its end."""
    return panel(rows, columns + 2).drop(columns=["firm", "year"])


def share(name, frame):
    runs = {job.__name__: partial(job, frame, "y") for job in (foldwise.audit, foldwise.compare)}
    best = race(runs, most=2).seconds
    return {
        "table": name,
        "audit s": best["audit"],
        "study s": best["compare"],
        "share": best["audit"] / best["compare"],
    }


def growth(make, shapes):
    rows = []
    for shape in shapes:
        seconds = race({"audit": partial(foldwise.audit, make(*shape), "y")}, most=3)[0]["audit"]
        rows.append(
            {
                "table": make.__name__,
                "rows": shape[0],
                "columns": shape[1],
                "audit s": seconds,
                "ns a cell": 1e9 * seconds / np.prod(shape),
            }
        )
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study-rows", type=int, nargs="*", default=[300, 1_000, 7_000])
    parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="*", default=[200, 1_000, 5_000])
    given = parser.parse_args()
    foldwise.compare(table(120, 8), "y", repeats=1)  # compiles the kernels
    studies = {f"{rows:,} x 20": table(rows, 20) for rows in given.study_rows}
    studies |= {f"{rows:,} visits": repeated_subjects(rows, 20, name="v") for rows in given.study_rows[:1]}
    studies |= {
        f"{rows:,} {make.__name__}": make(rows, 20) for rows in given.study_rows for make in (panel, survey)
    }
    show([share(name, frame) for name, frame in studies.items()])
    shapes = [(rows, 30) for rows in given.rows] + [(1_000, columns) for columns in given.columns]
    show([row for make in (table, panel, survey) for row in growth(make, shapes)])


if __name__ == "__main__":
    main()
