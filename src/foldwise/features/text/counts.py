"""Each text column as counts over the training rows' vocabulary, or as their presence or TF-IDF."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, hstack

from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.features.text.settings import TextSettings
from foldwise.features.text.tokens import Tokenizer
from foldwise.features.transformers import FittedTransformer
from foldwise.stored import require, require_array


@dataclass(frozen=True, eq=False)
class Terms:
    """One text column. Its vocabulary is `column.levels`, and `known` marks the rows that have a text."""

    column: Column
    matrix: csr_array
    known: np.ndarray

    def presence(self) -> csr_array:
        """Return 1 where a row holds a term."""
        return with_entries(self.matrix, np.ones_like(self.matrix.data))


@dataclass(frozen=True, eq=False)
class TextTable:
    """A table's ordinary columns, and the terms of its text columns.

    A step describes it as the ordinary columns and then the text ones, whose levels are their terms.
    """

    table: Table
    texts: tuple[Terms, ...] = ()

    @classmethod
    def of(cls, x: Table | TextTable) -> TextTable:
        """Take a table with no text as it is."""
        return x if isinstance(x, TextTable) else cls(x)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: np.ndarray) -> TextTable:
        """Return the given rows."""
        texts = tuple(Terms(text.column, text.matrix[rows], text.known[rows]) for text in self.texts)
        return TextTable(self.table.take(rows), texts)

    def matrix(self) -> csr_array:
        """Return the terms of all the text columns, side by side."""
        if len(self.texts) == 1:
            return self.texts[0].matrix
        return hstack([text.matrix for text in self.texts], format="csr")


def with_entries(matrix: csr_array, entries: np.ndarray) -> csr_array:
    """Return a matrix with other values in the same places."""
    return csr_array((entries, matrix.indices, matrix.indptr), matrix.shape)


def document_counts(matrix: csr_array) -> np.ndarray:
    """Return the number of rows that hold each term."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def split_columns(columns: tuple[Column, ...]) -> tuple[tuple[Column, ...], tuple[Column, ...]]:
    """Return the ordinary columns, and the text ones."""
    return tuple(c for c in columns if c.kind != "text"), tuple(c for c in columns if c.kind == "text")


def largest(values: np.ndarray, most: int) -> np.ndarray:
    """Return the places of the `most` largest values, in rising order. The earlier wins a tie."""
    return np.sort(np.argsort(-values, kind="stable")[:most])


@dataclass(frozen=True, eq=False)
class Counted(FittedTransformer, tag="counted"):
    """Turn a table into a `TextTable`. Each text column has a sorted vocabulary, in their order."""

    tokenizer: Tokenizer
    vocabularies: tuple[tuple[str, ...], ...]

    def transform(self, x: Table) -> TextTable:
        places = [j for j, column in enumerate(x.columns) if column.kind == "text"]
        texts = tuple(self._count(x, j, words) for j, words in zip(places, self.vocabularies, strict=True))
        return TextTable(x.select(j for j in range(len(x.columns)) if j not in places), texts)

    def _count(self, x: Table, j: int, vocabulary: tuple[str, ...]) -> Terms:
        bag = self.tokenizer.bag(x.texts[x.names[j]])
        found = bag.terms.get_indexer(vocabulary)
        shared = np.flatnonzero(found >= 0)
        held = bag.rows(x.values[:, j])[:, found[shared]]
        places = shared.astype(held.indices.dtype)[held.indices]
        matrix = csr_array((held.data, places, held.indptr), (len(x), len(vocabulary)))
        return Terms(replace(x.columns[j], levels=vocabulary), matrix, ~np.isnan(x.values[:, j]))

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        plain, texts = split_columns(given)
        pairs = zip(texts, self.vocabularies, strict=True)
        return plain + tuple(replace(column, levels=vocabulary) for column, vocabulary in pairs)


@dataclass(frozen=True)
class Count:
    """Keep each text column's commonest `max_terms` terms among those that `min_documents` rows hold.

    A study's texts also say how many subjects must use a term.
    """

    tokenizer: Tokenizer
    min_documents: int
    max_terms: int

    @classmethod
    def of(cls, settings: TextSettings) -> Count:
        """Take only the settings that change the counts, so that equal transformers are shared."""
        return cls(settings.tokenizer, settings.min_documents, settings.max_terms)

    def fit(self, x: Table, outcome: Outcome) -> Counted:
        places = [j for j, column in enumerate(x.columns) if column.kind == "text"]
        return Counted(self.tokenizer, tuple(self._vocabulary(x, j) for j in places))

    def _vocabulary(self, x: Table, j: int) -> tuple[str, ...]:
        texts = x.texts[x.names[j]]
        bag = self.tokenizer.bag(texts)
        users = documents = document_counts(counts := bag.rows(x.values[:, j]))
        if x.subjects is not None and texts.min_subjects > 1:
            rows = np.arange(len(x))
            users = document_counts(csr_array((np.ones(len(x), np.float32), (x.subjects, rows))) @ counts)
        common = np.flatnonzero((documents >= self.min_documents) & (users >= texts.min_subjects))
        return tuple(bag.terms[common[largest(documents[common], self.max_terms)]].tolist())


def _tf_idf(counts: csr_array, rarity: np.ndarray) -> csr_array:
    """Weigh `1 + log(count)` by each term's rarity, and give each row a length of 1."""
    require(len(rarity) == counts.shape[1], "the weights do not fit the vocabulary")
    weights = (1 + np.log(counts.data, dtype=np.float64)) * rarity[counts.indices]
    lengths = np.sqrt(with_entries(counts, weights**2).sum(axis=1))
    return with_entries(counts, (weights / np.repeat(lengths, np.diff(counts.indptr))).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Weighted(FittedTransformer, tag="weighted"):
    """TF-IDF, with one array of `rarities` for each text column. With None, presence."""

    rarities: tuple[np.ndarray, ...] | None

    def transform(self, x: TextTable) -> TextTable:
        if self.rarities is None:
            return TextTable(x.table, tuple(replace(text, matrix=text.presence()) for text in x.texts))
        pairs = zip(x.texts, self.rarities, strict=True)
        return TextTable(x.table, tuple(replace(text, matrix=_tf_idf(text.matrix, r)) for text, r in pairs))

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        return given

    def check(self) -> None:
        for rarity in self.rarities or ():
            require_array(rarity, np.float64, (None,), (1, 100))


@dataclass(frozen=True)
class Weigh:
    """Learn each term's inverse document frequency, unless only its `presence` counts."""

    presence: bool = False

    def fit(self, x: TextTable, outcome: Outcome) -> Weighted:
        if self.presence:
            return Weighted(None)
        return Weighted(tuple(1 + np.log((1 + len(x)) / (1 + document_counts(t.matrix))) for t in x.texts))
