"""Metrics under weights, against scikit-learn, repeated rows and numerical derivatives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics as sk

from foldwise import InputError, metrics
from foldwise.core.prediction import Decision, Prediction, softmax
from foldwise.core.task import Outcome, Task
from foldwise.metrics.inference import HeldOutFolds
from foldwise.metrics.scoring import METRICS, metrics_for

KINDS = pytest.mark.parametrize("n_classes", [0, 2, 3])


def drawn(n_classes, rows=80, seed=0):
    """Return an outcome with whole weights, and a prediction of it that has ties."""
    rng, task = np.random.default_rng(seed), Task.of(n_classes)
    y = rng.permutation(rows) % n_classes if n_classes else rng.normal(size=rows)
    scores = (task.targets(y) + rng.normal(size=(rows, task.n_outputs))).round(1)
    outcome = Outcome(y, task, rng.integers(1, 6, rows) + 2.0 * (y == 0))
    return outcome, Decision.of(task).decide(softmax(scores) if n_classes else scores)


def suited(task):
    return metrics_for(task, 1 - np.eye(task.n_classes) if task.classes else None).values()


@settings(max_examples=8)
@given(st.sampled_from([0, 2, 3]), st.integers(0, 10_000))
def test_a_score_is_that_of_repeated_rows_in_any_unit(n_classes, seed):
    truth, prediction = drawn(n_classes, seed=seed)
    rows = np.repeat(np.arange(len(truth)), truth.weights.astype(int))
    for metric in suited(truth.task):
        expected = metric.score(Outcome(truth.y[rows], truth.task), prediction.take(rows))
        found = metric.score(replace(truth, weights=truth.weights / 7), prediction)
        # Copies of a row are ties, which a row's own weight is not.
        assert found == pytest.approx(expected, abs=2e-3 if metric.name == "rank_correlation" else 1e-7), (
            metric.name
        )


@KINDS
def test_weights_of_1_give_the_plain_score_and_interval(n_classes):
    truth, prediction = drawn(n_classes)
    for metric in suited(truth.task):
        plain, ones = (
            HeldOutFolds((replace(truth, weights=weights),), overlap=0.25)
            .measure(metric, [prediction])
            .estimate
            for weights in (None, np.ones(len(truth)))
        )
        assert vars(ones) == pytest.approx(vars(plain)), metric.name


@KINDS
def test_influence_is_the_derivative_by_the_log_of_a_rows_weight(n_classes):
    truth, prediction = drawn(n_classes, rows=120)
    nudged = [replace(truth, weights=truth.weights * (1 + 1e-4 * row)) for row in np.eye(len(truth))]
    for metric in suited(truth.task):
        if not metric.name.startswith("calibration"):  # whose error is held up to what the fit implies
            slopes = (
                np.array([metric.score(one, prediction) for one in nudged]) - metric.score(truth, prediction)
            ) / 1e-4
            error = np.linalg.norm(metric.influence(truth, prediction) - slopes)
            assert error < 0.08 * np.linalg.norm(slopes), metric.name


def test_the_public_functions_agree_with_scikit_learn():
    truth, prediction = drawn(2)
    y, risk, labels, weights = (
        truth.y,
        prediction.values[:, 1],
        prediction.labels,
        truth.weights * (np.arange(80) > 5),
    )
    ours, theirs = {"truth": y, "weights": weights}, {"sample_weight": weights}
    confusion = metrics.confusion(predicted=labels, **ours)
    pairs = [
        (metrics.roc(score=risk, **ours).auc, sk.roc_auc_score(y, risk, **theirs)),
        (
            metrics.precision_recall(score=risk, **ours).average_precision,
            sk.average_precision_score(y, risk, **theirs),
        ),
        (metrics.log_loss(probability=risk, **ours), sk.log_loss(y, risk, **theirs)),
        (metrics.brier(probability=risk, **ours), sk.brier_score_loss(y, risk, **theirs)),
        (metrics.regression(predicted=risk, **ours).r2, sk.r2_score(y, risk, **theirs)),
        (
            metrics.threshold_table(score=risk, thresholds=0.5, **ours).ppv[0],
            sk.precision_score(y, labels, **theirs),
        ),
        (confusion.mcc, sk.matthews_corrcoef(y, labels, **theirs)),
    ]
    np.testing.assert_allclose(*zip(*pairs, strict=True))
    np.testing.assert_allclose(confusion.matrix.T, sk.confusion_matrix(y, labels, **theirs))


def test_curves_are_those_of_repeated_rows_but_intervals_are_wider():
    truth, prediction = drawn(2)
    risk, rows = prediction.values[:, 1], np.repeat(np.arange(80), truth.weights.astype(int))
    weighted = {"truth": truth.y, "probability": risk, "weights": truth.weights}
    repeated = {"truth": truth.y[rows], "probability": risk[rows]}
    pd.testing.assert_frame_equal(metrics.decision_curve(**weighted), metrics.decision_curve(**repeated))
    ours, theirs = (metrics.calibration(**given, bins=1) for given in (weighted, repeated))
    assert (ours.slope, ours.curve.observed[0]) == pytest.approx((theirs.slope, theirs.curve.observed[0]))
    assert np.ptp(ours.slope_interval) > 2 * np.ptp(theirs.slope_interval)
    assert ours.curve.low[0] < theirs.curve.low[0]


def test_an_interval_covers_under_case_control_sampling():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        y = np.repeat([0, 1], 100)
        score = rng.normal(y)
        truth = Outcome(y, Task.of(2), np.where(y, 1.0, 19.0))
        prediction = Prediction(np.column_stack([-score, score]), (score > 1.5).astype(np.intp))
        wanted = {
            "auc": 0.76025,
            "accuracy": 0.95 * 0.93319 + 0.05 * 0.30854,
            "ppv": 0.19554,
            "sensitivity": 0.30854,
        }
        found = {
            name: HeldOutFolds((truth,)).measure(METRICS[name], [prediction]).estimate for name in wanted
        }
        covered.append([found[name].low <= value <= found[name].high for name, value in wanted.items()])
    assert np.mean(covered, axis=0).min() >= 0.9


@pytest.mark.parametrize("weights", [[1, -1], [0, 0], [1], [1, np.nan], ["a", "b"]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="weights"):
        metrics.roc(truth=[0, 1], score=[0, 1], weights=weights)


def test_calibration_intervals_cover_though_few_controls_have_a_high_risk():
    rng = np.random.default_rng(0)
    risk = expit(rng.normal(-3.4, 2.5, 50_000))
    ill, covered = rng.random(len(risk)) < risk, []
    for _ in range(200):
        rows = np.concatenate([rng.choice(np.flatnonzero(side), 80) for side in (ill, ~ill)])
        weights = np.where(ill[rows], ill.mean(), 1 - ill.mean())
        found = metrics.calibration(truth=ill[rows], probability=risk[rows], weights=weights, bins=1)
        (low, high), (least, most) = found.intercept_interval, found.slope_interval
        covered.append([low < 0 < high, least < 1 < most])
    assert np.mean(covered, axis=0).min() >= 0.9


def few_controls(rng, rows=60):
    """Draw cases and controls alike from a population with 1% of cases, and label by a high cut."""
    y = np.repeat([0, 1], rows)
    score = rng.normal(1.5 * y)
    prediction = Prediction(np.column_stack([-score, score]), (score > 2.5).astype(np.intp))
    return Outcome(y, Task.of(2), np.where(y, 1.0, 99.0)), prediction


def test_average_precision_is_withheld_where_few_controls_would_flatter_it():
    truth, prediction = few_controls(np.random.default_rng(0))
    found = metrics.precision_recall(truth=truth.y, score=prediction.values[:, 1], weights=truth.weights)
    assert np.isnan(found.average_precision)
    assert "negative rows" in found.undefined["average_precision"]


def test_label_metrics_allow_for_heavy_false_alarms_that_the_sample_lacks():
    rng, covered = np.random.default_rng(0), []
    tp, fp = 0.01 * 0.158655, 0.99 * 0.006210
    wanted = {
        "f1": 2 * tp / (0.01 + tp + fp),
        "mcc": (tp - 0.01 * (tp + fp)) / np.sqrt(0.01 * 0.99 * (tp + fp) * (1 - tp - fp)),
    }
    for _ in range(60):
        truths, predictions = zip(*(few_controls(rng) for _ in range(5)), strict=True)
        found = {name: HeldOutFolds(truths).measure(METRICS[name], predictions).estimate for name in wanted}
        covered.append([found[name].low <= value <= found[name].high for name, value in wanted.items()])
    assert np.mean(covered, axis=0).min() >= 0.9
