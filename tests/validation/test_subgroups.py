"""`by`, `against` and `added`, and the table of participants."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import mixed_frame
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from studies import quick_study

import foldwise
from foldwise import InputError, metrics
from foldwise.report.page import render_page

pytestmark = pytest.mark.filterwarnings("error:The report leaves out")


def scored(seed, rows=900, slope=1.0, shift=0.0):
    """True risks, but for the northern site's."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"site": rng.choice(["north", "south", "west"], rows), "z": rng.normal(-1, 1.5, rows)}
    )
    truth = np.where(frame.site == "north", slope * (frame.z + 1) - 1 + shift, frame.z)
    return frame.assign(risk=expit(frame.z), y=(rng.random(rows) < expit(truth)).astype(int))


def judged(frame, **options):
    return foldwise.evaluate(frame, "y", score="risk", **{"by": "site"} | options).results.first


def differing(frame, **options):
    return {test.metric for test in judged(frame, **options).heterogeneity if test.differs}


def test_each_subgroup_is_scored_on_its_own_rows():
    frame = scored(0)
    for part, (site, rows) in zip(judged(frame).subgroups, frame.groupby("site"), strict=True):
        check = metrics.calibration(truth=rows.y, probability=rows.risk)
        assert (part.value, part.rows, part.events) == (site, len(rows), rows.y.sum())
        assert part.estimates["auc"].score == pytest.approx(roc_auc_score(rows.y, rows.risk))
        slope = part.estimates["calibration_slope"]
        assert (slope.low, slope.high) == pytest.approx(check.slope_interval)


@pytest.mark.parametrize("group", [None, "site"])
def test_a_difference_is_named_for_what_it_is(group):
    assert differing(scored(0, shift=1), group=group) == {"calibration_intercept"}
    assert differing(scored(0, slope=0.2), group=group) >= {"auc", "calibration_slope"}


def test_equal_subgroups_seldom_differ():
    assert sum(bool(differing(scored(seed, 240))) for seed in range(30)) <= 2


def test_numbers_are_cut_codes_are_not_and_a_rare_level_is_not_named():
    frame = scored(0).assign(centre=np.arange(900) % 30, years=np.arange(900) // 9)
    frame.loc[:3, "site"], frame.loc[4:20, "site"] = "Ann's surgery", None
    found = judged(frame, by="site,centre,years").subgroups
    values = {
        name: [part.value for part in found if part.column == name] for name in ("site", "centre", "years")
    }
    assert values["site"] == ["north", "south", "west", "(missing)", "(other)"]
    assert values["centre"] == list(map(str, range(30)))
    assert values["years"] == ["up to 24", "over 24 to 49", "over 49 to 74", "over 74"]


def test_a_studys_subgroups_and_calibration_are_those_of_its_predictions():
    frame = mixed_frame(rows=300)
    frame.loc[::9, "y"] = None
    study = quick_study(frame, learners="linear", by="smoker", repeats=2, positive="ill")
    rows = study.predictions.query("repeat == 1").join(frame.smoker)
    found = study.subgroups.query("metric == 'auc'").set_index("value").score
    for value, own in rows.groupby("smoker"):
        assert found[value] == pytest.approx(roc_auc_score(own.truth == "ill", own.p_ill))
    check = metrics.calibration(truth=rows.truth, probability=rows.p_ill, positive="ill")
    assert study.calibration.score.tolist()[:2] == pytest.approx([check.slope, check.intercept])
    assert "smoker" in study.model.schema.inputs


@pytest.mark.parametrize("sign", [1, -1])
def test_an_existing_score_is_no_feature_and_is_paired_fold_by_fold(sign):
    frame = mixed_frame(rows=400).assign(old=lambda f: sign * (f.age + 10 * f.noise))
    study = quick_study(frame, learners="linear", against="old", positive="ill")
    [found], rows = study.to_dict()["against"], study.predictions.join(frame.old).dropna()
    gaps = [
        roc_auc_score(own.truth == "ill", own.p_ill) - roc_auc_score(own.truth == "ill", sign * own.old)
        for _, own in rows.groupby("fold")
    ]
    assert "old" not in study.model.schema.inputs
    assert (found["rows"], found["reversed"]) == (len(rows), sign < 0)
    assert found["difference"] == pytest.approx(np.mean(gaps))
    assert "The model beats 'old'" in study.verdict


def test_a_validation_is_paired_by_delongs_test_and_a_risk_by_brier_score_too():
    model, new = quick_study(scored(0).drop(columns="risk"), learners="linear").model, scored(1)
    new["old"] = expit(new.z + np.random.default_rng(0).normal(size=len(new)))
    [found] = foldwise.validate(model, new, against="old").to_dict()["against"]
    test = metrics.roc_test(truth=new.y, score=model.predict_proba(new)[:, 1], other=new.old)
    assert [found[key] for key in ("low", "high", "p_value")] == pytest.approx(
        [test.low, test.high, test.p_value]
    )
    assert found["further"][0]["other"]["score"] == pytest.approx(((new.old - new.y) ** 2).mean())


def test_points_are_not_judged_as_if_they_were_in_the_outcomes_units():
    frame = mixed_frame("regression", blanks=0).assign(
        points=lambda f: f.age, guess=lambda f: (f.age - 42) / 10
    )
    found = quick_study(frame, learners="linear", against="points,guess").to_dict()["against"]
    assert [one["metric"] for one in found] == ["rank_correlation", "rmse"]


def test_the_added_value_is_against_the_study_without_the_columns():
    frame = mixed_frame(rows=300)
    study, without = (
        quick_study(frame, learners="linear,bayes", **{key: "age"}) for key in ("added", "drop")
    )
    found = pickle.loads(pickle.dumps(study)).to_dict()["added_value"]
    assert found["other"]["score"] == without.results.selected.score
    assert found["difference"] == pytest.approx(study.results.selected.score - without.results.selected.score)
    assert "Adding &#39;age&#39; to the other columns helps" in render_page(study.results, study.models)
    assert "no clear difference" in quick_study(frame, learners="linear", added="noise").verdict
    with pytest.raises(InputError, match="'age' is no feature"):
        quick_study(frame, added="age", drop="age")


def test_participants_are_described_with_no_small_count():
    frame = mixed_frame(rows=300, blanks=0)
    frame.loc[:1, "ward"], frame.loc[:2, "dose"] = "attic", np.nan
    table = quick_study(frame, learners="linear").participants.set_index(["Column", "Value"])
    ill = frame[frame.y == "ill"]
    assert table.loc["age"]["y = ill"].item() == "{:.4g} ({:.4g} to {:.4g})".format(
        *ill.age.quantile([0.5, 0.25, 0.75])
    )
    assert table.loc[("smoker", "yes"), "y = ill"].startswith(f"{(ill.smoker == 'yes').sum()} (")
    assert table.loc[("ward", "(rest)"), "All"] == table.loc[("dose", "(missing)"), "All"] == "<5"
