"""The linear family in SQL: weighted sums, splines, quadratic discriminants and kernel machines."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from foldwise.export.query import ROWS, Query, grouped_sum
from foldwise.features.dense import Encoded
from foldwise.features.moments import FARTHEST
from foldwise.models.linear.curves import Additive, Curve
from foldwise.models.linear.discriminant import Quadratic
from foldwise.models.linear.kernel import SQUASH, KernelMachine


def standardised(query: Query, cell: str, centre: float, scale: float) -> str:
    """Do as `standardise`."""
    z = query.clip(f"({cell} - {query.number(centre)}) / {query.number(scale)}", -FARTHEST, FARTHEST)
    return query.let(f"CASE WHEN {cell} IS NOT NULL THEN {z} END")


def _terms(query: Query, cells: Sequence[str], encoded: Encoded, weights: np.ndarray) -> Iterator[str]:
    """Yield the terms of a weighted sum of an `Encoded`'s outputs, with one for each category."""
    number, slopes = query.number, weights / encoded.scale
    for source in np.unique(encoded.source[weights != 0]):
        own, cell = np.flatnonzero((encoded.source == source) & (weights != 0)), cells[source]
        if len(coded := own[encoded.level[own] >= 0]):
            other = -slopes[coded] @ encoded.centre[coded]
            yield query.look_up(
                cell, dict(zip(encoded.level[coded], other + slopes[coded], strict=True)), other
            )
        for k in own[encoded.level[own] < 0]:
            centre, scale = encoded.centre[k], encoded.scale[k]
            if encoded.level[k] == Encoded.BLANK:
                yield f"{number(slopes[k])} * (CAST({cell} IS NULL AS INTEGER) - {number(centre)})"
            else:
                yield f"{number(weights[k])} * COALESCE({standardised(query, cell, centre, scale)}, 0)"


def weighted_sums(
    query: Query, cells: Sequence[str], encoded: Encoded, weights: np.ndarray, intercepts: np.ndarray
) -> list[str]:
    """Return `encoded.transform(cells) @ weights + intercepts`."""
    pairs = zip(weights.astype(np.float64).T, intercepts, strict=True)
    return [query.total([query.number(first), *_terms(query, cells, encoded, own)]) for own, first in pairs]


def encoded_cells(query: Query, cells: Sequence[str], encoded: Encoded) -> list[str]:
    """Return each of an `Encoded`'s outputs."""
    return [query.total(_terms(query, cells, encoded, own)) for own in np.eye(len(encoded.source))]


def curve_at(query: Query, cell: str, curve: Curve, k: int) -> str:
    """Return a curve's effect on output `k`."""
    number, effects = query.number, curve.effects[:, k]
    if not len(effects):
        return number(curve.missing[k])
    cases = [
        f"WHEN {cell} IS NULL THEN {number(curve.missing[k])}",
        f"WHEN {cell} <= {number(curve.knots[0])} THEN {number(effects[0])}",
    ]
    for (left, low), (right, high) in pairwise(zip(curve.knots, effects, strict=True)):
        slope = number((high - low) / (right - left))
        cases.append(
            f"WHEN {cell} <= {number(right)} THEN {number(high)} + {slope} * ({cell} - {number(right)})"
        )
    return f"CASE {' '.join(cases)} ELSE {number(effects[-1])} END"


def additive_scores(query: Query, cells: Sequence[str], additive: Additive) -> list[str]:
    """Return the sums of the curves, before the link."""
    pairs, sums = list(zip(cells, additive.curves, strict=True)), []
    for k, intercept in enumerate(additive.intercept):
        used = [(cell, curve) for cell, curve in pairs if curve.effects[:, k].any() or curve.missing[k]]
        sums.append(query.total([query.number(intercept), *(curve_at(query, *pair, k) for pair in used)]))
    return sums


def _columns(prefix: str, matrix: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{prefix}{j}": column for j, column in enumerate(matrix.T)}


def quadratic_scores(query: Query, x: Sequence[str], model: Quadratic) -> list[str]:
    """Score each class by the squares of a row's distances along its axes."""
    lines, constants, alpha = [], [], model.shrinkage
    for k, (mean, axes, variances) in enumerate(zip(model.means, model.axes, model.variances, strict=True)):
        flat = np.linalg.qr(axes, mode="complete")[0][:, len(variances) :]
        shrunk = np.append(variances, np.zeros(flat.shape[1])) * (1 - alpha) + alpha
        scaled = np.hstack([axes, flat]) / np.sqrt(shrunk)
        lines.append(np.column_stack([np.full(len(mean), k), mean @ scaled, scaled.T]))
        constants.append(model.log_priors[k] - np.log(shrunk).sum() / 2)
    rows = np.vstack(lines)
    table = query.constants(k=rows[:, 0], centre=rows[:, 1], **_columns("w", rows[:, 2:]))
    along = grouped_sum([f"{cell} * c.w{j}" for j, cell in enumerate(x)])
    square = f"power({along} - c.centre, 2)"
    source = f"(SELECT x.r, c.k, {square} AS square FROM {ROWS} AS x CROSS JOIN {table} AS c) AS x"
    squares = query.aggregates(
        [f"sum(CASE WHEN x.k = {k} THEN x.square END)" for k in range(len(lines))], source
    )
    return [
        query.let(f"{query.number(first)} - {own} / 2") for first, own in zip(constants, squares, strict=True)
    ]


def kernel_scores(query: Query, x: Sequence[str], model: KernelMachine) -> list[str]:
    """Score a row by its squashed cells, and by its kernel with each centre. A first class scores 0."""
    number, n, classes = query.number, len(x), model.weights.shape[1] > 1
    weights = model.weights[:, 1:] - model.weights[:, :1] if classes else model.weights
    points = [
        query.let(f"{number(SQUASH * stretch)} * asinh({cell} / {number(SQUASH)})")
        for cell, stretch in zip(x, model.stretch, strict=True)
    ]
    table = query.constants(**_columns("c", model.centres), **_columns("w", weights[1 + n :]))
    distance = grouped_sum([f"({point} - c.c{j}) * ({point} - c.c{j})" for j, point in enumerate(points)])
    kernel, source = query.exp(f"{number(-model.gamma)} * {distance}"), f"{ROWS} AS x CROSS JOIN {table} AS c"
    sums = query.aggregates([f"sum({kernel} * c.w{k})" for k in range(weights.shape[1])], source)
    return [query.let("0")] * classes + [
        query.total(
            [total, *(f"{number(w)} * {point}" for w, point in zip(own, ["1", *points], strict=True))]
        )
        for total, own in zip(sums, weights[: 1 + n].T, strict=True)
    ]
