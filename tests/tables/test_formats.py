"""SPSS, Stata and SAS files, archives, folders and standard input, and what is no table."""

import io
import pickle
import sqlite3
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from forms import as_text, as_workbook
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from studies import outputs, quick_study

import foldwise
from foldwise import InputError
from foldwise.cli import main
from foldwise.core.options import Options
from foldwise.io.read import read_frame
from foldwise.schema.schema import type_frame

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
HAVEN = Path(__file__).parents[1] / "fixtures" / "haven"
CSV = HAVEN / "table.csv"


def read(path, **options):
    return read_frame(path, ["y"], Options(**options))


def same_as_csv(path, order=None):
    frames = [read(path), read(CSV)]
    first, second = (
        type_frame(frame[list(frames[1])].sort_values(order or [], kind="stable"), Options())[1]
        for frame in frames
    )
    return first.columns == second.columns and np.array_equal(first.values, second.values, equal_nan=True)


def archive(path, members):
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


@pytest.mark.parametrize("suffix", ["sav", "dta", "sas7bdat", "xpt"])
def test_havens_files_give_the_study_of_their_csv(suffix, tmp_path, capsys):
    path = HAVEN / f"table.{suffix}"
    right, study = (quick_study(data, learners="linear,cart") for data in (CSV, path))
    for key in ("columns", "leaderboard", "findings", "positive", "verdict"):
        assert (
            str(study.to_dict()[key]).split("'seconds'")[0] == str(right.to_dict()[key]).split("'seconds'")[0]
        )
    pd.testing.assert_frame_equal(study.predictions, right.predictions)
    for model, data in ((study.model, CSV), (right.model, path), (study.model, path)):
        assert_array_equal(outputs(model, data), outputs(right.model, CSV))
    study.save(tmp_path)
    assert "C-reactive protein &lt;mg/L&gt;" in (tmp_path / "report.html").read_text()
    assert main(["predict", str(tmp_path / "model.foldwise"), str(path)]) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(printed.iloc[:, :7], pd.read_csv(CSV))


@pytest.fixture
def survey(tmp_path):
    rng = np.random.default_rng(0)
    codes = pd.DataFrame(rng.integers(1, 4, (90, 2)), columns=["region", "mood"])
    codes["y"] = (codes.region == 2).astype(int) ^ (rng.random(90) < 0.2)
    labels = {"region": {1: "west", 2: "east", 3: "refused"}, "mood": {1: "sad", 2: "calm", 3: "glad"}}
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(codes, path, variable_value_labels=labels, variable_measure={"mood": "ordinal"})
    return codes, path


def test_labelled_codes_are_unordered_unless_the_file_or_the_user_orders_them(survey):
    def columns(**options):
        found = quick_study(survey[1], learners="bayes", **options).model.schema.columns
        return [(column.kind, *column.levels) for column in found]

    assert columns() == [("categorical", "east", "refused", "west"), ("ordinal", "sad", "calm", "glad")]
    assert columns(ordinal="region", missing="region=3")[0] == ("ordinal", "west", "east")
    assert "'region', 'mood' by their value labels" in str(foldwise.audit(survey[1], "y"))
    assert columns(verbatim="region")[0] == ("categorical", "1", "2", "3")


@pytest.mark.parametrize("options", [{}, {"categorical": "region"}])
def test_a_model_of_codes_or_of_labels_predicts_both(survey, options):
    for data in survey:
        model = quick_study(data, learners="linear", **options).model
        assert_array_equal(*(outputs(model, new) for new in survey))


@pytest.mark.parametrize("suffix", ["sav", "dta", "sas7bdat", "xpt", "zip", "ods"])
def test_a_damaged_file_is_named(suffix, tmp_path):
    (path := tmp_path / f"table.{suffix}").write_bytes((HAVEN / "table.sav").read_bytes()[:300])
    with pytest.raises(InputError, match=rf"Cannot read .*table\.{suffix}"):
        read(path)


def test_a_transport_file_that_is_cut_short_loses_no_rows_in_silence(tmp_path):
    (path := tmp_path / "table.xpt").write_bytes((HAVEN / "table.xpt").read_bytes()[:-777])
    with pytest.raises(InputError, match="cut short"):
        read(path)


def test_a_workbooks_whole_numbers_are_the_labels_of_its_csv(tmp_path):
    (path := tmp_path / "book.xlsx").write_bytes(
        as_workbook(data=[["x", "y"], *([k % 7, k % 2] for k in range(40))])
    )
    assert foldwise.audit(path, "y").to_dict()["positive"] == "1"


def test_an_archive_of_one_table(tmp_path):
    extras = {"README.txt": "About", "__MACOSX/._table.csv": "\0", "data/": ""}
    for name in ("table.csv", "table.sav"):
        assert same_as_csv(
            archive(tmp_path / "one.zip", extras | {f"data/{name}": (HAVEN / name).read_bytes()})
        )
    with pytest.raises(InputError, match=r"several files: 'a.csv', 'b.csv'"):
        read(archive(tmp_path / "two.zip", {"a.csv": "y\n1", "b.csv": "y\n2"}))


