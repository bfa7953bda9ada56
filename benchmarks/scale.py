"""How the command's time and memory grow with the rows of a table of 30 numeric columns, on two threads.

python benchmarks/scale.py [ROWS ...]
"""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
from harness import run_process, show, synthetic
from pyarrow import csv

SIZES = (1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000)


def write_rows(rows, folder):
    """Write the table, and return its path."""
    frame, y = synthetic(rows, 30)
    csv.write_csv(pa.table(frame.round(6).assign(y=y)), path := Path(folder) / f"{rows}.csv")
    return path


def measure(rows, folder):
    command = "-m", "foldwise", "compare", write_rows(rows, folder), "--target", "y", "--jobs", "2"
    seconds, mb = run_process(sys.executable, *command, folder=folder)
    print(rows, seconds, mb, file=sys.stderr, flush=True)
    return {"rows": rows, "seconds": seconds, "peak GB": mb / 1024}


def main(sizes):
    with tempfile.TemporaryDirectory() as folder:
        measure(300, folder)  # compile
        show([measure(rows, folder) for rows in sizes])


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or SIZES)
