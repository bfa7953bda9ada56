"""Units, times, limits, spellings and short texts give what their clean forms give."""

import numpy as np
import pandas as pd
import pytest
from cell_forms import pairs, saved
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from studies import outputs, quick_study

import foldwise
from foldwise import InputError
from foldwise.core.options import Options
from foldwise.schema.infer_target import infer_target
from foldwise.schema.labels import find_spellings
from foldwise.schema.schema import Schema, type_frame

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
PAIRS = pairs()
WEIGHTS = [f"{value / 10} kg" for value in range(600, 900, 7)]


def typed(cells, **options):
    schema, table, notes = type_frame(pd.DataFrame({"x": cells}), Options(**options))
    return schema, table.values[:, 0], " ".join(notes)


def encoded(schema, cells):
    return schema.encode(pd.DataFrame({"x": cells})).values[:, 0]


@pytest.mark.parametrize("name", PAIRS)
def test_each_form_studies_and_predicts_as_its_clean_one(name, tmp_path):
    messy, clean, options, clean_options = PAIRS[name]
    learners = {"linear": {"C": [0.01, 1.0, None]}}  # on other folds, another link might be chosen
    right, path = quick_study(clean, learners=learners, **clean_options), saved(name, messy, tmp_path)
    assert right.to_dict()["selected"]["learner"] == "linear"
    error = (
        0.01 if name == "limits in the target" else 1e-4
    )  # `<0.5` does not tie with 0.5, so the strata differ
    for data in (messy, path):
        study = quick_study(data, learners=learners, **options)
        assert study.results.selected.score == pytest.approx(right.results.selected.score, abs=error)
        assert study.to_dict()["columns"] == right.to_dict()["columns"]
        assert study.model.target.classes == right.model.target.classes
        study.model.save(tmp_path / "model.foldwise")
        for new in (messy, path):
            predicted = outputs(foldwise.load(tmp_path / "model.foldwise"), new)[-len(clean) :]
            assert_allclose(predicted, outputs(right.model, clean), atol=error)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["71.5 kg", "80kg", "60,5 KG", "90 kgs", "75"], [71.5, 80, 60.5, 90, 75]),
        (["5 mg", "10 mg", "5 mg"], [5, 10, 5]),
        (["1 year", "2 years", "3 yrs"], [1, 2, 3]),
        (["-3.5 °C", "20°C"], [-3.5, 20]),
        (["<0.1 ng/mL", "0.2 ng/ml", "3 ng/mL", "4 ng/mL"], [0.1, 0.2, 3, 4]),
        (["1,200 sq ft", "900 sqft"], [1200, 900]),
        ([f"{age}岁" for age in range(20, 40)], range(20, 40)),
        ([f"{k} visits" for k in range(20)], range(20)),
        ([*map(str, range(70, 90)), "90+"], range(70, 91)),
        (["9:00", "13:45", "17:30"], [32400, 49500, 63000]),
        (["12:05 AM", "1:45 pm", "12 PM"], [300, 49500, 43200]),
        (["13:45", "13:46:10"], [49500, 49570]),
        (["59:12", "1:02:33"], [3552, 3753]),
        (["1:23.45", "2:01.5"], [83.45, 121.5]),
        (["0 days 05:40:53", "-1 days +23:00:00", "1 day, 0:00:01", "2 days"], [20453, -3600, 86401, 172800]),
        (["≤5", "6", "7", "8", ">= 9", "< 1,000"], [5, 6, 7, 8, 9, 1000]),
    ],
)
def test_numbers_in_other_notations(cells, values):
    schema, read, notes = typed(cells)
    assert_allclose(read, values, rtol=2e-6)
    assert_array_equal(encoded(schema, cells), read)
    assert "'x'" in notes


