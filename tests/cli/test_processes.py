"""The command line shares a study among worker processes, and that changes nothing."""

import json
import subprocess
import sys

import joblib
import pytest
from samples import mixed_frame

from foldwise.core.threads import thread_count

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
WORKERS = """
import os, warnings
from foldwise.core import processes
from foldwise.core.errors import FoldwiseError

def work(number):
    warnings.warn(f"from {number}")
    return os._exit(9) if number == 9 else os.getpid()

processes.allow_processes()
with processes.in_processes(work, [1, 2], processes.process_count(2)) as ids:
    print(os.getpid() in list(ids))
try:
    with processes.in_processes(work, [9], 2) as ids:
        list(ids)
except FoldwiseError as error:
    print(error)
os.fork = lambda: open("/no/such/memory")
with processes.in_processes(work, [3], 2) as ids:
    print(os.getpid() in list(ids))
"""


def test_processes_give_the_files_of_one_thread(tmp_path):
    mixed_frame().to_csv(tmp_path / "rows.csv", index=False)
    options = "--target y --folds 3 --repeats 1 --learners oner,linear,lda,qda,bayes,xgboost --select xgboost"
    found = []
    for jobs in ("1", "2"):
        command = [sys.executable, "-m", "foldwise", "compare", "rows.csv", *options.split(), "--jobs", jobs]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=240)
        page = (tmp_path / "foldwise-results/report.html").read_text().replace(f"--jobs {jobs}", "")
        found.append((json.loads((tmp_path / "foldwise-results/results.json").read_text()), page))
    assert found[0] == found[1]


def test_workers_pass_on_their_warnings_may_be_killed_and_may_fail_to_start():
    done = subprocess.run(
        [sys.executable, "-c", WORKERS], capture_output=True, text=True, timeout=60, check=True
    )
    assert done.stdout.startswith("False\nA worker process was killed")
    assert done.stdout.endswith("True\n")
    assert done.stderr.index("from 1") < done.stderr.index("from 2")


def test_a_cpu_quota_bounds_the_default_threads(monkeypatch):
    monkeypatch.setattr(joblib.externals.loky.backend.context, "_cpu_count_cgroup", lambda _: 1)
    assert (thread_count(None), thread_count(3)) == (1, 3)
