"""Each chain keeps its contract, agrees with scikit-learn, and learns from the training rows alone."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import mixed_frame
from scipy import sparse, stats
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import f_classif, f_regression

import foldwise
from foldwise.core.errors import InputError
from foldwise.core.options import Options
from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome, Task
from foldwise.features import pipelines
from foldwise.features.dense import Encode, Encoded
from foldwise.features.project import Project
from foldwise.features.screen import column_evidence, term_evidence
from foldwise.features.transformers import Fold
from foldwise.learners.file import pack, unpack
from foldwise.schema.schema import type_frame

CHAINS = [pipelines.native, pipelines.readable, pipelines.dense, pipelines.linear]
REDUCTIONS = [{}, {"screen": 4}, {"components": 3}, {"screen": 6, "components": 2}]


def noted_frame(rows=120, seed=0):
    """A mixed table with two text columns. `fever` in the notes marks the ill."""
    rng, frame = np.random.default_rng(seed), mixed_frame(rows=rows, seed=seed)
    words = [f"w{k}" for k in range(200)]
    notes = [" ".join(rng.choice(words, 12)) + " fever" * (y == "ill") for y in frame.y]
    titles = pd.Series([" ".join(rng.choice(words[:20], 3)) for _ in notes]).mask(rng.random(rows) < 0.1)
    return frame.assign(notes=notes, title=titles)


def features(chain, frame, candidate=None, train=90, **options):
    options = Options(text=[name for name in ("notes", "title") if name in frame], **options)
    table = type_frame(frame.drop(columns="y"), options)[1]
    outcome = Outcome((frame.y == "ill").to_numpy(np.int64)[:train], Task.of(2))
    fold = Fold(table.take(np.arange(train)), outcome, table.take(np.arange(train, len(frame))))
    made = fold.features(
        chain(pipelines.Problem(120, table.columns, Task.of(2), 16, options), candidate or {})
    )
    columns = table.columns
    for step in made.steps:
        columns = step.columns(columns)
    return made, columns


def saved_and_loaded(step):
    stored = []
    return unpack(json.loads(json.dumps(pack(step, stored))), stored.__getitem__)


def cells(x):
    return x.values if isinstance(x, Table) else x.toarray() if sparse.issparse(x) else x


@pytest.mark.parametrize("candidate", REDUCTIONS)
@pytest.mark.parametrize("chain", CHAINS)
def test_a_chain_keeps_its_contract_and_ignores_other_new_rows(chain, candidate):
    frame = noted_frame()
    made, columns = features(chain, frame, candidate)
    assert cells(made.train).shape == (90, len(columns))
    assert all(column.kind != "text" for column in columns)
    if isinstance(made.train, Table):
        assert made.train.columns == columns
        assert made.train.values.flags.f_contiguous
    elif chain is pipelines.dense:
        assert made.train.flags.c_contiguous
        np.testing.assert_allclose(made.train.mean(axis=0), 0, atol=1e-12)
    assert cells(made.train).dtype == np.float64
    alone, _ = features(chain, frame.iloc[:91], candidate)
    np.testing.assert_array_equal(cells(alone.train), cells(made.train))
    np.testing.assert_allclose(cells(alone.new), cells(made.new)[:1], atol=1e-12)


@pytest.mark.parametrize("candidate", REDUCTIONS)
@pytest.mark.parametrize("chain", CHAINS)
def test_texts_with_no_terms_give_finite_features(chain, candidate):
    made, columns = features(chain, noted_frame()[["y"]].assign(notes="the 12 ..."), candidate)
    assert cells(made.new).shape == (30, len(columns))
    assert np.isfinite(cells(made.new)).all()


@pytest.mark.parametrize("options", [{}, {"screen": 9, "terms": "weights=presence"}, {"components": 3}])
@pytest.mark.parametrize("chain", CHAINS)
def test_saved_steps_treat_texts_that_are_read_afresh_alike(chain, options):
    frame = noted_frame()
    made, _ = features(chain, frame, **options)
    x = type_frame(frame.drop(columns="y"), Options(text="notes,title"))[0].encode(frame[90:])
    for step in made.steps:
        x = saved_and_loaded(step).transform(x)
    np.testing.assert_array_equal(cells(x), cells(made.new))


@pytest.mark.parametrize(
    ("weights", "reference"),
    [
        ("tfidf", TfidfVectorizer(min_df=3, sublinear_tf=True)),
        ("counts", CountVectorizer(min_df=3)),
        ("presence", CountVectorizer(min_df=3, binary=True)),
    ],
)
def test_term_weights_agree_with_scikit_learn(weights, reference):
    frame = noted_frame()[["notes", "y"]]
    made, columns = features(pipelines.linear, frame, terms={"weights": weights, "min_documents": 3})
    expected = reference.fit(frame.notes[:90]).transform(frame.notes[90:])
    np.testing.assert_allclose(made.new.toarray(), expected.toarray(), atol=1e-6)
    assert [c.name for c in columns] == [f'notes: "{term}"' for term in reference.get_feature_names_out()]


def test_the_vocabulary_is_the_commonest_terms():
    _, columns = features(pipelines.linear, noted_frame()[["notes", "y"]], terms="max_terms=1")
    assert columns == (Column('notes: "fever"'),)


def test_readable_learners_get_the_telling_terms():
    frame = noted_frame()
    made, columns = features(pipelines.readable, frame, terms="readable=1")
    assert columns[-1] == Column('notes has "fever"', "categorical", ("no", "yes"))
    np.testing.assert_array_equal(made.new.values[:, -1], frame.y[90:] == "ill")


def test_a_candidate_overrides_the_options():
    frame = mixed_frame(rows=120)
    assert len(features(pipelines.native, frame, screen=2)[1]) == 2
    assert len(features(pipelines.native, frame, {"screen": 1}, screen=2)[1]) == 1
    assert len(features(pipelines.native, frame, {"screen": None}, screen=2)[1]) == 5
    with pytest.raises(InputError, match="screen must be a whole number"):
        features(pipelines.native, frame, {"screen": 0})


def test_only_wide_tables_are_reduced_unasked():
    def reductions(rows, width, **options):
        columns = Table.of_numbers(np.empty((0, width))).columns
        return pipelines.reductions(pipelines.Problem(rows, columns, Task.of(2), 16, Options(**options)))

    assert reductions(100, 20) == reductions(1800, 64) == reductions(120, 2000, screen=5) == [{}]
    assert reductions(200, 60) == [{"screen": 10}, {"components": 10}, {}]
    assert {} not in reductions(120, 2000)


def test_encoding_by_hand():
    columns = (Column("x"), Column("c", "categorical", tuple("abz")), Column("o", "ordinal", tuple("lmh")))
    table = Table(columns, np.array([[1, 0, 0], [3, 1, 2], [np.nan, 1, 0], [np.nan, 1, 2]], order="F"))
    step = Encode().fit(table, None)
    assert step.labels == ("x is missing", "x", "c = a", "c = b", "o")
    np.testing.assert_allclose(
        step.transform(table)[[0, 3]], [[-0.5, -1, 0.75, -0.75, -1], [0.5, 0, -0.25, 0.25, 1]]
    )
    with pytest.raises(ValueError, match="scale"):
        replace(step, scale=0 * step.scale).check()


@given(arrays(np.float64, (12, 3), elements=st.floats(allow_infinity=False)))
def test_any_finite_numbers_are_standardised(values):
    train, new = Table.of_numbers(values[:8]), Table.of_numbers(values[8:])
    step = Encode().fit(train, None)
    np.testing.assert_allclose(
        (step.transform(train)[:, step.level == Encoded.NUMBER] ** 2).sum(axis=0) > 1, True
    )
    assert np.isfinite(step.transform(new).astype(np.float32) ** 2).all()


@pytest.mark.parametrize("factor", [1e-200, 1e307])
def test_the_unit_of_a_column_changes_nothing(factor):
    values = np.random.default_rng(0).normal(size=(30_000, 3))
    table = Table.of_numbers(values * factor)
    np.testing.assert_allclose(Encode().fit(table, None).transform(table), stats.zscore(values), atol=1e-12)


@pytest.mark.parametrize(
    ("shape", "form"),
    [((60, 9), np.array), ((30, 90), np.array), ((450, 420), np.array), ((80, 200), sparse.csr_array)],
)
def test_components_agree_with_scikit_learn(shape, form):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(shape[0], 3)) * [5, 3, 2]) @ rng.normal(size=(3, shape[1])) + rng.normal(size=shape)
    x = x - x.mean(axis=0) + (form is sparse.csr_array)
    found = Project(3).fit(form(x), None).transform(form(x)).values
    np.testing.assert_allclose(found, PCA(3, svd_solver="full").fit_transform(x), atol=1e-3)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_there_are_no_more_components_than_directions(form):
    x = np.repeat(np.random.default_rng(0).normal(size=(3, 40)), 10, axis=0)
    assert Project(8).fit(form(x - x.mean(axis=0)), None).axes.shape == (40, 2)


@pytest.mark.parametrize(("n_classes", "reference"), [(3, f_classif), (0, f_regression)])
def test_numbers_are_ranked_as_by_the_f_ratio(n_classes, reference):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(80, 50)), rng.integers(3, size=80)
    evidence = column_evidence(Table.of_numbers(x), Outcome(y if n_classes else y * 1.0, Task.of(n_classes)))
    np.testing.assert_array_equal(np.argsort(evidence), np.argsort(reference(x, y)[0]))


def test_categories_and_terms_get_the_deviate_of_their_test():
    rng = np.random.default_rng(0)
    outcome = Outcome(rng.integers(3, size=300), Task.of(3))
    codes = np.where(rng.random(300) < 0.1, outcome.y, rng.integers(12, size=300))
    table = Table((Column("c", "categorical", tuple("abcdefghijkl")),), codes[:, None] * 1.0)
    pearson = stats.chi2_contingency(pd.crosstab(codes, outcome.y))
    assert column_evidence(table, outcome) == pytest.approx([stats.norm.isf(pearson.pvalue)], abs=0.05)
    g = stats.chi2_contingency(pd.crosstab(codes == 0, outcome.y), lambda_="log-likelihood")
    counts = sparse.csr_array(2.0 * (codes == 0)[:, None])
    assert term_evidence(counts, outcome) == pytest.approx([stats.norm.isf(g.pvalue)], abs=0.1)


def test_being_missing_is_evidence_and_a_constant_is_none():
    rng = np.random.default_rng(0)
    y, x = np.arange(100) % 2, rng.normal(size=(100, 4))
    x[y == 1, 1], x[:, 2], x[:, 3] = np.nan, 7.0, np.nan
    noise, gapped, constant, blank = column_evidence(Table.of_numbers(x), Outcome(y, Task.of(2)))
    assert gapped > 8 > noise > constant == blank == -np.inf


def test_screening_noise_scores_at_chance():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 2000))).assign(y=rng.choice(["a", "b"], 120))
    selected = foldwise.compare(frame, "y", learners="linear", screen=10, repeats=1, jobs=1).to_dict()[
        "selected"
    ]
    assert selected["low"] < 0.5 < selected["high"]
    assert not selected["beats_baseline"]