@pytest.mark.parametrize(
    "levels",
    [
        ["3A", "3B", "4A"],
        [f"{k}A" for k in range(30)],
        [f"{k}{letter}" for k in range(9) for letter in "ABCLM"],
        [f"{k} {letter}" for k in range(9) for letter in "ABC"],
        [f"{k}0mg-XR" for k in range(1, 15)],
        ["3G", "4G", "5G"],
        ["1st", "2nd", "3rd", *(f"{k}th" for k in range(4, 20))],
        ["1:1", "1:2", "2:1"],
        ["1:10", "1:20", "1:40"],
        [f"1:{2**k}" for k in range(1, 13)],
        ["02:01", "24:02", "03:01"],
        ["120/80", "130/85", "110/70"],
        ["1 week", "1 month", "3 months"],
        ["<18", "18-64", ">64"],
        ["<=50K", ">50K"],
        ["<5", ">=5"],
        [f"{k}{sign}" for k in range(1, 6) for sign in ("+", "", "-")],
        ["<1 year", "1 year", "2 years", "3 years", "4+ years"],
        ["AA", "Aa", "aa"],
        ["AaBb", "AABB", "aabb", "Aabb"],
        ["A/A", "A/a", "a/a"],
        ["AB", "Ab", "aB", "ab"],
        ["A", "a", "B", "b"],
        ["Co", "CO", "Ni"],
        ["f", "n", "y", "s"],
        ["ja", "no", "si"],
        ["aX3f", "Ax3F", "b77Q"],
        ["A", "B", "Absent", "Both"],
        ["N", "S", "E", "W", "No", "Y"],
    ],
)
def test_codes_and_genotypes_stay_as_they_are(levels):
    [column] = typed(levels * 30)[0].columns
    assert (column.kind, set(column.levels)) == ("categorical", set(levels))


@given(st.lists(st.timedeltas(pd.Timedelta(days=-400), pd.Timedelta(days=400)), min_size=2, max_size=20))
def test_a_timedelta_is_the_same_in_a_frame_and_as_text(spans):
    cells = pd.Series(pd.to_timedelta(spans))
    for trained in (cells, cells.astype(str)):
        schema, values, _ = typed(trained)
        for new in (cells, cells.astype(str), list(map(str, spans))):
            assert_allclose(encoded(schema, new), values, atol=1e-5)


def test_mixed_units_are_refused_by_name():
    mixed = [*WEIGHTS, "170 lb", "150.5 lbs"]
    with pytest.raises(InputError, match="'x' mixes the units 'kg', 'lb'"):
        typed(mixed)
    with pytest.raises(InputError, match="'y' mixes the units 'kg', 'lb'"):
        infer_target("y", pd.Series(mixed), Options())
    with pytest.raises(InputError, match="in 'lb', but the model was trained on 'kg'"):
        encoded(typed(WEIGHTS)[0], ["70 kg", "170 lb"])
    for option in ("verbatim", "categorical", "drop"):
        assert typed(mixed, **{option: "x"})[0].columns[0].kind == "categorical"


def test_a_rare_unit_counts_only_if_its_numbers_fit_the_column():
    bare = [cell.removesuffix(" kg") for cell in WEIGHTS]
    assert typed([*bare, "72 kg"])[1][-1] == 72
    assert np.isnan(typed([*bare, "170 lb"])[1][-1])


def test_a_limit_lies_beyond_the_value_and_can_be_missing_instead():
    cells = ["<0.4", "0.4", "1", "2.5", ">2.5"]
    schema, values, _ = typed(cells)
    assert (np.diff(values.astype(np.float32)) > 0).all()
    assert_array_equal(encoded(typed(cells[1:-1])[0], cells), values)
    assert np.isnan(typed(cells, missing="x=<0.4")[1][0])
    assert np.isnan(
        encoded(Schema(schema.columns), cells)[[0, -1]]
    ).all()  # as a model of format 1 learned them
    target = infer_target("y", pd.Series(cells), Options(cut=2.5))[0]
    assert target.encode(pd.Series(cells))[0].y.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("counts", "merged"),
    [
        ({"M": 5, "m": 5, "F": 5, "Female": 1}, {"m": "M", "F": "Female"}),
        ({"Yes": 2, "Y": 9, "1": 1, "no": 5, "0": 1}, {"Y": "Yes", "1": "Yes", "0": "no"}),
        ({"New York": 2, "new  york.": 1, "York": 1}, {"new  york.": "New York"}),
        ({"CA": 5, "ca": 5, "NY": 5}, {"ca": "CA"}),
        ({"A": 95, "a": 5, "B": 50}, {"a": "A"}),
        ({"AA": 5, "Aa": 5, "Aa.": 1}, {"Aa.": "Aa"}),
        ({"McDonald": 5, "mcdonald": 1}, {"mcdonald": "McDonald"}),
    ],
)
def test_spellings_that_merge(counts, merged):
    assert find_spellings(counts) == merged


