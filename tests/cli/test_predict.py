"""`foldwise predict`, and what every command does with an error."""

import io
import json
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.comments import Comment
from samples import mixed_frame
from studies import quick_study, shared_study

from foldwise.cli import main

READERS = {
    "csv": pd.read_csv,
    "csv.gz": pd.read_csv,
    "tsv": pd.read_table,
    "json": pd.read_json,
    "parquet": pd.read_parquet,
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
}
ADDED = ["prediction", "p_ill", "p_well"]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = shared_study(learners="linear").models["linear"]
    model.save("model")
    mixed_frame(seed=1, rows=20).to_csv("new.csv", index=False)
    return model


def predict(*arguments):
    return main(["predict", "model", *arguments])


def test_the_input_comes_back_as_typed_and_then_the_predictions(model, tmp_path, capsys):
    (tmp_path / "a.csv").write_text("id;Smoker;ward;noise;dose;age\n007;no;NA;-0,50;1e0;\n")
    assert predict("a.csv") == 0
    header, row = capsys.readouterr().out.splitlines()
    assert header == "id,Smoker,ward,noise,dose,age,prediction,p_ill,p_well"
    assert row.startswith('007,no,NA,"-0,50",1e0,,')
    assert list(map(float, row.split(",")[-2:])) == model.predict_proba("a.csv")[0].tolist()


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_each_format_and_the_same_command_twice(model, suffix, task):
    model = shared_study(task, "linear").models["linear"]
    model.save("model")
    for _ in range(2):
        assert predict("new.csv", "--out", f"out/p.{suffix}") == 0
    found = READERS[suffix](f"out/p.{suffix}")
    assert list(found) == [*mixed_frame(), *ADDED[: 1 + len(model.classes_)]]
    assert found.prediction.tolist() == pytest.approx(model.predict("new.csv").tolist())


def test_json_and_typed_input(model, capsys):
    frame = mixed_frame(seed=1).assign(day=pd.Timestamp("2024-01-31"), far=np.inf, tags=[[1, 2]] * 150)
    frame.to_parquet("new.parquet")
    assert predict("new.parquet", "--json") == 0
    rows = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert [row["prediction"] for row in rows] == model.predict(frame).tolist()
    assert (rows[0]["day"], rows[0]["far"], rows[0]["age"]) == ("2024-01-31", None, frame.age[0])
    assert predict("new.parquet", "--json", "--out", "p.csv") == 0
    assert json.loads(capsys.readouterr().out) == {"rows": 150, "out": "p.csv"}


def test_a_file_with_no_rows(model, capsys):
    mixed_frame().head(0).to_csv("new.csv", index=False)
    assert predict("new.csv") == 0
    assert capsys.readouterr().out == ",".join([*mixed_frame(), *ADDED]) + "\n"


def test_names_that_clash_are_kept_apart(model, capsys):
    mixed_frame().assign(prediction="mine").to_csv("new.csv", index=False)
    assert predict("new.csv") == 0
    out, err = capsys.readouterr()
    assert set(pd.read_csv(io.StringIO(out))["prediction.1"]) == {"mine"}
    assert "already has 'prediction'" in err


