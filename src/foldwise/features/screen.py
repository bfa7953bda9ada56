"""Keep the columns that say most about the outcome in the training rows."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.features.association import column_evidence, term_evidence
from foldwise.features.text.counts import Terms, TextTable, largest, split_columns
from foldwise.features.transformers import FittedTransformer
from foldwise.stored import require_array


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
