"""A study of a time to an event, from the table to the model file and its validation."""

import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from samples import timed_frame
from studies import quick_study

import foldwise
from foldwise import InputError, simulate
from foldwise.cli import main
from foldwise.core.options import Options
from foldwise.core.progress import Progress
from foldwise.splits.design import draw_design
from foldwise.study.prepare import examine, prepare
from foldwise.tuning.ranking import resample
from foldwise.tuning.refit import refit

FRAME, NEW = timed_frame(240), timed_frame(300, seed=1)
TIMED = {"followup": "days", "horizon": 200}
LEARNERS = ["baseline", "linear", "lasso", "cart", "ctree", "additive", "forest", "extra_trees", "boost"]


@cache
def study():
    return quick_study(FRAME, **TIMED, select="blend", by="smoker")


def read(frame, **options):
    return examine(frame, "y", Options.of(TIMED | options))


def test_every_learner_that_models_censoring_runs_and_learns():
    results = study().results
    assert list(results.tunings) == LEARNERS
    assert set(results.skipped.values()) == {"it does not model censoring"}
    assert results.signal
    assert all(results.row(name).metrics["concordance"] > 0.6 for name in LEARNERS[1:])
    assert (len(results.data.table), results.data.audit.roles["days"]) == (len(FRAME), "followup")


@pytest.mark.parametrize("name", [*LEARNERS, "blend"])
def test_a_saved_model_gives_falling_curves_through_its_risk(name, tmp_path):
    study().models[name].save(tmp_path / "model.foldwise")
    model = foldwise.load(tmp_path / "model.foldwise")
    curves, risks = model.predict_survival(NEW, [0, 50, 200, 500]), model.predict_proba(NEW)
    np.testing.assert_array_equal(risks, study().models[name].predict_proba(NEW))
    np.testing.assert_allclose(curves[:, 2], risks[:, 0], atol=1e-12)
    assert (curves[:, 0] == 1).all()
    assert (np.diff(curves) < 0).all()
    table = read(NEW).outcome.life_table
    np.testing.assert_allclose(curves.mean(axis=0), table.at(table.survival, [0, 50, 200, 500], 1), atol=0.1)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_path_equals_the_separate_fit(name):
    results = study().results
    again = refit(results, name, 0).apply(results.data.table.take(results.design.nests[0].outer.test))
    np.testing.assert_allclose(again.values, results.row(name).predictions[0].values, atol=1e-4)


def test_the_baseline_is_kaplan_meiers_curve():
    table, times = study().results.data.outcome.life_table, [30, 200, 400.5]
    found = study().models["baseline"].predict_survival(NEW[:1], times)[0]
    np.testing.assert_allclose(found, table.at(table.survival, times, 1))


@pytest.mark.parametrize("name", ["linear", "lasso"])
def test_the_printed_hazard_ratios_and_baseline_give_the_risk(name):
    model, rows = study().models[name], NEW.dropna()
    if name == "lasso":  # so that a calibration is folded in
        model = foldwise.validate(model, NEW).recalibrated()
    terms = pd.get_dummies(rows, prefix_sep=" = ").reindex(columns=model.readable.table().term, fill_value=0)
    sums = terms.to_numpy(float) @ np.log(model.readable.table().hazard_ratio)
    level = float(re.search(r"by days = 200 is 1 - exp\(-exp\((\S+) \+", str(model.readable))[1])
    np.testing.assert_allclose(1 - np.exp(-np.exp(level + sums)), model.predict_proba(rows)[:, 1], atol=1e-5)


def test_a_printed_tree_has_the_events_and_the_models_risks():
    model = study().models["cart"]
    nodes = model.readable.table()
    assert nodes.events[0] == FRAME.y.sum() == nodes.events[nodes.leaf].sum()
    assert set(model.predict_proba(NEW.dropna())[:, 1].round(9)) <= set(nodes.p_1.round(9))
    assert f"240 rows, {FRAME.y.sum()} with the event; risk {nodes.p_1[0]:.1%}" in str(model.readable)


def test_scrambling_a_folds_times_and_events_changes_nothing_for_it():
    options = Options.of(
        TIMED | {"learners": "lasso,forest", "select": "blend", "threshold": "youden", "jobs": 1}
    )
    data = prepare(FRAME, "y", options)
    design, order = draw_design(data.outcome, folds=3, repeats=1), np.arange(len(FRAME))
    order[design.nests[1].outer.test] = np.random.default_rng(0).choice(order, 80)
    scrambled = replace(data, outcome=data.outcome.take(order))
    before, after = (resample(own, design, options, Progress()).selected for own in (data, scrambled))
    np.testing.assert_equal(vars(before.predictions[1]), vars(after.predictions[1]))
    assert before.measure.scores[1] != after.measure.scores[1]


