"""Panels, clocks and subjects with no id are found from a table's structure, whatever its names."""

import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import same_sets

import foldwise
from foldwise.core.options import Options
from foldwise.simulate import leaks
from foldwise.study.prepare import prepare

WORDS = [a + b for a in ("Al", "Bre", "Cor", "Dun", "El", "Fen") for b in ("by", "ford", "ham", "ley", "ton")]


def audited(frame, **options):
    return prepare(frame, "y", Options(**options)).audit


def anonymous(frame):
    return frame.rename(columns={name: f"v{j}" for j, name in enumerate(frame) if name != "y"})


def panel(units=12, periods=15, start=1990, seed=0):
    """Noise in which each state has a level of its own, in the features and in the outcome."""
    rng = np.random.default_rng(seed)
    unit, period = np.divmod(np.arange(units * periods), periods)
    values = 2 * rng.normal(size=(units, 4))[unit] + rng.normal(size=(len(unit), 4)) + period[:, None] / 5
    frame = pd.DataFrame(values, columns=["a", "b", "c", "y"])
    return pd.concat([pd.DataFrame({"state": np.take(WORDS, unit), "year": start + period}), frame], axis=1)


def series(rows=144, seed=0):
    walks = np.random.default_rng(seed).normal(size=(rows, 4)).cumsum(axis=0)
    return pd.DataFrame(walks, columns=["a", "b", "c", "y"])


def drifting(rows=600):
    """Noise whose outcome rises over two years, in no order, and each row's day."""
    rng = np.random.default_rng(1)
    day = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(730, size=rows), unit="D")
    chance = 0.15 + 0.7 * (day - day.min()).days / 730
    return leaks.pure_noise(rows, 3).assign(y=(rng.random(rows) < chance).astype(int)), day


@settings(max_examples=25)
@given(
    st.integers(5, 30),
    st.integers(6, 25),
    st.sampled_from([1, 63, 1990]),
    st.booleans(),
    st.sampled_from(["by unit", "by period", "shuffled", "with gaps"]),
    st.integers(0, 99),
)
def test_a_panel_is_grouped_by_its_unit(units, periods, start, numbered, order, seed):
    frame = panel(units + 3, periods, start, seed) if units < 27 else panel(units, periods, start, seed)
    if numbered:
        frame["state"] = pd.factorize(frame.state)[0] + 1
    frame = {
        "by unit": frame,
        "by period": frame.sort_values("year", kind="stable") if start > 1900 or not numbered else frame,
        "shuffled": frame.sample(frac=1, random_state=seed) if start > 1900 or not numbered else frame,
        "with gaps": frame.drop(frame.index[::9]),
    }[order]
    audit = audited(anonymous(frame))
    assert (audit.roles["v0"], audit.roles["v1"]) == ("group", "numeric")
    assert same_sets(audit.groups, frame.state)


def test_the_verdict_says_which_question_it_answers_and_its_option_asks_the_other():
    study = foldwise.compare(panel(), "y", learners="linear", repeats=1)
    assert "The score is for new states" in study.verdict
    option = study.verdict.split("For later years of the same states, use ")[1].split(".")[0]
    words = shlex.split(option)
    other = audited(panel(), **{key[2:]: value for key, value in zip(words[::2], words[1::2], strict=True)})
    assert (other.groups, other.roles["state"], other.roles["year"]) == (None, "categorical", "time")
    assert other.scope.startswith("The score is for later years")


@pytest.mark.parametrize("units", [2, 3, 4])
def test_a_few_units_go_forward_in_time(units):
    audit = audited(panel(units, 30))
    assert (audit.groups, audit.roles["year"], audit.roles["state"]) == (None, "time", "categorical")
    assert ("--group state" in audit.scope) == (units > 2)


