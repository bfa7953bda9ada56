"""What the benchmarks share: timing in turn, printing tables, synthetic shapes, and running R.

Memory is read from Linux's /proc.
"""

import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

# What `race` measures, for one R expression.
_TIMED = """
held <- function(name) as.numeric(gsub("[^0-9]", "", grep(name, readLines("/proc/self/status"), value = T)))
timed <- function(expression) {
  cat("5", file = "/proc/self/clear_refs")
  before <- held("VmRSS")
  began <- Sys.time()
  force(expression)
  list(seconds = as.numeric(Sys.time() - began, units = "secs"), mb = (held("VmHWM") - before) / 1024)
}
"""


class Race(NamedTuple):
    """By name: the best time, the last result, and how far the first call raised the memory in use."""

    seconds: dict
    results: dict
    mb: dict


def _memory(field, process="self"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024


def _reset_peak():
    """Hand freed memory back, and start Linux's high-water mark afresh. Return the megabytes in use."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _memory("VmRSS")


def workers_mb():
    """Return the peak memory of this process's live children, such as joblib's workers."""
    children = [n for path in Path("/proc/self/task").glob("*/children") for n in path.read_text().split()]
    return sum(_memory("VmHWM", child) for child in children)


def race(runs, budget=3.0, most=7):
    """Call each function in turn, round after round.

    Rounds stop after `most`, or once they have taken `budget` seconds. Compile kernels beforehand.
    """
    found = Race(dict.fromkeys(runs, np.inf), {}, {})
    began = time.perf_counter()
    for number in range(most):
        for name, run in runs.items():
            before = 0 if number else _reset_peak()
            start = time.perf_counter()
            found.results[name] = run()
            found.seconds[name] = min(found.seconds[name], time.perf_counter() - start)
            found.mb.setdefault(name, _memory("VmHWM") - before)
        if time.perf_counter() - began > budget:
            break
    return found


def run_process(*command, folder):
    """Run a command from start to exit, and return its seconds and its peak megabytes.

    Linux counts a parent's peak as its child's, so a small process stands in between.
    """
    between = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    done = subprocess.run(
        [sys.executable, "-c", between, *command], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.split()))


def show(rows):
    """Print a list of dicts as a Markdown table."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, "") for name in names] for row in rows]
    for line in (names, ["---"] * len(names), *cells):
        print("| " + " | ".join(f"{c:.4g}" if isinstance(c, float) else str(c) for c in line) + " |")
    print(flush=True)


def synthetic(rows, columns=20, classes=2, categories=0, levels=8, blanks=0.0, seed=0):
    """Return a frame and an outcome with slopes, an interaction and noise. 0 classes is regression."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    useful, outputs = min(columns, 10), max(classes, 1)
    signal = x[:, :useful] @ rng.normal(size=(useful, outputs)) / np.sqrt(useful)
    signal += np.outer(
        x[:, 0] * x[:, 1 % columns] + np.abs(x[:, 2 % columns]) - 0.8, rng.normal(size=outputs)
    )
    frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(columns)])
    for j in range(categories):
        codes = rng.integers(levels, size=rows)
        signal += rng.normal(0, 0.5, (levels, outputs))[codes]
        frame[f"c{j}"] = np.array([f"level {k}" for k in range(levels)])[codes]
    signal += rng.normal(0, 0.5, signal.shape)
    if blanks:
        frame = frame.mask(rng.random(frame.shape) < blanks)
    return frame, signal.argmax(axis=1) if classes else signal[:, 0]


def word_counts(rows, words=1_000, length=30, seed=0):
    """Return how often each of some words occurs in short texts, and which of two topics each text is on."""
    rng = np.random.default_rng(seed)
    rates = np.exp(rng.normal(0, 0.5, (2, words))) / np.arange(10, words + 10)  # Zipf's law, less its head
    y = rng.integers(2, size=rows)
    counts = rng.poisson(length * (rates / rates.sum(axis=1, keepdims=True))[y])
    return pd.DataFrame(counts, dtype=float).add_prefix("w"), y


def run_r(script, *arguments, rscript=None):
    """Run R code that prints JSON, and return it parsed. `RSCRIPT` names the program."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "script.R"
        path.write_text(_TIMED + script)
        program = rscript or os.environ.get("RSCRIPT", "Rscript")
        done = subprocess.run(
            [program, path, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True
        )
    return json.loads(done.stdout)