@given(st.dictionaries(st.text("aAyYnN. ｙ1", min_size=1, max_size=3), st.integers(1, 9)), st.randoms())
def test_merging_is_one_step_and_ignores_the_order(counts, random):
    merged = find_spellings(counts)
    assert set(merged.values()) <= counts.keys() - merged.keys()
    assert find_spellings(dict(random.sample(sorted(counts.items()), len(counts)))) == merged


def test_new_spellings_find_their_level():
    assert_array_equal(encoded(typed(["Yes", "No"])[0], ["Y", "ｎｏ", "YES.", "maybe"]), [1, 0, 1, np.nan])
    assert_array_equal(typed(["low", "High", "LOW"], ordinal="x=Low<High")[1], [0, 1, 0])


def test_each_merge_is_noted_once_and_can_be_undone():
    frame = PAIRS["spellings"][0].assign(y=PAIRS["spellings in the target"][0].y)
    notes = foldwise.audit(frame, "y").to_dict()["notes"]
    assert [note[:7] for note in notes if "--verbatim" in note] == ["In 'y',", "In 'x',"]
    model = quick_study(frame, learners="bayes", verbatim="x,y").model
    assert set(model.target.classes) == set(frame.y)
    assert set(model.schema.columns[-1].levels) == set(frame.x)


def test_options_reach_a_label_under_any_of_its_spellings():
    cells = pd.Series(["Yes", "Yes", "Y", "No", "no", "Unsure"])
    target = infer_target("y", cells, Options(relabel="Yes=ill,Unsure=", positive="NO"))[0]
    assert (target.classes, target.positive) == (("No", "ill"), 0)
    assert target.encode(cells)[0].y.tolist() == [1, 1, 1, 0, 0]


def test_the_spellings_of_a_rare_level_reach_no_output(tmp_path):
    frame = PAIRS["units"][1].assign(town=["Quillby", "QUILLBY", *(f"t{k % 12}" for k in range(398))])
    study = quick_study(frame, learners="linear")
    assert "quillby" not in f"{study.to_dict()} {study.model.schema}".lower()


@pytest.mark.parametrize(
    "labels",
    [
        [f"{first} {last}" for first in ("Ann", "Bo", "Cy", "Di", "Ed") * 2 for last in "ABCDEFGHIJKL"],
        [f"Site {site} Patient {k}" for site in ("North", "South", "East", "West") for k in range(30)] * 3,
        [f"{chr(0x4E00 + k)}{chr(0x5E00 + k)}银行" for k in range(100)] * 5,
        [f"ORDER {k}" for k in range(300)],
    ],
)
def test_names_and_ids_are_no_text(labels):
    assert typed(labels)[0].columns[0].kind == "categorical"


def test_a_code_in_single_precision_is_noticed():
    [finding] = foldwise.audit(PAIRS["code in float32"][0], "y").findings
    assert "--missing x=-99.9." in finding.message


def test_whole_floats_are_labels_as_typed_unless_blanks_made_them_floats():
    classes = [
        infer_target("y", pd.Series([0.0, 1.0, *blank]), Options())[0].classes for blank in ([], [None])
    ]
    assert classes == [("0.0", "1.0"), ("0", "1")]


def test_a_printed_model_says_that_a_time_is_in_seconds():
    assert "x is in seconds." in str(quick_study(PAIRS["times of day"][0], learners="cart").model.readable)