def test_an_opendocument_sheet(tmp_path):
    pd.read_csv(CSV, parse_dates=["seen"]).to_excel(tmp_path / "table.ods", index=False)
    assert same_as_csv(tmp_path / "table.ods")


def test_a_folder_of_parquet_files(tmp_path):
    frame = pd.read_csv(CSV)
    for k in range(12):
        frame[10 * k : 10 * k + 10].convert_dtypes().to_parquet(tmp_path / f"part-{k}.parquet", index=False)
    (tmp_path / "_SUCCESS").touch()
    assert same_as_csv(tmp_path)
    frame.to_parquet(tmp_path / "_split", partition_cols=["city"], index=False)
    assert same_as_csv(tmp_path / "_split", ["city"])
    frame.drop(columns="age").to_parquet(tmp_path / "other.parquet")
    with pytest.raises(InputError, match="has the column 'age'"):
        read(tmp_path)
    with pytest.raises(InputError, match="no Parquet file"):
        read(HAVEN)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CSV.read_bytes())))
    assert same_as_csv("-")
    with pytest.raises(InputError, match="standard input is empty"):
        read("-")


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (y)")
    content = connection.serialize()
    connection.close()
    return content


@pytest.mark.parametrize("encoding", [None, "latin-1"])
@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (lambda: b"%PDF-1.7\n%\xe2\xe3\n", "a PDF"),
        (database, "an SQLite database"),
        (lambda: pickle.dumps(pd.read_csv(CSV)), "a Python pickle"),
        (lambda: as_workbook(data=[["y"], [1]]), "ends in .zip, .xlsx or .ods"),
        ((HAVEN / "table.dta").read_bytes, "a Stata file"),
        (lambda: np.random.default_rng(0).bytes(999), "a binary file"),
    ],
)
def test_a_binary_file_is_named_as_such(content, kind, encoding, tmp_path):
    (path := tmp_path / "table.csv").write_bytes(content())
    with pytest.raises(InputError, match=kind) as refusal:
        read(path, encoding=encoding)
    assert "encoding" not in str(refusal.value).replace(str(path), "")


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(state, tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(as_workbook(old=[["y"], [1], [2]], new=[["y"], [3], [4]])))
    book["old"].sheet_state, book.active = state, 1
    book.save(path := tmp_path / "book.xlsx")
    assert [read(path, sheet=sheet).y.tolist() for sheet in (None, "old")] == [[3, 4], [1, 2]]
    with pytest.warns(foldwise.FoldwiseWarning, match="Read sheet 'new'"):
        read(path)


STRAYS = st.sampled_from(['"5 inch', 'disk 5"', '"Hi" she said', '"', 'a "b" c'])


@given(st.dictionaries(st.tuples(st.sampled_from([0, 1, 50, 150, 151, 199]), st.integers(0, 2)), STRAYS))
def test_a_stray_quote_in_an_unquoted_tsv_is_text_on_any_line(tmp_path_factory, strays):
    rows = [[strays.get((i, j), f"{i}.{j}") for j in range(3)] for i in range(200)]
    path = tmp_path_factory.mktemp("tsv") / "table.tsv"
    path.write_text("".join("\t".join(row) + "\n" for row in [["a", "b", "y"], *rows]))
    assert read(path, header_rows=1).to_numpy().tolist() == rows


@given(st.sampled_from(["a\tb", "one\ntwo", "a\n\nb"]), st.lists(st.tuples(*[st.integers(0, 2)] * 3)))
def test_a_quoted_tsv_keeps_its_tabs_and_lines(tmp_path_factory, awkward, picks):
    rows = [[("1", 'say "a"', awkward)[k] for k in row] for row in picks]
    path = tmp_path_factory.mktemp("tsv") / "table.tsv"
    path.write_text(as_text([["a", "b", "y"], *rows], "\t"))
    assert read(path, header_rows=1).to_numpy().tolist() == rows


@pytest.mark.parametrize("ids", [[], [[f'{{"ImportId":"QID{j}"}}' for j in range(3)]]])
def test_questions_over_answers_are_skipped_unless_the_header_is_stated(ids, tmp_path):
    questions = ["Where do you live?", "Do you own a car?", "Would you come again?"]
    answers = [["town", "yes", "no"], ["farm", "no", "yes"]] * 15
    (path := tmp_path / "survey.csv").write_text(as_text([["a", "b", "y"], questions, *ids, *answers]))
    assert [len(read(path, header_rows=rows)) for rows in (None, 1, 5)] == [30, 31 + len(ids), 27 + len(ids)]
    assert foldwise.audit(pd.read_csv(path), "y").to_dict()["rows"] == 30


def test_a_blank_first_row_of_a_frame_is_a_case():
    notes, frame = [], pd.DataFrame([[None] * 3, *np.arange(30.0).reshape(10, 3)])
    assert (len(read_frame(frame, [], Options(), notes)), notes) == (11, [])
