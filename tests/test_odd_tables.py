"""On odd small tables, everything gives valid output or our own error."""

import numpy as np
import pytest
from fuzzing import typing_round
from odd import COLUMNS, odd_table
from samples import TIMED_ESTIMATORS, mixed_frame
from sklearn.base import is_classifier
from studies import outputs, quick_study

from foldwise import InputError, models

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")


def assert_valid(values, rows, classes):
    assert len(values) == rows
    assert np.isfinite(values).all()
    if classes:
        assert values.min() >= 0
        np.testing.assert_allclose(values.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("name", [name for name in models.__all__ if name[0].isupper()])
def test_every_estimator(name):
    estimator, fitted = getattr(models, name)(), 0
    quick = {"n_estimators": 5, "random_state": 0}
    estimator.set_params(**{key: value for key, value in quick.items() if key in estimator.get_params()})
    classes = is_classifier(estimator)
    for seed in range(40):
        x, y = odd_table(seed, classes)
        if name in TIMED_ESTIMATORS:
            y = np.column_stack([np.abs(y), np.arange(len(y)) % 3 < 2])
        try:
            estimator.fit(x, y)
            values = estimator.predict_proba(x) if classes else estimator.predict(x)
        except InputError:
            continue
        assert_valid(values, len(x), classes)
        assert not classes or set(estimator.predict(x)) <= set(y)
        fitted += 1
    assert fitted >= 15


def assert_valid_study(study, frame):
    classes = len(study.model.classes_)
    for name in study.models:
        assert_valid(outputs(study.models[name], frame), len(frame), classes)
    assert study.to_dict()["rows"] <= len(frame)
    assert not [reason for reason in study.results.skipped.values() if "Error" in reason]


# Why each of these tables must be refused. The others must be studied.
REFUSED = dict.fromkeys((2, 6, 9, 11, 14), "has only the value") | {
    1: "Cannot make 3 folds",
    5: "Cannot make 3 folds",
    3: "No column is left",
}


@pytest.mark.parametrize("seed", range(16))
def test_compare(seed):
    x, y = odd_table(seed, classes=seed % 2)
    if seed in REFUSED:
        with pytest.raises(InputError, match=REFUSED[seed]):
            quick_study(x.assign(y=y))
    else:
        assert_valid_study(quick_study(x.assign(y=y)), x)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_every_odd_column_at_once_stops_no_learner(task):
    rng = np.random.default_rng(0)
    frame = mixed_frame(task, rows=90).assign(**{name: make(rng, 90) for name, make in COLUMNS.items()})
    study = quick_study(frame, keep=list(COLUMNS))
    assert_valid_study(study, frame)
    assert all(np.isfinite(model.reasons(frame[:3])).all(axis=None) for model in study.models.values())
    assert set(study.models) >= {
        "linear",
        "bayes" if task == "binary" else "knn",
        "cart",
        "forest",
        "xgboost",
    }


def test_the_typing_step_on_odd_cells(tmp_path):
    assert sum(typing_round(seed, tmp_path) for seed in range(100)) >= 60
