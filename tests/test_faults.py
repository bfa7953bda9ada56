"""Interrupts, kills, full disks, odd places to run, and the limits."""

import gzip
import os
import shutil
import signal
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest
from samples import mixed_frame
from studies import finished, python, quick_study, shared_study

import foldwise
from foldwise import InputError, limits
from foldwise.cli import main
from foldwise.study.outputs import check_folder

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals, forks and resource limits")
FILES = ["model.foldwise", "predictions.csv", "report.html", "results.json"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    shared_study(learners="linear").save(folder := tmp_path_factory.mktemp("earlier"))
    return folder


@pytest.fixture
def out(earlier, tmp_path):
    return Path(shutil.copytree(earlier, tmp_path / "out"))


@pytest.fixture
def table(tmp_path):
    mixed_frame("many").to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def test_a_later_study_replaces_all_four_files(out):
    before = contents(out)
    shared_study("regression", "linear").save(out)
    assert sorted(contents(out)) == FILES
    assert not contents(out).items() & before.items()


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_someone_elses_is_never_replaced(out, name):
    (out / name).write_text('{"mine": 1}')
    before = contents(out)
    with pytest.raises(InputError, match=f"{name}' exists"):
        shared_study(learners="linear").save(out)
    assert contents(out) == before


def test_the_input_is_never_replaced(out, capsys):
    assert main(["compare", str(out / "predictions.csv"), "--target", "truth", "--out", str(out)]) == 2
    assert "is an input" in capsys.readouterr().err


def test_an_unwritable_folder_is_found_before_the_table_is_read(table, capsys):
    assert main(["compare", "absent.csv", "--target", "y", "--out", str(table / "out")]) == 2
    assert "Cannot write in" in capsys.readouterr().err


def test_checking_a_folder_makes_nothing(tmp_path):
    check_folder(tmp_path / "a" / "b")
    assert not contents(tmp_path)


def test_a_failed_rename_puts_the_earlier_files_back(out, monkeypatch):
    before, replace = contents(out), os.replace

    def failing(source, target):
        if Path(target).name == "report.html":
            raise PermissionError(13, "In use")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    with pytest.raises(foldwise.FoldwiseError, match="In use"):
        shared_study("regression", "linear").save(out)
    assert contents(out) == before


COMPARE = """
import sys
from foldwise.cli import main
sys.exit(main(["compare", sys.argv[1], "--target", "y", "--out", sys.argv[2], *sys.argv[3:]]))
"""
LITTLE = ("--learners", "linear", "--folds", 3, "--repeats", 1, "--jobs", 1)


@posix
def test_a_full_disk_leaves_the_earlier_outputs(out):
    import resource

    before, allowed = contents(out), resource.getrlimit(resource.RLIMIT_FSIZE)
    study = shared_study("regression", "linear")
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, allowed[1]))  # room for all but the report
    try:
        with pytest.raises(foldwise.FoldwiseError, match="Nothing was replaced"):
            study.save(out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, allowed)
    assert contents(out) == before


@posix
def test_a_kill_while_writing_leaves_the_earlier_outputs(table, out):
    before = contents(out)
    kill = "import os, pathlib; pathlib.Path.write_text = lambda *_, **__: os.kill(os.getpid(), 9)"
    process = python(kill + COMPARE, table, out, *LITTLE)
    process.communicate(timeout=120)
    assert process.returncode == -signal.SIGKILL
    assert before.items() < contents(out).items()
    check_folder(out)


@posix
def test_ctrl_c_stops_a_study_within_two_seconds(table, out):
    before = contents(out)
    mixed_frame(rows=20_000).to_csv(table, index=False)
    handled = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = python(
        handled + COMPARE, table, out, "--learners", "forest,xgboost", "--repeats", 20, "--jobs", 2
    )
    try:
        assert any(line.startswith("Fitting") for line in process.stderr)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(2) == 130
    finally:
        process.kill()
    assert "Traceback" not in process.communicate()[1]
    assert contents(out) == before


def test_two_threads_at_once(table):
    def scores(jobs):
        return quick_study(table, learners="linear,forest,knn", jobs=jobs).leaderboard

    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(scores, (1, 2))
    assert one.equals(other)


