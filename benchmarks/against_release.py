"""This checkout against an earlier commit, in turn, with the same libraries and on two threads.

    python benchmarks/against_release.py [--commit REV] [PART ...]

The parts are `compare`, `long`, `compile` and `accuracy`. The default commit is release 0.1.1.
"""

import argparse
import compileall
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import shapes
from accuracy_tables import DEVELOPMENT, HELD_OUT, THIRDS, geometric_mean, third
from harness import run_process, show
from scale import write_rows

ROOT = Path(__file__).resolve().parents[1]
# Tables that played no part in setting any budget, with the rows to take.
REAL = {
    "carData/BEPS": 200,
    "mosaicData/SaratogaHouses": 800,
    "openintro/email": 2_500,
    "AER/HealthInsurance": 5_000,
    "modeldata/lending_club": 6_500,
    "AER/Fertility": 20_000,
}
ONE_ROW = """
import sys, timeit, pandas, foldwise
model, row = foldwise.load(sys.argv[1]), pandas.read_csv(sys.argv[2]).iloc[3].to_dict()
rows = row if foldwise.__version__ > "0.2" else [row]
print(min(timeit.repeat(lambda: model.predict(rows), number=20, repeat=10)) / 20)
"""
ERROR = """
import json, sys, warnings, foldwise
from accuracy_tables import third
warnings.simplefilter("ignore")
part = third(sys.argv[1], int(sys.argv[2]))
study = foldwise.compare(part.train.head(int(sys.argv[3])), "outcome", jobs=1)
model, score = study.model, study.results.selected.score
claimed = score if part.task == "regression" else 1 - score
print(json.dumps([model.learner, part.error(model.apply(model.encode(part.test)).values), claimed]))
"""


class Version(NamedTuple):
    """A source folder, and the folder in which its commands run."""

    name: str
    source: Path
    folder: Path

    def python(self, *arguments, settings=()):
        paths = f"PYTHONPATH={self.source}:{ROOT / 'benchmarks'}"
        return "env", paths, *settings, sys.executable, *map(str, arguments)

    def timed(self, *arguments, settings=()):
        """Return a command's seconds and megabytes."""
        return run_process(*self.python("-m", "foldwise", *arguments, settings=settings), folder=self.folder)

    def study(self, file, settings=()):
        options = "--target", "y", "--jobs", 2, "--out", self.name
        return self.timed("compare", file, *options, settings=settings)

    def printed(self, *arguments):
        done = subprocess.run(
            self.python("-c", *arguments), cwd=self.folder, stdout=subprocess.PIPE, check=True
        )
        return json.loads(done.stdout)


def line(what, before, now):
    row = {"what": what, "before": before, "now": now, "ratio": before / now}
    print(row, file=sys.stderr, flush=True)
    return row


def real(name, rows):
    return third(name, 0).train.head(rows).rename(columns={"outcome": "y"})


def compare(old, new):
    """Time the default command on each shape and each real table."""
    tables = {name: shapes.table(name) for name in shapes.SHAPES}
    tables |= {f"{name}, {rows:,} rows": real(name, rows) for name, rows in REAL.items()}
    lines = []
    for name, frame in tables.items():
        frame.to_csv(old.folder / "rows.csv", index=False)
        lines.append(line(name, *(version.study("rows.csv")[0] for version in (old, new))))
    show([*lines, {"what": "geometric mean", "ratio": geometric_mean([row["ratio"] for row in lines])}])


def long(old, new):
    """Study and predict a million rows, and predict one row of a wide table."""
    file, lines = write_rows(1_000_000, old.folder), []
    seconds, mb = zip(*(version.study(file) for version in (old, new)), strict=True)
    lines += [line("compare, s", *seconds), line("its MB", *mb)]
    predict = (
        v.timed("predict", f"{v.name}/model.foldwise", file, "--out", f"{v.name}.csv") for v in (old, new)
    )
    lines.append(line("predict, s", *(seconds for seconds, _ in predict)))
    real("modeldata/ames", 2_000).to_csv(old.folder / "ames.csv", index=False)
    for version in (old, new):
        version.timed("compare", "ames.csv", "--target", "y", "--learners", "xgboost", "--out", version.name)
    rows = (
        1e3 * version.printed(ONE_ROW, f"{version.name}/model.foldwise", "ames.csv") for version in (old, new)
    )
    show([*lines, line("one row of 73 columns, ms", *rows)])


def compile_time(old, new):
    """Time a first study with no compiled kernel, less the same study again."""
    real("carData/BEPS", 200).to_csv(old.folder / "rows.csv", index=False)
    spent = []
    for version in (old, new):
        empty = [f"NUMBA_CACHE_DIR={version.folder / version.name}-kernels"]
        spent.append(version.study("rows.csv", empty)[0] - version.study("rows.csv", empty)[0])
    show([line("compiling, s", *spent)])


def accuracy(old, new):
    """Give each delivered model's error on an unseen third of a real table, from several numbers of rows."""
    sizes = list(zip(THIRDS, (700, 1_600, 20_000), strict=True))
    cases = [(name, *size) for name in DEVELOPMENT for size in sizes[:2]]
    cases += [(name, *size) for name in HELD_OUT for size in sizes]
    cases += [("nycflights13/flights", 0, 25_000), ("AER/Fertility", 0, 170_000)]

    def measure(case):
        (first, before, claimed), (second, now, claims) = (
            version.printed(ERROR, *case) for version in (old, new)
        )
        row = {
            "table": case[0],
            "most rows": case[2],
            "before": first,
            "now": second,
            "error ratio": now / before,
        }
        row["that of selected"] = claims / claimed
        print(row, file=sys.stderr, flush=True)
        return row

    with ThreadPoolExecutor(2) as pool:
        found = pd.DataFrame(pool.map(measure, cases[::-1]))
    show([*found.to_dict("records"), {"table": "mean", **found.iloc[:, -2:].agg(geometric_mean)}])


PARTS = {"compare": compare, "long": long, "compile": compile_time, "accuracy": accuracy}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=list(PARTS), metavar="PART")
    parser.add_argument("--commit", default="7a9677b")
    parser.add_argument("--source", type=Path, help="that commit's src folder, if its kernels are compiled")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as made:
        folder = Path(made)
        old, new = (
            Version("old", arguments.source or folder / "src", folder),
            Version("new", ROOT / "src", folder),
        )
        if not arguments.source:
            archive = subprocess.check_output(["git", "archive", arguments.commit, "src"], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        for version in (old, new):
            compileall.compile_dir(version.source, quiet=1)
            version.timed("demo", "--out", version.name)
        for part in arguments.parts or PARTS:
            PARTS[part](old, new)


if __name__ == "__main__":
    main()
