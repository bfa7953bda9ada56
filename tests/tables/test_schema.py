"""The typing step, and holding new data to it."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from foldwise import FoldwiseWarning, InputError
from foldwise.core.options import Options
from foldwise.schema.cells import Cells, distinct_cells, numbers
from foldwise.schema.schema import type_frame

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.nan


def typed(cells, **options):
    schema, table, notes = type_frame(pd.DataFrame({"x": cells}), Options.of(options))
    return schema.columns[0], table.values[:, 0], " ".join(notes)


def encoded(trained, new, **options):
    schema = type_frame(pd.DataFrame({"x": trained}), Options.of(options))[0]
    return schema.encode(pd.DataFrame({"x": new})).values[:, 0]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000", "-7"], [1234.5, 2000, -7]),
        (["1.234,5", "2.000", "0,5"], [1234.5, 2000, 0.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2"], [1.234, 2]),
        (["1,23,456", "1 000", "１２"], [123456, 1000, 12]),
        (["$5", "-$5", "$-5", "($5)", "$(5)", "R$ 5", "5 EUR", "−5"], [5, -5, -5, -5, -5, 5, 5, -5]),
        (["7.1%", "100 %"], [0.071, 1]),
        (["1e3", "+.5", "5."], [1000, 0.5, 5]),
        (["inf", "1e999", "10²", "1,2,3", "(5", "--5", "A5", "5 kg", "", None], [NAN] * 10),
    ],
)
def test_numbers(cells, values):
    assert_array_equal(numbers(pd.Series(cells)), values)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_a_float_survives_being_text(values):
    assert_array_equal(numbers(pd.Series(map(repr, values))), values)


@given(
    st.datetimes(datetime(1700, 1, 1), datetime(2300, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%a, %d %b %Y %I:%M %p", "%d%b%Y", "%B %Y", "%Y-%m"]
    ),
)
def test_dates_agree_with_strptime(moment, form):
    text = moment.strftime(form)
    expected = datetime.strptime(text, form).replace(tzinfo=UTC).timestamp()
    assert Cells.of(pd.Series([text])).dates.settled(None)[0] == expected


def test_zones_and_impossible_days():
    dates = Cells.of(pd.Series(["1970-01-01T00:00-03:30", "2023-02-29", "13/13/2020", "1.2.3"])).dates
    assert_array_equal(dates.settled(None), [3.5 * 3600, NAN, NAN, NAN])


def test_dates_that_read_two_ways_are_noted_and_cannot_order_a_study():
    cells = ["01/02/2024", "02/01/2024"]
    assert "month first" in typed(cells)[2]
    with pytest.raises(InputError, match="time: '01/02/2024'"):
        typed(cells, time="x")


def test_other_columns_settle_what_a_column_cannot():
    frame = pd.DataFrame({"a": ["1.200", "35"], "b": ["0,5", "1"], "c": "01/02/2024", "d": "31/01/2024"})
    _, table, notes = type_frame(frame, Options())
    assert_array_equal(table.values[:, 0], [1200, 35])
    assert table.values[0, 2] - table.values[0, 3] == 86400
    assert "'1.200' in 'a' as 1200" in notes[0]


@pytest.mark.parametrize(
    ("cells", "options", "levels", "said"),
    [
        (["None", "Mild", "NA", "?"], {}, ("Mild", "None"), "'NA' in 'x'"),
        (["NA", "EU"], {}, ("EU", "NA"), "--missing 'x=NA'"),
        (["NA", "EU"], {"missing": "x=NA"}, ("EU",), "'NA' in 'x'"),
        (["NA", "YES", "NO"], {}, ("NO", "YES"), "'NA' in 'x'"),
        (["NA", "north"], {"missing": "not:NA"}, ("NA", "north"), ""),
        (["+", "-"], {}, ("+", "-"), ""),
        (["007", "7", "012"], {}, ("007", "7", "012"), ""),
        (["01", "1"], {}, ("01", "1"), ""),
        ([str(2**60), str(2**60 + 1)], {}, (str(2**60), str(2**60 + 1)), ""),
        ([2**60, 2**60 + 1], {}, (str(2**60), str(2**60 + 1)), ""),
        (["0", "1", "2", "3+"] * 10, {}, ("0", "1", "2", "3+"), ""),
        ([10.0, 2.0, -9.0], {"categorical": "X", "missing": -9}, ("2", "10"), "'-9' in 'x'"),
        ([True, None, False], {}, ("False", "True"), ""),
    ],
)
def test_categories(cells, options, levels, said):
    column, _, notes = typed(cells, **options)
    assert (column.kind, column.levels) == ("categorical", levels)
    assert said in notes


def test_a_few_stray_cells_leave_a_column_numeric_and_are_named():
    column, values, notes = typed([*map(str, range(223)), "pending", "5-6", " ", "None"])
    assert column.kind == "numeric"
    assert_array_equal(values, [*range(223), NAN, NAN, NAN, NAN])
    assert "2 stray cells in it as missing: 'pending', '5-6'" in notes


@pytest.mark.parametrize("missing", ["-9,x=99", [-9, 99.0], {"x": [-9, 99]}])
@pytest.mark.parametrize("cells", [[1, -9, 99], ["1", "-9.0", "99"]])
def test_stated_codes_are_missing_in_training_and_in_new_data(cells, missing):
    assert_array_equal(typed(cells, missing=missing)[1], [1, NAN, NAN])
    assert_array_equal(encoded([1, 2, 3], cells, missing=missing), [1, NAN, NAN])


@pytest.mark.parametrize("ordinal", ["x=<5<5,9<high", {"x": ["<5", "5,9", "high"]}])
def test_ordinal_keeps_the_stated_order(ordinal):
    column, values, _ = typed(["high", "<5", "NA"], ordinal=ordinal)
    assert (column.kind, column.levels) == ("ordinal", ("<5", "5,9", "high"))
    assert_array_equal(values, [2, 0, NAN])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ordinal": "x=a<b"}, "also holds 'c'"),
        ({"ordinal": "x"}, "give the order"),
        ({"ordinal": "x=a<a"}, "twice"),
        ({"text": "x", "categorical": "x"}, "both"),
        ({"text": "z"}, "no column 'z'"),
    ],
)
def test_options_that_do_not_fit(options, message):
    with pytest.raises(InputError, match=message):
        typed(["a", "b", "c"], **options)


@pytest.mark.parametrize(
    ("form", "distinct", "kind"),
    [
        ("call me when you get to gate {}", 100, "text"),
        ("PATIENT {} WAS SEEN TODAY FOR A COUGH", 100, "text"),
        ("这个产品质量很好我很喜欢{}", 100, "text"),
        ("Smith{}, Mrs. Mary Ann", 100, "categorical"),
        ("AB {} X", 100, "categorical"),
        ("I agree with this to degree number {}", 5, "categorical"),
    ],
)
def test_messages_are_free_text_and_names_are_not(form, distinct, kind):
    assert typed([form.format(k % distinct) for k in range(100)])[0].kind == kind


def test_an_estimator_gets_only_numbers_and_categories():
    notes = [f"call me when you get to gate {k}" for k in range(60)]
    frame = pd.DataFrame({"a": notes, "b": pd.date_range("2020", periods=60), "c": [[1]] * 60, "d": np.inf})
    schema, table, _ = type_frame(frame)
    assert [column.kind for column in schema.columns] == ["categorical", "numeric", "categorical", "numeric"]
    assert np.isnan(table.values[:, 3]).all()
    assert_array_equal(schema.encode(frame).values, table.values)


@pytest.mark.parametrize(
    ("trained", "new", "values"),
    [
        (["0,5", "1,25"], ["1,234"], [1.234]),
        (["1,234.5"], ["1,234"], [1234]),
        ([0.5, 2.0], ["1,234", "0,5"], [1.234, 0.5]),
        ([0.5, 2.0], ["1,234", "1,234.5"], [1234, 1234.5]),
        (["1.234,5"], pd.Series([1.234, None, pd.NA], dtype=object), [1.234, NAN, NAN]),
        (["12%"], [0.3], [0.3]),
        ([0.12], ["30%"], [0.3]),
        (["31/01/1970"], ["02/01/1970"], [86400]),
        (["1970-01-01"], ["02/01/1970", "13/01/1970"], [86400, 12 * 86400]),
        (["TRUE", "FALSE"], [True, False], [1, 0]),
        (["007", "012"], [12, 7], [1, 0]),
        (["1", "2", "many"], ["2.0"], [1]),
        (["NA", "EU"], ["NA"], [1]),
    ],
)
def test_new_data_in_another_convention_is_read_rightly(trained, new, values):
    assert_array_equal(encoded(trained, new), values)


@pytest.mark.parametrize(
    ("trained", "new", "message"),
    [
        ([0.5, 2.0], ["1,234"], "Nothing shows"),
        ([0.5, 2.0], ["1.234", "0,5"], "trained on cells with a decimal point"),
        (["12%"], [30], "with a percent sign"),
        ([12, 40], ["30%"], "without a percent sign"),
        (["31/01/2024"], ["02/01/2024", "01/31/2024"], "day first"),
        (["2024-01-31"], ["02/01/2024"], "Nothing shows"),
        ([1, 2], ["1 kg", "2 kg", "3 kg", "4 kg"], "holds none here"),
    ],
)
def test_new_data_that_reads_two_ways_is_refused(trained, new, message):
    with pytest.raises(InputError, match=message):
        encoded(trained, new)


def test_a_column_that_was_empty_in_training_refuses_nothing():
    with pytest.warns(FoldwiseWarning, match="stray text"):
        assert np.isnan(encoded([NAN, NAN], list("abcde"))).all()


def test_an_unseen_level_is_missing_with_one_warning():
    with pytest.warns(FoldwiseWarning, match="'x' has unseen '7', 'c' in 3 rows") as caught:
        assert_array_equal(encoded(["007", "b"], ["7", "c", "c", "b", "?"]), [NAN, NAN, NAN, 1, NAN])
    assert len(caught) == 1


@given(st.lists(st.sampled_from(["a", " a", "b ", "é", "e\u0301", "", None, "NA"]), min_size=1))
def test_every_dtype_gives_the_same_levels(cells):
    places, labels = distinct_cells(pd.Series(cells, dtype="str"))
    for dtype in (object, "category", "string[python]"):
        other_places, other_labels = distinct_cells(pd.Series(cells, dtype=dtype))
        assert_array_equal(other_places, places)
        assert_array_equal(other_labels, labels)
    assert set(labels) <= {"a", "b", "é"}


def test_a_long_column_of_distinct_cells_may_still_repeat():
    column, values, _ = typed([f"id{k % 2500:04}" for k in range(3000)])
    assert len(column.levels) == 2500
    assert_array_equal(values, np.arange(3000) % 2500)


def test_a_stray_among_percentages_is_missing_in_training_and_after():
    cells = [f"{k}%" for k in range(20)] + ["7"]
    with pytest.warns(FoldwiseWarning, match="stray text '7' in 1 row"):
        assert_array_equal(encoded(cells, cells)[-2:], [0.19, NAN])
    with pytest.raises(InputError, match="mixes percentages with other numbers, such as '7'"):
        encoded(cells + ["7"] * 5, cells)
