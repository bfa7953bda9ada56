"""Measure how strongly each column or term is tied to the outcome, and keep the best.

Each gets a statistic that is chi-squared under independence. It is then put as a normal deviate, so that
a category of many levels has no advantage over a number.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from foldwise.core.table import Column, Table
from foldwise.core.task import Classification, Outcome
from foldwise.features.moments import blocks, moments, standardise
from foldwise.features.text.counts import (
    Terms,
    TextTable,
    document_counts,
    largest,
    split_columns,
    with_entries,
)
from foldwise.features.transformers import FittedTransformer
from foldwise.stored import require_array


def class_totals(matrix: csr_array, outcome: Outcome) -> np.ndarray:
    """Return each column's weighted sum over the rows of each class, as (n_columns, n_classes)."""
    lengths = np.diff(matrix.indptr)
    cells = matrix.indices.astype(np.intp) * outcome.n_classes + np.repeat(outcome.y, lengths)
    values = matrix.data if outcome.weights is None else matrix.data * np.repeat(outcome.weights, lengths)
    totals = np.bincount(cells, values, matrix.shape[1] * outcome.n_classes)
    return totals.astype(np.float64, copy=False).reshape(-1, outcome.n_classes)


def presence_deviance(holding: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the G statistic for `holding` rows out of `sizes`, with the classes along the last axis."""

    def likelihood(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return xlogy(hits, hits) + xlogy(rows - hits, rows - hits) - xlogy(rows, rows)

    apart = likelihood(holding, sizes).sum(axis=-1)
    return np.maximum(2 * (apart - likelihood(holding.sum(axis=-1), sizes.sum(axis=-1))), 0)


def _deviate(statistic: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Put chi-squared values as normal deviates, by their signed root. Their p-values would underflow."""
    some = np.maximum(freedom, 1)
    ratio = np.maximum(statistic / some, 1e-12)
    root = np.sign(ratio - 1) * np.sqrt(some * np.maximum(ratio - 1 - np.log(ratio), 0))
    return np.where(freedom > 0, root + np.sqrt(2 / some) / 3, -np.inf)


class _Basis:
    """The outcome as orthonormal columns: one for each class, or the standardised value."""

    def __init__(self, outcome: Outcome) -> None:
        rows = len(outcome)
        if isinstance(outcome.task, Classification):
            sizes = np.bincount(outcome.y)
            self.places, self.entries = outcome.y, 1 / np.sqrt(sizes[outcome.y])
            self.freedom = int(np.count_nonzero(sizes)) - 1
        else:
            _, mean, deviation = moments(outcome.y[:, None])
            self.places = np.zeros(rows, np.intp)
            self.entries = standardise(outcome.y, mean, np.where(deviation, deviation, 1)) / np.sqrt(rows)
            self.freedom = 1
        self.matrix = csr_array((self.entries, self.places, np.arange(rows + 1)), (rows, outcome.n_outputs))
        self.mean = self.matrix.sum(axis=0) / rows

    def explained(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return the squared distance of each set of rows' `sums` from what as many average rows give."""
        return ((sums - np.outer(sizes, self.mean)) ** 2).sum(axis=1)

    def of_flags(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return the statistic of yes/no columns, from the sums over their `sizes` rows with a yes."""
        rows = len(self.places)
        return self.explained(sums, sizes) * rows**2 / np.maximum(sizes * (rows - sizes), 1)


def _number_statistics(values: np.ndarray, basis: _Basis) -> tuple[np.ndarray, np.ndarray]:
    """Score the known values and, where some are missing, the fact of being missing."""
    known, mean, deviation = moments(values)
    z = standardise(values, mean, np.where(deviation, deviation, np.inf))
    blank = np.isnan(z)
    z[blank] = 0.0
    statistic = ((z.T @ basis.matrix) ** 2).sum(axis=1) * len(z) / np.maximum(known, 1)
    gapped = (known > 0) & (known < len(z))
    statistic[gapped] += basis.of_flags(blank[:, gapped].T @ basis.matrix, len(z) - known[gapped])
    return statistic, (deviation > 0).astype(int) + gapped


def _category_statistic(cells: np.ndarray, basis: _Basis) -> tuple[float, int]:
    """Score a category, with its missing cells as one more level."""
    codes = np.nan_to_num(cells + 1).astype(np.intp)
    sizes, width = np.bincount(codes), len(basis.mean)
    sums = np.bincount(codes * width + basis.places, basis.entries, len(sizes) * width).reshape(-1, width)
    return len(cells) * (basis.explained(sums, sizes) / np.maximum(sizes, 1)).sum(), int(
        (sizes > 0).sum()
    ) - 1


def column_evidence(x: Table, outcome: Outcome) -> np.ndarray:
    """Return a deviate for each column, -inf for a constant one.

    The order is that of the correlation or the F ratio among numbers, and of Pearson's chi-squared or
    the F ratio among like categories.
    """
    basis = _Basis(outcome)
    statistic, freedom = np.zeros((2, len(x.columns)))
    numbers = np.flatnonzero(x.level_counts == 0)
    for run in blocks(len(numbers), len(x)):
        statistic[numbers[run]], freedom[numbers[run]] = _number_statistics(x.values[:, numbers[run]], basis)
    for j in np.flatnonzero(x.level_counts):
        statistic[j], freedom[j] = _category_statistic(x.values[:, j], basis)
    return _deviate(statistic, freedom * basis.freedom)


def term_evidence(counts: csr_array, outcome: Outcome) -> np.ndarray:
    """Return a deviate for the presence of each term.

    Classes are scored by G, because Pearson's statistic overrates a rare term in a rare class.
    """
    basis, documents = _Basis(outcome), document_counts(counts)
    presence = with_entries(counts, np.ones(counts.nnz))
    if isinstance(outcome.task, Classification):
        statistic = presence_deviance(class_totals(presence, outcome), outcome.class_counts())
    else:
        statistic = basis.of_flags((presence.T @ basis.entries)[:, None], documents)
    return _deviate(statistic, (documents < len(outcome)) * basis.freedom)


def _with_terms(column: Column, places: np.ndarray) -> Column:
    return replace(column, levels=tuple(column.levels[place] for place in places))


@dataclass(frozen=True, eq=False)
class Screened(FittedTransformer, tag="screened"):
    """Keep the ordinary columns at `places` and, of each text column, the `terms` at its places."""

    places: np.ndarray
    terms: tuple[np.ndarray, ...] = ()

    def transform(self, x: Table | TextTable) -> Table | TextTable:
        if isinstance(x, Table):
            return x.select(self.places.tolist())
        texts = tuple(
            Terms(_with_terms(text.column, kept), text.matrix[:, kept], text.known)
            for text, kept in zip(x.texts, self.terms, strict=True)
        )
        return TextTable(x.table.select(self.places.tolist()), texts)

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        plain, texts = split_columns(given)
        return tuple(plain[j] for j in self.places) + tuple(map(_with_terms, texts, self.terms, strict=True))

    def check(self) -> None:
        for places in (self.places, *self.terms):
            require_array(places, np.int64, (None,), (0, 2**31))


@dataclass(frozen=True)
class Screen:
    """Keep the best `most` columns, each judged alone. Each term of a text competes as a column."""

    most: int

    def fit(self, x: Table | TextTable, outcome: Outcome) -> Screened:
        worded = TextTable.of(x)
        parts = [column_evidence(worded.table, outcome)]
        parts += [term_evidence(text.matrix, outcome) for text in worded.texts]
        ends = np.cumsum([len(part) for part in parts])
        kept = np.zeros(ends[-1], dtype=bool)
        kept[largest(np.concatenate(parts), self.most)] = True
        places, *terms = map(np.flatnonzero, np.split(kept, ends[:-1]))
        return Screened(places, tuple(terms))