FORKED = """
import multiprocessing, sys
import foldwise

def score(path):
    study = foldwise.compare(path, "y", learners="linear,forest,xgboost", folds=3, repeats=1, jobs=2)
    return study.leaderboard.score.tolist(), study.model.predict(path).tolist()

here = score(sys.argv[1])
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(score, sys.argv[1:]) == here)
"""


@posix
def test_inside_a_forked_worker(table):
    assert finished(python(FORKED, table)).split() == ["True"]


@posix
def test_from_an_install_where_nothing_can_be_written(tmp_path):
    # A file in the place of each cache folder stops even root, whom permissions do not.
    package = tmp_path / "foldwise"
    shutil.copytree(Path(foldwise.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(package / "__pycache__"))
    fixtures = Path(__file__).parent / "fixtures" / "format1"
    code = (
        "import foldwise, sys; print(foldwise.__file__, len(foldwise.load(sys.argv[1]).predict(sys.argv[2])))"
    )
    process = python(
        code, fixtures / "binary-cart.foldwise", fixtures / "new.csv", PYTHONPATH=str(tmp_path), **blocked
    )
    assert finished(process).split() == [str(package / "__init__.py"), "12"]


def claiming(path, name, size):
    """Write a zip whose member claims to unpack to `size` bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, " ")
        archive.getinfo(name).file_size = size
    return path


def past_each_limit(folder):
    """Return a command that goes past each limit, with the number that its message gives."""
    classes = "".join(f"{k},c{k % (limits.MAX_CLASSES + 1)}\n" for k in range(5 * limits.MAX_CLASSES))
    (folder / "classes.csv").write_text(f"x,y\n{classes}")
    names = [f"x{j}" for j in range(limits.MAX_COLUMNS)]
    (folder / "wide.csv").write_text(f"{','.join(names)},y\n{'1,' * len(names)}1\n")
    levels = "".join(f"v{k},{k % 7 % 2}\n" for k in range(limits.MAX_LEVELS + 1))
    (folder / "levels.csv").write_text(f"x,y\n{levels}")
    (folder / "cell.csv.gz").write_bytes(
        gzip.compress(b"x,y\n1," + b"a" * (limits.MAX_CELL_CHARACTERS + 1), 1)
    )
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(folder / "far.xlsx")
    claiming(folder / "large.xlsx", "xl/sharedStrings.xml", limits.MAX_WORKBOOK_BYTES + 1)
    claiming(folder / "large.foldwise", "0.npy", limits.MAX_MODEL_BYTES + 1)
    claiming(folder / "wordy.foldwise", "model.json", limits.MAX_MODEL_JSON_BYTES + 1)
    return {
        "compare classes.csv --target y": limits.MAX_CLASSES + 1,
        "compare wide.csv --target y": limits.MAX_COLUMNS,
        "compare levels.csv --target y --keep x": limits.MAX_LEVELS,
        "compare cell.csv.gz --target y": limits.MAX_CELL_CHARACTERS,
        "compare far.xlsx --target y": limits.MAX_SHEET_CELLS,
        "compare large.xlsx --target y": limits.MAX_WORKBOOK_BYTES,
        "predict large.foldwise wide.csv": limits.MAX_MODEL_BYTES,
        "predict wordy.foldwise wide.csv": limits.MAX_MODEL_JSON_BYTES,
    }


CAPPED = """
import contextlib, io, os, resource, sys
from foldwise.cli import main

resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
os.chdir(sys.argv[1])
for command in sys.argv[2:]:
    with contextlib.redirect_stderr(io.StringIO()) as err:
        code = main(command.split())
    print(code, err.getvalue().splitlines()[-1])
"""


@posix
def test_past_a_limit_it_refuses_within_a_cap_on_memory_and_time(tmp_path):
    commands = past_each_limit(tmp_path)
    lines = finished(python(CAPPED, tmp_path, *commands, OPENBLAS_NUM_THREADS="1")).splitlines()
    for (command, limit), line in zip(commands.items(), lines, strict=True):
        assert line.startswith("2 foldwise: error: "), command
        assert str(limit) in line.replace(",", ""), line
