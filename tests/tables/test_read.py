"""Files and frames in: the table that was meant, or a message that says what to do."""

import csv

import pandas as pd
import polars
import pytest
from forms import MESSAGE, SAME, as_text, as_workbook, forms, judge
from hypothesis import given
from hypothesis import strategies as st

from foldwise import FoldwiseWarning, InputError
from foldwise.core.options import Options
from foldwise.io.frames import as_frame
from foldwise.io.read import read_batches, read_frame
from foldwise.schema.cells import numbers
from foldwise.schema.names import find_columns, unique_names

FORMS = forms()
REFUSED = ("short row", "long row", "quote never", "gzip, cut", "cp1252.", "UTF-16.", "duplicate target")


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", expected=("y",), **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_frame(tmp_path / name, expected, Options.of(options))

    return read


@pytest.mark.parametrize("name", FORMS)
def test_each_form_is_read_as_the_clean_table_or_refused(name, tmp_path):
    expected = MESSAGE if name.startswith((*REFUSED, "no header, and")) else SAME
    unseen_unit = name.startswith("units.")  # a model of bare numbers cannot know that it is the right one
    assert judge(name, *FORMS[name], tmp_path) == (expected, MESSAGE if unseen_unit else expected)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('x,y\n"a\nb",1\n\n2\n3,4\n', {}, "Line 5 .* 1 cell instead of 2"),
        ("x,y\n1,2\n3,4\n5,6,7\n", {}, "Line 4 .* 3 cells instead of 2"),
        ("x,y\n1,2,3\n4,5,6\n", {}, "Line 2 .* 3 cells instead of 2"),
        ('x,y\n1,a\n2,"b\n3,c\n', {}, "line 3 .* quote"),
        (b"x,y\n" + b"1,2\n" * 5000 + b"\xe9,3\n", {}, "Line 5002 .*0xe9.*--encoding"),
        ("x,y\n1,2\n".encode("utf-16-le"), {}, "--encoding"),
        ("x,y\n1,2\n", {"encoding": "hex"}, "encoding: 'hex'"),
        ("x,y\n1,2\n", {"sep": "::"}, "sep must be one character"),
        ("x:y\n1:2\n", {}, "--sep"),
        ("1,a\n2,b\n", {}, "--names"),
        ("x,label\n1,n\n2,y\n3,y\n", {}, "no column 'y'.* 'x', 'label'"),
        ("1,2,3\n4,5,6\n", {"names": "x,y"}, "2 names given, but .* 3 cells"),
        ("x,y\n1,2\n", {"missing": "z=-9"}, "missing: there is no column 'z'"),
        ("\n \n", {}, "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("My data\nx,y\n1,2\n3,4\n", "1 line above the table .*'My data'"),
        ("x,y\n1,2\n3,4\nTotal,6\n", "totals .*'Total 6'"),
        ('"","x","y"\n"1",1,2\n"2",3,4\n', "first column"),
        ("x,y\n1,2\n,\n3,4\n", "are empty: 3"),
        ("x,y\n1,2\nx,y\n3,4\n", "repeat the header: 3"),
    ],
)
def test_what_is_skipped_is_said(read, content, message):
    with pytest.warns(FoldwiseWarning, match=message):
        assert read(content).to_dict("list") == {"x": ["1", "3"], "y": ["2", "4"]}


def test_a_last_row_whose_level_is_total_is_a_case(read):
    assert len(read("knee,y\nPartial,61\nPartial,70\nTotal,65\n")) == 3
    assert len(read("knee,x,y\nTotal,1,61\nPartial,2,70\nTotal,,131\n")) == 3


def test_a_case_that_is_spelled_like_the_header_is_a_case(read):
    assert len(read("x,y\nz,n\nx,y\nx,n\n")) == 3
    assert len(read("0,1\n1,1\n0,1\n0,0\n", expected=["1"])) == 3


def test_a_lone_column_keeps_its_blank_cells_and_its_commas(read):
    assert read('y\n1\n""\n3\n').y.tolist() == ["1", "", "3"]
    assert read("y\n1,5\n2,5\n").y.tolist() == ["1,5", "2,5"]


def test_a_column_that_is_read_alone_follows_its_file(read):
    assert numbers(read("x;y\n0,5;1.200\n2;950\n").y).tolist() == [1200, 950]
    assert numbers(read("x;y\n0.5;1.200\n2;950\n").y).tolist() == [1.2, 950]


def test_tabs_may_take_quotes_as_they_come(read):
    frame = read('y\tx\na\t"Hi" she said\nb\t"never closed\nc\tfine\n')
    assert frame.x.tolist() == ['"Hi" she said', '"never closed', "fine"]


def test_a_file_name_is_not_a_pattern(read):
    assert read("x,y\n1,2\n", "data [1]*.CSV").shape == (1, 2)


def test_batches_are_bounded_and_a_total_is_found_after_many(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("x,y\n" + "".join(f"{k},1\n" for k in range(40_099)) + "Total,40099\n")
    with pytest.warns(FoldwiseWarning, match="totals"):
        frames = [frame for _, frame in read_batches(path, ["y"], Options())]
    assert max(map(len, frames)) < 30_000
    assert pd.concat(frames).x.tolist() == list(map(str, range(40_099)))


def test_sheets(read):
    book = as_workbook(first=[["x", "y"], [1, 2]], second=[["x", "y"], [3, 4]])
    with pytest.warns(FoldwiseWarning, match="Read sheet 'first'.*'second'.*--sheet"):
        assert read(book, "book.xlsx").x.tolist() == [1]
    with pytest.raises(InputError, match=r"no sheet '0'.*numbered from 1"):
        read(book, "book.xlsx", sheet=0)


@pytest.mark.parametrize("name", ["data.xlsx", "data.parquet", "data.csv.gz", "data.csv.xz"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(InputError, match="Cannot read"):
        read("x,y\n1,2\n", name)


def test_long_ids_beside_a_null_keep_their_digits(tmp_path):
    frame = polars.DataFrame({"y": [2**60, 2**60 + 1, None]})
    frame.write_parquet(tmp_path / "ids.parquet")
    for source in (frame, tmp_path / "ids.parquet"):
        assert read_frame(source, ["y"], Options()).y.tolist()[:2] == [2**60, 2**60 + 1]


def test_names():
    assert unique_names(["", "a", "a", "a.1", "a"]) == ["Unnamed: 0", "a", "a.2", "a.1", "a.3"]
    assert find_columns("AGE, a", ["age", "A", "a"], "drop") == ["age", "a"]
    assert find_columns("a,b", ["a", "b", "a,b"], "drop") == ["a,b"]
    with pytest.raises(InputError, match="Did you mean 'weight'"):
        find_columns("wieght", ["weight"], "drop")
    with pytest.warns(FoldwiseWarning, match="share a name"):
        assert list(as_frame(pd.DataFrame([[1, 2]], columns=[0, "0"]))) == ["0", "0.1"]


@given(
    rows=st.lists(st.lists(st.text('ab ,;|\t"\né1').map("c{}".format), min_size=2, max_size=2), min_size=1),
    sep=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_cells_come_back(tmp_path_factory, rows, sep, quoting):
    path = tmp_path_factory.mktemp("cells") / "data.csv"
    path.write_text(as_text([["x", "y"], *rows], sep, quoting=quoting), encoding="utf-8")
    assert read_frame(path, ["y"], Options()).to_numpy().tolist() == rows
