"""RIPPER and OneR, and how all the rule learners take weights."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame
from sklearn.base import clone

from foldwise.core.errors import InputError
from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome, Task
from foldwise.models import C50Classifier, OneRClassifier, RipperClassifier
from foldwise.models.rules.cases import Cases
from foldwise.models.rules.growing import Sorted, grow_rule
from foldwise.models.rules.oner import fit_oner
from foldwise.models.rules.ripper import fit_ripper
from foldwise.models.trees.c50.fitting import Settings, fit_c50, tree_builder

EVERY_LEARNER = [
    RipperClassifier(),
    OneRClassifier(),
    C50Classifier(winnow=True),
    C50Classifier(rules=True),
    C50Classifier(trials=4),
]


@given(st.integers(0, 10**6))
def test_a_rule_starts_with_the_condition_of_most_gain(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=60).round(1), rng.integers(4, size=60)])
    x[rng.random(x.shape) < 0.15] = np.nan
    signed = rng.uniform(0.5, 2, 60) * rng.choice([-1, 0, 1], 60)

    def gain(covered):
        hits, weight = signed[covered].clip(0).sum(), abs(signed[covered]).sum()
        before = (signed.clip(0).sum() + 1) / (abs(signed).sum() + 1)
        return hits * np.log((hits + 1) / (weight + 1) / before) * (hits >= 2)

    tests = [*np.isnan(x.T), *(x[:, 1] == level for level in range(4))]
    tests += [side for cut in x[:, 0] for side in (x[:, 0] <= cut, x[:, 0] > cut)]
    table = Table((Column("number"), Column("level", "categorical", tuple("abcd"))), np.asfortranarray(x))
    data = Sorted.of(Cases.of(table, Outcome((signed > 0).astype(int), Task.of(2))))
    j, low, high = grow_rule(data, signed, 2)[0]
    column = data.columns[int(j)]
    assert gain((low < column) & (column <= high)) == pytest.approx(max(map(gain, tests)))


def test_ripper_recovers_planted_rules_through_noise():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.integers(10, size=(3000, 3)), columns=["a", "b", "spare"], dtype=float)
    x = x.assign(ward=rng.choice(list("pqrst"), 3000), test=np.where(rng.random(3000) < 0.1, np.nan, 1.0))
    truth = ((x.a > 6) & (x.b <= 3)) | ((x.ward == "q") & (x.b > 4)) | x.test.isna()
    model = RipperClassifier().fit(x, truth ^ (rng.random(3000) < 0.03))
    found = {frozenset(text.split(" and ")) for text in model.rules_.table().conditions[:-1]}
    planted = [{"a > 6.5", "b <= 3.5"}, {"ward = q", "b > 4.5"}, {"test is missing"}]
    assert found == set(map(frozenset, planted))


def test_ripper_does_not_memorise_noise():
    rng = np.random.default_rng(0)
    model = RipperClassifier().fit(rng.normal(size=(2000, 10)), rng.random(2000) < 0.3)
    assert model.n_rules_ <= 3
    assert model.rules_.table().coverage.iloc[-1] > 1900


def test_ripper_takes_the_rarest_class_first_and_leaves_the_commonest_to_the_default():
    y = np.repeat(["middling", "common", "rare"], [40, 80, 20])
    table = RipperClassifier().fit(np.arange(140.0)[:, None], y).rules_.table()
    assert table.prediction.tolist() == ["rare", "middling", "common"]
    assert table.coverage.sum() == 140


def test_oner_joins_bins_of_one_class_and_keeps_one_for_missing_values():
    temperature = [64, 65, 68, 69, 70, 71, 72, 72, 75, 75, 80, 81, 83, 85, np.nan]
    play = list("ynyyynnyyynynnn")
    model = OneRClassifier(min_bucket=3).fit(pd.DataFrame({"t": temperature}), play)
    table = model.rules_.table()[:-1]
    assert table.conditions.tolist() == ["t <= 78", "t > 78", "t is missing"]
    assert table.coverage.tolist() == [10, 4, 1]
    assert model.ranking_.accuracy[0] == pytest.approx(11 / 15)


@pytest.mark.parametrize("weight", [1, 7])
def test_no_column_wins_oner_by_memorising(weight):
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.5
    x = pd.DataFrame(
        {
            "name": [f"person {row}" for row in range(1000)],
            "household": [f"house {row // 2}" for row in range(1000)],
            "number": rng.permutation(1000),
            "weak": np.where(y ^ (rng.random(1000) < 0.4), "high", "low"),
        }
    )
    model = OneRClassifier().fit(x, y, np.full(1000, weight))
    ranking = model.ranking_.set_index("column")
    assert model.column_ == "weak"
    assert ranking.accuracy.idxmin() == "weak"
    assert ranking.index[ranking.identifier].tolist() == ["name"]
    assert OneRClassifier().fit(x[["name"]], y).column_ is None


def test_a_category_of_many_repeated_levels_is_no_identifier():
    codes = np.tile(np.arange(30), 20)
    x = pd.DataFrame({"code": [f"level {code}" for code in codes]})
    assert OneRClassifier().fit(x, codes % 2).score(x, codes % 2) == 1


@pytest.mark.parametrize("learner", EVERY_LEARNER)
def test_a_weight_is_that_many_rows_in_any_order(learner):
    frame = mixed_frame("many", rows=200)
    x, weights = frame.drop(columns="y"), np.random.default_rng(0).integers(4, size=200)
    repeated = frame.loc[frame.index.repeat(weights)].sample(frac=1, random_state=0)
    weighted = clone(learner).fit(x, frame.y, weights)
    copied = clone(learner).fit(repeated.drop(columns="y"), repeated.y)
    np.testing.assert_allclose(weighted.predict_proba(x), copied.predict_proba(x), atol=1e-9)


@pytest.mark.parametrize("learner", EVERY_LEARNER)
def test_weights_that_sum_to_one_still_give_a_model(learner):
    frame = mixed_frame(rows=256)
    x = frame.drop(columns="y")
    scaled = clone(learner).fit(x, frame.y, np.full(256, 1 / 256))
    np.testing.assert_array_equal(scaled.predict(x), clone(learner).fit(x, frame.y).predict(x))


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(0, 3))
def test_tiny_blank_and_empty_tables_give_finite_scores(seed, rows, columns):
    rng = np.random.default_rng(seed)
    kinds = (Column("a"), Column("b", "categorical", ("p", "q", "r")), Column("c"))[:columns]
    x = Table(kinds, np.asfortranarray(rng.choice([0, 1, 2, np.nan][seed % 4 :], (rows, columns))))
    outcome, settings = (
        Outcome(rng.integers(3, size=rows), Task.of(3)),
        Settings(3, seed % 2 == 0, winnow=True),
    )
    boosted = fit_c50(tree_builder(x, outcome, settings), settings)
    for model in (fit_ripper(x, outcome), fit_oner(x, outcome), boosted):
        model.check()
        assert np.isfinite(model.scores(x)).all()


@pytest.mark.parametrize(
    "learner", [RipperClassifier(folds=1), RipperClassifier(optimizations=-1), OneRClassifier(min_bucket="6")]
)
def test_a_bad_setting_is_refused(learner):
    with pytest.raises(InputError, match="must be a whole number"):
        learner.fit([[0], [1]], [0, 1])
