"""`foldwise demo`, and the kernels as they ship: without the bounds checks that other tests turn on."""

import json
import os
from pathlib import Path

import pytest
from samples import TASKS
from studies import finished, python, shared_study

# A kernel that no other kernel names is called from Python, and has a signature once it has been.
SHIPPED = """
import importlib, json, pkgutil, sys
import foldwise.cli, numba
from numba.core.dispatcher import Dispatcher

assert not numba.config.BOUNDSCHECK
assert foldwise.cli.main(["demo", "--jobs", "1", "--out", sys.argv[1]]) == 0
found = pkgutil.walk_packages(foldwise.__path__, "foldwise.")
modules = [importlib.import_module(m.name) for m in found if not m.name.endswith("__main__")]
kernels = {value for m in modules for value in vars(m).values() if isinstance(value, Dispatcher)}
called = {k.py_func.__globals__.get(n) for k in kernels for n in k.py_func.__code__.co_names
          if isinstance(k.py_func.__globals__.get(n), Dispatcher)}
unused = [k.__name__ for k in kernels - called if not k.signatures]

sys.path.append(sys.argv[2])
from studies import shared_study
scores = {task: shared_study(task).leaderboard.set_index("learner").score.to_dict() for task in sys.argv[3:]}
print(json.dumps([len(kernels - called), unused, scores]))
"""


def test_the_demo_leaves_no_kernel_to_compile_and_they_score_as_the_checked_ones_do(tmp_path):
    shipped = {"NUMBA_BOUNDSCHECK": "0", "NUMBA_CACHE_DIR": os.environ["NUMBA_CACHE_DIR"] + "-unchecked"}
    output = finished(python(SHIPPED, tmp_path, Path(__file__).parents[1], *TASKS, **shipped), 280)
    count, unused, scores = json.loads(output.splitlines()[-1])
    assert count > 40
    assert unused == []
    assert json.loads((tmp_path / "results.json").read_text())["selected"]["score"] > 0.98
    for task in TASKS:
        assert scores[task] == pytest.approx(
            shared_study(task).leaderboard.set_index("learner").score.to_dict()
        )
