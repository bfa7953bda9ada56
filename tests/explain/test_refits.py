"""The learning curve, and the instability of predictions."""

import numpy as np
import pandas as pd
import pytest
from studies import quick_study

from foldwise import explain


def linear_study(rows, copies=1, **options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 10))).add_prefix("x")
    frame = frame.assign(y=frame.sum(axis=1) + rng.normal(size=rows), unit=frame.index).loc[
        frame.index.repeat(copies)
    ]
    unit = {"group" if copies > 1 else "drop": "unit"}
    return quick_study(
        frame.reset_index(drop=True), learners="linear", grids={"linear": {"C": [None]}}, **unit | options
    )


@pytest.mark.parametrize("copies", [1, 4])
def test_instability_is_the_sampling_error_of_least_squares(copies):
    found = explain.instability(linear_study(400, copies), refits=30)
    spread = np.sqrt(2 * 11 / 400)  # of the difference between two fits of 11 coefficients
    assert found.typical == pytest.approx(spread * np.sqrt(2 / np.pi), rel=0.2)
    assert found.large == pytest.approx(1.96 * spread, rel=0.25)


def test_the_learning_curve_falls_to_the_studys_score_on_any_threads():
    study = linear_study(300)
    curve = explain.learning_curve(study, steps=9)
    assert curve.rows.tolist() == [25, 50, 100, 200]
    assert curve.score.iloc[0] > 1.15 * curve.score.iloc[-1]
    assert curve.score.iloc[-1] == study.results.selected.score
    pd.testing.assert_frame_equal(curve, explain.learning_curve(linear_study(300, jobs=2)))
