"""The forest, against scikit-learn and against naive versions of its kernels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split

from foldwise import InputError
from foldwise.core.table import Table
from foldwise.core.task import Outcome, Task
from foldwise.models import ForestClassifier, ForestRegressor
from foldwise.models.trees.bins import MISSING, Bin
from foldwise.models.trees.forest.growth import Grower
from foldwise.models.trees.structure import LEAF, UNKNOWN


def naive_outputs(trees, root, codes):
    for row in codes:
        node = root
        while (column := trees.feature[node]) != LEAF:
            value = trees.tables[trees.table[node] + row[column]] if trees.widths[column] else row[column]
            blank = value in (MISSING, UNKNOWN)
            node = trees.child[node] + (trees.missing[node] if blank else value > trees.threshold[node])
        yield trees.outputs[trees.output[node]]


def impurity(targets):
    return ((targets - targets.mean(axis=0)) ** 2).sum()


def node_rows(trees, codes):
    """Yield each split of a single tree on numbers, with the rows that reach it and those that go left."""
    waiting = [(0, np.arange(len(codes)))]
    while waiting:
        node, rows = waiting.pop()
        if trees.feature[node] != LEAF:
            values = codes[rows, trees.feature[node]]
            left = np.where(values == MISSING, trees.missing[node] == 0, values <= trees.threshold[node])
            yield node, rows, left
            waiting += [(trees.child[node], rows[left]), (trees.child[node] + 1, rows[~left])]


@given(
    seed=st.integers(0, 10**6),
    n_classes=st.sampled_from([0, 2, 3, 70]),
    shape=st.sampled_from([(12, 1), (40, 5), (90, 3), (300, 2)]),
    values=st.sampled_from([2, 9, 1000]),
    least=st.sampled_from([1, 4]),
    splitter=st.sampled_from(["best", "random"]),
)
def test_splits_are_the_best_and_their_gains_are_true(seed, n_classes, shape, values, least, splitter):
    rng = np.random.default_rng(seed)
    blank = rng.random(shape) < rng.choice([0, 0, 0.3], shape[1])
    x = np.where(blank, np.nan, rng.integers(0, values, shape))
    y = np.arange(len(x)) % min(n_classes, len(x) // 3) if n_classes else rng.normal(size=len(x))
    kind = ForestClassifier if n_classes else ForestRegressor
    settings = {"max_depth": 2, "min_samples_split": 2, "min_samples_leaf": least, "splitter": splitter}
    model = kind(1, max_features=None, bootstrap=False, random_state=seed, **settings).fit(x, y)
    codes, targets = (
        model.bins_.transform(Table.of_numbers(x)).codes,
        Outcome(y, Task.of(n_classes)).targets(),
    )

    def fall(rows, left):
        allowed = least <= left.sum() <= len(rows) - least
        parts = impurity(targets[rows[left]]) + impurity(targets[rows[~left]]) if allowed else np.inf
        return impurity(targets[rows]) - parts

    total = 0
    for _, rows, left in node_rows(model.forest_.trees, codes):
        total += fall(rows, left)
        if splitter == "best":
            cuts = [(v <= cut, v == MISSING) for v in codes[rows].T for cut in np.unique(v)]
            best = max(fall(rows, side) for low, gaps in cuts for side in (low, low | gaps))
            assert fall(rows, left) == pytest.approx(best, abs=1e-9)
    assert model.forest_.impurity_importance.sum() == pytest.approx(total, abs=1e-9)


def test_a_cut_lies_midway_between_the_nodes_own_rows():
    x = np.column_stack([np.arange(200.0), np.arange(200) % 20 > 0])
    y = np.where(x[:, 1], 100, x[:, 0] >= 100)  # the ten rows that stand apart change between 80 and 100
    model = ForestRegressor(1, max_features=None, bootstrap=False).fit(x, y)
    assert model.predict(np.array([[89.0, 0], [91, 0]])).round(9).tolist() == [0, 1]


@given(st.integers(0, 10**6), st.sampled_from([3, 200, 700]), st.sampled_from("CF"))
def test_a_code_counts_the_edges_below(seed, rows, order):
    x = np.random.default_rng(seed).standard_cauchy((rows, 3)).round(2)
    bins = Bin().fit(Table.of_numbers(x), Outcome(x[:, 0]))
    new = np.vstack([x, np.where(np.isinf(bins.edges.T), np.nan, bins.edges.T), [-1e308, 0, 1e308]])
    expected = np.column_stack([np.searchsorted(bins.edges[j], new[:, j]) for j in range(3)])
    codes = bins.transform(Table(Table.of_numbers(x).columns, np.asarray(new, order=order))).codes
    np.testing.assert_array_equal(codes, np.where(np.isnan(new), MISSING, expected))


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("task", ["binary", "many", "regression"])
def test_packed_prediction_and_out_of_bag_error_match_naive_ones(task, splitter):
    frame = mixed_frame(task, blanks=0.15)
    x, y = frame.drop(columns="y"), frame.y
    kind = ForestRegressor if task == "regression" else ForestClassifier
    model = kind(7, splitter=splitter, random_state=0).fit(x, y)
    grower = Grower(
        model.bins_.transform(model.schema_.encode(x)), model._outcome(y, None), model._settings, 0
    )
    trees = model.forest_.trees
    trees.check()
    each = np.array([list(naive_outputs(trees, root, grower.x.codes)) for root in trees.roots])
    np.testing.assert_allclose(model.forest_.means(grower.x), each.mean(axis=0))
    left_out = grower.bags(slice(None)) == 0
    seen = left_out.any(axis=0)
    votes = (each * left_out[:, :, None]).sum(axis=0)[seen] / left_out.sum(axis=0)[seen, None]
    truth = grower.outcome.y[seen]
    losses = (votes[:, 0] - truth) ** 2 if task == "regression" else votes.argmax(axis=1) != truth
    assert model.oob_error_ == pytest.approx(losses.mean())


def test_it_is_as_accurate_as_scikit_learn():
    cases = [
        (ForestClassifier, RandomForestClassifier, load_digits(return_X_y=True)),
        (ForestRegressor, RandomForestRegressor, make_friedman1(1500, random_state=0)),
    ]
    for ours, theirs, (x, y) in cases:
        x, new, y, truth = train_test_split(x, y, random_state=0)
        settings = {"n_estimators": 50, "max_features": 0.3, "min_samples_split": 2, "random_state": 0}
        scores = [kind(**settings).fit(x, y).score(new, truth) for kind in (ours, theirs)]
        assert scores[0] > scores[1] - 0.015


def test_bins_keep_a_long_tail_apart():
    x = np.random.default_rng(0).lognormal(0, 1.5, (20_000, 1))
    table = Table.of_numbers(x)
    codes = Bin().fit(table, Outcome(x[:, 0])).transform(table).codes[:, 0]
    lost = x[:, 0] - pd.Series(x[:, 0]).groupby(codes).transform("mean")
    assert lost.var() < 1e-3 * x.var()
    assert len(set(codes)) > 240


def test_a_category_of_noise_does_not_flatter_or_swamp():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"dose": rng.normal(size=2000), "code": rng.integers(400, size=2000).astype(str)})
    x["code"] = "c" + x.code
    y = x.dose + rng.normal(size=2000) > 0
    model = ForestClassifier(60, min_samples_split=20, random_state=0).fit(x[:1000], y[:1000])
    error = 1 - model.score(x[1000:], y[1000:])
    assert error < 0.31
    assert model.oob_error_ > error - 0.05
    importance = model.oob_importance(x[:1000], y[:1000])
    assert abs(importance["code"]) < 0.01 < 0.1 < importance["dose"]


def test_threads_and_row_order_change_nothing():
    x, y = make_friedman1(3000, random_state=0)
    one = ForestRegressor(50, n_jobs=1, random_state=0).fit(x, y)
    two = ForestRegressor(50, n_jobs=2, random_state=0).fit(x[::-1], y[::-1])
    np.testing.assert_array_equal(one.predict(x), two.predict(x))
    np.testing.assert_array_equal(one.oob_curve_, two.oob_curve_)


@pytest.mark.parametrize("bootstrap", [True, False])
def test_weights_shift_the_shares(bootstrap):
    y = np.arange(1000) % 2
    model = ForestClassifier(50, bootstrap=bootstrap, random_state=0).fit(
        np.ones((1000, 1)), y, 0.1 + 0.2 * y
    )
    assert model.predict_proba([[1.0]])[0, 1] == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize(
    "bad", [{"n_estimators": 0}, {"max_features": "all"}, {"splitter": "x"}, {"max_samples": 2}]
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        ForestClassifier(**bad).fit([[0], [1]], [0, 1])
