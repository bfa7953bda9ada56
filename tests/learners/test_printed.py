"""What a model prints is what it predicts."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import printed
import pytest
from samples import learner_names, mixed_frame
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from studies import outputs, quick_study

from foldwise.core.prediction import Isotonic, Platt

EQUATIONS = ["linear", "lasso", "lda", "additive"]
READABLE = [*EQUATIONS, "bayes", "cart", "ctree", "oner", "ripper", "c50", "c50_rules", "c50_boost"]
SETTINGS = {
    "two classes": ("binary", None),
    "two classes with costs": ("binary", "4:1"),
    "many classes": ("many", None),
    "many classes with costs": (
        "many",
        "actual=severe predicted=mild cost=9; actual=severe predicted=grave cost=4",
    ),
    "regression": ("regression", None),
    "a skewed number": ("regression", None),
    "a number that is never negative": ("regression", None),
    "two classes with weights": ("binary", None),
}
CASES = [(s, name) for s, (task, _) in SETTINGS.items() for name in READABLE if name in learner_names(task)]


def table(task, seed):
    frame = mixed_frame(task, 400, seed, blanks=0.12)
    return frame.assign(size=pd.cut(frame.age + 9 * frame.noise, [0, 45, 55, 200], labels=["S", "M", "L"]))


@cache
def study(setting):
    task, cost = SETTINGS[setting]
    frame, learners = table(task, 0), [name for s, name in CASES if s == setting]
    if "number" in setting:
        frame["y"] = np.exp(frame.y / 2) if "skewed" in setting else frame.y.clip(0, 2)
    weights = np.where(frame.y == "ill", 1, 3) + np.arange(400) % 2 if "weights" in setting else None
    return quick_study(frame, learners=learners, cost=cost, weights=weights)


def assert_printed_is_predicted(model, rows):
    text, classes = str(model.readable), np.array(model.target.classes)
    # Trees print probabilities to a tenth of a percent, and a calibration can stretch that.
    tolerance = 1e-4 if model.learner in EQUATIONS else 4e-3
    for (_, row), values, label in zip(
        rows.iterrows(), outputs(model, rows), model.predict(rows), strict=True
    ):
        found, shown = printed.predict(text, row, classes)
        np.testing.assert_allclose(found, values, atol=tolerance)
        if len(classes):
            merits = printed.merits(text, found, classes)
            assert merits[classes == label][0] >= merits.max() - 9 * tolerance
            assert shown in (None, label)


@pytest.mark.parametrize(("setting", "learner"), CASES)
def test_the_printed_form_gives_the_models_probabilities_and_labels(setting, learner):
    assert_printed_is_predicted(study(setting).models[learner], table(SETTINGS[setting][0], 1)[:120])


@pytest.mark.parametrize("learner", [name for name in READABLE if name not in ("c50", "c50_rules")])
@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_any_calibration_is_printed_or_folded_in(learner, method):
    knots = np.array([-2.0, 0.0, 1.0]), np.array([-1.0, 0.5, 0.8])
    calibration = (
        Platt(0.6, np.array([0.1, -0.7]))
        if method == "platt"
        else Isotonic(*knots).shifted(np.array([0, 0.4]))
    )
    model = study("two classes with costs").models[learner]
    model = replace(model, members=(replace(model.members[0], calibration=calibration),))
    assert_printed_is_predicted(model, table("binary", 1)[:60])


def test_a_trees_rules_and_table_show_the_models_labels():
    model, rows = study("two classes with costs").models["cart"], table("binary", 1).dropna()
    assert model.readable.rules().fired(rows).prediction.tolist() == model.predict(rows).tolist()
    nodes, positive = model.readable.table(), model.target.classes[model.target.positive]
    assert ((nodes.prediction == positive) == (nodes[f"p_{positive}"] >= 0.2)).all()
    assert (nodes.prediction[nodes[f"share_{positive}"] < 0.5] == positive).any()


def test_a_fit_with_no_penalty_is_never_calibrated():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 25))).add_prefix("x")
    y = rng.random(150) < expit(frame.x0)
    model = quick_study(frame.assign(y=y), learners="linear", grids={"linear": {"C": [None]}}).models[
        "linear"
    ]
    reference = LogisticRegression(alpha=0, tol=1e-10, max_iter=1000).fit(frame, y)
    np.testing.assert_allclose(model.predict_proba(frame), reference.predict_proba(frame), atol=1e-5)
