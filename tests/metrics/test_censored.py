"""Metrics of censored times and of ordered classes, against outside references and naive versions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from foldwise import metrics
from foldwise.core.prediction import Decision
from foldwise.core.survival import Survival
from foldwise.core.task import Ordinal, Outcome
from foldwise.metrics.concordance import Pairs
from foldwise.metrics.scoring import metrics_for

FOLDER = Path(__file__).parents[1] / "fixtures" / "survival"
ROWS = pd.read_csv(FOLDER / "rows.csv")
SMALL = st.lists(
    st.tuples(st.integers(0, 5), st.integers(0, 1), st.integers(0, 3), st.integers(1, 3)), min_size=1
)


def timed(rows, horizon=3.0):
    times, events, risks, weights = map(np.array, zip(*rows, strict=True))
    return Outcome(events, Survival(classes=("0", "1"), horizon=horizon), weights * 1.0, times * 1.0), risks


@pytest.mark.parametrize("times", ["exact", "time"])
def test_they_match_scikit_survival(times):
    found = metrics.survival(time=ROWS[times], event=ROWS.event, risk=ROWS.risk, horizon=8.5)
    for name, expected in json.loads((FOLDER / "sksurv.json").read_text())[times].items():
        own = getattr(found, name)
        assert own.score == pytest.approx(expected, abs=1e-10)
        assert own.low < own.score < own.high


def test_a_whole_weight_counts_as_that_many_rows():
    copies = ROWS.loc[ROWS.index.repeat(ROWS["count"])]
    weighted, copied = (
        metrics.survival(time=own.time, event=own.event, risk=own.risk, horizon=8, weights=weights)
        for own, weights in ((ROWS, ROWS["count"]), (copies, None))
    )
    for name in ("auc", "brier", "concordance", "uno_concordance"):
        assert getattr(weighted, name).score == pytest.approx(getattr(copied, name).score)


@given(SMALL)
def test_concordance_counts_every_pair(rows):
    outcome, risks = timed(rows)
    t, y, w = outcome.times, outcome.y, outcome.weights
    pairs = np.outer(w * y, w) * ((t[:, None] < t) | ((t[:, None] == t) & (y == 0)))
    wins = (np.sign(risks[:, None] - risks) + 1) / 2
    expected = (pairs * wins).sum() / pairs.sum() if pairs.any() else np.nan
    assert Pairs(outcome).concordance(risks) == pytest.approx(expected, nan_ok=True)


@given(SMALL)
def test_the_censoring_weights_give_the_kaplan_meier_risk_or_no_rows(rows):
    outcome, _ = timed(rows)
    known, table = outcome.known[1], outcome.life_table
    if outcome.times.max() < 3 and table.survival[-1] > 1e-12:
        assert not len(known)
    else:
        assert known.weights.sum() == pytest.approx(outcome.weights.sum())
        assert known.mean(known.y) == pytest.approx(1 - table.at(table.survival, 3, 1))


def test_ordered_metrics_match_their_definitions_and_the_jackknife():
    rng, task = np.random.default_rng(0), Ordinal(classes=tuple("abcd"))
    y = rng.integers(4, size=300)
    truth, proba = Outcome(y, task), (rng.dirichlet(np.ones(4), 300) * 3 + np.eye(4)[y]) / 4
    prediction, suited = Decision().decide(proba), metrics_for(task)
    rps = np.mean([(proba[:, : k + 1].sum(axis=1) - (y <= k)) ** 2 for k in range(3)])
    assert suited["rps"].score(truth, prediction) == pytest.approx(rps)
    kappa = suited["weighted_kappa"]
    whole = kappa.score(truth, prediction)
    assert whole == pytest.approx(cohen_kappa_score(y, prediction.labels, weights="quadratic"))
    without = [kappa.score(truth.take(rest), prediction.take(rest)) for rest in ~np.eye(300, dtype=bool)]
    np.testing.assert_allclose(kappa.influence(truth, prediction), whole - np.array(without), atol=2e-4)