def test_risks_stay_true_where_the_sick_are_censored_sooner():
    rng, frame = np.random.default_rng(0), simulate.censored_times(3_000, censored=0)
    stops = rng.exponential(4 * np.exp(-frame.x1))
    frame = frame.assign(y=(frame.time <= stops) * 1, time=np.minimum(frame.time, stops)).drop(
        columns="event"
    )
    grids = {"forest": {"n_estimators": [30], "min_samples_split": [60]}}
    found = quick_study(frame, followup="time", horizon=2, learners="linear,forest", grids=grids)
    true = 1 - np.exp(-2 / 5 * np.exp(frame.x1 - frame.x2 / 2))
    for name in ("linear", "forest"):
        assert found.models[name].predict_proba(frame)[:, 1].mean() == pytest.approx(true.mean(), abs=0.025)


def test_where_an_effect_reverses_later_the_fit_stops_at_the_horizon():
    rng = np.random.default_rng(0)
    x = rng.normal(size=700)
    early = rng.exponential(3 * np.exp(-x))
    frame = pd.DataFrame(
        {"x": x, "time": np.where(early < 1, early, 1 + rng.exponential(np.exp(1.5 * x))), "y": 1}
    )
    found = quick_study(frame, followup="time", horizon=1, learners="linear")
    assert found.to_dict()["selected"]["settings"]["until_horizon"]
    assert found.results.selected.score > 0.7
    assert foldwise.explain.proportional_hazards(found).p_value.max() < 1e-6


def test_the_command_line_studies_validates_and_predicts(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.assign(weight=1 + FRAME.index % 3, score=FRAME.age).to_csv("d.csv", index=False)
    NEW.rename(columns={"days": "t"}).assign(t=NEW.days / 3).to_csv("new.csv", index=False)
    study = "compare d.csv --target y --followup days --learners linear,cart --repeats 1 --folds 3 --json"
    assert main([*study.split(), "--weights", "weight", "--against", "score", "--holdout", "0.2"]) == 0
    results, page = (
        json.loads(capsys.readouterr().out),
        (tmp_path / "foldwise-results/report.html").read_text(),
    )
    assert (results["task"], results["followup"], results["horizon"]) == (
        "survival",
        "days",
        FRAME.days.quantile(0.5, "lower"),
    )
    assert "No horizon was given, so risks are for days = 73" in " ".join(results["notes"])
    assert [one["metric"] for one in results["against"]] == ["auc"]
    assert "could not be made" not in page
    assert all(
        text in page for text in ("Kaplan-Meier curves", "At risk:", "column by column", "hazard ratio")
    )
    assert main(["validate", "foldwise-results/model.foldwise", "new.csv"]) == 2
    assert "no column 'days' of follow-up" in capsys.readouterr().err
    assert main(["validate", "foldwise-results/model.foldwise", "new.csv", "--followup", "t", "--json"]) == 0
    assert "probabilities are too low" in " ".join(json.loads(capsys.readouterr().out)["failures"])
    assert main(["predict", "foldwise-results/model.foldwise", "new.csv"]) == 0
    assert capsys.readouterr().out.splitlines()[0].replace('"', "").endswith("prediction,p_0,p_1")


def test_a_validation_has_the_metrics_of_its_rows_and_recalibrates():
    sooner, model = NEW.assign(days=NEW.days / 2), study().models["forest"]
    found = foldwise.validate(model, sooner, by="ward")
    risk = model.predict_proba(sooner)[:, 1]
    expected = foldwise.metrics.survival(time=sooner.days, event=sooner.y, risk=risk, horizon=200)
    for name in ("auc", "brier", "concordance", "uno_concordance"):
        assert found.metrics.score[name] == getattr(expected, name).score
    assert model.score(sooner, sooner[["days", "y"]]) == expected.concordance.score
    assert found.metrics.low["observed_expected"] > 1
    after = foldwise.validate(found.recalibrated(), sooner).metrics.score
    assert after["observed_expected"] == pytest.approx(1, abs=0.03)
    assert after["concordance"] == pytest.approx(expected.concordance.score)


def test_periods_that_end_before_the_horizon_get_no_score_at_it():
    entry = np.arange(len(NEW)) * 3.0
    left = 900 - entry
    frame = NEW.assign(entry=entry, y=NEW.y * (NEW.days <= left), days=np.minimum(NEW.days, left))
    found = quick_study(frame, **TIMED, time="entry", learners="linear")
    assert np.isnan(found.results.selected.fold_scores["brier"]).tolist() == [False, False, True]
    assert "not available in 1 of 3 folds" in " ".join(found.results.notes)


@pytest.mark.parametrize(
    ("name", "labels", "options"),
    [
        ("y", (1, 2), {}),
        ("y", (0, 2), {}),
        ("y", (False, True), {}),
        ("y", ("living", "dead"), {}),
        ("y", ("stayed", "churned"), {}),
        ("y", ("no event", "event"), {}),
        ("alive", (1, 0), {}),
        ("cens", (1, 0), {"positive": 0}),
        ("y", ("b", "a"), {"positive": "a"}),
    ],
)
def test_the_event_is_found_by_its_coding_though_it_is_the_commoner(name, labels, options):
    frame = FRAME.drop(columns="y").assign(**{name: np.array(labels)[FRAME.y]})
    data = examine(frame, name, Options.of(TIMED | options))
    np.testing.assert_array_equal(data.outcome.y, FRAME.y)
    assert data.target.task.labels.tolist() == list(labels)


@pytest.mark.parametrize("name", ["cens", "relapse_free", "alive_status"])
def test_a_status_that_could_be_either_way_round_needs_positive(name):
    with pytest.raises(InputError, match="Name the event"):
        examine(FRAME.rename(columns={"y": name}), name, Options.of(TIMED))


def test_only_rows_with_no_time_or_no_status_are_left_out():
    frame = FRAME.assign(
        days=pd.to_timedelta(FRAME.days.mask(FRAME.index < 2), "D"), y=FRAME.y.mask(FRAME.index == 5)
    )
    data = read(frame)
    np.testing.assert_array_equal(data.outcome.times, FRAME.days.drop([0, 1, 5]))
    assert "Dropped 3 rows with no value of 'y' or of 'days'." in data.notes
    assert read(FRAME.assign(y=True)).outcome.y.all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"days": FRAME.days - 5}, {}, "negative in .* such as row"),
        ({}, {"horizon": 5_000}, "beyond the follow-up: the longest 'days' is"),
        ({}, {"horizon": FRAME.days.max()}, "followed to the horizon"),
        ({}, {"horizon": 1}, "too few events.*later horizon"),
        ({"y": (FRAME.index < 3) * 1}, {}, "too few events"),
        ({"y": 0}, {}, "too few events"),
        ({"y": FRAME.y * (1 + FRAME.index % 2)}, {}, "Competing risks are not modelled. Use relabel"),
        ({"y": FRAME.y.map({0: "a", 1: "b"})}, {}, "Cannot tell which"),
        (
            {"days": FRAME.days.astype(str).mask(FRAME.days > 800, "800 or more")},
            {},
            "mark censoring in the target",
        ),
        ({"days": pd.to_datetime(FRAME.days, unit="D")}, {}, "is a date"),
        ({}, {"followup": "ward"}, "must hold durations"),
        ({}, {"followup": "y"}, "one column, of times"),
        ({}, {"followup": None}, "needs followup"),
        ({}, {"horizon": "5y"}, "horizon must be a number"),
        ({}, {"keep": "days"}, "part of the outcome"),
        ({}, {"by": "days"}, "part of the outcome"),
        ({}, {"task": "regression"}, "no cut, order or other task"),
    ],
)
def test_bad_input_gets_a_clear_error(change, options, message):
    with pytest.raises(InputError, match=message):
        read(FRAME.assign(**change), **options)


