"""Naive Bayes against e1071, scikit-learn and SciPy, and on the tables that break it elsewhere."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import mixed_frame
from scipy import sparse, stats
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, MultinomialNB

import foldwise
from foldwise.core.errors import InputError
from foldwise.core.options import Options
from foldwise.core.table import Column
from foldwise.core.task import Task
from foldwise.features.pipelines import Problem
from foldwise.learners.catalogue import catalogue
from foldwise.models import NaiveBayes

E1071 = json.loads((Path(__file__).parents[1] / "fixtures" / "bayes" / "e1071.json").read_text())
TERM_MODELS = [("bernoulli", BernoulliNB), ("multinomial", MultinomialNB)]


def notes(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    texts = [" ".join(f"w{k}" for k in rng.integers(4 * c, 40 + 4 * c, rng.integers(6, 20))) for c in y]
    return pd.DataFrame({"note": texts}), y


def mixed():
    frame = mixed_frame("many")
    return frame.drop(columns="y"), frame.y


@pytest.mark.parametrize("case", E1071["cases"])
def test_it_agrees_with_e1071(case):
    for fit in case["fits"]:
        model = NaiveBayes(fit["laplace"] or None).fit(pd.DataFrame(case["train"]), case["y"])
        np.testing.assert_allclose(
            model.predict_proba(pd.DataFrame(case["new"])), fit["probabilities"], atol=1e-9
        )
        table = model.tables_.table()
        for name, expected in fit["tables"].items():
            np.testing.assert_allclose(table[table["column"] == name][model.classes_], expected, atol=1e-9)


@pytest.mark.parametrize("alpha", [None, 0.1])
@pytest.mark.parametrize(("name", "reference"), TERM_MODELS)
def test_text_and_counts_agree_with_scikit_learn(name, reference, alpha):
    (x, y), (new, _) = notes(), notes(seed=1)
    words = CountVectorizer(min_df=2).fit(x.note)
    counts, new_counts = words.transform(x.note), words.transform(new.note)
    expected = reference(alpha=alpha or 1).fit(counts, y).predict_proba(new_counts)
    for model, train, test in [
        (NaiveBayes(alpha, text="note", text_likelihood=name), x, new),
        (NaiveBayes(alpha, text=[0], likelihood={0: name}), x.to_numpy(), new.to_numpy()),
        (NaiveBayes(alpha, likelihood=name), counts, new_counts),
        (NaiveBayes(alpha, text_likelihood=name), counts.tocoo(), new_counts.toarray()),
        (NaiveBayes(alpha or 1, likelihood=name), counts.toarray(), new_counts),
    ]:
        np.testing.assert_allclose(model.fit(train, y).predict_proba(test), expected, atol=1e-10)
        model.model_.check()


def test_codes_as_categories_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    x, y = rng.integers(4, size=(100, 3)), rng.integers(2, size=100)
    found = NaiveBayes(1, likelihood="categorical").fit(x * 2.5, y).predict_proba(x * 2.5)
    np.testing.assert_allclose(found, CategoricalNB().fit(x, y).predict_proba(x))


def test_kernel_densities_agree_with_scipy():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    x = np.where(y, rng.normal(rng.choice([-3, 3], 400)), rng.lognormal(size=400)) * 10 + 1e6
    model = NaiveBayes(likelihood="kernel").fit(x[:, None], y)
    widths = model.tables_.table().set_index("entry").loc["bandwidth", ["0", "1"]]
    assert widths["1"] == pytest.approx(0.9 * x[y == 1].std() * 200**-0.2)
    densities = [stats.gaussian_kde(x[y == k], h / x[y == k].std(ddof=1)) for k, h in enumerate(widths)]
    expected = softmax(np.column_stack([density.logpdf(x + 1) for density in densities]), axis=1)
    np.testing.assert_allclose(model.predict_proba(x[:, None] + 1), expected, atol=2e-3)


def test_a_mixed_model_is_the_product_of_its_columns():
    x, y = mixed()
    x = x.assign(note=notes()[0].note, visits=np.arange(150) % 5)
    kinds = {"dose": "kernel", "noise": "bernoulli", "visits": "categorical", "note": "bernoulli"}

    def logs(part):
        stated = {name: kind for name, kind in kinds.items() if name in part}
        model = NaiveBayes(1, priors="uniform", likelihood=stated, text=["note"] * ("note" in part))
        return model.fit(part, y).predict_log_proba(part)

    np.testing.assert_allclose(np.exp(logs(x)), softmax(sum(logs(x[[name]]) for name in x), axis=1))


@pytest.mark.parametrize("text_likelihood", ["bernoulli", "multinomial"])
@pytest.mark.parametrize("likelihood", ["gaussian", "kernel", "bernoulli"])
def test_a_row_of_missing_cells_gets_the_priors(likelihood, text_likelihood):
    x, y = mixed()
    x = x.assign(note=notes()[0].note)
    priors = {"severe": 0.5, "mild": 0.3, "grave": 0.2}
    model = NaiveBayes(priors=priors, likelihood=likelihood, text="note", text_likelihood=text_likelihood)
    np.testing.assert_allclose(model.fit(x, y).predict_proba(x[:1].map(lambda _: None)), [[0.2, 0.3, 0.5]])


def test_a_prior_of_zero_rules_a_class_out():
    x, y = mixed()
    assert not NaiveBayes(priors=[0, 0.5, 0.5]).fit(x, y).predict_proba(x)[:, 0].any()


def test_weights_stand_for_copies():
    x, y = mixed()
    weights = np.arange(len(x)) % 3
    copies = np.repeat(np.arange(len(x)), weights)
    expected = NaiveBayes(1).fit(x.iloc[copies], y.iloc[copies]).predict_proba(x)
    np.testing.assert_allclose(NaiveBayes(1).fit(x, y, weights).predict_proba(x), expected)
    numbers = x[["age", "dose"]]
    shares = NaiveBayes().fit(numbers, y, np.full(len(x), 1 / len(x))).predict_proba(numbers)
    np.testing.assert_allclose(shares, NaiveBayes().fit(numbers, y).predict_proba(numbers))


@pytest.mark.parametrize("form", ["gaussian", "bernoulli", "multinomial"])
def test_fifty_thousand_features_give_finite_probabilities(form):
    x = np.random.default_rng(0).poisson(0.5, (12, 50_000))
    x = x if form == "gaussian" else sparse.csr_array(x)
    shares = NaiveBayes(likelihood=form).fit(x[:8], np.arange(8) % 2).predict_proba(x)
    np.testing.assert_allclose(shares.sum(axis=1), 1)


@pytest.mark.parametrize("likelihood", ["gaussian", "kernel"])
def test_rescaling_a_column_changes_nothing(likelihood):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    x = np.column_stack([rng.normal(y * 0.01, 0.001), rng.normal(0, 1e6, 200)])
    model = NaiveBayes(likelihood=likelihood)
    assert model.fit(x, y).score(x, y) == 1
    logs, scaled = model.predict_log_proba(x), x * [1e200, 1e-200]
    np.testing.assert_allclose(model.fit(scaled, y).predict_log_proba(scaled), logs, atol=1e-6)


@given(
    arrays(np.float64, (10, 2), elements=st.floats(allow_infinity=False) | st.just(np.nan)),
    st.sampled_from(["gaussian", "kernel"]),
)
def test_any_numbers_give_probabilities(x, likelihood):
    model = NaiveBayes(likelihood=likelihood, var_smoothing=0).fit(x[:6], [0, 0, 0, 1, 1, 2])
    np.testing.assert_allclose(model.predict_proba(x).sum(axis=1), 1)
    model.model_.check()


def test_a_level_with_no_training_rows_takes_no_smoothing():
    x, y = mixed()
    spare = x.assign(ward=pd.Categorical(x.ward, ["north", "moon", "south", "east", "west"], ordered=True))
    model = NaiveBayes(5).fit(spare, y)
    np.testing.assert_allclose(model.predict_proba(x), NaiveBayes(5).fit(x, y).predict_proba(x))
    np.testing.assert_allclose(*(model.predict_proba(x.assign(ward=level)) for level in ("moon", None)))


def test_it_prints_its_priors_and_tables():
    x = pd.DataFrame(
        {"age": [1, 3, 10, 14], "ward": ["a", "b", "b", "b"], "note": ["ill ill", "ok", "ok", "ok"]}
    )
    model = NaiveBayes(text="note", terms={"min_documents": 1}).fit(x, ["no", "no", "yes", "yes"])
    assert str(model.tables_).split("\n\n") == [
        "Priors\n          no  yes\n  prior  0.5  0.5",
        "age (gaussian)\n            no     yes\n  mean       2      12\n  sd    1.4142  2.8284",
        "ward (categorical)\n      no  yes\n  a  0.5    0\n  b  0.5    1",
        "note (multinomial)\n        no   yes\n  ill  0.6  0.25\n  ok   0.4  0.75",
    ]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": -1}, "alpha must be a number"),
        ({"var_smoothing": None}, "var_smoothing must be a number"),
        ({"priors": [0.5, 0.5]}, "each of the 3 classes"),
        ({"priors": "flat"}, "'uniform'"),
        ({"priors": {"mild": 1}}, "must name the classes"),
        ({"likelihood": "poisson"}, "cannot take the likelihood 'poisson'"),
        ({"likelihood": {"ward": "kernel"}}, "categorical column 'ward'"),
        ({"likelihood": {"weight": "kernel"}}, "no column 'weight'"),
        ({"likelihood": "multinomial"}, "'noise' has a negative"),
        ({"text": "story"}, "no column 'story'"),
    ],
)
def test_a_bad_parameter_is_explained(parameters, message):
    with pytest.raises(InputError, match=message):
        NaiveBayes(**parameters).fit(*mixed())


def test_tables_that_do_not_fit_together_are_refused():
    model = NaiveBayes().fit(*mixed()).model_
    gaussian, frequencies = model.likelihoods
    for broken in (
        replace(model, priors=model.priors[:2]),
        replace(gaussian, variance=-gaussian.variance),
        replace(frequencies, sizes=frequencies.sizes + 1),
    ):
        with pytest.raises(ValueError, match=r"fit the classes|bad number|wrong shape"):
            broken.check()


@pytest.mark.parametrize(
    ("kind", "tuned"),
    [("numeric", {"var_smoothing"}), ("categorical", {"alpha"}), ("text", {"alpha", "text_likelihood"})],
)
def test_a_study_tunes_only_what_matters(kind, tuned):
    candidates = catalogue()["bayes"].candidates(
        Problem(100, (Column("x", kind),), Task.of(2), 16, Options())
    )
    assert set(candidates[0]) == tuned


def test_a_saved_text_model_predicts_the_same_without_scikit_learn(tmp_path):
    (x, y), (new, _) = notes(), notes(seed=1)
    study = foldwise.compare(x.assign(y=y), "y", learners="bayes", text="note", folds=3, repeats=1, jobs=1)
    assert study.leaderboard.score.max() > 0.7
    assert "more terms" in str(study.model.readable)
    study.model.save(tmp_path / "model.foldwise")
    new.to_parquet(tmp_path / "new.parquet")
    script = (
        "import sys, foldwise; print(foldwise.load('model.foldwise').predict_proba('new.parquet').tolist());"
        "assert 'sklearn' not in sys.modules"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True
    ).stdout
    np.testing.assert_array_equal(json.loads(printed), study.model.predict_proba(new))


@pytest.mark.parametrize("likelihood", ["kernel", "bernoulli", {"dose": "multinomial"}])
def test_a_grid_chooses_the_likelihood_and_it_is_saved(likelihood, tmp_path):
    frame, grids = mixed_frame(), {"bayes": {"likelihood": [likelihood], "alpha": [1]}}
    model = foldwise.compare(frame, "y", learners="bayes", grids=grids, folds=3, repeats=1, jobs=1).models[
        "bayes"
    ]
    model.save(tmp_path / "model.foldwise")
    expected = NaiveBayes(1, likelihood=likelihood).fit(frame.drop(columns="y"), frame.y).tables_
    assert str(foldwise.load(tmp_path / "model.foldwise").readable).startswith(f"{expected}\n\n")


def test_a_grid_cannot_name_an_absent_column():
    grids = {"bayes": {"likelihood": [{"weight": "kernel"}]}}
    with pytest.raises(InputError, match="no column 'weight'"):
        foldwise.compare(mixed_frame(), "y", learners="bayes", grids=grids)
