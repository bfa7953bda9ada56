"""`predict --reasons --level` and `export`, from a model file."""

import json
from pathlib import Path

import pandas as pd
import pytest
from samples import mixed_frame
from studies import other_study, shared_study

from foldwise.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
NEW = mixed_frame(rows=40, seed=1, blanks=0.15).drop(columns="y")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NEW.to_csv("new.csv", index=False)


def predicted(model, *options):
    model.save("model")
    assert main(["predict", "model", "new.csv", "--out", "out.csv", *options]) == 0
    return pd.read_csv("out.csv")


@pytest.mark.parametrize(
    ("task", "moved"), [("binary", "risk"), ("regression", "prediction"), ("many", "chance of")]
)
def test_the_strongest_reasons_are_worded_and_the_level_adds_its_columns(task, moved):
    model = shared_study(task).models["linear"]
    out, reasons = (
        predicted(model, "--reasons", "2", "--level", "0.8"),
        model.reasons(NEW).drop(columns="baseline"),
    )
    for row, values in reasons.iterrows():
        for k, name in enumerate(values.abs().nlargest(2).index, 1):
            subject = f"Missing {name}" if pd.isna(NEW[name][row]) else f"{name} = {NEW[name][row]}"
            ending = f" {out.prediction[row]}" * (task == "many")
            assert (
                out[f"reason_{k}"][row]
                == f"{subject} {'raises' if values[name] > 0 else 'lowers'} the {moved}{ending}"
            )
    wanted = (
        model.predict_set(NEW, 0.8).add_prefix("in_set_")
        if model.target.classes
        else model.predict_interval(NEW, 0.8)
    )
    pd.testing.assert_frame_equal(out[list(wanted)], wanted)


def test_text_is_not_repeated_and_an_unread_cell_is_named():
    NEW.assign(note="fever worse", other="mild", age="old").head(3).to_csv("new.csv", index=False)
    words = (
        predicted(other_study("text").models["bayes"], "--reasons", "99")
        .filter(like="reason")
        .stack()
        .dropna()
    )
    assert words.str.startswith("The text of note ").sum() == 3
    assert words.str.startswith("age = old, read as missing, ").sum() == 3


def test_an_earlier_output_can_gain_these_columns_but_not_lose_them():
    predicted(model := shared_study().models["linear"])
    assert "reason_1" in predicted(model, "--reasons", "1", "--level", "0.9")
    assert main(["predict", "model", "new.csv", "--out", "out.csv"]) == 2


def test_a_file_with_no_rows_gets_the_columns():
    NEW[:0].to_csv("new.csv", index=False)
    out = predicted(shared_study("regression").models["boost"], "--reasons", "1", "--level", "0.9")
    assert list(out)[5:] == ["prediction", "low", "high", "reason_1"]


@pytest.mark.parametrize("words", [["--reasons", "3"], ["--level", "0.9"], None])
def test_an_older_model_says_what_it_lacks(words, capsys):
    folder = Path(__file__).parents[1] / "fixtures" / "format1"
    model = str(folder / "binary-linear.foldwise")
    assert (
        main(
            ["predict", model, str(folder / "new.csv"), *words]
            if words
            else ["export", model, "--to", "points"]
        )
        == 2
    )
    assert "saved before foldwise 0.7.0" in capsys.readouterr().err


def test_export_replaces_only_an_earlier_export(capsys):
    (model := shared_study().models["linear"]).save("model")
    for words, text in (
        (["sql", "--dialect", "duckdb", "--table", "t", "--id", "k"], model.to_sql("t", "duckdb", id="k")),
        (["points", "--max-points", "7"], str(model.to_points(max_points=7))),
        (["points", "--json"], json.dumps(model.to_points().to_dict(), indent=1)),
        (["sql"], model.to_sql()),
    ):
        assert main(["export", "model", "--out", "out.txt", "--to", *words]) == 0
        assert Path("out.txt").read_text(encoding="utf-8") == f"{text}\n"
    Path("mine.sql").write_text("SELECT 1")
    for words in (["--out", "mine.sql"], ["--out", "model"], ["--max-points", "3"]):
        assert main(["export", "model", "--to", "sql", *words]) == 2
    assert Path("mine.sql").read_text() == "SELECT 1"
    assert "--max-points does not go with --to sql" in capsys.readouterr().err
