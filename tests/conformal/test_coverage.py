"""Intervals and sets cover what they claim, and the study's own measure of that has no leak."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import GRADES, mixed_frame
from studies import other_study, quick_study, shared_study

import foldwise
from foldwise import InputError
from foldwise.conformal.quantiles import HeldOut, Quantiles
from foldwise.conformal.sets import ClassSets
from foldwise.core.task import Outcome, Task
from foldwise.tuning.coverage import fit_conformal

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")


def inside(model, frame, level=0.9):
    found = model.predict_interval(frame, level)
    return (found.low <= frame.y) & (frame.y <= found.high)


def uneven(rows, seed):
    """The noise depends on a column that says nothing of the mean."""
    rng = np.random.default_rng(seed)
    x, noisy = rng.normal(size=rows), rng.random(rows) < 0.5
    return pd.DataFrame(
        {"x": x, "lab": np.where(noisy, "old", "new"), "y": 3 * x + rng.normal(size=rows) * (1 + 3 * noisy)}
    )


def held_out(n, weights=None, groups=None):
    return HeldOut(Outcome(np.zeros(n), weights=weights), np.zeros(n), np.zeros(n), groups)


@given(st.integers(20, 900), st.sampled_from([0.5, 0.8, 0.9, 0.95]))
def test_the_bound_is_the_conformal_order_statistic(n, level):
    scores = np.random.default_rng(n).normal(size=n)
    rank = int(np.ceil(round(level * (n + 1), 9)))
    assert Quantiles.of(scores, held_out(n)).bound(level) == np.sort(scores)[rank - 1]


def test_weights_move_a_quantile_as_repeated_rows_do_and_groups_count_for_less():
    rng = np.random.default_rng(0)
    scores, weights, groups = rng.normal(size=200), rng.integers(1, 4, 200), np.arange(200) // 10
    repeated = Quantiles.of(scores.repeat(weights), held_out(weights.sum()))
    assert Quantiles.of(scores, held_out(200, weights * 1.0)).at(0.83) == repeated.at(0.83)
    assert Quantiles.of(scores[groups], held_out(200, groups=groups)).worth == pytest.approx(20)


def test_intervals_cover_each_kind_of_row_and_widen_with_its_errors(tmp_path):
    (study := quick_study(uneven(2_000, 0), learners="linear")).model.save(tmp_path / "model")
    model, new = foldwise.load(tmp_path / "model"), uneven(20_000, 1)
    widths = model.predict_interval(new).diff(axis=1).high.groupby(new.lab).mean()
    assert 3 < widths["old"] / widths["new"] < 4.5
    assert inside(model, new).groupby(new.lab).mean().between(0.86, 0.94).all()
    for found in study.results.coverage:
        assert found.covered.low - 0.01 < inside(model, new, found.level).mean() < found.covered.high + 0.01
        assert found.covered.score == pytest.approx(found.level, abs=0.02)


def test_intervals_hold_the_prediction_and_no_negative_value():
    model, new = other_study("skewed").model, mixed_frame(seed=1)
    narrow, wide, predicted = (
        model.predict_interval(new, 0.02),
        model.predict_interval(new, 0.98),
        model.predict(new),
    )
    assert (
        np.diff([0 * predicted, wide.low, narrow.low, predicted, narrow.high, wide.high], axis=0) >= 0
    ).all()
    assert (wide.low == 0).any()


def test_intervals_cover_new_subjects():
    def subjects(count, seed):
        rng, who = np.random.default_rng(seed), np.arange(8 * count) // 8
        traits = rng.normal(size=(count, 3))[who]
        y = traits[:, 0] + rng.normal(size=count)[who] + rng.normal(0, 0.1, len(who))
        return pd.DataFrame(traits).add_prefix("x").assign(who=who, y=y)

    model = quick_study(subjects(150, 0), learners="forest", select="forest", group="who").model
    assert 0.85 < inside(model, subjects(1_000, 1)).mean() < 0.96


def test_intervals_follow_errors_that_grow_in_time():
    rng, day = np.random.default_rng(0), np.arange(3_300)
    frame = pd.DataFrame({"day": day, "x": rng.normal(size=len(day))})
    frame["y"] = frame.x + rng.normal(size=len(day)) * np.where(day < 1_800, 0.3, 1.5)
    assert (
        inside(quick_study(frame[:3_000], learners="linear", time="day", folds=5).model, frame[3_000:]).mean()
        > 0.86
    )


@pytest.mark.parametrize("name", ["linear", "cart", "bayes"])
def test_sets_cover_a_rare_class_too(name):
    def rare(rows, seed):
        frame = mixed_frame("regression", rows, seed)
        return frame.assign(y=pd.cut(frame.y, [-99, 0.5, 2.6, 99], labels=["low", "mid", "rare"]).astype(str))

    study, new = quick_study(rare(1_500, 0), learners=name, select=name), rare(10_000, 1)
    sets = study.model.predict_set(new)
    assert all(sets[label][new.y == label].mean() > 0.87 for label in study.model.classes_)
    assert sets.sum(axis=1).mean() < 2.3
    assert all(sets[label][study.model.predict(new) == label].all() for label in sets)
    assert [part["part"] for part in study.to_dict()["coverage"][1]["parts"]] == list(sets)


def test_a_large_leaf_just_short_of_the_held_out_threshold_stays_in_the_set():
    truth = Outcome(np.arange(400) % 2, Task.of(2))
    probabilities = np.where(np.arange(400) < 120, 0.31, 0.8)
    sets = ClassSets.of(rows := HeldOut(truth, probabilities, np.zeros(400)))
    assert sets.thresholds(0.9).tolist() == [0.31, 0.31]
    assert sets.covering(replace(rows, predicted=probabilities - 0.01)).thresholds(0.9) == pytest.approx(0.3)
    assert shared_study().models["oner"].conformal.trained


def test_a_class_with_too_few_rows_is_in_every_set_and_ordered_sets_have_no_gap():
    assert shared_study("many").model.predict_set(mixed_frame(seed=1), 0.99).all(axis=None)
    for model in other_study("ordinal").models.values():
        sets = model.predict_set(mixed_frame(seed=1), 0.6)
        assert list(sets) == GRADES
        assert (np.diff(sets.to_numpy(int), prepend=0) == 1).sum(axis=1).max() == 1


def test_a_folds_intervals_do_not_depend_on_its_own_outcomes():
    results = quick_study(uneven(600, 0), learners="linear").results
    data, test = results.data, results.design.nests[0].outer.test
    y = data.outcome.y.copy()
    y[test] *= 50
    fits = [
        fit_conformal(own, results.design, 0, results.choice("linear", 0).held_out)
        for own in (data, replace(data, outcome=replace(data.outcome, y=y)))
    ]
    np.testing.assert_array_equal(*(fit.around(data.table, data.outcome.y, 0.9) for fit in fits))


def test_recalibration_renews_intervals_and_keeps_reasons_adding_up():
    model = quick_study(uneven(600, 0), learners="linear").model
    later, new = (uneven(2_000, seed).assign(y=lambda f: 2 * f.y + 5) for seed in (1, 2))
    renewed = foldwise.validate(model, later).recalibrated()
    assert inside(model, new).mean() < 0.6 < 0.87 < inside(renewed, new).mean() < 0.93
    np.testing.assert_allclose(renewed.reasons(new).sum(axis=1), renewed.predict(new))


@pytest.mark.parametrize(
    ("task", "method", "level", "message"),
    [
        ("regression", "predict_interval", 90, "such as 0.9"),
        ("regression", "predict_interval", 0.999, "150 held-out rows, .* at most 0.993"),
        ("regression", "predict_set", 0.9, "needs a target with classes"),
        ("binary", "predict_interval", 0.9, "needs a numeric target"),
        ("survival", "predict_set", 0.9, "censoring hides"),
    ],
)
def test_what_cannot_be_given_is_refused(task, method, level, message):
    model = (other_study if task == "survival" else shared_study)(task).model
    with pytest.raises(InputError, match=message):
        getattr(model, method)(mixed_frame(), level)
