"""Each feature beyond a plain study, through Python and the command line, on a small table and a large one.

python benchmarks/features_cost.py [FEATURE ...]
"""

import sys
import tempfile
import time
import warnings
from contextlib import chdir

import numpy as np
import pyreadstat
from harness import run_process, show, synthetic

import foldwise

STUDIED, USED = (1_000, 30_000), (1_000, 300_000)  # rows
STUDIES = {
    "plain study": ("class", {}),
    "weights": ("class", {"weights": "weight"}),
    "by and against": ("class", {"by": "c0", "against": "score"}),
    "added": ("class", {"added": "x0"}),
    "blend": ("class", {"select": "blend"}),
    "final check": ("class", {"holdout": 0.2}),
    "skewed target": ("price", {}),
    "ordinal": ("grade", {"task": "ordinal"}),
    "survival": ("event", {"followup": "days"}),
}
EXTRA = ("class", "weight", "score", "price", "grade", "event", "days")
# By name: the call on a model, and the command's words.
USES = {
    "audit": (lambda _: foldwise.audit("rows.csv", "class"), "audit rows.csv --target class"),
    "audit of SPSS": (lambda _: foldwise.audit("rows.sav", "class"), "audit rows.sav --target class"),
    "validate": (
        lambda model: foldwise.validate(model, "rows.csv", by="c0").save("validation"),
        "validate model.foldwise rows.csv --by c0 --out validation",
    ),
    "sets": (lambda model: model.predict_set("rows.csv"), "predict model.foldwise rows.csv --level 0.9"),
    "reasons": (lambda model: model.reasons("rows.csv"), "predict model.foldwise rows.csv --reasons 3"),
    "SQL": (lambda model: model.to_sql(), "export model.foldwise --to sql"),
}


def table(rows):
    """Return 12 features, and a column for each kind of outcome and option."""
    frame, y = synthetic(rows, 10, classes=0, categories=2, seed=2)
    rng = np.random.default_rng(0)
    ends, stops = rng.exponential(400 * np.exp(-y)), rng.uniform(0, 900, rows)
    columns = (
        (y > 0).astype(int),
        rng.uniform(0.5, 3, rows),
        frame.x1 + rng.normal(size=rows),
        np.exp(y / 2),
        np.digitize(y, np.quantile(y, [0.2, 0.5, 0.8])),
        (ends <= stops).astype(int),
        np.ceil(np.minimum(ends, stops)),
    )
    return frame.assign(**dict(zip(EXTRA, columns, strict=True))).round(5)


def write(rows, kept):
    frame = table(rows).drop(columns=[name for name in EXTRA if name not in kept])
    frame.to_csv("rows.csv", index=False)
    return frame


def timed(rows, call, words):
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    command = run_process(sys.executable, "-m", "foldwise", *words, folder=".")[0]
    print(rows, *words, seconds, command, file=sys.stderr, flush=True)
    return seconds, command


def study(name, rows):
    target, options = STUDIES[name]
    write(rows, (target, *options.values()))
    words = [word for option, value in options.items() for word in (f"--{option}", str(value))]
    command = ["compare", "rows.csv", "--target", target, *words]
    return timed(rows, lambda: foldwise.compare("rows.csv", target, **options).save("study"), command)


def use(name, rows, model):
    (call, words), frame = USES[name], write(rows, ["class"])
    if ".sav" in words:
        pyreadstat.write_sav(frame, "rows.sav")
    return timed(rows, lambda: call(model), words.split())


def main(names):
    warnings.simplefilter("ignore")
    model, lines = foldwise.compare(write(5_000, ["class"]), "class", select="boost").model, []
    model.save("model.foldwise")
    for name in names or [*STUDIES, *USES]:
        small, large = (
            (study(name, n) for n in STUDIED) if name in STUDIES else (use(name, n, model) for n in USED)
        )
        headings = "small, Python", "small, command", "large, Python", "large, command"
        lines.append({"feature": name, **dict(zip(headings, (*small, *large), strict=True))})
    show(lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(sys.argv[1:])
