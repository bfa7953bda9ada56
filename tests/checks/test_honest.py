"""Honest tables are left as they are."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets

from foldwise.core.options import Options
from foldwise.simulate.leaks import pure_noise, repeated_subjects, two_cohorts
from foldwise.study.prepare import prepare

ROWS = 400


def actions(frame, target="y"):
    findings = prepare(frame, target, Options()).audit.findings
    return [finding.message for finding in findings if finding.action != "noted"]


def with_category(rng, name, levels, shift):
    """A category that moves the outcome, and every feature by `shift`."""
    level, frame = rng.integers(levels, size=ROWS), pure_noise()
    frame.iloc[:, :8] += rng.normal(0, shift, (levels, 8))[level]
    y = rng.random(ROWS) < rng.beta(2, 2, levels)[level]
    return frame.assign(**{name: [f"W{k}" for k in level]}, y=y)


def with_dose(rng):
    dose, frame = 5 * rng.integers(1, 30, ROWS), pure_noise()
    frame.iloc[:, :4] += dose[:, None] / 20
    return frame.assign(q=dose)


def with_valuation(rng):
    """Houses on one estate are alike, and have one valuation of their land."""
    estate, frame = rng.integers(170, size=ROWS), pure_noise()
    frame.iloc[:, :8] += rng.normal(0, 1, (170, 8))[estate]
    return frame.assign(q=100 * rng.lognormal(4.2, 0.6, 170).round()[estate])


def labelled(values, rng):
    return pd.DataFrame(values).assign(y=rng.integers(2, size=len(values)))


HONEST = {
    "wards": lambda rng: with_category(rng, "ward", 30, 1.0),
    "a few sites with no telling name": lambda rng: with_category(rng, "g", 12, 0.7),
    "a category with many levels": lambda rng: with_category(rng, "g", 100, 0.0),
    "a dose": with_dose,
    "a rounded valuation": with_valuation,
    "school subjects": lambda rng: pure_noise().assign(subject=rng.choice(list("abcdef"), ROWS)),
    "a patient's age": lambda rng: pure_noise().assign(patient_age=rng.integers(20, 80, ROWS)),
    "sorted by a measurement": lambda rng: pure_noise().sort_values("x0"),
    "sorted by a uniform one": lambda rng: pure_noise().assign(q=rng.random(ROWS)).sort_values("q"),
    "sorted by distinct integers": lambda rng: pure_noise().assign(q=np.sort(rng.integers(10**6, size=ROWS))),
    "sorted by year": lambda rng: two_cohorts().assign(entry=np.sort(rng.integers(1990, 2024, ROWS))),
    "coarse columns": lambda rng: labelled(rng.integers(3, size=(1000, 6)), rng),
    "sparse indicators": lambda rng: labelled(rng.random((1000, 30)) < 0.05, rng),
    "one-hot columns": lambda rng: labelled(np.eye(6)[rng.integers(6, size=(600, 4))].reshape(600, -1), rng),
    "related ratings": lambda rng: labelled(
        np.clip(np.round(rng.normal(3, 1.3, (1000, 1)) + rng.normal(0, 0.6, (1000, 10))), 1, 5), rng
    ),
    "rounded measurements": lambda rng: pure_noise(2000, 3).round(1),
    "long tails": lambda rng: labelled(rng.lognormal(0, 2.5, (1000, 4)), rng),
    "many zeros": lambda rng: labelled(rng.normal(size=(1000, 5)).clip(0), rng),
    "a strong predictor": lambda rng: pure_noise().assign(z=lambda f: 3.5 * f.y + rng.normal(size=ROWS)),
    "a good test": lambda rng: pure_noise().assign(z=lambda f: f.y ^ (np.arange(ROWS) % 25 == 0)),
    "a mark of one class": lambda rng: pure_noise(classes=5).assign(z=lambda f: f.y == 2),
    "a tiny table that a cut separates": lambda rng: pure_noise(16).assign(y=lambda f: f.x0 > 0),
    "stock phrases": lambda rng: pure_noise().assign(
        remark=[f"seen in {k}" for k in rng.integers(60, size=ROWS)]
    ),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_structure_is_left_alone(kind):
    assert actions(HONEST[kind](np.random.default_rng(3))) == []


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits"])
def test_bundled_tables_are_left_alone(name):
    assert actions(getattr(datasets, f"load_{name}")(as_frame=True).frame, "target") == []


@given(st.integers(12, 300), st.integers(1, 60), st.sampled_from([2, 3, 0]), st.integers(0, 999))
def test_noise_of_any_shape_is_left_alone(rows, columns, classes, seed):
    assert actions(pure_noise(rows, columns, classes, seed)) == []


def test_a_date_without_drift_leaves_the_folds_random():
    frame = two_cohorts(dated=True).assign(y=pure_noise(seed=1).y)
    audit = prepare(frame, "y", Options()).audit
    assert (audit.roles["entry"], audit.times) == ("excluded", None)


def test_subjects_who_enter_in_turn_are_not_drift():
    for seed in range(5):
        frame = repeated_subjects(600, visits=20, seed=seed)
        frame["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.patient_id, unit="D")
        assert prepare(frame, "y", Options()).audit.times is None
