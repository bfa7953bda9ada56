"""A linear model's coefficients in the user's units, with their standard errors where those are valid."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from foldwise.core.formatting import counted, quoted
from foldwise.features.dense import Encoded
from foldwise.models.link import CumulativeLink, Link
from foldwise.models.predictor import Inputs
from foldwise.stored import Stored, require_array

_TOLERANCE = 1e-9  # the proportion of a column's variance that must be its own
_MAX_PRINTED = 500
_EXACT = ("coefficient", "if_missing", "effect")  # the columns from which a reader works out a prediction


def scatter(x: np.ndarray) -> np.ndarray:
    """Return the columns' sums of squares and products about their means."""
    centred = x - x.mean(axis=0)
    return centred.T @ centred


def independent_columns(gram: np.ndarray, among: Iterable[int]) -> np.ndarray:
    """Go through `among`, keeping each column that varies in a way that those already kept do not."""
    factor = np.zeros_like(gram)
    kept: list[int] = []
    for j in among:
        rest = gram[j] - factor[: len(kept), j] @ factor[: len(kept)]
        if rest[j] > _TOLERANCE * gram[j, j]:
            factor[len(kept)] = rest / np.sqrt(rest[j])
            kept.append(j)
    return np.array(kept, dtype=np.intp)


def encoding(inputs: Inputs) -> Encoded:
    """Return how a predictor's inputs were made from the user's columns, or as if they were those."""
    if inputs.steps and isinstance(inputs.steps[-1], Encoded):
        return inputs.steps[-1]
    n = len(inputs.columns)
    return Encoded(np.arange(n), np.full(n, Encoded.NUMBER), np.zeros(n), np.ones(n), ())


def reference_levels(encoded: Encoded) -> np.ndarray:
    """Give each indicator the place of its category's first level, and -1 to any other column.

    A category with levels too rare for an indicator has those as its reference, and also gets -1.
    """
    reference = np.full(len(encoded.source), -1)
    for source in np.unique(encoded.source[encoded.level >= 0]):
        places = np.flatnonzero((encoded.source == source) & (encoded.level >= 0))
        if np.isclose(encoded.centre[places].sum(), 1):
            reference[places] = places[0]
    return reference


def alias_note(gram: np.ndarray | None, inputs: Inputs) -> tuple[str, ...]:
    """Name the inputs that others determine, apart from each category's reference level."""
    if gram is None:
        return ()
    terms = np.flatnonzero(reference_levels(encoding(inputs)) != np.arange(len(gram)))
    aliased = [inputs.columns[j].name for j in np.setdiff1d(terms, independent_columns(gram, terms))]
    return (f"Aliased, because earlier columns determine them: {quoted(aliased, 30)}.",) if aliased else ()


@dataclass(frozen=True, eq=False)
class Precision(Stored, tag="precision"):
    """The information matrix of an unpenalised fit on centred columns, the intercept first.

    With many classes it runs over each class in turn. `freedom` is the residual degrees of freedom of a
    least-squares fit, and None for classes.
    """

    information: np.ndarray
    freedom: int | None = None

    def check(self) -> None:
        require_array(self.information, np.float64, (len(self.information),) * 2)


@dataclass(frozen=True, eq=False)
class Summary:
    """A table with the notes that go beneath it. `statistics` are those of an unpenalised fit."""

    frame: pd.DataFrame
    notes: tuple[str, ...]
    statistics: dict[str, float] = field(default_factory=dict)

    def table(self) -> pd.DataFrame:
        """Return every row."""
        return self.frame.copy()

    def __repr__(self) -> str:
        exact = {name: "{:.7g}".format for name in self.frame if name.startswith(_EXACT)}
        shown = self.frame.head(_MAX_PRINTED)
        rows = shown.to_string(index=False, float_format="{:.4g}".format, formatters=exact)
        rest = [f"table() has all {len(self.frame):,} rows."] * (len(shown) < len(self.frame))
        return "\n".join([rows, "", *rest, *self.notes])


def _wald(estimate: np.ndarray, variance: np.ndarray, freedom: int | None) -> dict[str, np.ndarray]:
    error = np.sqrt(variance)
    statistic = estimate / error
    reach = error * (ndtri(0.975) if freedom is None else stdtrit(freedom, 0.975))
    tail = ndtr(-abs(statistic)) if freedom is None else stdtr(freedom, -abs(statistic))
    columns = {"low": estimate - reach, "high": estimate + reach, "statistic": statistic, "p_value": 2 * tail}
    return {"std_error": error, **columns}


