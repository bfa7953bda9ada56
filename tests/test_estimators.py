"""The contract that every public estimator keeps."""

import numpy as np
import polars
import pytest
from samples import TIMED_ESTIMATORS, mixed_frame
from sklearn.base import is_classifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from foldwise import models

pytestmark = pytest.mark.parametrize(
    "name", [name for name in models.__all__ if name[0].isupper() and name not in TIMED_ESTIMATORS]
)


def build(name):
    estimator = getattr(models, name)()
    quick = {"n_estimators": 20, "random_state": 0}
    return estimator.set_params(**{k: v for k, v in quick.items() if k in estimator.get_params()})


def split_frame(estimator):
    frame = mixed_frame("binary" if is_classifier(estimator) else "regression", rows=300)
    return frame.drop(columns="y"), frame.y


def test_it_passes_scikit_learns_checks(name):
    unordered = {"check_classifiers_classes": "text classes need an order"} if "Odds" in name else None
    results = check_estimator(build(name), expected_failed_checks=unordered, on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_it_learns_from_a_raw_frame_in_a_pipeline(name):
    estimator = build(name)
    scores = cross_val_score(make_pipeline(estimator), *split_frame(estimator), cv=3)
    assert scores.mean() > (0.6 if is_classifier(estimator) else 0.2)


def test_columns_match_by_name_in_pandas_and_polars(name):
    estimator = build(name)
    x, y = split_frame(estimator)
    expected = estimator.fit(x, y).predict(x)
    np.testing.assert_array_equal(estimator.predict(x.iloc[:, ::-1].assign(extra=1)), expected)
    np.testing.assert_array_equal(
        estimator.fit(polars.from_pandas(x), y).predict(polars.from_pandas(x)), expected
    )
