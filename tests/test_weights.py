"""Sampling weights in a study, and `sample_weight` in the estimators."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import TASKS, TIMED_ESTIMATORS, mixed_frame
from scipy.special import expit
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter
from studies import outputs, quick_study, shared_study

import foldwise
from foldwise import InputError, models
from foldwise.cli import main
from foldwise.learners.catalogue import catalogue

LINEAR = Path(__file__).parent / "fixtures" / "linear"
ESTIMATORS = [
    n
    for n in models.__all__
    if n[0].isupper() and n not in TIMED_ESTIMATORS and has_fit_parameter(getattr(models, n), "sample_weight")
]


@cache
def case_control():
    """Return a population in which 4% are ill, and 500 of its cases with 500 of its controls."""
    rng = np.random.default_rng(0)
    population = pd.DataFrame(rng.normal(size=(40_000, 3)), columns=list("abc"))
    population["ward"] = rng.choice(["north", "south"], len(population))
    risk = expit(population.a + 0.5 * population.b + 0.5 * (population.ward == "north") - 4)
    population["y"] = np.where(rng.random(len(risk)) < risk, "case", "control")
    sample = population.groupby("y").sample(500, random_state=0).sample(frac=1, random_state=0)
    return population, sample.assign(w=sample.y.map(population.y.value_counts() / 500))


@cache
def case_control_study():
    outside = {
        "piped": make_pipeline(StandardScaler(), LogisticRegression()),
        "unweighted": KNeighborsClassifier(25),
    }
    return quick_study(case_control()[1], weights="w", learners=[*catalogue(), outside])


@pytest.mark.parametrize("name", [*catalogue(), "piped", "unweighted"])
def test_every_learners_mean_risk_is_the_populations(name, tmp_path):
    population, model = case_control()[0].head(8_000), case_control_study().models[name]
    risk = model.predict_proba(population)[:, 0]
    assert risk.mean() == pytest.approx(np.mean(case_control()[0].y == "case"), rel=0.2)
    if name in catalogue() and not model.holds_rows:
        model.save(tmp_path / "model.foldwise")
        np.testing.assert_array_equal(
            foldwise.load(tmp_path / "model.foldwise").predict_proba(population)[:, 0], risk
        )


def test_the_study_is_of_the_population_and_every_learner_keeps_its_cases(tmp_path):
    study, population = case_control_study(), case_control()[0]
    summary = study.to_dict()
    assert (summary["positive"], summary["weights"], summary["columns"]["w"]) == ("case", "w", "weights")
    assert not study.findings
    assert study.confusion.prevalence == pytest.approx(np.mean(population.y == "case"))
    assert study.leaderboard.set_index("learner").score.drop("baseline").min() > 0.62
    assert "unweighted takes no weights" in " ".join(summary["notes"])
    risk = study.model.predict_proba(population)[:, 0]
    low, high = summary["selected"]["intervals"]["log_loss"]
    assert low < foldwise.metrics.log_loss(truth=population.y, probability=risk) < high


@pytest.mark.parametrize("task", TASKS)
def test_equal_weights_change_nothing(task):
    plain = shared_study(task, "linear,cart,forest")
    for weights in ("w", np.full(150, 2.5)):
        weighted = quick_study(
            mixed_frame(task).assign(w=1), weights=weights, drop="w", learners="linear,cart,forest"
        )
        pd.testing.assert_frame_equal(weighted.leaderboard, plain.leaderboard)


@pytest.mark.parametrize("task", ["many", "regression"])
def test_every_learner_follows_the_heavy_rows_whatever_the_weights_unit(task, tmp_path):
    frame = mixed_frame(task, rows=240)
    heavy = frame.y > frame.y.median() if task == "regression" else frame.y == "mild"
    weights = np.where(heavy, 8, 1) * (1 + np.arange(240) % 2)
    study = quick_study(frame, weights=weights)
    assert study.models.keys() == shared_study(task).models.keys()
    for name, model in study.models.items():
        shift = outputs(model, frame) - outputs(shared_study(task).models[name], frame)
        assert shift.mean(axis=0)[len(model.classes_) // 2] > 0.04, name
    scaled = quick_study(frame, weights=weights * 1024, learners="linear,ctree").leaderboard.set_index(
        "learner"
    )
    pd.testing.assert_frame_equal(scaled, study.leaderboard.set_index("learner").loc[scaled.index])
    study.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "sampling weights" in page
    assert "Left out" not in page


@pytest.mark.parametrize(("target", "other"), [("ill", "stay"), ("stay", "ill")])
def test_coefficients_are_glms_and_standard_errors_svyglms(target, other):
    cases = pd.read_csv(LINEAR / "cases.csv")
    cases["w"] = np.where(cases.ill == 1, 1, 12.5) * (1 + cases.age % 3)
    study = foldwise.compare(
        cases, target, drop=other, weights="w", learners="linear", grids={"linear": {"C": [None]}}
    )
    for column, expected in json.loads((LINEAR / "r_weighted.json").read_text())[target].items():
        np.testing.assert_allclose(study.models["linear"].readable.table()[column], expected, rtol=1e-6)


def test_a_row_of_weight_0_takes_no_part():
    frame = mixed_frame().assign(w=np.arange(150) % 3)
    with_them, without = (
        quick_study(part, weights="w", learners="linear") for part in (frame, frame[frame.w > 0])
    )
    pd.testing.assert_frame_equal(with_them.leaderboard, without.leaderboard)
    assert "Left out 50 rows whose weight 'w' is 0." in with_them.to_dict()["notes"]


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        (np.nan, {}, "blank, negative or no number in 1 row, such as row 5"),
        (-1, {}, "such as row 5"),
        ("heavy", {}, "such as row 5"),
        (np.inf, {}, "such as row 5"),
        (1e300, {}, "too extreme"),
        (2, {"weights": "y"}, "is the target"),
        (2, {"weights": "ww"}, "no column 'ww'"),
        (2, {"weights": [1, 2]}, "each of the 150 rows"),
        (2, {"keep": "w"}, "in keep"),
        (2, {"test": mixed_frame(seed=1)}, "no column 'w' of weights"),
    ],
)
def test_bad_weights_are_refused(cell, options, message):
    with pytest.raises(InputError, match=message):
        quick_study(mixed_frame().assign(w=[1, 2, 3, 4, cell] + [1] * 145), **{"weights": "w"} | options)


def test_the_final_check_and_evaluate_are_weighted(tmp_path, capsys):
    sample = case_control()[1]
    sample[:600].to_csv(tmp_path / "data.csv", index=False)
    sample[600:].to_csv(tmp_path / "test.csv", index=False)
    files = ["compare", tmp_path / "data.csv", "--test", tmp_path / "test.csv", "--out", tmp_path / "out"]
    assert (
        main(
            [
                *map(str, files),
                "--target",
                "y",
                "--weights",
                "w",
                "--learners",
                "linear",
                "--repeats",
                "1",
                "--json",
            ]
        )
        == 0
    )
    summary = json.loads(capsys.readouterr().out)
    assert summary["final_check"]["failures"] == []
    assert summary["final_check"]["selected"]["metrics"]["no_information_rate"] > 0.94
    judged = foldwise.evaluate(tmp_path / "out" / "predictions.csv", "truth", score="p_case", weights="w")
    assert judged.table.p_case["log_loss"] == pytest.approx(
        summary["selected"]["metrics"]["log_loss"], rel=1e-3
    )


def fitted(name, weights=None, rows=slice(None), **settings):
    estimator = getattr(models, name)(**settings)
    estimator.set_params(
        **{k: v for k, v in {"n_estimators": 20, "random_state": 0}.items() if k in estimator.get_params()}
    )
    frame = mixed_frame("binary" if is_classifier(estimator) else "regression", blanks=0)
    x = frame[["age", "dose", "noise"]]
    estimator.fit(x.iloc[rows], frame.y.iloc[rows], sample_weight=weights)
    return estimator.predict_proba(x) if is_classifier(estimator) else estimator.predict(x)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_sample_weight_counts_rows_whether_or_not_it_is_whole(name):
    counts = np.random.default_rng(0).integers(5, size=150)
    repeated = fitted(name, rows=np.repeat(np.arange(150), counts))
    np.testing.assert_allclose(fitted(name, counts), repeated, atol=1e-6)
    np.testing.assert_allclose(fitted(name, counts * (1 + 1e-13)), repeated, atol=1e-6)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_weights_that_average_under_1_are_scaled_up_to_it(name):
    np.testing.assert_allclose(fitted(name, np.full(150, 2.0**-10)), fitted(name), atol=1e-9)


@pytest.mark.parametrize("settings", [{}, {"bootstrap": False, "splitter": "random"}])
def test_a_forest_does_not_jump_as_its_weights_grow(settings):
    weights = np.random.default_rng(0).integers(1, 4, size=150).astype(float)
    weights *= 4 / weights.mean()
    below, above = (fitted("ForestClassifier", weights * (1 + step), **settings) for step in (-1e-9, 1e-9))
    assert np.abs(below - above).mean() < 0.03
    huge = fitted("ForestClassifier", weights * 2**30, **settings)
    assert np.abs(huge - above).mean() < 0.03


def test_a_rules_lift_is_against_the_population():
    table = case_control_study().models["ripper"].readable.table()
    priors = case_control()[0].y.value_counts(normalize=True)
    np.testing.assert_allclose(table.lift, table.confidence / priors[table.prediction].to_numpy())


def test_a_case_control_study_is_not_ranked_by_average_precision():
    assert np.isnan(case_control_study().results.selected.metrics["average_precision"])
    with pytest.raises(InputError, match="average precision would come out too high"):
        quick_study(case_control()[1], weights="w", metric="average_precision")
