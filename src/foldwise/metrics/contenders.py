"""A confidence set for the best learner, by Hsu's multiple comparisons with the best."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import ndtr, ndtri

from foldwise.metrics.inference import HeldOutFolds, Measure
from foldwise.metrics.scoring import Metric

_DRAWS = 10_000


def _leads(sample: HeldOutFolds, metric: Metric, measures: Mapping[str, Measure]) -> np.ndarray:
    """Return the z-score by which each column's learner leads each row's.

    The variance is that of one repeat's mean (Bayle et al., 2020), so further repeats count for nothing.
    """
    once = replace(sample, overlap=(sample.repeats - 1) / len(sample.truths))
    names, leads = list(measures), np.zeros((len(measures), len(measures)))
    for i, j in combinations(range(len(names)), 2):
        pair = once.difference(metric, measures, names[j], names[i])
        leads[i, j] = np.sign(metric.sign * pair.difference) * -ndtri(max(pair.p_value, 1e-300) / 2)
    return np.nan_to_num(leads - leads.T)


def against_best(sample: HeldOutFolds, metric: Metric, measures: Mapping[str, Measure]) -> dict[str, float]:
    """Return the p-value that each learner is the best. One that has no score is left out.

    It is the chance that, were all learners equal, some other would lead it by as much as one does. That
    is found by drawing the learners' errors with the correlations of their influence values.
    """
    scored = {name: own for name, own in measures.items() if not np.isnan(own.estimate.score)}
    if len(scored) < 2:
        return dict.fromkeys(scored, 1.0)
    influence = np.array([own.influence for own in scored.values()])
    influence /= np.abs(influence).max() or 1
    variances, axes = np.linalg.eigh(influence @ influence.T)
    # The symmetric root is unique, so rounding cannot turn the draws round.
    root = axes * np.sqrt(np.maximum(variances, 0)) @ axes.T
    errors = np.random.default_rng(0).normal(size=(_DRAWS, len(scored))) @ root
    p_values = {}
    for i, (name, leads) in enumerate(zip(scored, _leads(sample, metric, scored), strict=True)):
        others, lead = np.arange(len(scored)) != i, np.delete(leads, i).max()
        spreads = np.linalg.norm(root[others] - root[i], axis=1)
        spreads[spreads < 1e-6 * np.abs(root).max() + 1e-300] = np.inf  # the same predictions
        chance = ((errors[:, others] - errors[:, [i]]) / spreads).max(axis=1) >= lead
        alone = ndtr(-lead)  # with Bonferroni's bound, this holds where the draws are too few to tell
        p_values[name] = float(np.clip(chance.mean(), alone, min(1, others.sum() * alone)))
    return p_values
