"""Calibration, thresholds and costs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from foldwise import InputError
from foldwise.core.prediction import Decision, softmax
from foldwise.core.task import Outcome, Task
from foldwise.metrics.costs import cost_matrix
from foldwise.metrics.curves import youden_threshold
from foldwise.metrics.recalibration import choose_calibration, fit_isotonic, fit_platt

CLASSES = ["late stage", "well"]


def honest(rows, n_classes=2, seed=0):
    """Return log scores that are calibrated as they stand, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(rows, n_classes))
    return scores, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def chosen(scores, truth, needed=False):
    rows = np.arange(len(truth))
    return choose_calibration(
        scores,
        Outcome(truth, task := Task.of(scores.shape[1])),
        rows % 2 == 0,
        rows,
        task.calibrations[needed:],
    )


def test_platt_is_logistic_regression_on_the_log_odds():
    scores, truth = honest(3_000)
    scores = 30 * scores + [0, 20]
    reference = LogisticRegression(alpha=1e-6).fit(np.diff(scores), truth).predict_proba(np.diff(scores))
    np.testing.assert_allclose(fit_platt(scores, Outcome(truth)).apply(scores), reference, atol=0.003)


def test_many_classes_recover_their_temperature_and_an_absent_class_stays_at_zero():
    scores, truth = honest(3_000, 4)
    widened = np.column_stack([5 * scores, np.full(3_000, -np.inf)])
    calibration = chosen(widened, truth)
    assert calibration.slope == pytest.approx(0.2, abs=0.02)
    assert not calibration.apply(widened)[:, 4].any()


def test_calibration_is_applied_only_where_it_helps():
    scores, truth = honest(4_000)
    kinked = np.column_stack([np.zeros(4_000), np.diff(scores)[:, 0] ** 5])
    assert [chosen(s, truth).method for s in (scores, 4 * scores, kinked)] == ["none", "platt", "isotonic"]
    assert chosen(scores, truth, needed=True).method == "platt"


@given(st.integers(4, 200), st.integers(0, 1_000), st.sampled_from([-3.0, 0.01, 1.0, 1e4]))
def test_calibration_keeps_the_order_of_rows(rows, seed, scale):
    scores, truth = honest(rows, seed=seed)
    scores = scale * scores
    order = np.argsort(np.diff(scores)[:, 0])
    for fit in (fit_platt, fit_isotonic):
        calibration = fit(scores, Outcome(truth))
        calibration.check()
        assert (np.diff(calibration.apply(scores)[order, 1]) > 0).all()


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=2, max_size=30))
def test_the_youden_threshold_is_the_best_cut(rows):
    hit, score = map(np.array, zip(*rows, (True, 3), (False, 3), strict=True))

    def index(cut):
        return (score[hit] >= cut).mean() - (score[~hit] >= cut).mean()

    best = youden_threshold(hit, score.astype(float))
    assert (0 if best is None else index(best)) == pytest.approx(max(map(index, range(8))))


@pytest.mark.parametrize(
    "cost",
    [
        "4:1",
        (4, 1),
        "predicted=well actual=late stage cost=4",
        {"actual": {"late stage": {"well": 4}}},
        {"predicted": {"well": {"late stage": 4}}},
        pd.DataFrame([[0, 1], [4, 0]], pd.Index(CLASSES, name="predicted"), pd.Index(CLASSES, name="actual")),
        pd.DataFrame([[0, 4], [1, 0]], pd.Index(CLASSES, name="actual"), pd.Index(CLASSES, name="predicted")),
    ],
)
def test_every_form_of_costs_gives_one_matrix(cost):
    matrix = cost_matrix(cost, CLASSES, positive=0)
    assert matrix.tolist() == [[0, 4], [1, 0]]
    assert Decision.of(Task.of(2, 0), matrix).threshold == 0.2


@pytest.mark.parametrize(
    "cost", [[[0, 4], [1, 0]], "4", "4:0", "a:b", "-1:2", "actual=ill predicted=well cost=2"]
)
def test_unlabelled_or_senseless_costs_are_refused(cost):
    with pytest.raises(InputError, match="cost"):
        cost_matrix(cost, CLASSES)


def test_many_classes_take_the_least_expected_cost():
    costs = cost_matrix({"actual": {"c": {"a": 10, "b": 10}}}, ["a", "b", "c"])
    values = softmax(np.log([[0.6, 0.2, 0.2], [0.95, 0.04, 0.01]]))
    assert Decision(costs=costs).decide(values).labels.tolist() == [2, 0]


def repeated(times, *parts):
    scores, truth, sides, units = (np.concatenate([part] * times) for part in parts)
    return scores, Outcome(truth, Task.of(2)), sides, units


def test_repeats_of_the_same_rows_are_no_more_evidence():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        log_odds, rows = rng.normal(size=300), np.arange(300)
        truth = (rng.random(300) < 1 / (1 + np.exp(-0.8 * log_odds))).astype(int)
        given = np.column_stack([0 * log_odds, log_odds]), truth, rows % 2 == 0, rows
        once, tenfold = (
            choose_calibration(*repeated(n, *given), ("none", "platt", "isotonic")) for n in (1, 10)
        )
        assert once.method == tenfold.method != "isotonic"
