"""Default studies of awkward shapes, through `compare` and the command line, on two threads.

python benchmarks/shapes.py [SHAPE ...]
"""

import sys
import tempfile
import warnings
from pathlib import Path

from harness import race, run_process, show, synthetic, word_counts

import foldwise

SHAPES = {
    "tiny": {"rows": 100, "columns": 5},
    "tall": {"rows": 30_000, "columns": 12},
    "wide": {"rows": 200, "columns": 3_000},
    "40 classes": {"rows": 4_000, "classes": 40},
    "2,000 levels": {"rows": 8_000, "columns": 6, "categories": 2, "levels": 2_000},
    "half missing": {"rows": 5_000, "blanks": 0.5},
    "text": {"rows": 4_000, "words": 5_000},
    "regression": {"rows": 8_000, "classes": 0},
}


def table(name):
    if name == "text":
        counts, y = word_counts(**SHAPES[name])
        words = counts.columns.str.translate(str.maketrans("0123456789", "bcdfghjklm"))
        frame = counts.gt(0).apply(lambda present: " ".join(words[present]), axis=1).to_frame("text")
    else:
        frame, y = synthetic(**SHAPES[name], seed=1)
    return frame.assign(y=y if y.dtype == float else [f"class {k}" for k in y])


def measure(name, folder):
    frame, command = table(name), (sys.executable, "-m", "foldwise")
    frame.to_csv(Path(folder) / "rows.csv", index=False)
    seconds, found, _ = race({"study": lambda: foldwise.compare(frame, "y", jobs=2)}, most=1)
    whole = run_process(*command, "compare", "rows.csv", "--target", "y", "--jobs", "2", folder=folder)
    predict = run_process(*command, "predict", "foldwise-results/model.foldwise", "rows.csv", folder=folder)
    selected = found["study"].results.selected
    return {
        "shape": name,
        "compare() s": seconds["study"],
        **dict(zip(("command s", "its MB", "predict s"), (*whole, predict[0]), strict=True)),
        "selected": selected.learner,
        "score": selected.score,
    }


def main():
    warnings.simplefilter("ignore")
    foldwise.compare(table("tiny"), "y", repeats=1)  # imports
    with tempfile.TemporaryDirectory() as folder:
        show([measure(name, folder) for name in sys.argv[1:] or SHAPES])


if __name__ == "__main__":
    main()
