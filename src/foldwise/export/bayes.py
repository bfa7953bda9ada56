"""Naive Bayes in SQL."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.export.linear import standardised
from foldwise.export.query import ROWS, Query
from foldwise.models.bayes.frequencies import Frequencies
from foldwise.models.bayes.gaussian import NEGLIGIBLE, NODES_A_BANDWIDTH, Density, Gaussian, Kernel
from foldwise.models.bayes.likelihood import Likelihood, Strength
from foldwise.models.bayes.model import BayesModel
from foldwise.models.bayes.terms import Tallies


def _density(query: Query, z: str, density: Density) -> str:
    """Do as `Density.logs`."""
    position = query.let(f"{z} * {query.number(NODES_A_BANDWIDTH / density.bandwidth)}")
    below, table = (
        query.let(f"floor({position})"),
        query.constants(node=density.nodes, mass=np.log(density.mass)),
    )
    source = f"{ROWS} AS x CROSS JOIN {table} AS c"
    terms = [f"c.mass - power(({below} + {step}) / {NODES_A_BANDWIDTH} - c.node, 2) / 2" for step in (0, 1)]
    tops = query.aggregates([f"max({term})" for term in terms], source)
    relative = (
        query.greatest(f"{t} - {top}", query.number(NEGLIGIBLE)) for t, top in zip(terms, tops, strict=True)
    )
    sums = query.aggregates([f"sum(exp({term}))" for term in relative], source)
    low, high = (f"({top} + ln({total}))" for top, total in zip(tops, sums, strict=True))
    width = query.number(np.log(density.bandwidth * np.sqrt(2 * np.pi)))
    return f"{low} + ({position} - {below}) * ({high} - {low}) - {width}"


def _terms(query: Query, cells: Sequence[str], part: Likelihood, strength: Strength, k: int) -> Iterator[str]:
    """Yield each column's log-likelihood in class `k`, which may be NULL for a missing cell."""
    number = query.number
    match part:
        case Gaussian():
            for j, variance in zip(
                np.flatnonzero(part.scale), part.floored(strength)[part.scale > 0, k], strict=True
            ):
                z = standardised(query, cells[part.places[j]], part.centre[j], part.scale[j])
                gap = f"({z} - {number(part.mean[j, k])})"
                yield f"{gap} * {gap} * {number(-0.5 / variance)} - {number(np.log(variance) / 2)}"
        case Kernel():
            for j in np.flatnonzero(part.scale):
                z = standardised(query, cells[part.places[j]], part.centre[j], part.scale[j])
                yield _density(query, z, part.densities[j][k])
        case Frequencies():
            for j, logs in zip(part.places, part.log_tables(strength), strict=True):
                code = f"CAST({cells[j]} > 0 AS INTEGER)" if part.binary else cells[j]
                yield query.look_up(code, dict(enumerate(logs[:, k])))
        case Tallies():
            for j, logs in zip(part.places, part.logs(strength), strict=True):
                yield f"{cells[j]} * {number(logs[k])}"


def bayes_scores(query: Query, cells: Sequence[str], model: BayesModel) -> list[str]:
    """Return each class's log prior plus its log-likelihoods."""
    scores = []
    for k, prior in enumerate(model.log_priors):
        terms = (
            term for part in model.likelihoods for term in _terms(query, cells, part, model.strength(part), k)
        )
        scores.append(query.total([query.number(prior), *(f"COALESCE({term}, 0)" for term in terms)]))
    return scores
