"""The Bernoulli and multinomial models, of a text's terms or of columns that hold counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.errors import InputError
from foldwise.core.table import Column
from foldwise.core.task import Outcome
from foldwise.features.screen import class_totals
from foldwise.features.text.counts import TextTable, split_columns
from foldwise.models.bayes.likelihood import Conditional, Likelihood, Strength, require_floats, require_places
from foldwise.stored import require

_MIN_ALPHA = 1e-10


def _pseudo_count(alpha: Strength) -> float:
    """Terms are smoothed by default: most are absent from some class, and one would veto it."""
    return 1.0 if alpha is None else max(alpha, _MIN_ALPHA)


def _multinomial_logs(counts: np.ndarray, alpha: Strength) -> np.ndarray:
    cells = counts + _pseudo_count(alpha)
    return np.log(cells / cells.sum(axis=0))


def _multinomial(matrix: csr_array, counts: np.ndarray, strengths: Sequence[Strength]) -> np.ndarray:
    return np.stack([matrix @ _multinomial_logs(counts, alpha) for alpha in strengths], axis=1)


def _term_table(column: Column, likelihood: str, proba: np.ndarray) -> Conditional:
    """Put first the terms whose proportions differ most between the classes."""
    order = np.argsort(-np.sqrt(proba).var(axis=1), kind="stable")
    return Conditional(column.name, likelihood, [column.levels[t] for t in order], proba[order], terms=True)


class _OfText(Likelihood):
    text: int

    def by_column(self, x: TextTable, strength: Strength) -> Iterator[tuple[int, np.ndarray]]:
        yield len(x.table.columns) + self.text, self.log_likelihoods(x, [strength])[:, 0]


@dataclass(frozen=True, eq=False)
class Multinomial(_OfText, tag="bayes-multinomial"):
    """`counts` (n_terms, n_classes) is how often each class uses each term of text column number `text`."""

    text: int
    counts: np.ndarray

    @classmethod
    def fit(cls, x: TextTable, outcome: Outcome, text: int) -> Multinomial:
        return cls(text, class_totals(x.texts[text].matrix, outcome))

    @property
    def n_classes(self) -> int:
        return self.counts.shape[1]

    def log_likelihoods(self, x: TextTable, strengths: Sequence[Strength]) -> np.ndarray:
        return _multinomial(x.texts[self.text].matrix.astype(np.float64), self.counts, strengths)

    def conditionals(self, columns: tuple[Column, ...], strength: Strength) -> Iterator[Conditional]:
        proba = np.exp(_multinomial_logs(self.counts, strength))
        yield _term_table(split_columns(columns)[1][self.text], "multinomial", proba)

    def check(self) -> None:
        require(self.text >= 0, "a text column has no number")
        require_floats(self.counts, (None, None))


@dataclass(frozen=True, eq=False)
class Bernoulli(_OfText, tag="bayes-bernoulli"):
    """`counts` (n_terms, n_classes) is how many of each class's `documents` hold each term.

    An absent term is evidence too, unless the whole text is missing.
    """

    text: int
    counts: np.ndarray
    documents: np.ndarray

    @classmethod
    def fit(cls, x: TextTable, outcome: Outcome, text: int) -> Bernoulli:
        terms = x.texts[text]
        documents = np.bincount(outcome.y, outcome.row_weights * terms.known, outcome.n_classes)
        return cls(text, np.minimum(class_totals(terms.presence(), outcome), documents), documents)

    @property
    def n_classes(self) -> int:
        return len(self.documents)

    def log_likelihoods(self, x: TextTable, strengths: Sequence[Strength]) -> np.ndarray:
        terms = x.texts[self.text]
        presence = terms.presence().astype(np.float64)
        out = np.empty((len(x), len(strengths), self.n_classes))
        for place, alpha in enumerate(map(_pseudo_count, strengths)):
            lacking = self.documents - self.counts + alpha
            of_none = np.log(lacking / (self.documents + 2 * alpha)).sum(axis=0)
            out[:, place] = presence @ np.log((self.counts + alpha) / lacking) + np.outer(
                terms.known, of_none
            )
        return out

    def conditionals(self, columns: tuple[Column, ...], strength: Strength) -> Iterator[Conditional]:
        alpha = _pseudo_count(strength)
        proba = (self.counts + alpha) / (self.documents + 2 * alpha)
        yield _term_table(split_columns(columns)[1][self.text], "bernoulli", proba)

    def check(self) -> None:
        require(self.text >= 0, "a text column has no number")
        require_floats(self.documents, (None,))
        require_floats(self.counts, (None, len(self.documents)))
        require((self.counts <= self.documents).all(), "a term is in more texts than there are")


def _tallies(x: TextTable, places: np.ndarray) -> csr_array:
    values = np.nan_to_num(x.table.values[:, places])
    if (negative := places[(values < 0).any(axis=0)]).size:
        raise InputError(
            f"The multinomial likelihood takes counts, but '{x.table.names[negative[0]]}' has a negative "
            "value. Use the gaussian or the kernel likelihood for it."
        )
    return csr_array(values)


@dataclass(frozen=True, eq=False)
class Tallies(Likelihood, tag="bayes-tallies"):
    """One multinomial over the ordinary columns at `places`, which hold counts."""

    places: np.ndarray
    counts: np.ndarray

    @classmethod
    def fit(cls, x: TextTable, outcome: Outcome, places: np.ndarray) -> Tallies:
        return cls(places, class_totals(_tallies(x, places), outcome))

    @property
    def n_classes(self) -> int:
        return self.counts.shape[1]

    def log_likelihoods(self, x: TextTable, strengths: Sequence[Strength]) -> np.ndarray:
        return _multinomial(_tallies(x, self.places), self.counts, strengths)

    def logs(self, alpha: Strength) -> np.ndarray:
        """Return the log-likelihoods of one count, (n_columns, n_classes)."""
        return _multinomial_logs(self.counts, alpha)

    def by_column(self, x: TextTable, strength: Strength) -> Iterator[tuple[int, np.ndarray]]:
        for j, logs in zip(self.places, self.logs(strength), strict=True):
            yield j, _tallies(x, j[None]) @ logs[None]

    def conditionals(self, columns: tuple[Column, ...], strength: Strength) -> Iterator[Conditional]:
        for j, proba in zip(self.places, np.exp(self.logs(strength)), strict=True):
            yield Conditional(columns[j].name, "multinomial", ("share",), proba[None])

    def check(self) -> None:
        require_places(self.places)
        require_floats(self.counts, (len(self.places), None))
