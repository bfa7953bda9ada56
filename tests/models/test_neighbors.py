"""Nearest neighbours against SciPy, scikit-learn and a naive vote."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import median_abs_deviation
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise import InputError
from foldwise.learners.file import pack, unpack
from foldwise.models import KNNClassifier, KNNRegressor
from foldwise.models.neighbors.searches import Scan, Sieve, Tree, minkowski_search


def naive_means(distances, y, k, weights="uniform"):
    """The mean of `y` over the k nearest rows and their ties, from a full matrix of distances."""
    votes = (distances <= np.sort(distances)[:, k - 1 : k] * (1 + 1e-9)).astype(float)
    if weights == "distance":
        exact = distances == 0
        votes *= np.where(exact.any(axis=1, keepdims=True), exact, 1 / np.where(exact, 1, distances))
    return votes @ y / votes.sum(axis=1)


def assert_finds(model, new, distances, k=7):
    found, rows = model.kneighbors(new, k)
    np.testing.assert_allclose(found, np.sort(distances)[:, :k], rtol=1e-9, atol=1e-13)
    np.testing.assert_allclose(found, np.take_along_axis(distances, rows, axis=1), rtol=1e-9, atol=1e-13)
    assert all(len(set(listed)) == k for listed in rows)


def fitted(x, **settings):
    return KNNRegressor(**settings).fit(x, np.arange(x.shape[0], dtype=float))


@pytest.mark.parametrize("shape", [(300, 9), (8000, 2)], ids=["blocked", "tree"])
@pytest.mark.parametrize(
    ("metric", "p"),
    [(name, 2) for name in ("euclidean", "manhattan", "chebyshev", "mahalanobis", "cosine")]
    + [("minkowski", p) for p in (1.5, 3, 20)],
)
def test_each_distance_agrees_with_scipy(metric, p, shape):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(shape[1], shape[1]))
    x, new = rng.normal(size=shape) @ mixing + 1, rng.normal(size=(30, shape[1])) @ mixing
    extra = {"minkowski": {"p": p}, "mahalanobis": {"VI": np.linalg.inv(np.cov(x.T))}}.get(metric, {})
    expected = cdist(new, x, metric.replace("manhattan", "cityblock"), **extra)
    assert_finds(fitted(x, metric=metric, p=p), new, expected)


def test_a_huge_power_does_not_overflow():
    x = np.random.default_rng(0).normal(size=(50, 3)) * 1e6
    found = fitted(x, metric="minkowski", p=5000).kneighbors(x[:5] + 1e5, 3)[0]
    np.testing.assert_allclose(found, np.sort(cdist(x[:5] + 1e5, x, "chebyshev"))[:, :3], rtol=1e-3)


def test_hamming_agrees_with_scipy_on_text_categories():
    codes = np.random.default_rng(0).integers(3, size=(200, 6))
    frame = pd.DataFrame(np.array(["a", "b", "c"])[codes], columns=list("uvwxyz"))
    assert_finds(
        fitted(frame[:170], metric="hamming"), frame[170:], cdist(codes[170:], codes[:170], "hamming")
    )


def test_gower_skips_missing_cells():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(1e6, 9, 150), rng.integers(4, size=150), rng.integers(3, size=150)])
    values[rng.random(values.shape) < 0.25] = np.nan
    codes = np.nan_to_num(values[:, 1:], nan=-1).astype(int)
    frame = pd.DataFrame(
        {
            "size": values[:, 0],
            "stage": pd.Categorical.from_codes(codes[:, 0], ["low", "mid", "high", "top"], ordered=True),
            "ward": pd.Categorical.from_codes(codes[:, 1], ["a", "b", "c"]),
        }
    )
    gaps = np.abs(values[120:, None] - values[:120])
    gaps[..., :2] /= np.nanmax(values[:120, :2], axis=0) - np.nanmin(values[:120, :2], axis=0)
    gaps[..., 2] = np.sign(gaps[..., 2])
    expected = np.ma.masked_invalid(gaps).mean(axis=2).filled(1.0)
    assert_finds(fitted(frame[:120], metric="gower"), frame[120:], expected, k=120)


def test_sparse_cosine_agrees_with_scipy_and_with_dense():
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.15, size=(260, 30)).astype(float)
    counts[[3, 250]] = 0
    x, new, y = counts[:220], counts[220:], rng.normal(size=220)
    expected = np.nan_to_num(cdist(new, x, "cosine"), nan=1.0)
    expected[np.ix_(~new.any(axis=1), ~x.any(axis=1))] = 0
    for form in (sparse.csr_array, sparse.coo_matrix, np.asarray):
        model = KNNRegressor(9, metric="cosine").fit(form(x), y)
        assert_finds(model, sparse.csc_array(new), expected)
        np.testing.assert_allclose(model.predict(new), naive_means(expected, y, 9))


def test_mahalanobis_ignores_units_and_aliased_columns():
    x = np.random.default_rng(0).normal(size=(100, 3))
    odd = np.column_stack([x * [1e-9, 1, 1e9], x[:, 0] + x[:, 1], np.full(100, 0.1)])
    plain, changed = (fitted(table, metric="mahalanobis").kneighbors() for table in (x, odd))
    np.testing.assert_allclose(changed, plain)


@pytest.mark.parametrize(
    ("scale", "spread"),
    [
        ("standard", lambda x: x.std(axis=0)),
        ("minmax", lambda x: np.ptp(x, axis=0)),
        ("robust", lambda x: 1.4826 * median_abs_deviation(x)),
    ],
)
def test_scaling_is_learned_from_the_training_rows(scale, spread):
    rng = np.random.default_rng(0)
    x, new = rng.lognormal(size=(90, 3)) * [1, 1e4, 1e-3], rng.lognormal(size=(20, 3)) * [9, 1e4, 1e-3]
    assert_finds(fitted(x, scale=scale), new, cdist(new / spread(x), x / spread(x)))


def test_a_blank_in_a_new_row_takes_the_training_mean():
    x = np.random.default_rng(0).normal(5, 1, size=(60, 3))
    expected = cdist([[x[:, 0].mean(), 4, 6]], x)
    assert_finds(fitted(x), np.array([[np.nan, 4, 6]]), expected)
    assert_finds(fitted(pd.DataFrame(x)), pd.DataFrame([[np.nan, 4, 6]]), expected)


def test_levels_are_equidistant_unless_they_are_ordered():
    levels = ["low", "mid", "high", "top"]
    nominal, ordinal = (pd.DataFrame({"x": pd.Categorical(levels, levels, order)}) for order in (False, True))
    np.testing.assert_allclose(fitted(nominal).kneighbors(n_neighbors=3)[0], np.sqrt(2))
    distances, rows = fitted(ordinal).kneighbors(ordinal[:1], 4)
    assert distances.tolist() == rows.tolist() == [[0, 1, 2, 3]]


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_without_ties_it_agrees_with_scikit_learn(weights):
    rng = np.random.default_rng(0)
    x, labels, amounts = rng.normal(size=(900, 21)), rng.integers(4, size=900), rng.normal(size=900)
    new = np.vstack([rng.normal(size=(1100, 21)), x[:9]])
    ours, theirs = (
        kind(11, weights=weights, metric="euclidean").fit(x, labels).predict_proba(new)
        for kind in (KNNClassifier, KNeighborsClassifier)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    ours, theirs = (
        kind(11, weights=weights, n_jobs=2).fit(x, amounts).predict(new)
        for kind in (KNNRegressor, KNeighborsRegressor)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


AWKWARD = {
    "offset": lambda x, rng: x + 1.7e12,
    "far clusters": lambda x, rng: x * 1e-3 + 1e9 * rng.integers(2, size=(len(x), 1)),
    "one vast column": lambda x, rng: x * np.append(1e9, np.ones(x.shape[1] - 1)),
    "heavy tails": lambda x, rng: x / rng.normal(size=x.shape) ** 3,
    "tiny": lambda x, rng: x * 1e-40,
    "grid": lambda x, rng: x.round(),
    "mostly zero": lambda x, rng: x * (rng.random(x.shape) < 0.03),
    "jittered grid": lambda x, rng: x.round() + rng.normal(size=x.shape) * 1e-5,
}


@pytest.mark.parametrize("kind", AWKWARD)
@given(
    rows=st.integers(1, 400),
    columns=st.integers(1, 40),
    k=st.integers(1, 40),
    metric=st.sampled_from(["euclidean", "chebyshev"]),
    weights=st.sampled_from(["uniform", "distance"]),
)
def test_the_search_is_exact_on_awkward_data(kind, rows, columns, k, metric, weights):
    rng = np.random.default_rng([rows, columns, k])
    x, new = np.split(AWKWARD[kind](rng.normal(size=(rows + 13, columns)), rng), [rows])
    y = rng.normal(size=rows)
    found = KNNRegressor(k, metric=metric, weights=weights, n_jobs=1).fit(x, y).predict(new)
    np.testing.assert_allclose(found, naive_means(cdist(new, x, metric), y, min(k, rows), weights), atol=1e-9)


def test_the_sieve_proves_nearly_every_answer_at_once():
    x = np.random.default_rng(0).normal(size=(3200, 50))
    _, distances, floors = Sieve(x[200:]).nearest(x[:200], 8)
    assert (floors <= np.sort(cdist(x[:200], x[200:]))[:, 8]).all()
    assert (floors > np.sort(distances)[:, 4]).mean() > 0.98


def test_the_search_is_chosen_by_the_dimension_that_the_points_fill():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 12))
    assert isinstance(minkowski_search(x[:, :3], 2), Tree)
    assert isinstance(minkowski_search(x[:, :2] @ rng.normal(size=(2, 12)), 2), Tree)
    assert isinstance(minkowski_search(x, 2), Sieve)
    assert isinstance(minkowski_search(x, 1), Scan)


def test_all_equal_rows_vote_in_any_order():
    y = np.repeat([0, 1], [10, 90])
    for labels in (y, y[::-1]):
        assert KNNClassifier(5).fit(np.ones((100, 2)), labels).predict_proba([[1, 1]]).tolist() == [
            [0.1, 0.9]
        ]


@pytest.mark.parametrize("rows", [3000, 200_000])
def test_two_binary_columns_give_each_cells_share_in_little_memory(rows):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(rows, 2))
    y = rng.random(rows) < 0.2 + 0.3 * x.sum(axis=1)
    KNNClassifier().fit(x[:9], y[:9]).predict(x[:9])  # compile before measuring
    tracemalloc.start()
    shares = KNNClassifier(scale="standard").fit(x, y).predict_proba(x)[:, 1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(shares, pd.Series(y).groupby(x @ [1, 2]).transform("mean"))
    assert peak < 400 * rows + 1e6


def test_scaling_does_not_round_ties_apart():
    rng = np.random.default_rng(0)
    x, y, order = np.arange(200.0)[:, None] * 30 + 1.7e9, rng.normal(size=200), rng.permutation(200)
    found = KNNRegressor(2, scale="standard").fit(x[order], y[order]).predict(x[1:-1])
    np.testing.assert_allclose(found, (y[:-2] + y[1:-1] + y[2:]) / 3)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_leaving_one_out_equals_refitting_without_the_row(weights):
    rng = np.random.default_rng(0)
    x, y, ks = rng.integers(4, size=(70, 3)), rng.normal(size=70), [9, 1, 2, 30]
    others = cdist(x, x) + np.diag(np.full(70, np.inf))
    model = KNNRegressor(weights=weights).fit(x, y)
    np.testing.assert_allclose(model.leave_one_out(ks), [naive_means(others, y, k, weights) for k in ks])
    assert_finds(model, None, others, k=2)


def test_the_error_curve_gives_training_and_left_out_errors():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(80, 2)), rng.integers(2, size=80)
    curve = KNNClassifier().fit(x, y).error_curve([1, 5])
    others = cdist(x, x) + np.diag(np.full(80, np.inf))
    assert curve.training.tolist() == pytest.approx([0, 1 - KNeighborsClassifier(5).fit(x, y).score(x, y)])
    assert curve.leave_one_out.tolist() == [(naive_means(others, y, k).round() != y).mean() for k in (1, 5)]


def test_a_row_alone_is_predicted_as_in_a_batch():
    rng = np.random.default_rng(0)
    x, new = rng.integers(3, size=(500, 7)), np.vstack([rng.integers(3, size=(20, 7)), np.full(7, 1e300)])
    model = KNNRegressor(scale="robust", weights="distance").fit(x, rng.normal(size=500))
    assert model.predict(new).tolist() == [model.predict(row[None])[0] for row in new]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must"),
        ({"n_neighbors": 2.5}, "n_neighbors must"),
        ({"weights": "near"}, "weights must"),
        ({"metric": "taxi"}, "no metric 'taxi'"),
        ({"metric": "minkowski", "p": 0.5}, "at least 1"),
        ({"scale": "z"}, "scale must"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        fitted(np.eye(4), **settings)


def test_input_that_cannot_be_measured_is_refused():
    with pytest.raises(InputError, match="metric='cosine'"):
        fitted(sparse.eye_array(4))
    with pytest.raises(InputError, match="Scale the columns"):
        fitted(np.eye(4) * 1e200)
    with pytest.raises(InputError, match="5 neighbours among 4 rows"):
        fitted(np.eye(4)).kneighbors(np.eye(4))


def reloaded(predictor):
    arrays = []
    return unpack(pack(predictor, arrays), arrays.__getitem__)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_damaged_predictor_is_refused_on_loading(form):
    good = KNNClassifier(2, metric="cosine").fit(form(np.eye(4)), [0, 1, 0, 1]).neighbors_
    np.testing.assert_array_equal(*(p.scores(form(np.eye(4))) for p in (good, reloaded(good))))
    with pytest.raises(ValueError, match="coordinates"):
        good.scores(form(np.eye(3)))
    damage = {
        "out of range": replace(good, y=good.y + 1),
        "not a count": replace(good, k=0),
        "has no point": replace(good, points=replace(good.points, rows=good.points.rows * 2)),
        "has no training row": replace(good, points=replace(good.points, starts=good.points.starts[::-1])),
    }
    for problem, damaged in damage.items():
        with pytest.raises(ValueError, match=problem):
            reloaded(damaged)