def test_a_survival_forest_says_why_it_has_no_out_of_bag_importance():
    with pytest.raises(InputError, match="survival forest has no out-of-bag error"):
        foldwise.explain.built_in_importance(study(), out_of_bag=True)


def test_a_curve_does_not_go_beyond_the_follow_up():
    with pytest.raises(InputError, match="where the model's follow-up ends"):
        study().model.predict_survival(NEW, [FRAME.days.max() + 1])


def test_the_audit_points_to_followup_and_then_finds_what_ends_with_it():
    rng = np.random.default_rng(0)
    entry = rng.integers(1_200, size=len(NEW))
    start, frame = pd.Timestamp("2015-01-01") + pd.to_timedelta(entry, "D"), NEW.copy()
    frame = frame.assign(
        y=frame.y * (frame.days <= 1_210 - entry), days=np.minimum(frame.days, 1_210 - entry)
    )
    [finding] = foldwise.audit(frame.rename(columns={"y": "death"}), "death").findings
    assert "--followup 'days'" in finding.message
    frame = frame.assign(
        enrolled=start,
        last_seen=start + pd.to_timedelta(frame.days, "D"),
        months=(frame.days / 30).round(),
        final_age=(frame.age + frame.days / 365).round(2),
        relapse=np.minimum(frame.days, rng.integers(1, 600, len(frame))),
        visit=np.where(frame.days > 60, rng.normal(size=len(frame)).round(1), np.nan),
        response=np.where(
            rng.random(len(frame)) < 0.4, np.floor(frame.days * rng.random(len(frame))), np.nan
        ),
        cause=np.where(frame.y == 1, rng.choice(["heart", "lung"], len(frame)), None),
    )
    audit = read(frame.assign(relapsed=frame.relapse < frame.days)).audit
    assert {f.columns[0] for f in audit.findings if f.code == "follow-up-time"} == {
        "last_seen",
        "months",
        "final_age",
        "relapse",
        "relapsed",
        "visit",
        "response",
    }
    assert audit.features == ["age", "dose", "noise", "ward", "smoker"]
    assert audit.times is None  # later rows have fewer events only because they were followed for less long
