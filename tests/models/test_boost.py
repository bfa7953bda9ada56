"""Boosted symmetric trees, against a naive version."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from foldwise import InputError
from foldwise.core.table import Table
from foldwise.core.task import Outcome, Task
from foldwise.models import BoostClassifier, BoostRegressor
from foldwise.models.trees.bins import Bin
from foldwise.models.trees.boost import fitting
from foldwise.models.trees.boost.fitting import Settings, fit_boost


def binned(x, outcome):
    table = Table.of_numbers(x)
    return Bin().fit(table, outcome).transform(table)


def merit(leaves, gradients, weights):
    sums = np.array([np.bincount(leaves, weights * g) for g in gradients.T])
    return (sums**2 / (np.bincount(leaves, weights) + 1)).sum()


@pytest.mark.parametrize("loss", ["squared_error", "poisson", 2, 3])
@given(rows=st.integers(12, 90), columns=st.integers(1, 19), depth=st.integers(1, 4), seed=st.integers(0, 99))
def test_each_split_is_the_best_and_each_leaf_a_newton_step(loss, rows, columns, depth, seed):
    rng, n_classes = np.random.default_rng(seed), loss if isinstance(loss, int) else 0
    values, weights = rng.integers(7, size=(rows, columns)).astype(float), rng.integers(1, 4, rows) * 1.0
    y = np.arange(rows) % n_classes if n_classes else rng.gamma(3, size=rows)
    outcome = Outcome(y, Task.of(n_classes), weights)
    x = binned(values, outcome)
    settings = Settings(3, 0.3, depth, 1.0, 1.0, 0.0, "squared_error" if n_classes else loss)
    model = fit_boost(x, outcome, settings, seed)
    codes, targets = x.codes[:, model.sources], outcome.task.contrasts(y)
    scores, unit = np.tile(model.start, (rows, 1)), outcome.mean(y) if loss == "poisson" else model.scale
    for tree in range(3):
        means = softmax(scores, axis=1)[:, -targets.shape[1] :] if n_classes else model.link.inverse(scores)
        gradients = (targets - means) / unit
        curvature = means * (1 - means) if n_classes else means / unit if loss == "poisson" else means**0
        leaves = np.zeros(rows, int)
        for level in range(depth):
            splits = [leaves + (own > cut) * 2**level for own in codes.T for cut in range(own.max())]
            leaves = (
                leaves + (codes[:, model.columns[tree, level]] > model.thresholds[tree, level]) * 2**level
            )
            assert (
                merit(leaves, gradients, weights) >= max(merit(s, gradients, weights) for s in splits) - 1e-3
            )
        for k in range(targets.shape[1]):
            g, h = (np.bincount(leaves, weights * part[:, k], 2**depth) for part in (gradients, curvature))
            np.testing.assert_allclose(model.values[k, tree], 0.3 * np.clip(g / (h + 1), -4, 4), atol=1e-4)
        scores[:, -targets.shape[1] :] += model.scale * model.values[:, tree, leaves].T
    np.testing.assert_allclose(model.scores(x), model.link.inverse(scores), rtol=1e-5, atol=1e-6)


def test_shards_and_threads_change_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(900, 20))
    outcome = Outcome(values[:, 0] * values[:, 19] + rng.normal(size=900))
    x, settings = binned(values, outcome), Settings(10, 0.2, 3, 1.0, 1.0, 0.0)
    whole = fit_boost(x, outcome, settings, 0)
    monkeypatch.setattr(fitting, "_SHARD_ROWS", 200)
    np.testing.assert_allclose(fit_boost(x, outcome, settings, 0, 2).scores(x), whole.scores(x), atol=1e-5)
    one, three = (fit_boost(x, outcome, Settings(10), 0, jobs) for jobs in (1, 3))
    np.testing.assert_array_equal(one.values, three.values)


def test_a_noise_category_of_many_levels_gives_chance():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"code": pd.Categorical(rng.integers(1_000, size=8_000))})
    y = rng.integers(2, size=len(x))
    risks = BoostClassifier(200).fit(x[:3_000], y[:3_000]).predict_proba(x)[:, 1]
    assert roc_auc_score(y[3_000:], risks[3_000:]) == pytest.approx(0.5, abs=0.025)
    assert risks.std() < 0.06  # means that saw their own rows' labels would give 0.3


def test_a_category_of_many_levels_is_learned():
    rng = np.random.default_rng(0)
    codes = rng.integers(200, size=5_000)
    x, truth = pd.DataFrame({"code": pd.Categorical(codes)}), rng.normal(size=200)[codes]
    found = BoostRegressor(200).fit(x, truth + rng.normal(size=len(x))).predict(x)
    assert (found - truth).std() < 0.3


def test_missing_cells_are_told_from_both_ends():
    values = np.tile([1.0, 2, 3, np.nan], 50)[:, None]
    for y in ([0, 0, 1, 0], [0, 1, 1, 1]):
        model = BoostClassifier(40, max_depth=1, learning_rate=0.5).fit(values, np.tile(y, 50))
        assert model.predict(values[:4]).tolist() == y


def test_many_classes_share_each_tree():
    rng = np.random.default_rng(0)
    y = rng.integers(12, size=900)
    x = np.column_stack([y % 4, y // 4]) + rng.normal(0, 0.15, (900, 2))
    model = BoostClassifier(60, learning_rate=0.3).fit(x[:600], y[:600])
    assert model.trees_.columns.shape == (60, 6)
    assert model.score(x[600:], y[600:]) > 0.95


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_a_quantile_follows_the_spread(quantile):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 5, (6_000, 1))
    y = x[:, 0] * rng.exponential(size=len(x))
    found = BoostRegressor(300, max_depth=2, loss="quantile", quantile=quantile).fit(x, y).predict(x)
    assert np.median(found / x[:, 0]) == pytest.approx(np.quantile(y / x[:, 0], quantile), rel=0.08)
    for half in (x[:, 0] < 3, x[:, 0] >= 3):
        assert (y <= found)[half].mean() == pytest.approx(quantile, abs=0.02)


def test_a_target_that_is_never_negative_is_not_predicted_so():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2))
    y = np.maximum(x.sum(axis=1), 0) ** 3
    model = BoostRegressor(100, max_depth=1, learning_rate=0.5)
    assert model.fit(x, y).predict(x).min() == 0
    assert model.fit(x, y - 1e-9).predict(x).min() < -0.1


@pytest.mark.parametrize(
    "setting",
    [{"max_depth": 9}, {"learning_rate": 0}, {"loss": "huber"}, {"loss": "poisson"}, {"quantile": 1}],
)
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(InputError, match=r"must be|never negative"):
        BoostRegressor(**setting).fit(np.eye(4), [-1.0, 0, 1, 2])


@pytest.mark.parametrize(("field", "value"), [("columns", 9), ("sources", 9), ("values", np.nan)])
def test_trees_that_do_not_fit_together_are_refused(field, value):
    trees = BoostRegressor(2).fit(np.eye(4), [-1.0, 0, 1, 2]).trees_
    trees.check()
    with pytest.raises(ValueError, match=r"out of range|not finite"):
        replace(trees, **{field: np.full_like(getattr(trees, field), value)}).check()
