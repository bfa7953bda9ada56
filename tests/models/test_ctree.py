"""Conditional inference trees: their tests, their stopping, and the published iris tree."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2
from sklearn.datasets import load_iris

from foldwise.core.errors import InputError
from foldwise.models import ConditionalTreeClassifier, ConditionalTreeRegressor


def test_the_published_iris_tree():
    model = ConditionalTreeClassifier().fit(*load_iris(return_X_y=True, as_frame=True))
    table = model.tree_.table()
    assert [text for text in table.condition if "<=" in text] == [
        "petal length (cm) <= 1.9",
        "petal width (cm) <= 1.7",
        "petal length (cm) <= 4.8",
    ]
    assert table.rows[table.leaf].tolist() == [50, 46, 8, 46]
    assert "splits on petal length (cm), p = 0.000785" in str(model)


def papers_p_value(g, h):
    """The quadratic test from its definition, with the whole covariance matrix of the linear statistic."""
    n = len(g)
    centred = (h.T @ g - np.outer(h.mean(axis=0), g.sum(axis=0))).ravel()
    spread = n * g.T @ g - np.outer(g.sum(axis=0), g.sum(axis=0))
    covariance = np.kron(np.atleast_2d(np.cov(h.T, ddof=0)), spread) / (n - 1)
    inverse = np.linalg.pinv(covariance, rcond=1e-10)
    return chi2.sf(centred @ inverse @ centred, round(np.trace(inverse @ covariance)))


@given(st.integers(0, 2**32 - 1), st.sampled_from([0, 2, 4]), st.booleans())
def test_a_p_value_is_that_of_the_quadratic_statistic(seed, classes, unordered):
    rng = np.random.default_rng(seed)
    cells = pd.Series(rng.choice(list("abcd"), 60) if unordered else rng.normal(size=60)).mask(
        rng.random(60) < 0.1
    )
    y = pd.Series(rng.integers(classes, size=60) if classes else rng.normal(size=60))
    kind = ConditionalTreeClassifier if classes else ConditionalTreeRegressor
    model = kind(alpha=1, max_depth=1, min_samples_leaf=1).fit(cells.to_frame("x"), y)
    g, h = (
        (pd.get_dummies(s) if expand else s.to_frame())[cells.notna()].to_numpy(float)
        for s, expand in ((cells, unordered), (y, classes))
    )
    assert model.tree_.table().p_value[0] == pytest.approx(papers_p_value(g, h))


def test_noise_is_split_about_as_often_as_alpha():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(100, 9))).add_prefix("x").assign(c=pd.Categorical(np.arange(100) % 8))
    splits = [
        ConditionalTreeRegressor(alpha=0.1).fit(x, rng.normal(size=100)).n_leaves_ > 1 for _ in range(200)
    ]
    assert 0.03 < np.mean(splits) < 0.15


def test_adjustment_counts_the_columns_that_vary():
    x, y = load_iris(return_X_y=True, as_frame=True)
    plain, adjusted = (
        ConditionalTreeClassifier(adjust=adjust).fit(x.assign(same=1), y).tree_.table().p_value[0]
        for adjust in (False, True)
    )
    assert adjusted / plain == pytest.approx(4)


def test_a_second_column_is_tried_if_the_first_has_no_large_enough_split():
    x = pd.DataFrame({"rare": np.arange(100) < 5, "half": np.arange(100) < 50}).astype(float)
    y = 10 * x.rare + 2 * x.half
    assert ConditionalTreeRegressor().fit(x, y).tree_.table().split[0] == "half"
    assert ConditionalTreeRegressor(split_tries=1).fit(x, y).n_leaves_ == 1


def test_surrogates_can_be_asked_for():
    x = pd.DataFrame({"a": np.arange(50.0), "b": np.arange(50.0) ** 3})
    new = pd.DataFrame({"a": [np.nan], "b": [8.0]})
    labels = [ConditionalTreeClassifier(max_surrogates=n).fit(x, x.a >= 20).predict(new)[0] for n in (0, 1)]
    assert labels == [True, False]


@pytest.mark.parametrize(
    "settings", [{"alpha": 5}, {"adjust": "no"}, {"split_tries": 0}, {"exact_levels": 99}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        ConditionalTreeClassifier(**settings).fit(*load_iris(return_X_y=True))
