"""The linear, discriminant and support vector models, against scikit-learn and R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC, SVR

import foldwise
from foldwise.core.task import Outcome, Task
from foldwise.models.linear.discriminant import Quadratic, lda_path
from foldwise.models.linear.likelihood import Likelihood
from foldwise.models.linear.regression import linear_path
from foldwise.models.linear.svm import svm_path

FIXTURES = Path(__file__).parents[1] / "fixtures" / "linear"


def problem(n_classes, rows=120, columns=5):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    signal = x[:, : n_classes or 1] + rng.normal(size=(rows, n_classes or 1))
    return x, Outcome(signal.argmax(axis=1) if n_classes else signal[:, 0], Task.of(n_classes))


def summary(frame, target, learner="linear", grid=None, **options):
    grids = {learner: grid or {"C": [None]}}
    study = foldwise.compare(frame, target, learners=[learner], grids=grids, folds=3, repeats=1, **options)
    return study.models[learner].readable


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(("columns", "form"), [(5, np.asarray), (200, np.asarray), (30, sparse.csr_array)])
def test_a_ridge_path_agrees_with_scikit_learn(n_classes, columns, form):
    x, outcome = problem(n_classes, columns=columns)
    for strength, model in zip(
        [0.01, 1.0], linear_path(form(x), Likelihood(outcome), [0.01, 1.0]), strict=True
    ):
        if n_classes:
            expected = (
                LogisticRegression(alpha=1 / strength, tol=1e-9, max_iter=999)
                .fit(x, outcome.y)
                .predict_proba(x)
            )
            np.testing.assert_allclose(softmax(model.scores(x), axis=1), expected, atol=2e-4)
        else:
            expected = Ridge(1 / strength).fit(x, outcome.y).predict(x)
            np.testing.assert_allclose(model.scores(x)[:, 0], expected, atol=2e-4)


@pytest.mark.parametrize("strength", [1.0, 1e3, 1e6, None])
def test_separable_sparse_classes_settle_under_any_penalty(strength):
    rng = np.random.default_rng(0)
    x = sparse.random_array((200, 600), density=0.03, rng=rng, format="csr")
    outcome = Outcome((x @ rng.normal(size=(600, 5))).argmax(axis=1), Task.of(5))
    [model] = linear_path(x, Likelihood(outcome), [strength])
    expected = outcome.targets()
    if strength:
        expected = softmax(linear_path(x.toarray(), Likelihood(outcome), [strength])[0].scores(x), axis=1)
    np.testing.assert_allclose(softmax(model.scores(x), axis=1), expected, atol=2e-4)


@pytest.mark.parametrize(("target", "other"), [("ill", "stay"), ("stay", "ill")])
def test_the_coefficient_table_agrees_with_r(target, other):
    table = summary(pd.read_csv(FIXTURES / "cases.csv"), target, drop=[other]).table()
    assert list(table.term) == ["(intercept)", "age", "dose", "ward = north", "ward = west"]
    expected = json.loads((FIXTURES / "r.json").read_text())[target]
    np.testing.assert_allclose(
        table[["coefficient", "std_error", "statistic", "p_value"]], expected, rtol=1e-6
    )


@pytest.mark.parametrize(("target", "other"), [("ill", "stay"), ("stay", "ill")])
def test_the_statistics_of_fit_agree_with_r(target, other):
    found = summary(pd.read_csv(FIXTURES / "cases.csv"), target, drop=[other])
    expected = json.loads((FIXTURES / "r_paths.json").read_text())["statistics"][target]
    assert {name: found.statistics[name] for name in expected} == pytest.approx(expected, rel=1e-6)
    assert f"AIC {expected['aic']:.1f}" in str(found)


def test_a_log_link_agrees_with_r():
    found = summary(
        pd.read_csv(FIXTURES / "cases.csv"), "stay", grid={"C": [None], "link": ["log"]}, drop="ill"
    )
    expected = json.loads((FIXTURES / "r_paths.json").read_text())["log_link"]
    np.testing.assert_allclose(found.table().coefficient, expected["coefficients"], rtol=1e-6)
    assert found.statistics["deviance"] == pytest.approx(expected["deviance"])
    assert "aic" not in found.statistics


def test_odds_ratios_are_for_the_positive_class():
    cases = pd.read_csv(FIXTURES / "cases.csv").drop(columns="stay")
    ill, well = (summary(cases, "ill", positive=label).table() for label in (1, 0))
    np.testing.assert_allclose(ill.odds_ratio, 1 / well.odds_ratio)
    assert ill.odds_ratio[1] > 1


def test_many_classes_are_measured_from_the_first():
    x, outcome = problem(3, rows=300, columns=3)
    table = summary(pd.DataFrame(x).assign(y=outcome.y), "y").table()
    weights = LogisticRegression(alpha=0, tol=1e-10).fit(x, outcome.y).coef_
    np.testing.assert_allclose(
        table.coefficient.to_numpy().reshape(2, 4)[:, 1:], weights[1:] - weights[0], atol=1e-4
    )
    assert table.p_value[2] < 0.001


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"grid": {"C": [1.0]}}, "ridge penalty"),
        ({"group": "site"}, "independent"),
        ({"screen": 2}, "chosen"),
    ],
)
def test_p_values_are_withheld_where_they_would_flatter(options, reason):
    cases = pd.read_csv(FIXTURES / "cases.csv").drop(columns="stay")
    found = summary(cases.assign(site=cases.index // 4) if "group" in options else cases, "ill", **options)
    assert "p_value" not in found.table()
    assert "p_value" not in found.statistics
    assert reason in str(found)


def test_separation_gives_no_p_values():
    cases = pd.read_csv(FIXTURES / "cases.csv").drop(columns="stay")
    cases.loc[cases.ward == "west", "ill"] = 0
    assert "separate a class" in str(summary(cases, "ill"))


@pytest.mark.parametrize(
    ("learner", "grid"), [("linear", None), ("lda", {"shrinkage": [0.0]}), ("qda", {"reg_param": [0.0]})]
)
def test_aliased_columns_are_named(learner, grid):
    cases = pd.read_csv(FIXTURES / "cases.csv").drop(columns="stay")
    note = summary(cases.assign(total=cases.age + 2 * cases.dose), "ill", learner, grid).notes[-1]
    assert note.endswith("determine them: 'total'.")


@pytest.mark.parametrize(("columns", "share"), [(5, 0.0), (5, 0.3), (200, 0.3)])
def test_lda_agrees_with_scikit_learn(columns, share):
    x, outcome = problem(3, columns=columns)
    expected = LinearDiscriminantAnalysis("lsqr", share).fit(x, outcome.y).predict_proba(x)
    np.testing.assert_allclose(
        softmax(lda_path(x, outcome, [share])[0].scores(x), axis=1), expected, atol=1e-6
    )


def test_qda_agrees_with_scikit_learn():
    x, outcome = problem(3)
    expected = QuadraticDiscriminantAnalysis(reg_param=0.2).fit(x, outcome.y).predict_proba(x)
    np.testing.assert_allclose(softmax(Quadratic.fit(x, outcome, 0.2).scores(x), axis=1), expected, atol=1e-6)


def test_a_column_that_is_constant_within_classes_separates_them():
    x, outcome = problem(2)
    x[:, 4] = outcome.y
    for model in (lda_path(x, outcome, [0.0])[0], Quadratic.fit(x, outcome, 0.0)):
        np.testing.assert_array_equal(model.scores(x).argmax(axis=1), outcome.y)


def test_the_svm_agrees_with_scikit_learn():
    x, outcome = problem(2)
    scores = svm_path(x, outcome, 0.2, [1.0], 0.1)[0][0].scores(x)
    np.testing.assert_allclose(
        np.diff(scores)[:, 0] / 2, SVC(gamma=0.2).fit(x, outcome.y).decision_function(x), atol=0.01
    )
    x, outcome = problem(4)
    labels = svm_path(x, outcome, 0.2, [1.0], 0.1)[0][0].scores(x).argmax(axis=1)
    assert (labels == SVC(gamma=0.2).fit(x, outcome.y).predict(x)).mean() > 0.95
    x, outcome = problem(0)
    y = (outcome.y - outcome.y.mean()) / outcome.y.std()
    amounts = svm_path(x, Outcome(1000 * y + 5), None, [1.0], 0.1)[0][0].scores(x)[:, 0]
    np.testing.assert_allclose((amounts - 5) / 1000, SVR(kernel="linear").fit(x, y).predict(x), atol=0.01)
