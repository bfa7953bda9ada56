"""`foldwise demo`."""

import json
import subprocess
import sys

# A kernel that no other kernel names is called from Python, and has a signature once it has been.
UNUSED = """
import importlib, json, pkgutil, sys
import foldwise.cli
from numba.core.dispatcher import Dispatcher

assert foldwise.cli.main(["demo", "--jobs", "1"]) == 0
found = pkgutil.walk_packages(foldwise.__path__, "foldwise.")
modules = [importlib.import_module(m.name) for m in found if not m.name.endswith("__main__")]
kernels = {value for m in modules for value in vars(m).values() if isinstance(value, Dispatcher)}
called = {k.py_func.__globals__.get(n) for k in kernels for n in k.py_func.__code__.co_names
          if isinstance(k.py_func.__globals__.get(n), Dispatcher)}
print(json.dumps([len(kernels - called), [k.__name__ for k in kernels - called if not k.signatures]]))
"""


def test_the_demo_writes_its_files_and_leaves_no_kernel_to_compile(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", UNUSED], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    count, unused = json.loads(done.stdout.splitlines()[-1])
    assert count > 40
    assert unused == []
    assert json.loads((tmp_path / "foldwise-demo/results.json").read_text())["selected"]["score"] > 0.98
