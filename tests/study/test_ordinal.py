"""A study of ordered classes."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from samples import GRADES, graded_frame, learner_names
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score
from studies import quick_study

import foldwise
from foldwise import InputError, plots
from foldwise.core.options import Options
from foldwise.study.prepare import examine
from foldwise.tuning.refit import refit

FRAME, NEW, ORDER = graded_frame(200), graded_frame(200, seed=1), f"y={'<'.join(GRADES)}"
NUMBERS = FRAME.y.map(GRADES.index)


@cache
def study():
    few = {
        "forest": {"n_estimators": [20], "min_samples_split": [5, 30]},
        "xgboost": {"n_estimators": [5, 20]},
    }
    return quick_study(FRAME, ordinal=ORDER, grids=few)


def test_it_ranks_by_the_ranked_probability_score():
    found = study().to_dict()
    assert (found["task"], found["metric"], list(found["classes"])) == ("ordinal", "rps", GRADES)
    assert study().leaderboard.rps.is_monotonic_increasing
    assert found["selected"]["beats_baseline"]
    assert found["selected"]["metrics"]["weighted_kappa"] > 0.5


@pytest.mark.parametrize("name", learner_names("many"))
def test_each_learner_gives_probabilities_that_its_path_and_its_file_agree_with(name, tmp_path):
    results, model = study().results, study().models[name]
    again = refit(results, name, 0).apply(results.data.table.take(results.design.nests[0].outer.test))
    np.testing.assert_allclose(again.values, results.row(name).predictions[0].values, atol=2e-3)
    assert results.row(name).score <= results.baseline.score + 0.01
    if not model.holds_rows:
        model.save(tmp_path / "model.foldwise")
        loaded = foldwise.load(tmp_path / "model.foldwise")
        np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
        assert loaded.classes_.tolist() == GRADES


def test_the_printed_coefficients_and_cutpoints_give_the_probabilities():
    model, rows = study().models["linear"], NEW.dropna()
    table = model.readable.table().set_index("term").coefficient
    assert table.index[-3:].tolist() == ["none|mild", "mild|grave", "grave|fatal"]
    terms = pd.get_dummies(rows, prefix_sep=" = ").reindex(columns=table.index[:-3], fill_value=0)
    below = expit(table.to_numpy()[-3:] - (terms.to_numpy(float) @ table[:-3])[:, None])
    np.testing.assert_allclose(below, model.predict_proba(rows).cumsum(axis=1)[:, :3])


def test_the_order_holds_in_tables_and_figures(tmp_path):
    names = list("qwertyuiop")
    frame = graded_frame(300).assign(
        y=lambda own: pd.qcut(
            own.age.fillna(50).rank(method="first") ** 3 + own.noise.fillna(0) * 9e6, 10, names
        )
    )
    found = quick_study(frame, task="ordinal", learners="linear,cart,bayes")
    assert found.confusion.matrix.index.tolist() == names
    assert found.predictions.filter(like="p_").columns.tolist() == [f"p_{name}" for name in names]
    for figure in (plots.confusion(found), plots.class_counts(found)):
        assert list(figure.layout.yaxis.ticktext) == names
    found.save(tmp_path)
    assert "could not be made" not in (tmp_path / "report.html").read_text()


def test_a_validation_has_the_ordered_metrics(tmp_path):
    found = foldwise.validate(study().model, NEW, by="smoker")
    assert found.metrics.index[:2].tolist() == ["rps", "weighted_kappa"]
    found.recalibrated().save(tmp_path / "model.foldwise")
    assert (
        foldwise.validate(tmp_path / "model.foldwise", NEW).metrics.score["rps"]
        < found.metrics.score["rps"] + 1e-3
    )


def test_evaluate_takes_the_order_of_numbers():
    found = foldwise.evaluate(
        pd.DataFrame({"y": NUMBERS, "p": NUMBERS.clip(1)}), "y", predicted="p", task="ordinal"
    )
    expected = cohen_kappa_score(NUMBERS, NUMBERS.clip(1), weights="quadratic")
    assert found.table.p["weighted_kappa"] == pytest.approx(expected)


def test_a_class_that_a_fold_lacks_has_probability_0():
    frame = FRAME.assign(y=np.where(FRAME.index == 0, "mild", FRAME.y.replace({"mild": "none"})))
    found = quick_study(frame, ordinal=ORDER, learners="linear,cart,kernel")
    assert not found.results.skipped
    assert found.predictions.p_mild[0] == 0


@pytest.mark.parametrize(
    ("y", "options", "classes"),
    [
        (NUMBERS * 5, {"task": "ordinal"}, ["0", "5", "10", "15"]),
        (NUMBERS, {"ordinal": "y"}, ["0", "1", "2", "3"]),
        (NUMBERS, {"ordinal": "y=3<2<1<0"}, ["3", "2", "1", "0"]),
        (
            FRAME.y,
            {"ordinal": {"y": ["unseen", *GRADES], "ward": ["west", "east", "north", "south"]}},
            GRADES,
        ),
        (FRAME.y.astype(pd.CategoricalDtype(GRADES, ordered=True)), {"task": "ordinal"}, GRADES),
        (FRAME.dose, {"task": "ordinal", "cut": "tertiles"}, ["low", "middle", "high"]),
    ],
)
def test_the_order_comes_from_the_option_or_the_column(y, options, classes):
    task = examine(FRAME.assign(y=y).drop(columns="dose"), "y", Options.of(options)).target.task
    assert (task.name, list(task.classes)) == ("ordinal", classes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "ordinal"}, "Give the order of 'y'"),
        ({"ordinal": "y=none<mild<grave"}, "also holds 'fatal'"),
        ({"ordinal": ORDER, "task": "regression"}, "cannot go with task regression"),
    ],
)
def test_an_order_in_doubt_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        examine(FRAME, "y", Options.of(options))
