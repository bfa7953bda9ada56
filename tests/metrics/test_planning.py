"""Sample sizes, gains, thresholds for a stated level, and the smooth calibration curve."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame
from studies import quick_study

from foldwise import InputError, metrics
from foldwise.metrics.smoothing import smooth_curve
from foldwise.metrics.thresholds import read_threshold

CASES = json.loads((Path(__file__).parents[1] / "fixtures" / "metrics" / "sample_sizes.json").read_text())
ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 8)), min_size=2, max_size=40).filter(
    lambda rows: len({hit for hit, _ in rows}) == 2
)


def test_sample_sizes_are_pmsampsizes():
    for case in CASES:
        found, slack = (
            metrics.sample_size(**case["given"]),
            0.02 * ("auc" in case["given"]),
        )  # which R simulates
        assert [*found.criteria.values(), found.rows] == pytest.approx(
            [*case["criteria"][:3], case["rows"]], rel=slack
        )


@pytest.mark.parametrize(
    "given", [{"auc": 0.8}, {"prevalence": 0.01, "r2": 0.5}, {"prevalence": 1}, {"r2": 0}]
)
def test_an_impossible_plan_is_refused(given):
    with pytest.raises(InputError):
        metrics.sample_size(parameters=5, **given)


@given(ROWS)
def test_gains_are_the_mean_over_the_orders_of_tied_rows(rows):
    hit, score = map(np.array, zip(*rows, strict=True))
    shared = np.array([hit[score == own].mean() for own in np.sort(score)[::-1]])
    found = metrics.gains(truth=hit, score=score, positive=True, bins=len(rows))
    np.testing.assert_allclose(found.gain, shared.cumsum() / hit.sum(), atol=1e-12)
    np.testing.assert_allclose(found.lift * hit.mean(), found.ppv, atol=1e-12)


@given(ROWS, st.sampled_from(["sensitivity", "specificity"]), st.sampled_from([0.3, 0.5, 0.9]))
def test_a_threshold_reaches_its_level_and_gives_up_no_more(rows, name, level):
    hit, score = map(np.array, zip(*rows, strict=True))

    def rates(cut):
        both = (score[hit] >= cut).mean(), (score[~hit] < cut).mean()
        return both if name == "sensitivity" else both[::-1]

    stated, other = rates(read_threshold(f"{name}={level}").find(hit, score, None))
    assert stated >= level
    assert other == max(rates(cut)[1] for cut in range(10) if rates(cut)[0] >= level)


@pytest.mark.parametrize("name", ["sensitivity", "specificity"])
def test_a_study_chooses_that_threshold_in_each_fold(name):
    study = quick_study(mixed_frame(rows=900), learners="linear", threshold=f"{name}=95%")
    selected = study.to_dict()["selected"]
    assert selected["metrics"][name] == pytest.approx(0.95, abs=0.025)
    assert len({fold["threshold"] for fold in selected["folds"]}) == 3
    assert f"chosen for a {name} of 95%" in study.verdict
    with pytest.raises(InputError, match="between 0 and 1"):
        read_threshold(f"{name}=95")


def test_the_smooth_curves_band_holds_the_true_curve():
    rng, held = np.random.default_rng(0), []
    for _ in range(40):
        risk = rng.beta(2, 3, 800)
        curve = smooth_curve(risk, rng.random(800) < risk**1.5, np.ones(800), None)
        held.append((curve.low <= curve.predicted**1.5) & (curve.predicted**1.5 <= curve.high))
        assert (curve.high - curve.low).median() < 0.2
    assert np.mean(held) > 0.92


def test_there_is_no_curve_where_there_are_no_rows():
    risk = np.repeat([0.02, 0.98], 200)
    curve = smooth_curve(risk, risk > 0.5, np.ones(400), None)
    assert curve.query("0.4 < predicted < 0.6").observed.isna().all()
    assert curve.observed.iloc[[0, -1]].tolist() == pytest.approx([0, 1])
