"""Targets that are never negative: the log link as a candidate, and the floor at 0."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import learner_names
from sklearn.linear_model import LinearRegression
from studies import quick_study

import foldwise
from foldwise.core.options import Options
from foldwise.core.progress import Progress
from foldwise.splits.design import draw_design
from foldwise.study.prepare import prepare
from foldwise.tuning.ranking import resample

FAR = pd.DataFrame({"a": [-30.0, 1e9], "b": [-30.0, 1e9]})


def durations(rows=300):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return frame.assign(y=np.exp(frame.a + 0.5 * frame.b + rng.normal(0, 0.1, rows)))


def test_no_learner_predicts_a_negative_duration(tmp_path):
    study = quick_study(durations(150), learners=[*learner_names("regression"), LinearRegression()])
    assert min(p.values.min() for row in study.results.leaderboard for p in row.predictions) == 0
    with pytest.warns(foldwise.FoldwiseWarning):
        assert all(model.predict(FAR).min() >= 0 for model in study.models.values())
    quick_study(durations(), learners="linear", grids={"linear": {"C": [1]}}).model.save(tmp_path / "m")
    assert foldwise.load(tmp_path / "m").predict({"a": -2, "b": -2}) == [0]


@pytest.mark.parametrize("learner", ["linear", "lasso", "additive"])
def test_a_product_of_effects_gets_the_log_link(learner):
    frame = durations()
    study = quick_study(frame, learners=learner)
    assert study.model.members[0].fitted.settings["link"] == "log"
    assert study.results.selected.score < 0.3 * frame.y.std()
    with pytest.warns(foldwise.FoldwiseWarning):
        assert study.model.predict(FAR).max() < 2 * frame.y.max()


def test_a_target_with_negative_values_gets_neither():
    frame = durations().assign(y=lambda own: own.y - 1)
    study = quick_study(frame, learners="linear")
    assert not any("link" in candidate for candidate in study.results.tunings["linear"].spec.candidates)
    assert study.model.predict(frame).min() < -1
    with pytest.raises(foldwise.FoldwiseError, match="never negative"):
        quick_study(frame, learners="linear", grids={"linear": {"link": ["log"]}})


@pytest.mark.parametrize("value", [-5.0, 1e3])
def test_a_test_folds_labels_decide_neither(value):
    options = Options(learners="linear", jobs=1)
    frame = durations()
    data = prepare(frame if value < 0 else frame.assign(y=np.log(frame.y) + 5), "y", options)
    design = draw_design(data.outcome, folds=3, repeats=1)
    y = data.outcome.y.copy()
    y[design.nests[0].outer.test[0]] = value
    changed = replace(data, outcome=replace(data.outcome, y=y))
    before, after = (resample(own, design, options, Progress()) for own in (data, changed))
    assert data.outcome.skewed != changed.outcome.skewed
    np.testing.assert_array_equal(*(r.row("linear").predictions[0].values for r in (before, after)))
