"""The elastic-net path, against glmnet and against its own conditions of optimality."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame
from scipy import sparse
from studies import quick_study

from foldwise.core.prediction import Calibration
from foldwise.core.task import Outcome, Task
from foldwise.models.linear import elastic_net
from foldwise.models.linear.elastic_net import elastic_net_path
from foldwise.models.linear.likelihood import Likelihood
from foldwise.models.linear.regression import Lasso
from foldwise.models.link import named_link

FIXTURES = Path(__file__).parents[1] / "fixtures" / "linear"
GLMNET = json.loads((FIXTURES / "r_paths.json").read_text())["paths"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("case", GLMNET, ids=lambda case: "{family}-{alpha}-{weighted}".format(**case))
def test_the_path_matches_glmnet(case, form):
    d, i = pd.read_csv(FIXTURES / "cases.csv"), np.arange(1, 81)
    x = np.column_stack([d.age / 20, d.dose, d.ward == "north", d.ward == "west", np.sin(i), np.cos(3 * i)])
    y, n_classes = {"binomial": (d.ill, 2), "multinomial": (np.digitize(d.stay, [4.5, 6]), 3)}.get(
        case["family"], (d.stay, 0)
    )
    outcome = Outcome(np.asarray(y), Task.of(n_classes), 1.0 + i % 3 if case["weighted"] else None)
    likelihood = Likelihood(outcome, named_link("log" if case["family"] == "poisson" else None, outcome))
    fits = np.array(elastic_net_path(form(x), likelihood, [0.5, 0.1, 0.01], case["alpha"]))
    np.testing.assert_allclose(fits[:, 1:].transpose(1, 2, 0).reshape(6, -1), case["slopes"], atol=1e-4)
    means = np.array(
        [Calibration().apply(Lasso.of(weights, likelihood, x).scores(x[:3])) for weights in fits]
    )
    np.testing.assert_allclose(
        means[..., -fits.shape[2] :].transpose(0, 2, 1).ravel(), case["means"], atol=1e-4
    )


@given(st.integers(8, 60), st.integers(1, 90), st.sampled_from([0, 2, 3]), st.booleans(), st.integers(0, 99))
def test_no_column_could_do_better(rows, columns, n_classes, thin, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 0.5)
    x[:, -1] = x[:, 0]
    y = np.arange(rows) % n_classes if n_classes else x[:, 0] + rng.normal(size=rows)
    likelihood = Likelihood(Outcome(y, Task.of(n_classes)))

    def slopes(weights):
        return x.T @ likelihood.gradient(likelihood.loss(x @ weights[1:] + weights[0])[1])

    none, some = elastic_net_path(sparse.csr_array(x) if thin else x, likelihood, [1.0, 0.07])
    assert not none[1:].any()
    penalty, kept = 0.07 * abs(slopes(none)).max(), some[1:] != 0
    assert abs(slopes(some)).max() <= 1.01 * penalty
    np.testing.assert_allclose(slopes(some)[kept], -penalty * np.sign(some[1:][kept]), rtol=0.01)


@pytest.mark.parametrize("apart", [0.2, 1.0])
def test_single_precision_moves_no_coefficient_of_a_long_table(apart, monkeypatch):
    rng = np.random.default_rng(0)
    x = np.hstack(
        [
            rng.normal(size=(20_000, 1)) + apart * rng.normal(size=(20_000, 25)),
            np.eye(5)[np.arange(20_000) % 5],
        ]
    )
    likelihood = Likelihood(
        Outcome(x @ rng.normal(size=30) + rng.normal(size=len(x)), weights=rng.random(len(x)))
    )
    single = elastic_net_path(x, likelihood, [0.01, 0.0001], 0.9)
    monkeypatch.setattr(elastic_net, "_LONG_PASS", np.inf)
    np.testing.assert_allclose(single, elastic_net_path(x, likelihood, [0.01, 0.0001], 0.9), atol=1e-4)


def test_steps_for_one_class_at_a_time_reach_the_same_fit(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 12))
    likelihood = Likelihood(Outcome((x[:, :3] + rng.gumbel(size=(200, 3))).argmax(axis=1), Task.of(3)))
    together = elastic_net_path(x, likelihood, [0.1])
    monkeypatch.setattr(elastic_net, "_MAX_JOINT", 0)
    np.testing.assert_allclose(elastic_net_path(x, likelihood, [0.1])[0][1:], together[0][1:], atol=1e-4)


def test_it_prints_only_the_terms_that_it_keeps():
    frame = mixed_frame("regression", 400, blanks=0)
    model = quick_study(frame, learners="lasso", grids={"lasso": {"lambda_ratio": [0.1]}}).models["lasso"]
    terms = set(model.readable.table().term)
    assert {"age", "ward = north"} <= terms
    assert not terms & {"noise", "dose", "ward = east"}
    assert f"It keeps {len(terms) - 1} of 9 terms" in str(model.readable)


def test_it_finds_the_words_that_matter():
    rng = np.random.default_rng(0)
    words = np.array([a + b + "x" for a in "bcdfg" for b in ("al", "or", "um", "ip")])
    notes = pd.Series([" ".join(rng.choice(words, 6)) for _ in range(300)])
    frame = pd.DataFrame({"note": notes, "y": notes.str.contains("corx") ^ (rng.random(300) < 0.1)})
    table = quick_study(frame, learners="lasso", text="note").models["lasso"].readable.table()
    assert table.term[table.coefficient.idxmax()] == 'note: "corx"'
