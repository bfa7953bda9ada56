"""Long tables through the command line: time, peak memory, growth, and the gain from a second thread.

    python benchmarks/scale.py [ROWS]

Each job is a process of its own, timed from start to exit. The peer is one default scikit-learn forest.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import run_process, show

WRITE = f"""
import sys, pyarrow, pyarrow.csv
sys.path.insert(0, {str(Path(__file__).resolve().parent)!r})
from harness import synthetic
frame, y = synthetic(int(sys.argv[1]), 30)
pyarrow.csv.write_csv(pyarrow.table(frame.round(6).assign(y=y)), sys.argv[1] + ".csv")
"""
FOREST = """
import sys, pandas, sklearn.ensemble
frame = pandas.read_csv(sys.argv[1], engine="pyarrow")
sklearn.ensemble.RandomForestClassifier(n_jobs=2).fit(frame.drop(columns="y"), frame.y)
"""


def measure(folder, job, rows, threads, *arguments):
    """Run Python with some arguments, and return its row of the table."""
    seconds, mb = run_process(sys.executable, *arguments, folder=folder)
    figures = {"seconds": seconds, "peak GB": mb / 1024}
    print(job, rows, threads, figures, file=sys.stderr, flush=True)
    return {"job": job, "rows": rows, "threads": threads, **figures}


def main(most=1_000_000):
    with tempfile.TemporaryDirectory() as folder:

        def study(rows, threads):
            subprocess.run([sys.executable, "-c", WRITE, str(rows)], cwd=folder, check=True)
            command = f"-m foldwise compare {rows}.csv --target y --jobs {threads} --out {rows}"
            return measure(folder, "compare", rows, threads, *command.split())

        study(300, 2)  # compile
        lines = [
            study(most, 2),
            study(most, 1),
            study(most // 10, 2),
            study(most // 100, 2),
            study(most // 100, 1),
        ]
        for rows in (most, most // 10):
            command = f"-m foldwise predict {most}/model.foldwise {rows}.csv"
            lines.append(measure(folder, "predict", rows, 1, *command.split()))
        lines.append(measure(folder, "scikit-learn forest", most, 2, "-c", FOREST, f"{most}.csv"))
    show(lines)
    whole, alone, tenth, hundredth, small_alone, *_, forest = (line["seconds"] for line in lines)
    ratios = {
        "the forest's time over the study's": forest / whole,
        "growth to the most rows": whole / tenth,
        "growth to a tenth of them": tenth / hundredth,
        "gain from a second thread": alone / whole,
        "that gain on a hundredth of the rows": small_alone / hundredth,
    }
    show([{"what": what, "ratio": ratio} for what, ratio in ratios.items()])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
