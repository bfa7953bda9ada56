"""What help, an editor, a type checker and scikit-learn see of foldwise."""

import doctest
import inspect
import pydoc
import runpy
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import mixed_frame
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import cross_val_score
from studies import QUICK, quick_study, shared_study

import foldwise
from foldwise import InputError
from foldwise.cli import main
from foldwise.core.options import Options

API = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_api.py"))
PUBLIC = dict(API["public"]())
FUNCTIONS = {
    name: found for name, found in PUBLIC.items() if inspect.isfunction(found) and "Mixture." not in name
}
EXAMPLES = {name: found for name, found in PUBLIC.items() if ">>>" in inspect.getdoc(found)}


def test_help_and_dir_list_the_public_names():
    assert "compare(" in pydoc.render_doc(foldwise, renderer=pydoc.plaintext)
    assert set(dir(foldwise.models)) >= set(foldwise.models.__all__)


def test_the_reference_is_up_to_date():
    assert API["PAGE"].read_text(encoding="utf-8") == API["render"](), "run python docs/make_api.py"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_keyword_is_explicit_typed_and_described(name):
    given = [p for p in inspect.signature(FUNCTIONS[name]).parameters.values() if p.name != "self"]
    assert all(p.kind != p.VAR_KEYWORD and p.annotation is not p.empty for p in given)
    entries = API["entries"](API["sections"](FUNCTIONS[name])[1].get("Parameters", ""))
    assert {one for names, _, text in entries if text for one in names.split(", ")} == {p.name for p in given}
    assert name in EXAMPLES


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(
        inspect.getdoc(EXAMPLES[name]), {"foldwise": foldwise, "pd": pd}, name, None, 0
    )
    assert doctest.DocTestRunner().run(test).failed == 0


def test_compare_has_every_option_with_its_default():
    given = inspect.signature(foldwise.compare).parameters
    assert {f.name: given[f.name].default for f in fields(Options)} == {
        f.name: f.default for f in fields(Options)
    }


def test_a_misspelt_option_is_named_at_run_time_and_by_mypy(tmp_path):
    with pytest.raises(InputError, match=r"no option 'fold'. Did you mean 'folds'"):
        foldwise.compare("data.csv", "y", fold=3)
    script = 'import foldwise\nfoldwise.compare("data.csv", "y", folds=3).model.predict("new.csv", sep=";")\n'
    script += 'foldwise.compare("data.csv", "y", fold=3)\nfoldwise.load("m").predict("new.csv", sepp=";")\n'
    (tmp_path / "script.py").write_text(script)
    # Other libraries are not followed, which would take a minute.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nfollow_imports = skip\n[mypy-foldwise.*]\nfollow_imports = silent\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    errors = [line for line in done.stdout.splitlines() if ": error:" in line]
    assert [error.split(":")[1] for error in errors] == ["3", "4"], done.stdout + done.stderr
    assert 'Unexpected keyword argument "fold"' in errors[0]


def test_one_row_may_be_a_dict_or_a_series():
    model, frame = shared_study().models["linear"], mixed_frame().head(20)
    for place, expected in enumerate(model.predict_proba(frame)):
        for row in (frame.iloc[place], frame.iloc[place].to_dict()):
            np.testing.assert_allclose(model.predict_proba(row), [expected])
    assert len(model.predict(frame.to_dict("list"))) == 20


def test_a_series_that_is_the_models_one_column_is_many_rows():
    frame = mixed_frame()[["age", "y"]]
    model = quick_study(frame, learners="linear").model
    np.testing.assert_array_equal(model.predict(frame.age), model.predict(frame))


@pytest.mark.parametrize("task", ["binary", "many", "regression"])
def test_a_model_works_in_scikit_learns_inspection_tools(task):
    model, new = shared_study(task).models["linear"], mixed_frame(task, seed=1, blanks=0)
    x, y = new.drop(columns="y"), new.y
    found = permutation_importance(model, x, y, n_repeats=3, random_state=0)
    assert x.columns[found.importances_mean.argmax()] == "age"
    theirs = partial_dependence(model, x, ["age"], custom_values={"age": [40.0, 60.0]})["average"]
    ours = foldwise.explain.partial_dependence(model, "age", x, grid={"age": [40, 60]}).average.T
    np.testing.assert_allclose(theirs, ours[-len(theirs) :])


def test_a_model_cannot_be_cross_validated_on_its_own_training_rows():
    frame = mixed_frame()
    with pytest.raises((TypeError, InputError)):
        cross_val_score(shared_study().model, frame, frame.y, error_score="raise")


@pytest.mark.parametrize("form", [lambda y: y, pd.Series.to_numpy, list, pd.Series.to_frame])
def test_x_and_y_give_the_study_of_the_joined_frame(form):
    frame = mixed_frame().set_axis(np.arange(150)[::-1])
    study = foldwise.compare(frame.drop(columns="y"), form(frame.y), learners="linear", **QUICK)
    assert study.to_dict() == quick_study(frame, learners="linear").to_dict()


def test_arrays_are_studied_and_predicted():
    frame = mixed_frame("regression", blanks=0)
    x = frame.select_dtypes("number").drop(columns="y").to_numpy()
    model = foldwise.compare(x, frame.y.to_numpy(), learners="linear", **QUICK).model
    assert model.score(x, frame.y) > 0.3


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (lambda y: y[1:], "each of the 150 rows"),
        (lambda y: y.sample(frac=1, random_state=0), "another order"),
    ],
)
def test_a_y_that_does_not_line_up_is_refused(y, message):
    frame = mixed_frame()
    with pytest.raises(InputError, match=message):
        foldwise.compare(frame.drop(columns="y"), y(frame.y))


def test_predictions_keep_the_frames_index():
    frame = mixed_frame().set_axis([f"r{k * 7 % 150}" for k in range(150)])
    frame.loc["r7", "y"] = None
    predictions = quick_study(frame, learners="linear", repeats=2).predictions
    assert predictions.index.tolist() == frame.y.dropna().index.tolist() * 2
    assert predictions.truth.tolist() == frame.y[predictions.index].tolist()


def test_the_predictions_file_has_the_stated_columns_and_can_be_replaced(tmp_path):
    frame = mixed_frame().assign(
        code=[f"{k:04}" for k in range(150)], fold=np.arange(150) // 3, secret="=1+1"
    )
    frame.to_csv(data := tmp_path / "data.csv", index=False)
    command = ["compare", str(data), "--target", "y", "--learners", "linear", "--out", str(tmp_path / "out")]
    for _ in range(2):
        assert main([*command, "--id", "code", "--group", "fold", "--drop", "secret", "--repeats", "1"]) == 0
    written = pd.read_csv(path := tmp_path / "out" / "predictions.csv", dtype={"code": str})
    assert list(written.columns[-3:]) == ["p_well", "code", "fold.1"]
    assert (written.code.tolist(), written["fold.1"].tolist()) == (frame.code.tolist(), frame.fold.tolist())
    written.assign(remark="mine").to_csv(path, index=False)
    assert main(command) == 2
