"""The confidence set for the best learner."""

import numpy as np
import pytest
from scipy import stats

from foldwise.core.prediction import Prediction
from foldwise.core.task import Outcome
from foldwise.metrics.contenders import against_best
from foldwise.metrics.inference import HeldOutFolds
from foldwise.metrics.scoring import METRICS

MAE = METRICS["mae"]


def p_values(losses):
    """Test learners that have these losses on each row."""
    sample = HeldOutFolds((Outcome(np.zeros(len(losses[0]))),))
    return against_best(
        sample, MAE, {k: sample.measure(MAE, [Prediction(own[:, None])]) for k, own in enumerate(losses)}
    )


def test_it_is_dunnetts_one_sided_test_where_errors_are_independent():
    losses = np.random.default_rng(0).normal(10, 1, (6, 5_000))
    losses += np.array([[0.04], [0], [0.01], [0], [0.02], [0]]) + 10 - losses.mean(axis=1, keepdims=True)
    wanted = stats.dunnett(*losses[1:], control=losses[0], alternative="less", rng=0).pvalue.min()
    assert p_values(losses)[0] == pytest.approx(wanted, abs=0.012)


def test_near_copies_of_a_learner_cost_nothing():
    rng = np.random.default_rng(0)
    worse, better = rng.normal(10, 1, (2, 2_000))
    worse += 0.06 + better.mean() - worse.mean()
    copies = better + rng.normal(0, 1e-3, (15, 2_000))
    assert p_values([worse, *copies])[0] == pytest.approx(p_values([worse, better])[0], abs=0.005)
    assert p_values([worse, better, better])[0] < 0.05 < p_values([worse, better, better])[2]


def test_one_of_many_equals_is_ruled_out_about_once_in_twenty():
    rng = np.random.default_rng(0)
    found = [list(p_values(rng.normal(10, 1, (6, 200)) + rng.normal(size=200)).values()) for _ in range(60)]
    assert 0.02 < (np.array(found) < 0.05).mean() < 0.08
