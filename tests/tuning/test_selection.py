"""Picking candidates and learners, and weighing a blend."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

import foldwise
from foldwise.core.options import Options
from foldwise.core.prediction import Calibration, pooled
from foldwise.core.task import Outcome, Task
from foldwise.schema.target import Target
from foldwise.tuning.blending import fit_log_weights, fit_weights
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import InnerScore, best_candidate, pick

NAN = np.nan


def policy(**options):
    return SelectionPolicy.of(Target("y", ("no", "yes"), 1).task, Options(**options))


def merits(criterion, tie_breaker):
    return np.stack(np.broadcast_arrays(criterion, tie_breaker), axis=-1).astype(float)


def test_a_tie_goes_to_the_smoother_loss_and_then_to_the_first():
    assert best_candidate(merits([[0.1, 0.3, 0.3], [0.2, 0.0, 0.0]], [-2, -1, -1])) == 1


def test_a_candidate_is_not_helped_by_being_undefined():
    assert best_candidate(merits([[1.0, 0.6, NAN], [NAN, 0.6, NAN]], 0)) == 1


@pytest.mark.parametrize(
    ("select", "expected"), [("best", "forest"), ("simplest", "linear"), ("oner", "oner")]
)
def test_each_rule_of_choice(select, expected):
    inner_scores = {
        "baseline": InnerScore(NAN, 0.1, NAN),
        "oner": InnerScore(0.86, 0.5, 0.1),
        "linear": InnerScore(0.88, 0.4, 0.1),
        "forest": InnerScore(0.90, 0.4, 0.03),
    }
    assert pick(inner_scores, policy(select=select)) == expected


def test_a_loss_is_best_when_lowest():
    assert pick({"a": InnerScore(0.5, 0), "b": InnerScore(0.4, 1)}, policy(metric="brier")) == "b"


def test_independent_errors_are_weighed_by_their_precision():
    errors = np.random.default_rng(0).normal(size=(3, 20_000)) * [[1], [2], [30]]
    assert fit_weights(errors, 20_000) == pytest.approx([0.8, 0.2, 0], abs=0.01)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_log_probabilities_get_the_weights_that_made_the_labels(n_classes):
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=(3, 20_000, n_classes))
    y = (0.7 * scores[0] + 0.3 * scores[1] + rng.gumbel(size=scores[0].shape)).argmax(axis=1)
    weights = fit_log_weights(softmax(scores, axis=2), Outcome(y, Task.of(n_classes)), len(y))
    assert weights == pytest.approx([0.7, 0.3, 0], abs=0.02)


def test_a_class_that_no_member_knows_stays_impossible():
    members = [np.array([[0.2, 0.8, 0], [0, 1, 0]]), np.array([[0.8, 0.2, 0], [0.5, 0.5, 0]])]
    found = pooled([0.5, 0.5], members, Calibration())
    assert found[0].tolist() == [0.5, 0.5, 0]
    assert found[1, 0] > 0 == found[1, 2]


def test_a_blend_beats_its_best_member_and_is_saved_whole(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1_500, 16))).add_prefix("x")
    frame["y"] = frame.iloc[:, 2:].sum(axis=1) / 2 + 3 * (frame.x0 > 0) * np.sign(frame.x1) > rng.logistic(
        size=1_500
    )
    study = foldwise.compare(frame, "y", learners="linear,ctree", select="blend", repeats=1)
    assert study.leaderboard.learner[0] == "blend"
    study.model.save(tmp_path / "blend")
    loaded = foldwise.load(tmp_path / "blend")
    assert "averages their log probabilities" in str(loaded)
    np.testing.assert_array_equal(loaded.predict_proba(frame), study.model.predict_proba(frame))


@given(st.integers(1, 8), st.integers(0, 1_000), st.sampled_from([0, 1e-9, 1, 1e9]))
def test_weights_are_shares_whatever_the_scale(learners, seed, scale):
    errors = scale * np.random.default_rng(seed).normal(size=(learners, 30))
    weights = fit_weights(np.vstack([errors, errors[:1]]), 30)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)


def test_among_candidates_that_rank_about_equally_the_better_log_loss_wins():
    table = merits([[0.81, 0.80, 0.70]] * 2, [-0.25, -0.20, -0.19])
    assert (best_candidate(table), best_candidate(table, slack=0.02)) == (0, 1)


def test_few_events_get_neither_flat_risks_nor_isotonic_regression():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(420, 6))).add_prefix("x")
        risk = expit(-3.5 + 1.2 * frame.x0 + 0.8 * frame.x1)
        study = foldwise.compare(frame.assign(y=rng.random(420) < risk), "y", learners="linear,bayes", jobs=1)
        assert study.models["linear"].predict_proba(frame)[:, 1].std() > risk.std() / 3
        assert study.results.tunings["bayes"].final.calibration.method != "isotonic"
