"""Columns that follow from the outcome are excluded, outliers are named, and no stated bound is beaten."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise
from foldwise.core.options import Options
from foldwise.simulate import leaks
from foldwise.study.prepare import prepare

ROWS = 400
NOISE = [f"x{j}" for j in range(8)]


def audited(frame, target="y", **options):
    return prepare(frame, target, Options(**options)).audit


def of_code(audit, code):
    return [finding for finding in audit.findings if finding.code == code]


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def cohort(rng, time="futime", status="death"):
    event, censoring = rng.exponential(900, ROWS), rng.uniform(300, 2000, ROWS)
    columns = {time: np.ceil(np.minimum(event, censoring)), status: (event < censoring).astype(int)}
    return leaks.pure_noise().drop(columns="y").assign(**columns)


@pytest.mark.parametrize(
    ("time", "status"),
    [("futime", "death"), ("time", "delta"), ("edx", "status"), ("os_days", "y"), ("v1", "v2")],
)
def test_follow_up_time_is_excluded_with_its_logarithm(time, status, rng):
    frame = cohort(rng, time, status).assign(z=lambda f: np.log(f[time]))
    audit = audited(frame, status)
    assert audit.features == NOISE
    assert {finding.undo for finding in of_code(audit, "follow-up-time")} == {f"--keep {time}", "--keep z"}


@pytest.mark.parametrize("labels", [(1, 2), ("alive", "dead"), ("censored", "relapse")])
def test_follow_up_is_found_however_the_status_is_coded(labels, rng):
    frame = cohort(rng, "months", "status")
    assert audited(frame.assign(status=np.take(labels, frame.status)), "status").features == NOISE


def test_durations_that_are_known_beforehand_stay(rng):
    frame = cohort(rng).assign(diagtime=rng.exponential(9, ROWS), age=rng.integers(30, 80, ROWS))
    frame["marker"] = rng.exponential(1, ROWS) + frame.death * rng.uniform(0, 6, ROWS)
    assert audited(frame, "death").features == [*NOISE, "diagtime", "age", "marker"]
    loans = leaks.pure_noise().assign(Time=lambda f: 6 * rng.integers(1, 12, ROWS) + 6 * f.y)
    assert "Time" in audited(loans.assign(Status=np.take(["good", "bad"], loans.pop("y"))), "Status").features
    churn = cohort(rng, "tenure", "churn")
    assert "tenure" in audited(churn, "churn").features


IDENTITIES = {
    "a + b": "ab",
    "a - b": "ab",
    "a + b + c - d": "abcd",
    "(a + b + c) / 3": "abc",
    "100 - a - b": "ab",
    "a * b": "ab",
    "100 * a / b": "ab",
    "a / (b / 100) ** 2": "ab",
}


@pytest.mark.parametrize("decimals", [None, 2])
@pytest.mark.parametrize("formula", IDENTITIES)
def test_exact_arithmetic_is_excluded(formula, decimals, rng):
    frame = leaks.pure_noise().assign(**{name: rng.uniform(20, 90, ROWS).round(1) for name in "abcd"})
    y = frame.eval(formula).round(decimals or 15).mask(rng.random(ROWS) < 0.02, lambda y: y.median())
    audit = audited(frame.assign(y=y, a=frame.a.mask(rng.random(ROWS) < 0.05)))
    assert set("abcd") - set(audit.features) == set(IDENTITIES[formula])
    assert set(NOISE) <= set(audit.features)


def test_the_items_of_a_long_scale_are_excluded(rng):
    items = pd.DataFrame(rng.integers(1, 6, (ROWS, 25))).add_prefix("q")
    assert audited(leaks.pure_noise().join(items).assign(y=items.sum(axis=1))).features == NOISE


def test_of_a_quotient_and_its_divisor_only_the_quotient_goes(rng):
    frame = leaks.pure_noise().assign(area=rng.integers(40, 200, ROWS), y=rng.integers(100, 900, ROWS))
    assert audited(frame.assign(z=frame.y / frame.area)).features == [*NOISE, "area"]


@pytest.mark.parametrize("formula", ["x0 + x1 + x7 / 20", "2 * x0 + 3 * x1", "x0 * x1 + x7 / 20"])
def test_a_close_fit_is_no_identity(formula):
    frame = leaks.pure_noise()
    assert audited(frame.assign(y=frame.eval(formula)).drop(columns="x7")).features == NOISE[:7]


def test_a_column_that_is_zero_for_one_class_is_excluded_with_its_share(rng):
    frame = leaks.pure_noise()
    spent = frame.y * (rng.random(ROWS) < 0.8) * rng.lognormal(4, 1, ROWS)
    audit = audited(frame.assign(spent=spent, share=(spent + 0.01) / rng.uniform(2, 4, ROWS)))
    assert audit.features == NOISE
    assert audit.findings[0].evidence["how"] == "zero"


def test_a_sensitive_test_and_a_rare_word_stay(rng):
    frame = leaks.pure_noise()
    extra = {"test": frame.y | (rng.random(ROWS) < 0.4), "word": frame.y * rng.poisson(0.5, ROWS)}
    assert audited(frame.assign(**extra)).features == [*NOISE, *extra]


def heights(rng):
    height = rng.normal(1.72, 0.09, 300).round(2)
    return pd.DataFrame(
        {"height": height, "age": rng.integers(20, 80, 300), "y": 90 * height - 80 + rng.normal(0, 4, 300)}
    )


@pytest.mark.parametrize(("scale", "slip"), [(1, 172), (1, 17.2), (1, -9), (100, 1.72)])
def test_an_outlier_in_a_feature_is_named_and_counts_as_missing(scale, slip, rng, tmp_path):
    frame = heights(rng).assign(height=lambda f: f.height * scale)
    frame.loc[41, "height"], frame.loc[3, "y"] = slip, np.nan
    study = foldwise.compare(frame, "y", learners="linear", repeats=1)
    [finding] = [finding for finding in study.findings if finding.code == "outlier"]
    assert (finding.evidence["rows"], finding.undo) == ([42], "--keep height")
    assert study.results.selected.score < 5
    study.model.save(tmp_path / "model.foldwise")
    model = foldwise.load(tmp_path / "model.foldwise")
    with pytest.warns(foldwise.FoldwiseWarning, match="outlier"):
        assert model.predict(frame[41:42]) == study.model.predict(frame[41:42].assign(height=np.nan))
    assert frame.height[41] == slip
    assert slip in prepare(frame, "y", Options(keep="height")).table.values[:, 0]


def test_an_outlier_in_the_target_stays_and_the_verdict_gives_both_scores(rng):
    frame = heights(rng)
    frame.loc[41, "y"] = 7410
    study = foldwise.compare(frame, "y", learners="linear", repeats=1)
    without = foldwise.compare(frame.drop(41), "y", learners="linear", repeats=1).results.selected.score
    assert study.to_dict()["rows"] == 300
    assert study.to_dict()["without_outliers"]["score"] == without < 5
    assert f"in row 42. Without that row, the whole procedure gets RMSE {without:.3f}" in study.verdict


TAILS = {
    "lognormal": lambda rng, shape: rng.lognormal(0, 2, shape),
    "pareto": lambda rng, shape: rng.pareto(1.2, shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "mostly zero": lambda rng, shape: (rng.random(shape) < 0.05) * rng.lognormal(5, 1.5, shape).round(),
    "counts": lambda rng, shape: rng.negative_binomial(0.2, 0.1, shape),
}


@pytest.mark.parametrize("rows", [80, 1000])
@pytest.mark.parametrize("tail", TAILS)
def test_long_tails_are_left_alone(tail, rows, rng):
    frame = pd.DataFrame(TAILS[tail](rng, (rows, 300))).assign(y=rng.integers(2, size=rows))
    assert len(of_code(audited(frame), "outlier")) <= 1


@settings(max_examples=40)
@given(
    st.sampled_from([0, 2, 3]), st.sampled_from([0, 0.02]), st.booleans(), st.booleans(), st.integers(0, 999)
)
def test_no_stated_bound_is_beaten(classes, jitter, extra, one_conflict, seed):
    """The outcome is all but a function of the features, so a good model comes close to any bound."""
    rng = np.random.default_rng(seed)
    frame = leaks.copied_rows(150, 4, classes, seed, copies=3, jitter=jitter).assign(
        w=extra * rng.integers(4, size=150)
    )
    signal = frame.x0 + 0.7 * frame.x1 + 0.4 * frame.w
    y = pd.qcut(signal, classes, labels=False) if classes else signal
    slips = np.arange(150) < 1 if one_conflict else rng.random(150) < 0.1
    frame["y"] = y.mask(slips, (y + 1) % classes if classes else y + 2)
    study = foldwise.compare(frame, "y", learners="linear", repeats=1, jobs=1)
    for evidence in (finding.evidence for finding in study.findings):
        assert study.leaderboard.get("rmse", pd.Series([np.inf])).min() >= evidence.get("rmse_floor", 0)
        assert (
            study.leaderboard.get("accuracy", pd.Series([0])).max()
            <= evidence.get("accuracy_ceiling", 1) + 1e-12
        )
        assert not (jitter and {"rmse_floor", "accuracy_ceiling"} & evidence.keys())
