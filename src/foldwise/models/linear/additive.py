"""Fit an additive model: one penalised spline for each number, and shrunken effects for each category.

A spline is straight between its knots. It is a slope plus cosines that run over the knots, and a cosine's
penalty grows as its squared second derivative does. The slope and the cosines of each column have
penalties of their own, which maximise the marginal likelihood (Wood and Fasiolo, 2017).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from foldwise.core.newton import weighted_gram
from foldwise.core.table import Column, Table
from foldwise.features.dense import MAX_INDICATORS
from foldwise.features.text.counts import largest
from foldwise.models.linear.curves import Additive, Curve
from foldwise.models.linear.likelihood import Likelihood
from foldwise.models.linear.newton import Objective, minimise

_KNOTS = 24
_MAX_COSINES = 12
_ALL_COSINES = 400  # over all columns, to bound the cost
_REFITS, _UPDATES = 2, 5  # the penalties are updated so many times for each of so many fits
_PRIOR = 0.3  # degrees of freedom, which hold a penalty near where it began
_FIRST = 100.0


@dataclass(frozen=True)
class _Term:
    """A column's basis, as a curve with an output for each function, and the penalty that each shares."""

    basis: Curve
    groups: np.ndarray


def _knots(known: np.ndarray, rounded: bool) -> np.ndarray:
    """Return the distinct values if they are few, and else their quantiles, which may be `rounded`."""
    if len(distinct := np.unique(known)) <= _KNOTS:
        return distinct
    tails = np.array([0.002, 0.01, 0.025])
    fractions = np.sort([*tails, *np.linspace(0.05, 0.95, _KNOTS - 6), *(1 - tails)])
    # Add the distinct values, so that a value that most rows share does not take all the knots.
    pooled = np.append(known, np.repeat(distinct, max(1, len(known) // (4 * len(distinct)))))
    knots = np.unique(np.quantile(pooled, fractions, method="inverted_cdf"))
    if not rounded:
        return knots
    gaps = np.diff(knots / 2)
    digits = 1 - np.floor(np.log10(np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))))
    return np.array([round(knot, int(places)) for knot, places in zip(knots.tolist(), digits, strict=True)])


def _term(column: Column, cells: np.ndarray, cosines: int) -> _Term:
    known = cells[~np.isnan(cells)]
    if column.kind == "categorical":
        counts = np.bincount(known.astype(np.intp), minlength=len(column.levels))
        knots, common = np.arange(len(counts), dtype=float), largest(counts, MAX_INDICATORS)
        common = common[counts[common] > 0]
        values = (knots[:, None] == common[: len(common) * (len(common) > 1)]).astype(float)
        groups = np.zeros(values.shape[1], np.intp)
    elif len(knots := _knots(known, rounded=not column.levels)) > 1:
        slope = (knots / 2 - knots[0] / 2) / (knots[-1] / 2 - knots[0] / 2)
        waves = np.arange(1, min(cosines, len(knots) - 1) + 1) if len(knots) > 2 else np.arange(0)
        values = np.cos(np.outer(np.linspace(0, np.pi, len(knots)), waves)) / waves**2
        values = np.column_stack([slope / (np.interp(known, knots, slope).std() or 1), 2 * values])
        groups = np.minimum(np.arange(values.shape[1]), 1)
    else:
        values, groups = np.zeros((len(knots), 0)), np.zeros(0, np.intp)
    missing = np.zeros(values.shape[1])
    if len(known):  # centre each function, so that an effect is measured from the average
        values = values - Curve(knots, values, missing).at(known).mean(axis=0)
    if 0 < len(known) < len(cells):
        blank = 1 - len(known) / len(cells)
        values = np.column_stack([values, np.full(len(knots), -blank)])
        missing = np.append(missing, 1 - blank)
        groups = np.append(groups, groups.max(initial=-1) + 1)
    return _Term(Curve(knots, values, missing), groups)


def _penalties(
    objective: Objective, weights: np.ndarray, groups: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Update each group's penalty on the quadratic approximation at `weights`, each output alone."""
    x, likelihood = objective.x, objective.likelihood
    means = likelihood.loss(x @ weights)[1]
    curvatures, gradient = likelihood.curvature(means), likelihood.gradient(means)
    if likelihood.multinomial:
        grams = [weighted_gram(x, own) for own in curvatures.T]
    else:
        grams = [likelihood.hessian(x, means)]
    slopes, rows = x.T @ gradient, likelihood.outcome.row_weights.sum()
    pearson = (gradient**2 / np.maximum(curvatures, 1e-300)).sum()
    for _ in range(_UPDATES):
        ridge = np.append(1e-9, penalties[groups])
        freedom, squares = np.zeros((2, len(ridge)))
        for gram, slope, own in zip(grams, slopes.T, weights.T, strict=True):
            root = dtrtri(dpotrf(gram + np.diag(ridge), lower=True)[0], lower=True)[0]
            freedom += 1 - ridge * np.einsum("ij,ij->j", root, root)
            squares += (own - root.T @ (root @ (slope + ridge * own))) ** 2
        dispersion = 1.0 if likelihood.outcome.n_classes else pearson / max(rows - freedom.sum(), 1)
        sizes = np.bincount(groups, squares[1:]) / (dispersion or 1)
        penalties = (np.bincount(groups, freedom[1:]) + _PRIOR) / (sizes + _PRIOR / _FIRST)
        penalties = np.maximum(penalties, 1e-8 * rows)
    return penalties


def fit_additive(x: Table, likelihood: Likelihood) -> Additive:
    """Fit the curves, and choose how smooth each is from the training rows alone."""
    numbers = sum(column.kind != "categorical" for column in x.columns)
    cosines = int(np.clip(_ALL_COSINES // max(numbers, 1), 3, _MAX_COSINES))
    terms = [_term(column, cells, cosines) for column, cells in zip(x.columns, x.values.T, strict=True)]
    bases = (term.basis.at(cells) for term, cells in zip(terms, x.values.T, strict=True))
    objective = Objective(np.hstack([np.ones((len(x), 1)), *bases]), likelihood)
    labels = np.concatenate([3 * j + term.groups for j, term in enumerate(terms)])  # at most three a column
    groups = np.unique(labels, return_inverse=True)[1]
    penalties = np.full(groups.max(initial=-1) + 1, _FIRST)
    weights = minimise(objective, _FIRST, objective.start())
    for _ in range(_REFITS * bool(len(groups))):
        penalties = _penalties(objective, weights, groups, penalties)
        weights = minimise(objective, np.append(0, penalties[groups]), weights)
    weights, link = likelihood.finished(weights, objective.x[:, 1:])
    parts = np.split(weights[1:], np.cumsum([len(term.groups) for term in terms])[:-1])
    curves = tuple(
        Curve(term.basis.knots, term.basis.effects @ own, term.basis.missing @ own)
        for term, own in zip(terms, parts, strict=True)
    )
    spreads = [curve.at(cells).std(axis=0).max() for curve, cells in zip(curves, x.values.T, strict=True)]
    return Additive(curves, weights[0], np.array(spreads), link)
