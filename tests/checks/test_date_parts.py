"""A date gives its weekday, month, hour and trend, and never itself."""

import numpy as np
import pandas as pd
import pytest
from cell_forms import ridership
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from studies import outputs, quick_study

import foldwise
from foldwise.core.options import Options
from foldwise.core.table import Column
from foldwise.schema.date_parts import DateCode, DateParts
from foldwise.study.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
SPELLINGS = {
    "dates": lambda f: f,
    "text": lambda f: f.assign(date=f.date.dt.strftime("%d.%m.%Y")),
    "digits": lambda f: f.assign(date=f.date.dt.strftime("%Y%m%d").astype(int)),
    "serials": lambda f: f.assign(date=(f.date - pd.Timestamp("1899-12-30")).dt.days),
    "epoch": lambda f: f.assign(date=f.date.dt.as_unit("ms").astype("int64")),
    "local midnight": lambda f: f.assign(date=f.date.dt.tz_localize("Europe/London")),
    "day numbers": lambda f: f.drop(columns="date").assign(day=np.arange(len(f)) + 1),
    "steps": lambda f: f.drop(columns="date").assign(t=np.arange(len(f))),
    "index": lambda f: f.set_index("date"),
}


def parts(frame, **options):
    found = prepare(frame, "y", Options(**options)).schema.date_parts
    return found.names if found else []


def stamps(rows, days, seed=1):
    rng = np.random.default_rng(seed)
    dates = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(days * 1440, size=rows), "min")
    return pd.DataFrame({"date": dates, "noise": rng.normal(size=rows), "y": rng.normal(size=rows)})


@given(st.datetimes(pd.Timestamp("1800"), pd.Timestamp("2199")))
def test_the_parts_are_those_of_the_calendar(moment):
    digits = np.array([float(moment.strftime("%Y%m%d%H%M%S"))])
    code = DateCode(divisor=1e6, digits=True)
    table = DateParts(Column("date"), code, ("weekday", "month", "hour")).table(code.seconds(digits))
    assert table.values.tolist() == [[moment.weekday(), moment.month - 1, moment.hour]]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_ridership_follows_the_weekday_however_the_day_is_written(spelling, tmp_path):
    frame = SPELLINGS[spelling](ridership())
    frame.to_csv(path := tmp_path / "riders.csv", index=spelling == "index")
    for data in (frame, path):
        study = quick_study(data, learners="linear")
        assert study.results.design.kind == "time"
        assert study.results.selected.metrics["r2"] > 0.8
        study.model.save(tmp_path / "model.foldwise")
        model = foldwise.load(tmp_path / "model.foldwise")
        assert_allclose(outputs(model, path), outputs(study.model, frame))
        assert_allclose(outputs(model, frame.tail(1)), outputs(model, frame)[-1:])
        if spelling not in ("day numbers", "steps"):
            assert_array_equal(model.encode(path).values[:, 1], ridership().date.dt.day_of_week)
            assert_allclose(outputs(model, ridership()), outputs(model, frame))


def test_a_part_must_recur_and_a_trend_needs_forward_folds():
    assert parts(stamps(600, 10)) == ["date (hour)"]
    assert parts(stamps(600, 200)) == ["date (weekday)", "date (hour)"]
    assert parts(stamps(600, 800)) == ["date (weekday)", "date (month)", "date (hour)"]
    assert parts(stamps(600, 10), time="date") == ["date (hour)", "date (trend)"]
    monthly = stamps(60, 1).assign(date=pd.date_range("2015", periods=60, freq="MS"))
    assert parts(monthly) == ["date (month)", "date (trend)"]
    assert parts(stamps(600, 800), drop="date") == []


def test_a_part_that_the_table_has_is_not_added_again():
    frame = ridership(200)
    assert parts(frame.assign(dow=frame.date.dt.day_name())) == ["date (trend)"]


def test_a_copy_of_the_date_without_its_time_is_no_earlier_date():
    frame = stamps(600, 10)
    assert parts(frame.assign(opened=frame.date.dt.floor("D")), time="date") == [
        "date (hour)",
        "date (trend)",
    ]


def test_a_trend_is_extrapolated_and_explained():
    frame = ridership(300).assign(y=lambda f: 3.0 * np.arange(300) + 40 * np.sin(np.arange(300) ** 2))
    model = quick_study(frame, learners="linear").model
    later = pd.DataFrame({"date": ["2023-01-01"], "noise": [0]})
    assert model.predict(later)[0] == pytest.approx(3 * 365, rel=0.05)
    assert "the days from 2022-01-01 to 'date'" in " ".join(str(model.readable).split())
    with pytest.raises(foldwise.InputError, match="no column 'date'"):
        model.predict(later[["noise"]])
    with pytest.raises(foldwise.InputError, match="Column 'date' is blank"):
        model.predict(frame.assign(date=None))
    assert np.isfinite(model.predict(frame[["noise"]], drop="date")).all()


@pytest.mark.parametrize("period", ["D", "M"])
@pytest.mark.parametrize("options", [{}, {"time": "none"}])
def test_an_outcome_that_a_day_or_month_shares_does_not_leak(period, options):
    frame = stamps(2000, 730 if period == "M" else 100)
    codes = pd.factorize(frame.date.dt.to_period(period))[0]
    frame["y"] += 2 * np.random.default_rng(1).normal(size=codes.max() + 1)[codes]
    assert quick_study(frame, learners="forest", **options).results.selected.metrics["r2"] < 0.02


def test_a_real_weekday_effect_among_shared_days_goes_forward():
    frame = stamps(3000, 300).assign(date=lambda f: f.date.dt.floor("D"))
    frame["y"] += 3 * (frame.date.dt.day_of_week > 4) + 0.5 * np.sin(frame.date.dt.day_of_year**2)
    assert parts(frame) == ["date (weekday)", "date (trend)"]


def test_a_date_that_follows_from_the_outcome_gives_nothing():
    frame = stamps(600, 200)
    churned = frame.assign(date=frame.date.mask(frame.y > 1), y=frame.y > 1)
    assert parts(churned) == []
    stay = frame.y.abs().mul(3).round()
    both = frame.rename(columns={"date": "came"}).assign(went=frame.date + pd.to_timedelta(stay, "D"), y=stay)
    assert parts(both) == parts(both, time="went") == ["came (weekday)", "came (hour)"]


def test_a_part_that_gives_the_outcome_away_is_named():
    frame = stamps(600, 200).assign(y=np.arange(600) % 2)
    frame["date"] = frame.date.where(frame.y == 1, frame.date.dt.floor("D"))
    assert "'date (hour)' predicts suspiciously well" in str(foldwise.audit(frame, "y"))
