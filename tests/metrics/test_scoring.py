"""The study's metrics, their influences, and the intervals that are made from them."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from foldwise.core.formatting import number
from foldwise.core.prediction import Decision, Prediction, softmax
from foldwise.core.task import Outcome, Task
from foldwise.metrics.exact import holm
from foldwise.metrics.inference import HeldOutFolds
from foldwise.metrics.scoring import METRICS, metrics_for

OF_LABELS = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "kappa": sk.cohen_kappa_score,
    "mcc": sk.matthews_corrcoef,
}


def predicted(n_classes, rows, seed, signal=1.0):
    """Return a truth, and a prediction of it that has ties."""
    rng = np.random.default_rng(seed)
    if not n_classes:
        truth = rng.normal(size=rows)
        return Outcome(truth), Prediction((truth + rng.normal(size=rows) / signal)[:, None] / 2)
    truth = rng.permutation(rows) % n_classes
    scores = (rng.normal(size=(rows, n_classes)) + signal * np.eye(n_classes)[truth]).round()
    return Outcome(truth, Task.of(n_classes)), Decision.of(Task.of(n_classes)).decide(softmax(scores))


@settings(max_examples=10)
@given(st.integers(2, 4), st.integers(20, 70), st.integers(0, 10_000))
def test_scores_agree_with_scikit_learn(n_classes, rows, seed):
    truth, prediction = predicted(n_classes, rows, seed)
    judged = [1] if n_classes == 2 else range(n_classes)
    references = OF_LABELS | {"f1": partial(sk.f1_score, labels=judged, average="macro")}
    expected = {name: score(truth.y, prediction.labels) for name, score in references.items()}
    for name, score in (("auc", sk.roc_auc_score), ("average_precision", sk.average_precision_score)):
        expected[name] = np.mean([score(truth.y == k, prediction.values[:, k]) for k in judged])
    assert {name: METRICS[name].score(truth, prediction) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_candidates_score_together_as_they_do_alone(n_classes):
    truth, first = predicted(n_classes, 40, 0)
    alone = [first, predicted(n_classes, 40, 0, signal=0.5)[1]]
    together = Decision.of(truth.task).decide(np.stack([one.values for one in alone]))
    for metric in metrics_for(Task.of(n_classes), 1 - np.eye(n_classes) if n_classes else None).values():
        np.testing.assert_allclose(metric.score(truth, together), [metric.score(truth, one) for one in alone])


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_influence_is_what_leaving_a_row_out_changes(n_classes):
    truth, prediction = predicted(n_classes, 90, 1)
    kept = [np.delete(np.arange(90), row) for row in range(90)]
    for metric in metrics_for(Task.of(n_classes)).values():
        if not metric.name.startswith("calibration"):  # a distance has a kink at its ideal
            change = metric.score(truth, prediction) - [
                metric.score(truth.take(k), prediction.take(k)) for k in kept
            ]
            error = np.linalg.norm(metric.influence(truth, prediction) - change)
            assert error < 0.2 * np.linalg.norm(change), metric.name


def test_rank_correlation_is_spearmans_and_a_constant_has_none():
    truth, prediction = predicted(0, 50, 2)
    score = METRICS["rank_correlation"].score
    assert score(truth, prediction) == pytest.approx(
        stats.spearmanr(truth.y, prediction.values[:, 0]).statistic
    )
    assert score(truth, Prediction(np.ones((50, 1)))) == 0


def test_a_class_that_is_absent_from_a_fold_is_left_out_of_the_auc():
    truth, prediction = predicted(3, 60, 2)
    rows = truth.y < 2
    expected = np.mean([sk.roc_auc_score(truth.y[rows] == k, prediction.values[rows, k]) for k in (0, 1)])
    assert METRICS["auc"].score(truth.take(rows), prediction.take(rows)) == pytest.approx(expected)


def folds(signals, n_classes=2, rows=40):
    truths, predictions = zip(*(predicted(n_classes, rows, j, s) for j, s in enumerate(signals)), strict=True)
    return HeldOutFolds(truths, overlap=0.25), predictions


def test_fold_scores_that_vary_widely_give_the_corrected_t():
    sample, predictions = folds([-1, 1, 0, 0.5, -0.5], rows=2_000)
    measure = sample.measure(METRICS["auc"], predictions)
    half = stats.t.ppf(0.975, 4) * measure.scores.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert sample.difference(METRICS["auc"], {"a": measure}, "a", "a").p_value == 1
    assert measure.estimate.high - measure.estimate.score == pytest.approx(half, rel=0.01)


@pytest.mark.parametrize("name", ["auc", "average_precision", "accuracy", "f1", "mcc", "log_loss", "brier"])
def test_a_perfect_score_still_has_an_interval(name):
    sample, predictions = folds([50] * 5, rows=20)
    estimate = sample.measure(METRICS[name], predictions).estimate
    assert METRICS[name].bounds[0] <= estimate.low < estimate.high - 0.02 < METRICS[name].bounds[1]


def test_copies_in_a_group_add_no_certainty():
    truth, prediction = predicted(2, 60, 3)
    copies = np.repeat(np.arange(60), 10)
    once, grouped = HeldOutFolds((truth,)), HeldOutFolds((truth.take(copies),), (copies,))
    copied = [prediction.take(copies)]
    for name in ("auc", "log_loss"):
        a, b = once.measure(METRICS[name], [prediction]), grouped.measure(METRICS[name], copied)
        assert (b.estimate.low, b.estimate.high) == pytest.approx((a.estimate.low, a.estimate.high), abs=0.01)
    assert grouped.against_majority(copied) == pytest.approx(once.against_majority([prediction]), rel=0.2)


def test_one_set_of_rows_gets_the_exact_interval_and_test():
    truth, prediction = predicted(2, 50, 4)
    right = int((truth.y == prediction.labels).sum())
    estimate = HeldOutFolds((truth,)).measure(METRICS["accuracy"], [prediction]).estimate
    assert (estimate.low, estimate.high) == pytest.approx(tuple(stats.binomtest(right, 50).proportion_ci()))
    expected = stats.binomtest(right, 50, alternative="greater").pvalue
    assert HeldOutFolds((truth,) * 3, repeats=3).against_majority([prediction] * 3) == pytest.approx(
        (0.5, expected)
    )


def test_a_fold_with_no_positive_call_is_not_passed_over():
    truth = Outcome(np.array([0, 0, 1, 1]), Task.of(2))
    calls = [Decision(1).decide(np.eye(2)[labels]) for labels in ([0, 0, 1, 1], [0, 0, 0, 0])]
    pooled = sk.matthews_corrcoef(np.tile(truth.y, 2), Prediction.joined(calls).labels)
    assert HeldOutFolds((truth, truth)).measure(METRICS["mcc"], calls).estimate.score == pytest.approx(pooled)


def test_holm_by_hand():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def test_numbers_are_never_rounded_up_to_perfect():
    values = [0.91234, 0.99972, 1.0, 54.321, 12345.6, 0.00123, -1e-4, np.nan]
    assert [number(v) for v in values] == [
        "0.912",
        "0.9997",
        "1.000",
        "54.32",
        "12,346",
        "0.0012",
        "-0.00010",
        "n/a",
    ]
