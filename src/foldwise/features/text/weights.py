"""Term counts as presence, or as TF-IDF."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.table import Column
from foldwise.core.task import Outcome
from foldwise.features.text.counts import TextTable, document_counts, with_entries
from foldwise.features.transformers import FittedTransformer
from foldwise.stored import require, require_array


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
