"""The kernel machine: its arithmetic, and that it holds no one's row."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from studies import quick_study

from foldwise.core.task import Outcome
from foldwise.models.linear.kernel import kernel_path


def points(machine, x):
    return 1.5 * np.arcsinh(x / 1.5) * machine.stretch


def test_it_is_ridge_regression_on_the_columns_and_the_kernel():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(2_500, 3)), rng.uniform(1, 3, 2_500)
    y = np.sin(2 * x[:, 0]) * x[:, 1] + rng.normal(0, 0.3, len(x))
    machine = kernel_path(x, Outcome(y, weights=weights), [2.0], 0.7, 25, None, 0)
    own = points(machine, x)
    features = np.hstack(
        [own[:, :1] ** 0, own, Nystroem(gamma=0.7, n_components=25).fit(machine.centres).transform(own)]
    )
    mean = np.average(y, weights=weights)
    expected = mean + Ridge(0.5, fit_intercept=False).fit(features, y - mean, weights).predict(features)
    np.testing.assert_allclose(machine.scores(x)[:, 0], expected, atol=1e-4)
    assert machine.stretch[2] < 0.8 * machine.stretch[:2].min()


@given(st.integers(2, 120), st.integers(1, 30), st.integers(0, 99))
def test_no_centre_is_a_subjects_row(subjects, visits, seed):
    rng = np.random.default_rng(seed)
    owners = np.repeat(np.arange(subjects), visits)
    x = rng.normal(size=(subjects, 6))[owners]
    machine = kernel_path(x, Outcome(x[:, 0] + x[:, 1] ** 2), [1.0], 1.0, 40, owners, seed)
    assert cdist(machine.centres, points(machine, x)).min() > 1e-6
    assert np.isfinite(machine.scores(x)).all()


def test_it_rivals_the_svm_and_holds_no_rows():
    frame = load_breast_cancer(as_frame=True).frame.rename(columns={"target": "y"})
    study = quick_study(frame, learners="kernel,svm")
    assert study.results.row("kernel").score > study.results.row("svm").score - 0.005
    assert not study.models["kernel"].holds_rows