def test_a_small_cohort_with_two_runs_each_is_grouped_by_animal():
    grid = pd.MultiIndex.from_product([["on", "off"], range(1, 6), [0.5, 1, 2, 4, 8, 16]]).to_frame(
        index=False
    )
    frame = grid.set_axis(["drug", "animal", "dose"], axis=1).assign(y=leaks.pure_noise(60, classes=0).y)
    frame["run"] = frame.drug + frame.animal.astype(str)
    assert same_sets(audited(anonymous(frame)).groups, frame.animal)


def test_irregular_visits_that_restart_are_a_cohort():
    rng = np.random.default_rng(0)
    ages = 8 + rng.exponential(size=(60, 4)).cumsum(axis=1).ravel()
    frame = leaks.pure_noise(240, 2).assign(u=np.arange(240) // 4 + 100, w=ages)
    assert same_sets(audited(frame).groups, frame.u)


def test_a_second_id_is_no_feature():
    frame = panel().assign(code=lambda f: pd.factorize(f.state)[0] + 1)
    assert {audited(frame).roles[name] for name in ("state", "code")} == {"group", "excluded"}


def test_clusters_with_a_measurement_of_their_own_are_grouped():
    rng = np.random.default_rng(0)
    cluster = np.repeat(rng.permutation(20) + 1, rng.integers(1, 25, 20))
    frame = leaks.pure_noise(len(cluster), 2, 0).assign(u=cluster, w=rng.normal(size=21).round(2)[cluster])
    assert same_sets(audited(frame).groups, cluster)


@pytest.mark.parametrize("matters", [True, False])
def test_a_quick_fit_settles_a_doubtful_cluster(matters):
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(1, 31), rng.integers(2, 40, 30))
    frame = leaks.pure_noise(len(cluster), 3, 0).assign(u=cluster)
    audit = audited(frame.assign(y=frame.y + matters * rng.normal(size=31)[cluster]))
    assert audit.roles["u"] == ("group" if matters else "numeric")


DESIGNS = {
    "doses by temperatures": lambda: [np.arange(10, 130, 10), np.arange(20, 65, 5)],
    "ages by years": lambda: [np.arange(30, 70), np.arange(2000, 2012)],
    "three small factors": lambda: [list("abc"), [1, 2, 3, 4], [0.5, 1, 2], [1, 2]],
}


@pytest.mark.parametrize("design", DESIGNS)
def test_a_measurement_is_never_an_id(design):
    frame = pd.MultiIndex.from_product(DESIGNS[design]()).to_frame(index=False)
    effect = frame.select_dtypes("number").rank(pct=True).sum(axis=1)
    audit = audited(anonymous(frame.assign(y=effect + np.random.default_rng(0).normal(0, 0.1, len(frame)))))
    assert (audit.groups, len(audit.features)) == (None, frame.shape[1])


