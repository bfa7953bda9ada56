"""Dates in other languages and in logs, and ids that must not be read as numbers."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from babel.dates import format_date
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from samples import same_sets

from foldwise import InputError
from foldwise.core.options import Options
from foldwise.schema.cells import Cells
from foldwise.schema.schema import type_frame
from foldwise.simulate import leaks
from foldwise.study.prepare import prepare

LOCALES = ["de", "fr", "es", "it", "pt", "nl", "sv", "da", "pl", "cs", "hu", "tr", "ru", "zh", "ja", "ko"]


def seconds(text):
    return Cells.of(pd.Series([text])).dates.settled(None)[0]


def kind(texts, **options):
    return type_frame(pd.DataFrame({"a": texts}), Options(**options))[0].columns[0].kind


@given(st.dates(date(1950, 1, 1), date(2050, 1, 1)), st.sampled_from(LOCALES))
def test_long_dates_are_read_in_many_languages(day, locale):
    assert seconds(format_date(day, "long", locale)) == datetime(*day.timetuple()[:3], tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("Jan-23", "2023-01-01"),
        ("Mrz 23", "2023-03-01"),
        ("05/2023", "2023-05-01"),
        ("2023年1月", "2023-01-01"),
        ("mar. 3 mars 2020", "2020-03-03"),
        ("Mo, 02.01.2023 15:04 Uhr", "2023-01-02 15:04"),
        ("[10/Oct/2000:13:55:36 -0700]", "2000-10-10 20:55:36"),
        ("Mon Jan  2 15:04:05 UTC 2006", "2006-01-02 15:04:05"),
        ("Wed Oct 10 20:19:24 +0100 2018", "2018-10-10 19:19:24"),
        ("2023-01-02 15:04:05,500", "2023-01-02 15:04:05.5"),
        ("20230102T150405Z", "2023-01-02 15:04:05"),
        ("Tue Jan 02 2023 15:04:05 GMT+0100 (Central European Time)", "2023-01-02 14:04:05"),
    ],
)
def test_months_and_stamps_are_read(text, meaning):
    assert seconds(text) == pd.Timestamp(meaning, tz="UTC").timestamp()


DAYS = pd.date_range("2023-01-01", periods=120)


@pytest.mark.parametrize("form", ["%b %d %H:%M:%S", "%d-%b", "%b %d", "%Y_%m_%d", "%Y-%d-%m", "%d. Xyz %Y"])
def test_what_looks_like_a_date_and_is_not_read_is_refused_with_a_way_out(form):
    with pytest.raises(InputError, match=r"'a' looks like dates.*2024-01-31.*--categorical 'a'.*--drop 'a'"):
        kind(DAYS.strftime(form))
    assert kind(DAYS.strftime(form), categorical="a") == "categorical"
    assert kind(DAYS.strftime(form), drop="a") in ("categorical", "date")


@pytest.mark.parametrize(
    "label",
    ["Set {}", "Mary {}", "{}/20", "6/{}", "1{}/80", "1.{}.3", "555-01{}-4567", "{} Main St", "2019-{}"],
)
def test_labels_with_digits_are_no_dates(label):
    assert kind([label.format(k) for k in range(13, 40)] * 3) == "categorical"


def groups(data, **options):
    return prepare(data, "y", Options(**options)).audit.groups


SPELLED_IDS = {
    "a letter": lambda k: "207a" if k == 1007 else "207b" if k == 1008 else str(k),
    "decimals": lambda k: f"{k % 4}.{k // 4 - 249}",
}


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("spelling", SPELLED_IDS)
def test_ids_are_labels(spelling, stated, tmp_path):
    frame = leaks.repeated_subjects()
    frame.assign(patient_id=frame.patient_id.map(SPELLED_IDS[spelling])).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert same_sets(groups(tmp_path / "a.csv", group="patient_id" if stated else None), frame.patient_id)


def test_an_id_is_the_same_with_a_decimal_zero():
    frame = leaks.repeated_subjects()
    spelled = frame.patient_id.astype(str) + np.where(frame.index % 2, ".0", "")
    assert same_sets(groups(frame.assign(patient_id=spelled), group="patient_id"), frame.patient_id)


@pytest.mark.parametrize("stated", [True, False])
def test_long_decimal_ids_stay_apart(stated, tmp_path):
    frame = leaks.repeated_subjects()
    ids = pa.array([Decimal(10**18 + k) for k in frame.patient_id], pa.decimal128(19, 0))
    parquet.write_table(
        pa.table(frame.drop(columns="patient_id")).append_column("v", ids), tmp_path / "a.parquet"
    )
    assert same_sets(groups(tmp_path / "a.parquet", group="v" if stated else None), frame.patient_id)


def test_a_test_tables_ids_are_labels_too():
    frame = leaks.repeated_subjects()
    test = frame[frame.patient_id > 1060].assign(patient_id=lambda f: f.patient_id.astype(str) + "a")
    dataset = prepare(frame[frame.patient_id <= 1060], "y", Options(test=test))
    assert same_sets(dataset.test.audit.groups, test.patient_id)


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_merged_cell_fills_its_rows(tmp_path):
    frame = leaks.repeated_subjects().sort_values("patient_id")
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1, engine="openpyxl")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    book.active["B1"], column = "Visits", list(frame).index("patient_id") + 2
    book.active.merge_cells("B1:E2")
    for first in range(4, 404, 5):
        book.active.merge_cells(None, first, column, first + 4, column)
    book.save(tmp_path / "a.xlsx")
    assert same_sets(groups(tmp_path / "a.xlsx"), frame.patient_id)
