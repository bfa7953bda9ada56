"""What the explanations and the report add to a default study, and how large the page is.

    python benchmarks/report_cost.py [--tables NAME ...] [--rows N ...] [--learners a,b] [--jobs N]

The study's time includes the fit of its saved model. The report's includes every other fit that it needs.
"""

import argparse

from harness import race, show, synthetic
from public_tables import public_table

import foldwise
from foldwise.report.page import render_page
from foldwise.tuning.refit import Models


def measure(name, frame, target, options, rounds):
    def run_study():
        study = foldwise.compare(frame, target, **options)
        return study.results, study.model

    study_time, found, _ = race({"study": run_study}, most=rounds)
    results, saved = found["study"]

    class FreshModels(Models):
        def __getitem__(self, name):
            return saved if name == saved.learner else super().__getitem__(name)

    page_time, found, _ = race({"page": lambda: render_page(results, FreshModels(results))}, most=rounds)
    return {
        "table": name,
        "rows": f"{len(frame):,}",
        "saved": saved.learner,
        "study (s)": study_time["study"],
        "report (s)": page_time["page"],
        "report / study": page_time["page"] / study_time["study"],
        "page (MB)": len(found["page"].encode()) / 1e6,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="*", default=["breast_cancer", "diabetes", "digits"])
    parser.add_argument("--rows", nargs="*", type=int, default=[1_000, 7_000], help="synthetic tables")
    parser.add_argument("--learners")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    options = {"learners": arguments.learners, "jobs": arguments.jobs}
    tables = [(name, *public_table(name)) for name in arguments.tables]
    for rows in arguments.rows:
        frame, y = synthetic(rows, columns=27, categories=3)
        tables.append(("synthetic", frame.assign(y=y), "y"))
    frame, y = synthetic(200, columns=4, categories=1)
    measure("warm-up", frame.assign(y=y), "y", options | {"folds": 3, "repeats": 1}, 1)
    show([measure(*table, options, 2) for table in tables])


if __name__ == "__main__":
    main()