def _coding_notes(inputs: Inputs) -> tuple[str, ...]:
    """Say what number each term takes, where its name does not."""
    notes = [
        "Where a cell is missing or its level unseen, a term takes the value under if_missing: the mean of "
        "the training rows, or the level's proportion of them."
    ]
    shown = {column.name for column in inputs.columns}
    for column in inputs.schema.columns:
        if column.kind == "ordinal" and column.name in shown:
            places = ", ".join(f"{level} as {place}" for place, level in enumerate(column.levels))
            notes.append(f"'{column.name}' counts {places}.")
    return (*notes, *inputs.cell_notes)


def _kept_note(encoded: Encoded, terms: np.ndarray) -> str:
    return (
        f"It keeps {len(terms):,} of {counted(len(encoded.source), 'term')}. The others, and so the levels "
        "that are not shown, have a coefficient of 0."
    )


def _sum_note(link: Link, inputs: Inputs, intercept: float) -> str:
    """Say how the sum of the terms becomes probabilities, in a table that has no intercept."""
    if isinstance(link, CumulativeLink):
        return (
            "An odds ratio is for a higher class against a lower one. The log-odds of class A or below are "
            "the cutpoint A|B less the sum of the terms."
        )
    hazard = np.exp(min(intercept, 700))
    return (
        f"Coefficients are log hazard ratios. The risk {inputs.by_horizon} is 1 - exp(-exp({intercept:.7g} + "
        f"the sum of the terms)), so the baseline risk, with every term 0, is {-np.expm1(-hazard):.4g}."
    )


def coefficient_table(
    weights: np.ndarray,
    gram: np.ndarray | None,
    precision: Precision | None,
    inputs: Inputs,
    selects: bool,
    link: Link = Link(),
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Restate weights on standardised columns, the intercept first, as R's `glm` would print them.

    Each category is measured from its first level. Each class is measured from the first class or, with
    two, the positive class from the other. A fit that `selects` shows only the terms that it keeps, so each
    of its levels is measured from those that are not shown.
    """
    encoded = encoding(inputs)
    reference, places = reference_levels(encoded), np.arange(len(inputs.columns))
    terms = np.flatnonzero(weights[1:].any(axis=1) if selects else reference != places)
    base, others = (0, []) if link.ratio else inputs.contrasts
    if others:
        weights = weights[:, others] - weights[:, [base]]
    if precision is None or gram is None:
        slopes = (weights[1:] - ((reference >= 0) & (not selects))[:, None] * weights[1:][reference])[terms]
    else:
        terms = independent_columns(gram, terms)
        slopes = np.linalg.solve(gram[np.ix_(terms, terms)], gram[terms] @ weights[1:])
    scale, shift = encoded.scale[terms], np.append(1, -encoded.centre[terms] / encoded.scale[terms])
    estimates = np.vstack([shift @ np.vstack([weights[:1], slopes]), slopes / scale[:, None]])
    table = pd.DataFrame(
        {
            "term": ["(intercept)", *(inputs.columns[j].name for j in terms)] * weights.shape[1],
            "coefficient": estimates.T.ravel(),
            "standardised": np.vstack([np.full(weights.shape[1], np.nan), slopes]).T.ravel(),
        }
    )
    if precision is not None:
        blocks = np.array(others if len(others) > 1 else [0])[:, None] * len(weights)
        kept = (blocks + np.append(0, terms + 1)).ravel()
        restate = np.kron(np.eye(weights.shape[1]), np.vstack([shift, np.diag(np.append(1, 1 / scale))[1:]]))
        variance = np.diag(restate @ np.linalg.solve(precision.information[np.ix_(kept, kept)], restate.T))
        table = table.assign(**_wald(table.coefficient.to_numpy(), variance, precision.freedom))
    if len(others) > 1:
        table.insert(0, "class", np.repeat([inputs.classes[k] for k in others], len(estimates)))
    fills = np.where(encoded.level == Encoded.BLANK, 1.0, encoded.centre)[terms]
    table["if_missing"] = np.tile(np.append(np.nan, fills), weights.shape[1])
    notes = (_kept_note(encoded, terms),) * selects + _coding_notes(inputs)
    if not inputs.classes:
        return table, notes
    ratio = link.ratio or "odds_ratio"
    ratios = {"coefficient": ratio, "low": f"{ratio}_low", "high": f"{ratio}_high"}
    table = table.assign(
        **{new: np.exp(table[old].clip(upper=700)) for old, new in ratios.items() if old in table}
    )
    if not link.ratio:
        return table, (f"Coefficients are {inputs.log_odds}.", *notes)
    intercept, table = float(estimates[0, 0]), table[1:].reset_index(drop=True)
    if isinstance(link, CumulativeLink):
        names = [f"{low}|{high}" for low, high in pairwise(inputs.classes)]
        cutpoints = pd.DataFrame({"term": names, "coefficient": np.subtract(link.cutpoints, intercept)})
        table = pd.concat([table, cutpoints], ignore_index=True)
    return table, (_sum_note(link, inputs, intercept), *notes)
