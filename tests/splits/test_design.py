"""Splits respect strata, groups and time, and share their fits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise import InputError
from foldwise.core.task import Outcome, Task
from foldwise.splits.design import draw_design, draw_holdout
from foldwise.tuning.plan import plan_fits

SEEDS = st.integers(0, 10**6)


def coin(rows, seed=0):
    return Outcome(np.random.default_rng(seed).integers(2, size=rows), Task.of(2))


def every_split(design):
    return [split for nest in design.nests for split in (nest.outer, *nest.inner)]


@given(SEEDS, st.booleans(), st.sampled_from([None, "panel", "arrivals"]))
def test_no_split_mixes_groups_or_looks_ahead(seed, grouped, clock):
    rng = np.random.default_rng(seed)
    groups = rng.integers(60, size=400)
    times = {None: None, "panel": rng.integers(30, size=400), "arrivals": groups + rng.integers(3, size=400)}[
        clock
    ]
    design = draw_design(coin(400, seed), groups if grouped else None, times, seed=seed)
    for split in every_split(design):
        assert len(split.test)
        assert not set(split.train) & set(split.test)
        assert not grouped or not set(groups[split.train]) & set(groups[split.test])
        assert times is None or times[split.train].max() < times[split.test].min()
    for nest in design.nests:
        assert all({*split.train, *split.test} <= set(nest.outer.train) for split in nest.inner)


@pytest.mark.parametrize("groups", [None, np.arange(10_007) // 3])
def test_seven_positives_reach_every_fold(groups):
    y = np.zeros(10_007, dtype=np.int64)
    y[::1500] = 1
    design = draw_design(Outcome(y, Task.of(2)), groups)
    assert sorted(y[nest.outer.test].sum() for nest in design.nests) == [1, 1, 1, 2, 2]
    assert sorted(np.concatenate([nest.outer.test for nest in design.nests])) == list(range(10_007))


def test_a_rare_class_gives_fewer_folds_or_a_reason():
    design = draw_design(Outcome((np.arange(50) < 4).astype(np.int64), Task.of(2)))
    assert design.folds == 4
    assert "only 4 rows" in design.notes[0]
    with pytest.raises(InputError, match="rarer class has only 2 rows"):
        draw_design(Outcome((np.arange(50) < 2).astype(np.int64), Task.of(2)))
    with pytest.raises(InputError, match="only 2 groups"):
        draw_design(coin(50), groups=np.arange(50) % 2)


@pytest.mark.parametrize(
    ("rows", "timed", "fits"),
    [
        (90, False, 45),
        (499, False, 30),
        (500, False, 20),
        (1_000, False, 10),
        (3_000, False, 9),
        (5_000, False, 8),
        (500, True, 6),
        (120_000, False, 1),
    ],
)
def test_splits_that_train_alike_share_a_fit(rows, timed, fits):
    design = draw_design(coin(rows), times=np.arange(rows) if timed else None)
    plan = plan_fits(design)
    assert len(plan.fits) == fits
    for split in every_split(design):
        fit, test = plan.places[split]
        np.testing.assert_array_equal(plan.fits[fit].train, split.train)
        np.testing.assert_array_equal(plan.fits[fit].tests[test], split.test)


@given(SEEDS, st.sampled_from([0.1, 0.25, 0.5]))
def test_a_holdout_respects_strata_groups_and_time(seed, fraction):
    outcome, groups = coin(600, seed), np.arange(600) // 4
    plain = draw_holdout(outcome, fraction, None, None, seed)
    assert len(plain.test) == 600 * fraction
    assert abs(outcome.y[plain.test].sum() - fraction * outcome.y.sum()) <= 1
    grouped = draw_holdout(outcome, fraction, groups, None, seed)
    assert not set(groups[grouped.train]) & set(groups[grouped.test])
    assert abs(len(grouped.test) - 600 * fraction) <= 8
    latest = draw_holdout(outcome, fraction, None, np.arange(600), seed)
    assert latest.train.max() + 1 == latest.test.min() == 600 - 600 * fraction
