"""Cox's and the proportional-odds regression, and the survival forest, against R and naive versions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import cross_val_score

from foldwise import InputError, models, simulate
from foldwise.core.risk_sets import RiskSets
from foldwise.core.survival import Survival
from foldwise.core.task import Ordinal, Outcome
from foldwise.metrics.concordance import Pairs
from foldwise.metrics.hazards import proportionality
from foldwise.models.linear.elastic_net import elastic_net_path
from foldwise.models.linear.newton import ridge_path
from foldwise.models.linear.profile import likelihood_of

FOLDER = Path(__file__).parents[1] / "fixtures" / "survival"
ROWS, R = pd.read_csv(FOLDER / "rows.csv"), json.loads((FOLDER / "r.json").read_text())
X, Y = ROWS[["age", "dose", "arm"]], ROWS[["time", "event"]]
EVENT = Survival(classes=("0", "1"))
OUTCOMES = {
    "cox": Outcome(ROWS.event.to_numpy(), EVENT, ROWS.weight.to_numpy(), ROWS.time.to_numpy(float)),
    "polr": Outcome(ROWS.grade.to_numpy() - 1, Ordinal(classes=tuple("1234")), ROWS.weight.to_numpy()),
}


@pytest.mark.parametrize("weights", R["cox"])
def test_cox_matches_coxph_with_ties_and_weights(weights):
    expected, model = R["cox"][weights], models.CoxRegression().fit(X, Y, ROWS.get(weights))
    table = model.summary_.table()
    assert table.term.tolist() == ["age", "dose", "arm = b", "arm = c"]
    for name in ("coefficient", "std_error"):
        np.testing.assert_allclose(table[name], expected[name], atol=1e-8)
    np.testing.assert_allclose(table.hazard_ratio, np.exp(expected["coefficient"]))
    assert model.concordance_ == pytest.approx(expected["concordance"], abs=1e-9)
    np.testing.assert_allclose(model.predict_survival(X[:3], [2, 8.5, 15]), expected["survival"], atol=1e-8)


def test_its_tests_match_coxph_and_cox_zph():
    expected, model = R["cox"]["none"], models.CoxRegression().fit(X, Y)
    outcome, scores = Outcome(Y.event.to_numpy(), EVENT, times=Y.time.to_numpy(float)), model.predict(X)
    assert model.summary_.statistics["chi2"] == pytest.approx(2 * np.diff(expected["loglik"])[0])
    assert np.linalg.norm(Pairs(outcome).influence(scores)) == pytest.approx(expected["concordance_error"])
    x = pd.get_dummies(X, drop_first=True).to_numpy(float)
    found = proportionality(x, outcome, scores, {"age": [0], "dose": [1], "arm": [2, 3]})
    np.testing.assert_allclose(found.chi2, expected["zph"], atol=1e-6)


@pytest.mark.parametrize("weights", R["polr"])
def test_proportional_odds_match_polr(weights):
    expected = R["polr"][weights]
    model = models.ProportionalOddsClassifier().fit(X, ROWS.grade, ROWS.get(weights))
    table = model.summary_.table()
    assert table.term.tolist()[4:] == ["1|2", "2|3", "3|4"]
    np.testing.assert_allclose(table.coefficient, expected["coefficient"], atol=1e-5)
    np.testing.assert_allclose(table.std_error[:4], expected["std_error"], atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(X[:3]), expected["proba"], atol=1e-6)
    if weights == "none":
        assert model.summary_.statistics["aic"] == pytest.approx(expected["aic"])


def test_text_classes_need_an_order_and_keep_it():
    words = ["none", "mild", "bad", "awful"]
    y, numbered = (
        ROWS.grade.map(dict(enumerate(words, 1))),
        models.ProportionalOddsClassifier().fit(X, ROWS.grade),
    )
    with pytest.raises(InputError, match="Give the order"):
        models.ProportionalOddsClassifier().fit(X, y)
    for order, labels in ((words, y), (None, y.astype(pd.CategoricalDtype(words, ordered=True)))):
        model = models.ProportionalOddsClassifier(order=order).fit(X, labels)
        assert model.classes_.tolist() == words
        np.testing.assert_allclose(model.predict_proba(X), numbered.predict_proba(X))


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.floats(-3, 3), st.integers(1, 3)), min_size=1))
def test_the_partial_likelihood_is_efrons(rows):
    times, events, scores, weights = (np.array(column, dtype=float) for column in zip(*rows, strict=True))
    risks, expected = weights * np.exp(scores), -(weights * events) @ scores
    for time in np.unique(times[events > 0]):
        tied = (times == time) & (events > 0)
        sizes = risks[times >= time].sum() - np.arange(tied.sum()) / tied.sum() * risks[tied].sum()
        expected += weights[tied].mean() * np.log(sizes).sum()
    found = RiskSets(Outcome(events.astype(int), EVENT, weights, times)).at(scores)
    assert found.loss == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", OUTCOMES)
def test_each_rows_gradient_is_the_derivative_by_its_weight(name):
    outcome, x = OUTCOMES[name], ROWS[["dose"]].to_numpy()

    def gradient(row, factor):
        weights = np.where(np.arange(len(x)) == row, factor, 1) * outcome.weights
        times = None if outcome.times is None else ROWS.exact.to_numpy()
        found = likelihood_of(Outcome(outcome.y, outcome.task, weights, times)).loss(x / 3)[1][0]
        return found.gradient @ x[:, 0], found.row_gradients(x)[row, 0]

    for row in range(5):
        slope = (gradient(row, 1.001)[0] - gradient(row, 0.999)[0]) / 0.002
        assert gradient(row, 1)[1] == pytest.approx(slope, abs=1e-5)


@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_penalised_paths_reach_their_optimum(name, form):
    x = np.column_stack([ROWS.age / 10 - 6, ROWS.dose, np.random.default_rng(0).normal(size=(len(ROWS), 6))])
    likelihood = likelihood_of(OUTCOMES[name])

    def slopes(weights):
        return x.T @ likelihood.gradient(likelihood.loss(likelihood.unfinished(x @ weights[1:]))[1])[:, 0]

    [ridge], [lasso] = ridge_path(form(x), likelihood, [5.0]), elastic_net_path(form(x), likelihood, [0.2])
    np.testing.assert_allclose(slopes(ridge), -5 * ridge[1:, 0], atol=1e-6 if form is np.asarray else 1e-2)
    penalty, kept = 0.2 * abs(slopes(0 * lasso)).max(), lasso[1:, 0] != 0
    assert 0 < kept.sum() < len(kept)
    np.testing.assert_allclose(slopes(lasso)[kept], -penalty * np.sign(lasso[1:, 0][kept]), rtol=1e-4)
    assert abs(slopes(lasso)[~kept]).max() <= penalty


def test_a_long_tables_hessian_is_the_same_by_blocks(monkeypatch):
    x = np.random.default_rng(0).normal(size=(len(ROWS), 40))
    found = RiskSets(OUTCOMES["cox"]).at(x[:, 0])
    whole = found.information(x)
    monkeypatch.setattr("foldwise.core.risk_sets._MAX_CELLS", 0)
    np.testing.assert_allclose(found.information(x), whole, atol=1e-10)


def test_a_level_with_no_event_gets_no_p_values():
    model = models.CoxRegression().fit(X.assign(spared=(ROWS.event == 0) & (ROWS.index < 20)), Y)
    assert "p_value" not in model.summary_.table()
    assert "no finite value" in str(model)


@pytest.mark.parametrize("model", [models.CoxRegression(), models.SurvivalForest(60, random_state=0)])
def test_the_estimators_learn_true_risks_from_either_form_of_y(model):
    frame = simulate.censored_times(1_500, censored=0.6)
    x, y = frame.filter(like="x"), frame[["time", "event"]]
    assert cross_val_score(model, x, y, cv=2).mean() > 0.7
    found = model.fit(x[:1_000], y[:1_000]).predict_survival(x[1_000:], [0, 2])
    true = np.exp(-2 / 5 * np.exp(x.x1 - x.x2 / 2))[1_000:]
    assert (found[:, 0] == 1).all()
    assert found[:, 1].mean() == pytest.approx(true.mean(), abs=0.03)
    records = np.rec.fromarrays([y.event == 1, y.time], names="status,days")
    np.testing.assert_array_equal(
        model.fit(x[:1_000], records[:1_000]).predict_survival(x[1_000:], [0, 2]), found
    )


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y.time, "two columns"),
        (Y.assign(time=-Y.time), "negative"),
        (Y.assign(event=Y.event + 1), "must be 0 or 1"),
        (Y.assign(event=0), "Every row is censored"),
    ],
)
def test_a_bad_y_is_refused(y, message):
    with pytest.raises(InputError, match=message):
        models.CoxRegression().fit(X, y)
