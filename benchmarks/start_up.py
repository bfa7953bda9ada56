"""Install a built wheel outside the checkout, and time first use, `--help` and `predict`.

python benchmarks/start_up.py
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import race, show

PICKLE = """
import pickle
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
x, y = load_breast_cancer(return_X_y=True, as_frame=True)
x.to_csv("rows.csv", index=False)
pickle.dump(RandomForestClassifier().fit(x, y), open("forest.pickle", "wb"))
"""
PREDICT = """
import pickle, pandas
rows = pandas.read_csv("rows.csv")
print(rows.assign(p=pickle.load(open("forest.pickle", "rb")).predict_proba(rows)[:, 1]).to_csv())
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder) / "kernels"

        def run(*command):
            start = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            return time.perf_counter() - start

        python, program = (f"{folder}/venv/bin/{name}" for name in ("python", "foldwise"))
        run(sys.executable, "-m", "venv", "venv")
        run(python, "-m", "pip", "wheel", "--no-deps", Path(__file__).resolve().parents[1])
        install = run(python, "-m", "pip", "install", *Path(folder).glob("*.whl"))
        first = run(program, "demo")
        compiled = set(cache.rglob("*.nbc"))
        second = run(program, "demo")
        again = len(set(cache.rglob("*.nbc")) - compiled)
        run(program, "demo", "--learners", "forest", "--out", "forest")
        run(python, "-c", PICKLE)
        commands = {
            "help": (program, "--help"),
            "bare": (python, "-c", "pass"),
            "predict": (program, "predict", "forest/model.foldwise", "rows.csv"),
            "pickle": (python, "-c", PREDICT),
        }
        best, *_ = race({name: partial(run, *command) for name, command in commands.items()}, 20)
    pairs = [
        ("--help", best["help"], "a bare Python start", best["bare"]),
        ("predict", best["predict"], "a pickled scikit-learn forest", best["pickle"]),
        ("compiling for the demo", first - second, "installing", install),
    ]
    show([{"what": a, "seconds": s, "against": b, "its seconds": t, "share": s / t} for a, s, b, t in pairs])
    print(f"The second demo took {second:.1f} s and compiled {again} kernels.")


if __name__ == "__main__":
    main()
