"""The rule set, and that its printed form is the model."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame

from foldwise.core.errors import InputError
from foldwise.core.formatting import number_text
from foldwise.core.table import Column, Table
from foldwise.models import C50Classifier, OneRClassifier, RipperClassifier
from foldwise.models.predictor import Inputs
from foldwise.models.rules.conditions import ABOVE, AMONG, AT_MOST, MISSING, Condition, condition_text, merged
from foldwise.models.rules.lists import round_between
from foldwise.models.rules.ruleset import Rule, RuleSet
from foldwise.schema.schema import Schema

COLUMNS = (
    Column("age_<30"),
    Column("ward", "categorical", ("a,a", "north", "red\x1b[31m")),
    Column("grade", "ordinal", ("low", "mid", "high")),
)
WIDTHS = np.array([0, 3, 0], np.int32)
LEARNERS = {
    "ripper": RipperClassifier(),
    "oner": OneRClassifier(),
    "c50 rules": C50Classifier(rules=True),
    "c50 leaves": C50Classifier(),
}
finite = st.floats(allow_nan=False, allow_infinity=False)


def holds(text, row):
    """Apply one printed condition to a row, as a reader would."""
    name, sign, rest = text.split(" ", 2)
    if sign == "is" or pd.isna(row[name]):
        return sign == "is" and pd.isna(row[name])
    if sign in ("<=", ">"):
        return (row[name] <= float(rest)) == (sign == "<=")
    return row[name] in rest.strip("{}").split(", ")


def read_aloud(printed, row):
    """Class a row from the printed rules alone."""
    votes = {}
    for conditions, label, confidence in re.findall(r"If (.*) then (\w+) .*confidence ([\d.]+)", printed):
        if conditions == "always" or all(holds(text, row) for text in conditions.split(" and ")):
            if "The first rule" in printed:
                return label
            votes[label] = votes.get(label, 0) + round(1000 * float(confidence))
    return max(votes, key=votes.get) if votes else re.search(r"Otherwise (\w+)", printed)[1]


def awkward_frame(task, seed, blanks):
    frame = mixed_frame(task, rows=400, seed=seed, blanks=blanks)
    grade = pd.cut(frame.age + 5 * frame.noise, [-np.inf, 45, 55, np.inf], labels=["low", "mid", "high"])
    return frame.assign(age=1_700_000_000 + 30 * frame.age, dose=frame.dose * 1e-7, grade=grade)


@pytest.mark.parametrize("task", ["binary", "many"])
@pytest.mark.parametrize("name", LEARNERS)
def test_the_printed_rules_give_the_models_predictions(name, task):
    train = awkward_frame(task, 0, 0.1)
    new = awkward_frame(task, 1, 0 if name == "c50 leaves" else 0.1)
    model = LEARNERS[name].fit(train.drop(columns="y"), train.y)
    rows, printed = pd.concat([train.dropna(), new]), str(model.rules_)
    if name == "c50 leaves":  # a level that a node never saw is spread, like a missing value
        rows = rows[(model.rules_.fired(rows).rule != "default").to_numpy()]
    assert model.n_rules_ > 1
    assert [read_aloud(printed, row) for row in rows.to_dict("records")] == list(model.predict(rows))


def test_printed_rules_give_the_predictions_under_costs():
    frame = awkward_frame("many", 0, 0.1)
    model = C50Classifier(rules=True, costs={"actual": {"severe": {"mild": 9, "grave": 2}}})
    printed = str(model.fit(frame.drop(columns="y"), frame.y).rules_)
    assert [read_aloud(printed, row) for row in frame.to_dict("records")] == list(model.predict(frame))


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("values", [(1_700_000_000, 1_700_000_030), (0, 1e-7), (1, np.nextafter(1, 2))])
def test_close_values_are_parted(name, values):
    x, y = pd.DataFrame({"x": np.repeat(values, 20)}), np.repeat(["no", "yes"], 20)
    printed = str(LEARNERS[name].fit(x, y).rules_)
    assert [read_aloud(printed, {"x": value}) for value in (-1e300, *values, 1e300)] == ["no"] * 2 + [
        "yes"
    ] * 2


@given(finite, finite)
def test_a_round_threshold_parts_its_values_and_prints_exactly(a, b):
    if a != b:
        threshold = round_between(min(a, b), max(a, b))
        assert min(a, b) <= float(number_text(threshold)) == threshold < max(a, b)


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (Condition(0, AT_MOST, 1700000015.0), "age_<30 <= 1700000015"),
        (Condition(0, ABOVE, 5e-8, or_missing=True), "age_<30 > 5e-08 (or missing)"),
        (Condition(1, AMONG, levels=(0, 1)), 'ward in {"a,a", north}'),
        (Condition(1, AMONG, levels=(2,)), 'ward = "red\\u001b[31m"'),
        (Condition(2, ABOVE, 0.5), "grade in {mid, high}"),
        (Condition(2, AT_MOST, 0.0), "grade = low"),
        (Condition(2, MISSING), "grade is missing"),
    ],
)
def test_conditions_are_in_the_users_words(condition, words):
    assert condition_text(condition, COLUMNS) == words


def test_merging_keeps_the_tighter_test():
    bounds = [Condition(0, AT_MOST, 5.0), Condition(0, ABOVE, 1.0), Condition(0, AT_MOST, 3.0)]
    groups = [Condition(1, AMONG, levels=(0, 1)), Condition(1, AMONG, levels=(1, 2))]
    assert merged(bounds) == [bounds[2], bounds[1]]
    assert [condition.levels for condition in merged(groups)] == [(1,)]


def two_rules(voting):
    rules = [
        Rule([Condition(0, AT_MOST, 1.0)], 10, [0.8, 0.2]),
        Rule([Condition(1, AMONG, levels=(1,))], 20, [0.1, 0.9]),
    ]
    return RuleSet.of(rules, WIDTHS, np.array([0.4, 0.6]), voting=voting)


@pytest.mark.parametrize(("voting", "fired", "label"), [(False, ["1"], 0), (True, ["1", "2"], 1)])
def test_it_says_which_rules_fired(voting, fired, label):
    rules = two_rules(voting)
    readable = rules.readable(Inputs(Schema(COLUMNS), ("no", "yes")))
    assert list(readable.fired({"age_<30": 0, "ward": "north"}).rule) == fired
    assert list(readable.fired({"age_<30": None, "ward": "a,a"}).rule) == ["default"]
    assert list(readable.fired([[0, "north", "low"]]).rule) == fired
    assert rules.labels(Table(COLUMNS, np.array([[0.0, 1, 0]]))) == [label]
    np.testing.assert_allclose(readable.table().lift, [2, 1.5, 1])
    with pytest.raises(InputError, match="no column 'ward'"):
        readable.fired({"age_<30": 0})


def test_a_lone_voting_rule_gives_its_confidence():
    scores = two_rules(True).scores(Table(COLUMNS, np.array([[0.0, 0, 0], [2, 1, 0], [2, 0, 0]])))
    np.testing.assert_allclose(np.exp(scores[:, 1]), [0.2, 0.9, 0.6], atol=1e-6)


def test_rules_can_give_amounts():
    rules = RuleSet.of([Rule([Condition(0, ABOVE, 1.0)], 4, [-2.5])], WIDTHS, np.array([7.0]))
    rules.check()
    assert rules.scores(Table(COLUMNS, np.array([[2.0, 0, 0], [0, 0, 0]]))).tolist() == [[-2.5], [7.0]]
    assert "then -2.5  [covers 4]" in str(rules.readable(Inputs(Schema(COLUMNS), ())))


@pytest.mark.parametrize(
    "damage",
    [{"feature": [0, 3]}, {"feature": [1, 0]}, {"table": [0, 1]}, {"start": [0, 1, 3]}, {"test": [0, 4]}],
)
def test_conditions_that_would_read_out_of_bounds_are_refused(damage):
    conditions = two_rules(False).conditions
    conditions.check()
    with pytest.raises(ValueError, match=r"range|suit"):
        replace(conditions, **{name: np.array(values, np.int32) for name, values in damage.items()}).check()