MONTHS = np.arange(144)
CLOCKS = {
    "years": {"u": 1850 + MONTHS},
    "decimal years": {"u": (1990 + MONTHS / 12).round(3)},
    "year and month": {"u": 1990 + MONTHS // 12, "w": MONTHS % 12 + 1},
    "year and quarter": {"u": 1960 + MONTHS // 4, "w": MONTHS % 4 + 1},
    "year and a month's name": {
        "u": 1990 + MONTHS // 12,
        "w": pd.date_range("1990", periods=144, freq="MS").month_name(),
    },
    "serial days": {"u": 44927 + 7 * MONTHS},
    "a counter": {"u": 6 + MONTHS},
    "quarters": {"u": [f"Q{k % 4 + 1} {1960 + k // 4}" for k in MONTHS]},
}


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_series_goes_forward_along_any_clock(clock, shuffled):
    frame = series().assign(**CLOCKS[clock])
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    audit = audited(frame)
    assert (audit.roles["u"], audit.groups) == ("time", None)
    assert np.array_equal(frame.index[np.argsort(audit.times)], MONTHS)
    assert {"a", "b", "c"} <= set(audit.features)


def test_a_series_keeps_a_measurement_that_only_rises():
    people = 200_000 + np.random.default_rng(0).integers(150, 250, 144).cumsum()
    assert audited(series().assign(u=1850 + MONTHS, w=people)).roles["w"] == "numeric"


def test_a_record_number_in_a_sorted_file_is_no_clock():
    frame = leaks.pure_noise(200, 3, 0)
    frame = frame.assign(x0=frame.y + frame.x0 / 9, x1=frame.y + frame.x1 / 9).sort_values("y")
    audit = audited(frame.assign(u=np.arange(200)))
    assert (audit.roles["u"], audit.times) == ("excluded", None)


SPELLINGS = {
    "serial days": lambda day: {"sold": (day - pd.Timestamp("1899-12-30")).days},
    "R's days": lambda day: {"sale_date": (day - pd.Timestamp("1970-01-01")).days},
    "decimal years": lambda day: {"u": day.year + day.day_of_year / 366},
    "year and month": lambda day: {"year": day.year, "month": day.month},
    "unnamed year and month": lambda day: {"u": day.year, "w": day.month},
    "month only": lambda day: {"u": day.strftime("%b-%y")},
    "Chinese": lambda day: {"u": [f"{d.year}年{d.month}月{d.day}日" for d in day]},
    "log stamps": lambda day: {"u": day.strftime("[%d/%b/%Y:%H:%M:%S +0000]")},
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_drift_is_found_however_the_date_is_written(spelling):
    frame, day = drifting()
    audit = audited(frame.assign(**SPELLINGS[spelling](day)))
    assert (np.diff(audit.times[np.argsort(day)]) >= 0).all()
    assert len(set(audit.times)) >= 24


def test_a_number_that_could_be_a_day_stays_if_nothing_drifts():
    frame, day = drifting()
    assert (
        audited(leaks.pure_noise(len(frame), 3).assign(**SPELLINGS["serial days"](day))).roles["sold"]
        == "numeric"
    )


def test_a_holdout_is_the_latest_rows_of_a_doubtful_clock():
    frame, day = drifting()
    dataset = prepare(frame.assign(**SPELLINGS["serial days"](day)), "y", Options(holdout=0.2))
    assert day[dataset.rows].max() < day[dataset.test.rows].min()


def people(visits, seed=0):
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(len(visits)), visits)
    traits = {
        "age": rng.integers(20, 80, len(visits)),
        "sex": rng.choice(["f", "m"], len(visits)),
        "height": rng.normal(170, 9, len(visits)).round(),
        "district": rng.choice(list("ABCDE"), len(visits)),
        "y": rng.integers(2, size=len(visits)),
    }
    frame = (
        pd.DataFrame(traits)
        .iloc[who]
        .assign(bp=rng.integers(100, 160, len(who)), hr=rng.integers(55, 100, len(who)))
    )
    return frame.sample(frac=1, random_state=seed).reset_index(names="who")


@pytest.mark.parametrize(
    "visits", [[5] * 100, [2] * 300, np.random.default_rng(0).geometric(0.3, 150), [4] * 3000]
)
def test_columns_that_recur_together_are_a_subject(visits):
    frame = people(visits)
    audit = audited(frame.drop(columns="who"))
    assert pd.Series(audit.groups).groupby(frame.who).nunique().max() == 1
    assert len(set(audit.groups)) > 0.85 * len(visits)
    assert len(audit.features) == 6


def test_a_test_table_loses_the_subjects_that_it_shares_without_an_id():
    frame = people([5] * 120)
    train = (frame.who < 90) | ((frame.who < 100) & (frame.index % 2 == 0))
    dataset = prepare(frame[train].drop(columns="who"), "y", Options(test=frame[~train].drop(columns="who")))
    assert set(frame.who[~train].iloc[dataset.test.rows]).isdisjoint(frame.who[train])


def test_visits_that_count_up_are_a_subject():
    rng = np.random.default_rng(0)
    who = np.arange(700) // 7
    frame = pd.DataFrame(
        {"sex": rng.integers(2, size=100), "school": rng.integers(8, 18, 100), "y": rng.normal(size=100)}
    )
    frame = frame.iloc[who].assign(
        years=rng.integers(30, size=100)[who] + np.arange(700) % 7, x=rng.normal(size=700)
    )
    groups = audited(frame.assign(y=frame.y + rng.normal(0, 0.2, 700)).reset_index(drop=True)).groups
    assert pd.Series(groups).groupby(who).nunique().max() == 1


def test_independent_people_are_no_subjects_and_that_is_not_a_pass():
    frame = (
        people([1] * 2000).drop(columns="who").assign(born=lambda f: 2020 - f.age, old=lambda f: f.age > 64)
    )
    report = foldwise.audit(frame, "y")
    assert report.findings == []
    assert "no subject column found" in str(report)
    assert "Repeated subjects" not in report.passed


def test_respondents_on_a_grid_of_whole_numbers_are_no_copies():
    rng = np.random.default_rng(0)
    school, experience = rng.binomial(18, 0.7, 12_000), rng.integers(60, size=12_000)
    frame = pd.DataFrame({"school": school, "experience": experience, "y": rng.normal(size=12_000)})
    assert audited(frame).groups is None
    assert audited(frame[:600].assign(age=frame.school + frame.experience + 6)).groups is None


INDEXES = {
    "named": lambda f: f.set_index("v"),
    "unnamed": lambda f: f.set_index("v").rename_axis(None),
    "unnamed text": lambda f: f.set_index("P" + f.pop("v").astype(str)).rename_axis(None),
    "two levels": lambda f: f.assign(visit=f.groupby("v").cumcount()).set_index(["v", "visit"]),
}


@pytest.mark.parametrize("index", INDEXES)
def test_subjects_in_the_index_group_the_folds(index):
    frame = leaks.repeated_subjects(name="v")
    audit = audited(INDEXES[index](frame.copy()))
    assert same_sets(audit.groups, frame.v)
    assert audit.features == [f"x{j}" for j in range(8)]


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
@pytest.mark.parametrize("form", ["frame", "periods", "csv", "parquet"])
def test_dates_in_the_index_order_the_folds(form, tmp_path):
    frame = leaks.two_cohorts(dated=True).set_index("entry").rename_axis(None)
    data = frame.to_period("D") if form == "periods" else frame
    if form in ("csv", "parquet"):
        getattr(frame, f"to_{form}")(data := tmp_path / f"table.{form}")
    assert np.array_equal(np.argsort(audited(data).times), np.arange(400))


def test_a_row_number_is_ignored_and_a_kept_index_is_a_feature():
    frame = leaks.pure_noise()
    assert len(audited(pd.concat([frame[:200], frame[200:].reset_index(drop=True)])).roles) == 8
    model = foldwise.compare(frame.set_index("x0"), "y", keep="x0", learners="linear", repeats=1).model
    assert np.array_equal(model.predict_proba(frame.set_index("x0")), model.predict_proba(frame))
    assert "x0" in model.schema.names


def test_last_months_value_is_a_feature_and_this_months_is_not():
    frame = series(600).assign(u=44927 + np.arange(600), y=lambda f: f.y + np.arange(600) / 2)
    audit = audited(frame.assign(y_1=frame.y.shift(), twice=2 * frame.y))
    assert (audit.roles["y_1"], audit.roles["twice"]) == ("numeric", "excluded")


def test_a_count_of_children_is_no_subject():
    assert audited(leaks.pure_noise().assign(child=np.random.default_rng(0).poisson(0.7, 400))).groups is None


def test_a_copy_of_an_outcome_that_never_moves_is_still_excluded():
    frame = panel(30, 6).assign(y=lambda f: f.groupby("state").y.transform("mean"))
    assert audited(frame.assign(twice=2 * frame.y)).roles["twice"] == "excluded"


def test_grouping_by_the_clock_asks_about_other_years():
    audit = audited(panel(), group="year")
    assert audit.roles["year"] == "group"
    assert "For later" not in audit.scope
