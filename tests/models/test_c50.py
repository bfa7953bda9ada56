"""C5.0, against R's C50 and against slow versions of its steps."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame
from scipy.special import xlogy
from sklearn import datasets

from foldwise.core.errors import InputError
from foldwise.core.table import Table
from foldwise.core.task import Outcome, Task
from foldwise.models import C50Classifier
from foldwise.models.trees.c50.fitting import Settings, tree_builder
from foldwise.models.trees.c50.pruning import pessimistic_errors
from foldwise.models.trees.c50.rules import drafts

REFERENCE = json.loads((Path(__file__).parents[1] / "fixtures" / "rules" / "c50.json").read_text())
MODES = [{}, {"rules": True}, {"trials": 10}, {"trials": 3, "rules": True}]


def rows_and_labels(task="binary", **options):
    frame = mixed_frame(task, **options)
    return frame.drop(columns="y"), frame.y


@pytest.mark.parametrize("mode", ["tree", "rules"])
@pytest.mark.parametrize("name", REFERENCE)
def test_it_agrees_with_r(name, mode):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    model, expected = C50Classifier(rules=mode == "rules").fit(x, y), REFERENCE[name][mode]
    assert (model.predict(x) == np.array(list(expected["labels"]), int)).mean() > 0.98
    assert model.n_rules_ == pytest.approx(expected["size"], rel=0.3)


def test_pessimistic_errors_are_those_of_quinlans_book():
    weight = np.array([6.0, 9, 1, 16])
    rates = pessimistic_errors(weight, np.array([0.0, 0, 0, 1]), 0.25) / weight
    np.testing.assert_allclose(rates, [0.206, 0.143, 0.750, 0.157], atol=0.003)


def information(y, weights):
    counts = np.bincount(y, weights)
    return xlogy(counts.sum(), counts.sum()) - xlogy(counts, counts).sum()


def naive_test(x, y, weights, n_classes):
    """Try every cut of one numeric column. Return its gain, its gain ratio and the value below the cut."""
    known = ~np.isnan(x)
    missing, x, y, weights = weights[~known].sum(), x[known], y[known], weights[known]
    cuts, least = np.unique(x)[:-1], max(2, min(25, 0.1 * weights.sum() / n_classes))
    best = (0.0, 0.0, np.nan)
    for cut in cuts:
        sides = [x <= cut, x > cut]
        sizes = [weights[side].sum() for side in sides]
        gain = information(y, weights) - sum(information(y[s], weights[s]) for s in sides) - np.log(len(cuts))
        if min(sizes) >= least and gain > best[0] + 1e-7:
            best = gain, gain / information(np.arange(3), np.array([*sizes, missing])), cut
    return best


@given(st.integers(0, 10**6), st.sampled_from([2, 3, 12]))
def test_each_test_is_the_one_that_a_full_search_finds(seed, n_classes):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(90, 3)).round(1 + seed % 3)
    y = np.digitize(x[:, 0] + x[:, 1] + rng.normal(0, 0.4, 90), np.linspace(-2, 2, n_classes + 1)[1:-1])
    x[rng.random(x.shape) < 0.1] = np.nan
    weights = rng.uniform(0.5, 2, 90)
    work = tree_builder(Table.of_numbers(x), Outcome(y, Task.of(n_classes), weights), Settings())
    nodes, node = work.grow(Settings()), 0
    for branch in (seed % 2, 0):
        np.testing.assert_allclose(nodes.counts[node], np.bincount(y, weights, n_classes))
        gains, ratios, cuts = np.array([naive_test(column, y, weights, n_classes) for column in x.T]).T
        if not gains.any():
            assert nodes.feature[node] == -1
            return
        j = np.where(gains >= gains[gains > 0].mean() - 1e-9, ratios, 0).argmax()
        assert nodes.feature[node] == j
        np.testing.assert_array_equal(x[:, j] <= nodes.threshold[node], x[:, j] <= cuts[j])
        taken, known = (x[:, j] > cuts[j]) if branch else (x[:, j] <= cuts[j]), ~np.isnan(x[:, j])
        weights = weights * np.where(known, taken, weights[taken].sum() / weights[known].sum())
        x, y, weights, node = x[weights > 0], y[weights > 0], weights[weights > 0], nodes.child[node] + branch


def test_no_condition_of_a_rule_can_be_dropped_with_gain():
    x, y = datasets.make_classification(333, 6, n_informative=4, flip_y=0.1, random_state=0)
    work = tree_builder(Table.of_numbers(x), Outcome(y, Task.of(2)), Settings())
    tree = work.tree(work.grow(Settings()), Settings())
    trees, parents = tree.trees, tree.parents()

    def covered(nodes):
        above = [x[:, trees.feature[p]] > trees.threshold[p] for p in parents[nodes]]
        return np.all([a == n - trees.child[parents[n]] for a, n in zip(above, nodes, strict=True)], axis=0)

    def error_rate(nodes, label):
        return ((y[covered(nodes)] != label).sum() + 1) / (covered(nodes).sum() + 2)

    rules = drafts(tree, work.cases, work.costs.loss)
    assert len(rules) > 3
    for nodes, label, rows in rules:
        np.testing.assert_array_equal(rows, np.flatnonzero(covered(nodes)))
        for node in nodes[: len(nodes) * (len(nodes) > 1)]:
            assert error_rate([n for n in nodes if n != node], label) > error_rate(nodes, label)


@pytest.mark.parametrize(("levels", "classes"), [(9, 3), (600, 3), (400, 40)])
def test_levels_of_one_class_share_a_branch(levels, classes):
    codes = np.tile(np.arange(levels), 8)
    x = pd.DataFrame({"code": [f"level {code}" for code in codes]})
    model = C50Classifier().fit(x, codes % classes)
    assert (model.n_leaves_, model.tree_.depth, model.score(x, codes % classes)) == (classes, 1, 1.0)


def test_an_identifier_is_not_split_on():
    x, y = rows_and_labels(rows=300)
    x["id"] = [f"person {row}" for row in range(300)]
    assert C50Classifier(trials=3).fit(x, y).attribute_usage(x)["id"] == 0


def test_a_missing_value_goes_down_every_branch():
    x = np.repeat([0.0, 1.0, np.nan], [30, 10, 8])[:, None]
    model = C50Classifier().fit(x, np.repeat([0, 1, 0], [30, 10, 8]))
    assert model.tree_.table().rows.tolist() == [48, 36, 12]
    low, high, missing = model.predict_proba([[0.0], [1.0], [np.nan]])
    np.testing.assert_allclose(missing, 0.75 * low + 0.25 * high)


def test_a_large_table_with_many_blanks_keeps_its_weight():
    x, y = datasets.make_classification(6000, 6, n_informative=4, random_state=0)
    x[np.random.default_rng(0).random(x.shape) < 0.4] = np.nan
    model = C50Classifier().fit(x, y)
    nodes = model.tree_.table()
    assert nodes.rows[nodes.leaf].sum() == pytest.approx(6000, rel=0.01)
    assert model.score(x, y) > 0.7


def test_stricter_settings_give_smaller_trees():
    x, y = rows_and_labels("many", rows=900)
    loose = {"confidence_factor": 0.6, "global_pruning": False}
    largest = C50Classifier(**loose).fit(x, y).n_leaves_
    for stricter in ({"confidence_factor": 0.01}, {"global_pruning": True}, {"min_cases": 30}):
        assert C50Classifier(**loose | stricter).fit(x, y).n_leaves_ < largest


@pytest.mark.parametrize("mode", MODES)
def test_costs_cut_the_dear_mistake_and_shape_the_model(mode):
    (x, y), (new, truth) = rows_and_labels(rows=600), rows_and_labels(rows=2000, seed=1)
    plain = C50Classifier(**mode).fit(x, y)
    wary = C50Classifier(**mode, costs={"actual": {"ill": {"well": 4}}}).fit(x, y)
    before, after = (((model.predict(new) == "well") & (truth == "ill")).sum() for model in (plain, wary))
    assert after < before * 2 / 3
    assert set(wary.rules_.table().conditions) != set(plain.rules_.table().conditions)


def test_a_cost_matrix_means_the_same_either_way_round_and_must_be_labelled():
    x, y = rows_and_labels()
    costs = pd.DataFrame([[0, 4], [1, 0]], ["ill", "well"], ["ill", "well"])
    with pytest.raises(InputError, match="which class is actual"):
        C50Classifier(costs=costs).fit(x, y)
    costs = costs.rename_axis(index="actual", columns="predicted")
    one, other = (C50Classifier(costs=matrix).fit(x, y).tree_ for matrix in (costs, costs.T))
    assert str(one) == str(other)
    assert one.table().rows[0] == pytest.approx(len(x))


def test_boosting_helps_and_stops_when_there_is_nothing_to_learn():
    x, y = datasets.make_classification(2500, 8, n_informative=6, random_state=0)
    alone, boosted = (C50Classifier(trials=trials).fit(x[:500], y[:500]) for trials in (1, 10))
    assert boosted.score(x[500:], y[500:]) > alone.score(x[500:], y[500:]) + 0.02
    assert boosted.tree_.table().trial.max() == len(boosted.tree_) == boosted.n_trials_ == 10
    assert C50Classifier(trials=10).fit(y[:, None], y).n_trials_ == 1
    assert C50Classifier(trials=10).fit(np.zeros((40, 1)), [0, 1] * 20).n_trials_ == 1


def test_winnowing_sets_noise_aside():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 40))
    y = x[:, 0] + rng.normal(0, 0.8, 800) > 0
    plain, winnowed = (C50Classifier(winnow=w, trials=5).fit(x, y).attribute_usage(x) for w in (False, True))
    assert winnowed["x0"] == 1
    assert (winnowed > 0).sum() < (plain > 0).sum() / 2


def test_usage_is_the_share_of_rows_that_reach_a_test():
    x, y = datasets.load_iris(return_X_y=True, as_frame=True)
    model = C50Classifier().fit(x, y)
    nodes = model.tree_.table()
    reached = nodes[~nodes.leaf].groupby("split").rows.max().reindex(x.columns, fill_value=0)
    assert model.attribute_usage(x).to_dict() == pytest.approx((reached / 150).to_dict())


@pytest.mark.parametrize("bad", [{"trials": 0}, {"min_cases": 1.5}, {"confidence_factor": 25}])
def test_a_bad_setting_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        C50Classifier(**bad).fit(*rows_and_labels())