@pytest.mark.parametrize("out", ["new.csv", "link.csv", "mine.csv", "mine.xlsx", "model", ".", "p.docx"])
def test_it_overwrites_no_input_and_no_other_file(model, tmp_path, out):
    (tmp_path / "link.csv").symlink_to("new.csv")
    (tmp_path / "mine.csv").write_text("id,prediction\n1,2\n")
    (tmp_path / "mine.xlsx").write_bytes(b"\xff")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert predict("new.csv", "--out", out) == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_error_late_in_the_file_leaves_the_earlier_output(model, tmp_path):
    assert predict("new.csv", "--out", "p.csv") == 0
    (tmp_path / "new.csv").write_text("age,dose,noise,ward,smoker\n" + "1,2,3,north,no\n" * 21_000 + "1,2\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert predict("new.csv", "--out", "p.csv") == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_no_text_can_run_as_a_formula_and_negative_numbers_stay(model):
    risky = ["=1+1", "+SUM(A1)", "-2+3", "@x", "\t=1", "-A1"]
    frame = mixed_frame(rows=60).assign(y=["=a", "@b"] * 30)
    quick_study(frame, learners="linear").model.save("model")
    frame.head(6).assign(**{"=note": risky, "loss": -1.5}).to_csv("new.csv", index=False)
    assert predict("new.csv", "--out", "p.csv") == predict("new.csv", "--out", "p.xlsx") == 0
    found = pd.read_csv("p.csv")
    assert found["'=note"].tolist() == [f"'{text}" for text in risky]
    assert set(found.prediction) <= {"'=a", "'@b"}
    assert set(found.loss) == {-1.5}
    columns = {cells[0].value: cells for cells in openpyxl.load_workbook("p.xlsx").active.columns}
    assert [(cell.value, cell.data_type) for cell in columns["=note"][1:]] == [(text, "s") for text in risky]
    assert {cell.data_type for cell in (*columns["prediction"], columns["=note"][0])} == {"s"}
    assert {cell.value for cell in columns["loss"][1:]} == {-1.5}


def test_a_long_file_takes_no_more_memory_and_gives_one_warning(model, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("foldwise.io.layout._BATCH_ROWS", (200, 1000))
    peaks = []
    for rows in (3000, 15_000):
        (tmp_path / "new.csv").write_text(
            "age,dose,noise,ward,smoker\n" + "41,2.5,0.3,attic,no\n41,2.5,0.3,east,no\n" * rows
        )
        tracemalloc.start()
        assert predict("new.csv", "--out", f"p{rows}.csv") == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        err = capsys.readouterr().err
        assert err.count("warning") == 1
        assert f"'ward' has unseen 'attic' in {rows:,} rows" in err
    assert peaks[1] < 1.5 * peaks[0]


def test_an_unexpected_exception_is_one_line_and_exit_1(model, capsys, monkeypatch):
    monkeypatch.delenv("FOLDWISE_TRACEBACK", raising=False)
    monkeypatch.setattr("foldwise.cli.predict.load", lambda path: {}["a\nb\x1b"])
    assert predict("new.csv") == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "KeyError" in line


def test_a_value_may_start_with_a_minus_sign(model, capsys):
    assert main(["compare", "absent.csv", "--target", "y", "--missing", "-9,-1"]) == 2
    assert "Cannot read 'absent.csv'" in capsys.readouterr().err


def _add_notes(path):
    pd.read_csv(path).assign(notes="call back").to_csv(path, index=False)


def _fill_a_cell(path):
    frame = pd.read_csv(path, dtype=str)
    frame.assign(remark=["call back", *frame.remark[1:]]).to_csv(path, index=False)


def _add_a_total(path):
    path.write_text(path.read_text() + "Total,1,2,,,,,,,\n")


def _edit_workbook(edit):
    def change(path):
        book = openpyxl.load_workbook(path)
        edit(book)
        book.save(path)

    return change


ADDITIONS = {
    "a column.csv": _add_notes,
    "a cell.csv": _fill_a_cell,
    "a total.csv": _add_a_total,
    "another table.csv": lambda path: path.write_text("gene,prediction,p_value,p_adjusted\na,1,0.5,0.7\n"),
    "a key.json": lambda path: path.write_text(path.read_text().replace("}\n]", ', "note": 1}\n]')),
    "a column.xlsx": _edit_workbook(lambda book: book.active.cell(5, 12, "call back")),
    "a sheet.xlsx": _edit_workbook(lambda book: book.create_sheet().cell(1, 1, "mine")),
    "a comment.xlsx": _edit_workbook(lambda book: setattr(book.active["A2"], "comment", Comment("odd", ""))),
    "a formula.xlsx": _edit_workbook(lambda book: book.active.cell(2, 1, "=1+1")),
}


@pytest.mark.parametrize("out", ADDITIONS)
def test_an_earlier_output_is_kept_once_something_was_added(model, tmp_path, out):
    mixed_frame(seed=1, rows=20).assign(remark="").to_csv("new.csv", index=False)
    assert predict("new.csv", "--out", out) == 0
    ADDITIONS[out](tmp_path / out)
    before = (tmp_path / out).read_bytes()
    assert predict("new.csv", "--out", out) == 2
    assert (tmp_path / out).read_bytes() == before


def test_predictions_for_other_rows_of_the_same_columns_are_replaced(model):
    assert predict("new.csv", "--out", "p.xlsx") == 0
    mixed_frame(seed=2, rows=20).to_csv("new.csv", index=False)
    assert predict("new.csv", "--out", "p.xlsx") == 0


def test_a_workbook_shows_every_cell_as_typed(model):
    quick_study(mixed_frame().assign(y=["2.10", "2.2"] * 75), learners="linear").model.save("model")
    markup = '<r><t>a</t></r></is></c><c r="Z2"><f>1+1</f><is><r><t>b</t></r>'
    typed = {"code": ["250.10", "12E45", "401.9"], "raw": [markup, "a", "b"], "count": ["1", "22", "3.5"]}
    mixed_frame()[:3].assign(**typed, dose=["1.50", "2.25", "3.00"]).to_csv("new.csv", index=False)
    assert predict("new.csv", "--out", "p.xlsx") == 0
    columns = {cells[0].value: cells[1:] for cells in openpyxl.load_workbook("p.xlsx").active.columns}
    values = {name: [cell.value for cell in cells] for name, cells in columns.items()}
    assert (values["code"], values["raw"], values["count"]) == (typed["code"], typed["raw"], [1, 22, 3.5])
    assert set(values["prediction"]) <= {"2.10", "2.2"}
    assert (values["dose"], columns["dose"][0].number_format) == ([1.5, 2.25, 3], "0.00")
