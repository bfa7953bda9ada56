"""Descending a tree, and reading it as text, a table, rules and paths."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame

from foldwise import models
from foldwise.core.errors import InputError
from foldwise.models.trees.descent import end_nodes, row_outputs
from foldwise.models.trees.predictor import TreePredictor
from foldwise.models.trees.structure import SPREAD, STOP, UNKNOWN, Detail, Trees


def three_ways(missing):
    """A root that parts three levels of four, with weights 1, 1 and 2; then a second tree that is a leaf."""
    whole = [np.array(a, np.int32) for a in ([4], [0, 4], [0, -1, -1, -1, -1], [0] * 5, [1, 0, 0, 0, 0])]
    widths, roots, feature, table, child = whole
    detail = Detail(3 * child, np.array([4.0, 1, 1, 2, 4]), np.zeros(5), table)
    outputs, tables = np.array([[-1.0], [10], [20], [40], [7]]), np.array([0, 1, 2, UNKNOWN], np.int32)
    tests = feature, np.full(5, np.nan), table, child, np.full(5, missing, np.int16)
    return Trees(widths, roots, *tests, np.arange(5, dtype=np.int32), tables, outputs, detail)


@pytest.mark.parametrize(("missing", "node", "output"), [(SPREAD, 0, 27.5), (STOP, 0, -1), (1, 2, 20)])
def test_a_missing_value_and_an_unknown_level_follow_the_nodes_rule(missing, node, output):
    trees, values = three_ways(missing), np.array([[0], [2], [3], [np.nan]])
    trees.check()
    assert end_nodes(trees, values).tolist() == [1, 3, node, node]
    assert row_outputs(trees, values)[:, 0].tolist() == [10, 40, output, output]
    assert row_outputs(trees, values, tree=1)[:, 0].tolist() == [7] * 4


def test_what_does_not_suit_the_tree_is_refused():
    with pytest.raises(ValueError, match="do not suit"):
        end_nodes(three_ways(STOP), np.zeros((2, 3)))
    with pytest.raises(ValueError, match="no detail"):
        TreePredictor(replace(three_ways(0), detail=None)).check()


NUMBERS = st.floats(-1e300, 1e300) | st.integers(-3000, 3000).map(lambda n: n / 100)


@pytest.mark.parametrize("kind", [models.CARTClassifier, models.ConditionalTreeClassifier])
@pytest.mark.parametrize("pair", [(1700000000, 1700000030), (0, 1e-7), (0.1, 0.2), (1, np.nextafter(1, 2))])
def test_close_values_split(kind, pair):
    x, y = np.repeat(pair, 15)[:, None], np.repeat([0, 1], 15)
    assert (kind().fit(x, y).predict(x) == y).all()


@given(st.lists(NUMBERS, min_size=2, max_size=2, unique=True).map(sorted))
def test_a_printed_threshold_reproduces_the_predictions(pair):
    model = models.CARTClassifier(cv=0).fit(np.repeat(pair, 15)[:, None], np.repeat([0, 1], 15))
    _, sign, text = model.tree_.table().condition[1].split()
    cut = float(text)
    probes = np.array([*pair, cut, np.nextafter(cut, -np.inf), np.nextafter(cut, np.inf)])
    low = probes < cut if sign == "<" else probes <= cut
    assert low[:2].tolist() == [True, False]
    assert (model.predict(probes[:, None]) == ~low).all()


def test_decimals_give_short_thresholds():
    rng = np.random.default_rng(0)
    tree = (
        models.CARTRegressor(cp=0, cv=0).fit(rng.normal(size=(600, 2)).round(2), rng.normal(size=600)).tree_
    )
    for text in (*tree.table().condition, *tree.rules().table().conditions):
        assert not re.search(r"\.\d{4}|e-", text)


@pytest.fixture(scope="module", params=["CARTClassifier", "ConditionalTreeClassifier", "CARTRegressor"])
def fitted(request):
    frame = mixed_frame("many" if "Classifier" in request.param else "regression", rows=500)
    x = frame.drop(columns="y")
    return getattr(models, request.param)().fit(x, frame.y), x


def test_the_table_adds_up(fitted):
    model, x = fitted
    table = model.tree_.table().set_index("node")
    assert table.leaf.sum() == model.n_leaves_ == model.tree_.n_leaves
    assert table.rows[table.leaf].sum() == len(x)
    assert table.groupby("parent").rows.sum().drop(-1).to_dict() == table.rows[~table.leaf].to_dict()
    assert (table.prediction[model.apply(x)] == model.predict(x)).all()
    assert len(str(model.tree_).splitlines()) == len(table) + 1


def test_a_row_meets_at_most_one_rule_and_gets_the_trees_prediction(fitted):
    model, x = fitted
    fired = model.tree_.rules().fired(x)
    assert fired.row.tolist() == list(range(len(x)))
    met = fired.rule != "default"
    assert met[x.notna().all(axis=1)].all()
    assert (fired.prediction[met] == model.predict(x)[met]).all()


def test_a_path_runs_from_the_root_to_the_rows_node(fitted):
    model, x = fitted
    for row in (
        x.iloc[3],
        x.iloc[[3]],
        x.iloc[3].to_dict(),
        x.iloc[3].tolist(),
        model.schema_.encode(x[3:4]),
    ):
        path = model.tree_.path(row)
        assert path.parent.tolist() == [-1, *path.node[:-1]]
        assert path.node.iloc[-1] == model.apply(x)[3]
        assert path.value[0] == x[path.split[0]][3]


def test_a_path_says_what_stood_in_and_what_it_lacks():
    x = pd.DataFrame({"a": np.arange(50.0), "b": -np.arange(50.0)})
    tree = models.CARTClassifier().fit(x, x.a >= 20).tree_
    assert tree.path({"a": None, "b": -3}).note[0] == "missing: b stands in"
    assert tree.path({"a": None}).note[0] == "missing: takes the default branch"
    for row, message in (({"b": 1}, "no column 'a'"), (x, "one row; got 50"), ([1], "needs 2 values")):
        with pytest.raises(InputError, match=message):
            tree.path(row)


def test_a_tree_prints_in_the_users_words():
    grade = pd.Categorical(["low"] * 12 + ["high"] * 12, ["low", "mid", "high"], ordered=True)
    y = ["None"] * 12 + ["late stage"] * 11 + ["None"]
    assert str(models.CARTClassifier().fit(pd.DataFrame({"age_<30": grade}), y)).splitlines() == [
        "CARTClassifier()",
        "A tree with 2 leaves, marked *.",
        "0) all rows: None [24 rows, 11 wrong; 54.2% None, 45.8% late stage]",
        "|  1) age_<30 in {low, mid}: None [12 rows, 0 wrong; 100.0% None, 0.0% late stage] *",
        "|  2) age_<30 = high: late stage [12 rows, 1 wrong; 8.3% None, 91.7% late stage] *",
    ]


def test_impurities_and_gains_of_quinlans_weather_table():
    outlook = [[2, 3], [4, 0], [3, 2]]
    assert models.entropy([9, 5]) == pytest.approx(0.940, abs=1e-3)
    assert models.gini([9, 5]) == pytest.approx(90 / 196)
    assert models.misclassification_error([9, 5]) == pytest.approx(5 / 14)
    assert models.information_gain(outlook) == pytest.approx(0.247, abs=1e-3)
    assert models.gain_ratio(outlook) == pytest.approx(0.156, abs=1e-3)
    assert models.gain_ratio([[9, 5], [0, 0]]) == 0


def test_a_split_can_purify_a_branch_and_mend_no_error():
    branches = [[200, 0], [200, 200]]
    assert models.information_gain(branches, models.misclassification_error) == pytest.approx(0)
    assert models.information_gain(branches, models.gini) == pytest.approx(1 / 9)


@pytest.mark.parametrize("counts", [[], [0, 0], [1, -1], [np.nan, 1], ["a", "b"], [[1, 2]]])
def test_bad_counts_are_refused(counts):
    with pytest.raises(InputError):
        models.entropy(counts)
