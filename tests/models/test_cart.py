"""CART's splits, pruning and controls, against naive versions."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

import foldwise
from foldwise.core.errors import InputError
from foldwise.models import CARTClassifier, CARTRegressor, entropy, gini, information_gain
from foldwise.models.trees.cart import summary as complexity

SEEDS = st.integers(0, 2**32 - 1)
STUMP = {"cp": -1, "cv": 0, "max_depth": 1, "min_samples_split": 2}


def mixed(task="binary", **shape):
    frame = mixed_frame(task, **shape)
    return frame.drop(columns="y"), frame.y


def naive_gain(cells, y, weights, criterion, least):
    """Try every cut of a number, or every subset of a category."""
    known = pd.notna(cells)
    cells, y, weights = np.asarray(cells[known]), y[known], weights[known]
    values = sorted(set(cells))
    if cells.dtype == float:
        sides = [cells <= value for value in values[:-1]]
    else:
        sides = [np.isin(cells, some) for k in range(1, len(values)) for some in combinations(values, k)]

    def gain(low):
        if criterion == "squared_error":
            parts = [
                np.cov(y[s], aweights=weights[s], ddof=0) * weights[s].sum() for s in (low, ~low, low | ~low)
            ]
            return parts[2] - parts[0] - parts[1]
        counts = [np.bincount(y[side], weights[side], y.max() + 1) for side in (low, ~low)]
        measure, unit = (gini, 1) if criterion == "gini" else (entropy, np.log(2))
        return information_gain(counts, measure) * weights.sum() * unit

    return max((gain(low) for low in sides if least <= low.sum() <= len(low) - least), default=0)


@given(SEEDS, st.sampled_from(["gini", "entropy", "squared_error"]), st.integers(2, 4), st.booleans())
def test_each_columns_split_is_the_best_there_is(seed, criterion, classes, weighted):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"n": rng.normal(size=40).round(1), "c": rng.choice(list("abcde"), 40)})
    x = x.mask(rng.random(x.shape) < 0.15)
    y = rng.permutation(np.arange(40) % classes)
    weights = rng.uniform(0.2, 3, 40) if weighted else np.ones(40)
    kind = CARTRegressor if criterion == "squared_error" else CARTClassifier
    for name, least in (("n", 6), ("c", 1)):
        found = (
            kind(criterion=criterion, min_samples_leaf=least, weights_as_rows=False, **STUMP)
            .fit(x, y, weights)
            .splits()
        )
        gain = found[found.column == name].improvement.sum()
        assert gain == pytest.approx(naive_gain(x[name], y, weights, criterion, least), abs=1e-9)


@given(SEEDS)
def test_pruning_is_the_exact_weakest_link(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(120, 1)).astype(np.float32), rng.normal(size=120)
    limits = {"min_samples_split": 6, "min_samples_leaf": 2, "max_depth": 30}
    path = DecisionTreeRegressor(**limits).cost_complexity_pruning_path(x, y)
    table = CARTRegressor(cp=0, cv=0, **limits).fit(x, y).cp_table_
    np.testing.assert_allclose(table.cp[::-1], path.ccp_alphas / y.var(), atol=1e-12)
    np.testing.assert_allclose(table.error[::-1], path.impurities / y.var())


@pytest.mark.parametrize(("kind", "task"), [(CARTClassifier, "many"), (CARTRegressor, "regression")])
def test_pruning_equals_fitting_at_that_cp(kind, task):
    x, y = mixed(task, rows=400)
    full = kind(cp=-1, cv=0).fit(x, y)
    for line in full.cp_table_.itertuples():
        pruned, direct = full.prune(line.cp), kind(cp=line.cp, cv=0).fit(x, y)
        assert pruned.n_leaves_ == line.splits + 1
        assert str(pruned.tree_) == str(direct.tree_)
        np.testing.assert_array_equal(pruned.predict(x), direct.predict(x))
        pd.testing.assert_frame_equal(pruned.cp_table_, direct.cp_table_)
    assert full.n_leaves_ == full.cp_table_.splits.max() + 1


@pytest.mark.parametrize("together", [1, 10**6])
def test_the_cross_validated_error_is_that_of_separate_fits(together, monkeypatch):
    monkeypatch.setattr(complexity, "_TOGETHER", together)
    x, y = mixed("regression", rows=200, blanks=0.2)
    table = CARTRegressor(cp=0.02, cv=KFold(3)).fit(x, y).cp_table_
    middles = [1e9, *np.sqrt(table.cp.to_numpy()[1:] * table.cp.to_numpy()[:-1])]
    errors = np.empty((len(table), len(y)))
    for train, test in KFold(3).split(x):
        full = CARTRegressor(cp=-1, cv=0).fit(x.iloc[train], y.iloc[train])
        for k, cp in enumerate(middles):
            pruned = full.prune(cp * y.var(ddof=0) / y.iloc[train].var(ddof=0))
            errors[k, test] = (pruned.predict(x.iloc[test]) - y.iloc[test]) ** 2 / y.var(ddof=0)
    np.testing.assert_allclose(table.cv_error, errors.mean(axis=1))
    np.testing.assert_allclose(table.cv_se, errors.std(axis=1) / np.sqrt(len(y)))


def test_pruning_by_least_error_and_by_one_standard_error():
    model = CARTRegressor(cp=0).fit(*mixed("regression", rows=600))
    table = model.cp_table_
    best = table.loc[table.cv_error.idxmin()]
    within = table[table.cv_error <= best.cv_error + best.cv_se].splits.min()
    assert within < best.splits < table.splits.max()
    assert (model.prune("min").n_leaves_, model.prune("1se").n_leaves_) == (best.splits + 1, within + 1)


def test_noise_is_pruned_to_its_root():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"n": rng.normal(size=400), "c": rng.integers(31, size=400)}).astype({"c": "category"})
    model = CARTClassifier().fit(x, rng.integers(2, size=400))
    assert model.n_leaves_ > 1 == model.prune().n_leaves_


def test_a_surrogate_stands_in_and_then_the_larger_branch():
    x = pd.DataFrame({"a": np.arange(50.0), "b": -np.arange(50.0)})
    model = CARTClassifier(cv=0).fit(x, x.a >= 20)
    new = pd.DataFrame({"a": np.nan, "b": [-3.0, -40.0, np.nan]})
    assert model.predict(new).tolist() == [False, True, True]
    assert model.splits().iloc[-1][["role", "condition", "adjusted"]].tolist() == [
        "surrogate",
        "b >= -19.5",
        1,
    ]


def test_hundreds_of_levels_and_many_classes_are_parted_well():
    rng = np.random.default_rng(0)
    level = rng.integers(400, size=8000)
    y = np.where(level % 2, rng.integers(0, 5, 8000), rng.integers(5, 40, 8000))
    x = pd.DataFrame({"code": pd.Categorical(level)})
    leaves = CARTClassifier(**STUMP).fit(x, y).apply(x)
    assert pd.crosstab(leaves, level % 2).min().tolist() == [0, 0]


def test_the_fast_subset_search_comes_close_to_the_full_one():
    shortfalls = []
    for rng in map(np.random.default_rng, range(20)):
        x, y = pd.DataFrame({"c": pd.Categorical(rng.integers(12, size=300))}), rng.integers(5, size=300)
        fast, full = (CARTClassifier(exact_levels=n, **STUMP).fit(x, y).importances_["c"] for n in (0, 12))
        shortfalls.append(1 - fast / full)
    assert -1e-9 < min(shortfalls) <= np.mean(shortfalls) < 0.01


@given(SEEDS)
def test_whole_weights_are_repeated_rows(seed):
    x, y = mixed("many", rows=60, seed=seed, blanks=0.15)
    weights = np.random.default_rng(seed).integers(0, 4, 60)
    rows = np.repeat(np.arange(60), weights)
    x = x.astype({"ward": "category", "smoker": "category"})
    weighted, repeated = (
        CARTClassifier(cv=0).fit(x, y, weights),
        CARTClassifier(cv=0).fit(x.iloc[rows], y[rows]),
    )
    np.testing.assert_allclose(weighted.predict_proba(x.iloc[rows]), repeated.predict_proba(x.iloc[rows]))


def test_the_scale_of_weights_changes_nothing_unless_they_count_as_rows():
    x, y = mixed()
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    small, large = (CARTClassifier(weights_as_rows=False).fit(x, y, weights * scale) for scale in (1e-6, 1e6))
    pd.testing.assert_frame_equal(small.cp_table_, large.cp_table_)


def test_costs_move_the_label_and_priors_the_shares():
    x, y = np.zeros((40, 1)), ["sick"] * 10 + ["well"] * 30
    costly = CARTClassifier(costs={"actual": {"sick": {"well": 4}}}).fit(x, y)
    assert costly.predict(x)[0] == "sick"
    assert costly.predict_proba(x)[0].tolist() == [0.25, 0.75]
    assert costly.cp_table_.cv_error[0] == pytest.approx(1)
    assert CARTClassifier(costs={"predicted": {"sick": {"well": 4}}}).fit(x, y).predict(x)[0] == "well"
    tilted = CARTClassifier(priors={"well": 0.4, "sick": 0.6}).fit(x, y)
    np.testing.assert_allclose(tilted.predict_proba(x)[0], [0.6, 0.4])


def test_balanced_priors_find_a_rare_class():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    y = rng.random(2000) < np.where(x[:, 0] > 1, 0.15, 0.005)
    assert CARTClassifier().fit(x, y).n_leaves_ == 1
    assert CARTClassifier(priors="balanced").fit(x, y).prune().predict([[0], [1.5]]).tolist() == [False, True]


def test_a_large_offset_in_the_target_changes_no_split():
    x, y = mixed("regression")
    near, far = (CARTRegressor(cv=0).fit(x, y.round(2) + offset).tree_.table() for offset in (0, 1e9))
    assert near.condition.tolist() == far.condition.tolist()


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_nothing_to_split_gives_a_root(rows):
    x = pd.DataFrame({"blank": np.nan, "same": 1.0, "level": "a"}, index=range(rows))
    for y in (np.arange(rows), np.full(rows, 0.1)):
        model = CARTRegressor(cp=-1, min_samples_split=1).fit(x, y).prune()
        assert model.n_leaves_ == 1
        assert model.predict(x)[0] == pytest.approx(y.mean())
        assert not model.feature_importances_.any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cp": "small"}, "cp must be a number"),
        ({"cp": np.nan}, "cp must be a number"),
        ({"cv": "10"}, "a number of folds"),
        ({"cv": 1}, "at least 2; got 1"),
        ({"criterion": "squared_error"}, "'gini' or 'entropy'"),
        ({"min_samples_leaf": 0.1}, "min_samples_leaf must be a whole number"),
        ({"priors": [0.5, 0.6]}, "add up to 1"),
        ({"priors": {"ill": 0.5, "fine": 0.5}}, "'ill', 'well'"),
        ({"costs": [[0, 1], [4, 0]]}, "which class is actual"),
        ({"costs": {"actual": {"ill": {"well": 0}}}}, "no mistake on 'ill'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        CARTClassifier(**settings).fit(*mixed())


@pytest.mark.parametrize(("rule", "message"), [("1se", "needs cross-validation"), ("best", "got 'best'")])
def test_a_pruning_rule_that_cannot_be_followed_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        CARTClassifier(cv=0).fit(*mixed()).prune(rule)


def test_a_study_tries_a_tree_without_a_category_of_thin_levels():
    frame = mixed_frame(rows=300)
    frame.insert(0, "code", pd.Categorical(np.random.default_rng(0).integers(100, size=300)))
    assert CARTClassifier(cv=0).fit(frame.drop(columns="y"), frame.y).importances_.index[0] == "code"
    study = foldwise.compare(frame, "y", learners=["cart"], keep="code", repeats=1, jobs=1)
    assert study.models["cart"].readable.n_leaves > 1
    assert "code" not in study.models["cart"].readable.table().split.tolist()


def test_a_studys_tree_is_the_estimators():
    frame = mixed_frame(rows=200)
    study = foldwise.compare(frame, "y", learners=["cart"], grids={"cart": {"cp": 0.02}}, repeats=1, jobs=1)
    alone = CARTClassifier(cp=0.02).fit(frame.drop(columns="y"), frame.y)
    expected, found = alone.tree_.table(), study.models["cart"].readable.table()
    tied = expected.share_ill == 0.5  # a study calls that positive
    pd.testing.assert_frame_equal(found[expected.columns][~tied], expected[~tied])
