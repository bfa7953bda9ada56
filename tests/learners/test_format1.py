"""Models saved in format 1 open, and predict as they did, in every later release."""

import json
from pathlib import Path

import numpy as np
import pytest
from fuzzing import loader_round
from studies import finished, python
from tampering import members

from foldwise import load
from foldwise.learners.catalogue import catalogue

FIXTURES = Path(__file__).parents[1] / "fixtures"

PREDICT_ALL = """
import json, pathlib, sys
import foldwise
from foldwise.cli import main

folder, found = pathlib.Path(sys.argv[1]), {}
for path in folder.glob("*.foldwise"):
    model, new = foldwise.load(path), folder / "new.csv"
    values = model.apply(model.encode(new)).values
    found[path.stem] = {"values": values.tolist(), "predictions": model.predict(new).tolist()}
    assert main(["predict", str(path), str(new), "--out", f"{sys.argv[2]}/{path.stem}.csv"]) == 0
print(json.dumps([found, list(sys.modules)]))
"""


@pytest.fixture(scope="module", params=["format1", *(f"format1-0.{minor}.0" for minor in (2, 4, 5, 6, 7))])
def folder(request):
    return FIXTURES / request.param


@pytest.fixture(scope="module")
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture(scope="module")
def new_process(folder, tmp_path_factory):
    return json.loads(finished(python(PREDICT_ALL, folder, tmp_path_factory.mktemp("out")), 600))


def test_there_is_a_model_of_every_learner():
    saved = {path.stem.partition("-")[2] for path in FIXTURES.glob("format1*/*.foldwise")}
    assert saved >= set(catalogue())


def test_each_predicts_as_it_did(expected, new_process):
    found, _ = new_process
    assert found.keys() == expected.keys()
    for name, then in expected.items():
        np.testing.assert_allclose(found[name]["values"], then["values"], rtol=1e-6, atol=1e-9, err_msg=name)
        assert found[name]["predictions"] == pytest.approx(then["predictions"]), name


def test_predicting_imports_no_slow_library(new_process):
    assert not {"sklearn", "scipy.stats", "xgboost", "plotly", "jinja2", "rich"} & set(new_process[1])


def test_a_forged_model_is_refused_or_predicts(folder, expected, tmp_path):
    taken = []
    for number, name in enumerate(expected):
        parts = members(folder / f"{name}.foldwise")
        for seed in range(5 * number, 5 * number + 5):
            taken.append(loader_round(seed, tmp_path, parts, folder / "new.csv"))
    assert 0 < sum(taken) < len(taken)


def test_saved_survival_curves_stay_as_they_were():
    folder = FIXTURES / "format1-0.6.0"
    expected = json.loads((folder / "expected.json").read_text())
    curves = {name: then["survival"] for name, then in expected.items() if "survival" in then}
    assert curves
    for name, then in curves.items():
        found = load(folder / f"{name}.foldwise").predict_survival(folder / "new.csv", [5, 40])
        np.testing.assert_allclose(found, then, rtol=1e-6, err_msg=name)


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
def test_saved_reasons_intervals_and_sets_stay_as_they_were():
    folder = FIXTURES / "format1-0.7.0"
    for name, then in json.loads((folder / "expected.json").read_text()).items():
        model, new = load(folder / f"{name}.foldwise"), folder / "new.csv"
        covering = model.predict_set(new) if model.target.classes else model.predict_interval(new)
        np.testing.assert_allclose(covering.to_numpy(float), then["covering"], rtol=1e-6, err_msg=name)
        np.testing.assert_allclose(model.reasons(new), then["reasons"], rtol=1e-6, atol=1e-9, err_msg=name)
