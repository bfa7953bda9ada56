"""The additive model, against mgcv and against known curves."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame
from studies import quick_study

import foldwise
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.linear.additive import fit_additive
from foldwise.models.linear.curves import Curve
from foldwise.models.linear.likelihood import Likelihood

MGCV = json.loads((Path(__file__).parents[1] / "fixtures/linear/r_paths.json").read_text())["smooth"]


def fitted(x, y):
    table = Table.of_numbers(x)
    model = fit_additive(table, Likelihood(Outcome(y)))
    return model, model.scores(table)[:, 0]


def test_it_smooths_as_mgcv_does():
    i = np.arange(1, 401)
    t, u = i / 400, np.sin(7 * i)
    _, found = fitted(np.column_stack([t, u]), np.sin(8 * t) + u**2 + 0.7 * np.sin(i**2))
    assert np.sqrt(np.mean((found[::10] - MGCV) ** 2)) < 0.06  # the fitted values' deviation is 0.75


def test_each_column_gets_the_smoothness_that_it_needs():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1_000, 3))
    model, _ = fitted(x, np.sin(7 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.5, len(x)))
    grid = np.linspace(-0.95, 0.95, 50)
    wavy, straight, flat = (curve.at(grid)[:, 0] for curve in model.curves)
    assert (wavy - np.sin(7 * grid)).std() < 0.1
    assert (straight - grid).std() < 0.04
    assert flat.std() < 0.04


@given(st.sampled_from([1e-200, 1e-9, 1e9, 1e200]), st.sampled_from([1e-9, 1e9]), st.integers(0, 9))
def test_units_do_not_matter(x_unit, y_unit, seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=(80, 2))
    y = np.log(x[:, 0]) + rng.normal(0, 0.3, 80)
    np.testing.assert_allclose(fitted(x * x_unit, y * y_unit)[1] / y_unit, fitted(x, y)[1], atol=1e-6)


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=6, unique=True), st.floats(-12, 12))
def test_a_curve_interpolates(knots, cell):
    knots = np.unique(np.round(knots, 3))
    effects = np.column_stack([np.sin(knots), knots**2])
    found = Curve(knots, effects, np.array([7.0, 8.0])).at(np.array([cell, np.nan]))
    np.testing.assert_allclose(found, [[np.interp(cell, knots, e) for e in effects.T], [7, 8]], atol=1e-9)


def test_a_missing_cell_has_an_effect_of_its_own():
    rng = np.random.default_rng(0)
    x = np.where(rng.random((500, 1)) < 0.3, np.nan, rng.normal(size=(500, 1)))
    truth = np.nan_to_num(x[:, 0], nan=3)
    assert abs(fitted(x, truth + rng.normal(0, 0.3, 500))[1] - truth)[np.isnan(x[:, 0])].max() < 0.1


@pytest.mark.parametrize("task", ["many", "regression"])
def test_the_figure_draws_the_printed_effects(task):
    study = quick_study(mixed_frame(task), learners="additive")
    table = study.models["additive"].readable.table()
    age = table[(table.column == "age") & (table.value != "(missing)")]
    line = foldwise.plots.curve(study, "age").data[0]
    np.testing.assert_allclose(line.x, pd.to_numeric(age.value))
    np.testing.assert_allclose(line.y, age.iloc[:, 2])
    assert foldwise.plots.curve(study, "ward").layout.yaxis.ticktext.count("north") == 1
    with pytest.raises(foldwise.InputError, match="no curve for 'height'"):
        foldwise.plots.curve(study, "height")
