import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import mixed_frame
from scipy.stats import spearmanr
from sklearn.linear_model import LinearRegression
from studies import quick_study, shared_study

from foldwise import InputError, explain
from foldwise.explain.importance import associations, correlated_sets
from foldwise.models import ForestClassifier, ForestRegressor
from foldwise.schema.schema import type_frame

RANGER = json.loads((Path(__file__).parents[1] / "fixtures/explain/ranger_importance.json").read_text())
SMALL_FOREST = {"learners": "forest", "grids": {"forest": {"n_estimators": [30]}}}


def by_column(importance):
    return importance.table().set_index("column")


def with_code(rows, seed):
    codes = np.random.default_rng([seed, 1]).integers(100, size=rows)
    return mixed_frame(rows=rows, seed=seed).assign(code=[f"c{code}" for code in codes])


def test_noise_of_100_levels_fools_impurity_but_not_held_out_rows():
    study = quick_study(with_code(600, 0), keep="code", **SMALL_FOREST)
    held_out = by_column(explain.study_importance(study))
    assert set(held_out.index) == {"age", "dose", "noise", "ward", "smoker", "code"}
    assert held_out.low["code"] < 0 < held_out.high["code"]
    assert held_out.index[0] == "age"
    assert held_out.low["age"] > 0
    impurity = by_column(explain.built_in_importance(study)).importance
    assert impurity["code"] > impurity["smoker"]
    assert impurity.sum() == pytest.approx(1)


def test_intervals_cover_a_known_importance_and_an_unused_column_has_none():
    rng, slopes = np.random.default_rng(0), np.array([2.0, 0.5, 0.0])
    model = LinearRegression().fit(np.eye(4, 3), [*slopes, 0])
    model.coef_ = slopes
    true = pd.Series(np.sqrt(1 + 2 * slopes**2) - 1, ["x0", "x1", "x2"])
    covered = []
    for seed in range(60):
        x = rng.normal(size=(150, 3))
        truth = x @ slopes + rng.normal(size=150)
        found = by_column(explain.permutation_importance(model, x, truth=truth, together=False, seed=seed))
        covered.append((found.low <= true[found.index]) & (true[found.index] <= found.high))
    assert pd.DataFrame(covered).mean().min() >= 0.9
    assert found.loc["x2", ["importance", "low", "high"]].tolist() == [0, 0, 0]


def test_copies_of_a_row_do_not_narrow_the_interval_once_they_are_grouped():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 2))
    y = x[:, 0] + rng.normal(size=60)
    model, rows = LinearRegression().fit(x, y), np.repeat(np.arange(60), 10)
    plain, grouped = (
        by_column(explain.permutation_importance(model, x[rows], truth=y[rows], group=group)).loc["x0"]
        for group in (None, rows)
    )
    assert grouped.high - grouped.low > 2 * (plain.high - plain.low)


def test_correlated_columns_are_also_shuffled_as_one():
    frame = mixed_frame(rows=400).assign(months=lambda f: 12 * f.age + np.arange(400) % 12)
    study = quick_study(frame, **SMALL_FOREST)
    found = by_column(explain.study_importance(study))
    assert found.members["age and months"] == ("age", "months")
    assert found.importance["age and months"] > max(found.importance["age"], found.importance["months"])
    stated = explain.study_importance(study, together={"habits": ["smoker", "dose"]}, metric="log_loss")
    assert by_column(stated).members["habits"] == ("smoker", "dose")
    assert stated.measure == "Rise in log-loss when shuffled"


def test_association_is_spearmans_for_numbers_and_sees_a_recoded_category():
    frame = mixed_frame(rows=1000, blanks=0).drop(columns="y")
    frame = frame.assign(older=frame.age + 20 * frame.noise, number=frame.ward.map(lambda ward: ord(ward[0])))
    table = type_frame(frame)[1]
    assert associations(table)[0, 5] == pytest.approx(spearmanr(frame.age, frame.older).statistic, abs=0.002)
    assert [[table.names[j] for j in found] for found in correlated_sets(table)] == [
        ["noise", "older"],
        ["ward", "number"],
    ]


def test_a_wide_table_is_shortlisted_without_the_rows_that_judge_it():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 400))).add_prefix("x").assign(y=rng.choice(["a", "b"], 150))
    found = explain.study_importance(quick_study(frame, learners="linear"), "linear")
    assert len(found.frame) == 40
    assert "1 fold" in found.basis
    assert (found.frame.low > 0).sum() <= 2


@pytest.mark.parametrize(("name", "forest"), [("label", ForestClassifier), ("amount", ForestRegressor)])
def test_out_of_bag_importance_agrees_with_rangers(name, forest):
    x, y, ranger = pd.DataFrame(RANGER["x"]), RANGER[name], pd.DataFrame(RANGER["importance"][name])
    runs = pd.DataFrame(
        [
            forest(RANGER["trees"], random_state=seed, n_jobs=1).fit(x, y).oob_importance(x, y)
            for seed in range(20)
        ]
    )
    assert ((runs.mean() - ranger["mean"]).abs() < ranger["sd"]).all()


def test_a_studys_out_of_bag_importance_is_the_estimators():
    frame = mixed_frame()
    x, study = frame.drop(columns="y"), quick_study(frame, **SMALL_FOREST)
    wanted = ForestClassifier(30, random_state=0).fit(x, frame.y).oob_importance(x, frame.y)
    found = by_column(explain.built_in_importance(study, out_of_bag=True)).importance
    np.testing.assert_allclose(found[wanted.index], wanted)


def test_bad_requests_are_named():
    study, frame = shared_study("binary", "linear"), mixed_frame()
    for options, message in [
        ({"truth": frame.y[:5]}, "5 values"),
        ({"truth": frame.y.replace("ill", "dead")}, "'dead'"),
        ({"truth": ["ill"] * len(frame)}, "one class"),
        ({"truth": frame.y, "metric": "rmse"}, "not a metric"),
        ({"truth": frame.y, "together": "yes"}, "together must be"),
        ({"truth": frame.y, "repeats": 0}, "at least 1"),
    ]:
        with pytest.raises(InputError, match=message):
            explain.permutation_importance(study.model, frame, **options)
    with pytest.raises(InputError, match="no learner 'forest'"):
        explain.study_importance(study, "forest")
    with pytest.raises(InputError, match="no such importance"):
        explain.built_in_importance(study, "linear")
