"""Terms as a few ordinary columns, for the learners that cannot take thousands of sparse ones."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.features.project import Project, Projected
from foldwise.features.screen import term_evidence
from foldwise.features.text.counts import TextTable, largest, split_columns
from foldwise.features.transformers import FittedTransformer
from foldwise.stored import require_array


def _beside(step: FittedTransformer, x: TextTable, values: np.ndarray) -> Table:
    """Put the columns that `step` made of the text after the ordinary ones."""
    columns = step.columns(x.table.columns + tuple(text.column for text in x.texts))
    return Table(columns, np.asfortranarray(np.hstack([x.table.values, values], dtype=np.float64)))


@dataclass(frozen=True, eq=False)
class Condensed(FittedTransformer, tag="condensed"):
    """Replace all the terms by their leading components."""

    projected: Projected

    def transform(self, x: TextTable) -> Table:
        return _beside(self, x, self.projected.transform(x.matrix()).values)

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        made = self.projected.columns(given)
        return split_columns(given)[0] + tuple(Column(f"text {column.name}") for column in made)


@dataclass(frozen=True)
class Condense:
    """Learn `most` components of the terms of all text columns together."""

    most: int

    def fit(self, x: TextTable, outcome: Outcome) -> Condensed:
        return Condensed(Project(self.most).fit(x.matrix(), outcome))


@dataclass(frozen=True, eq=False)
class Flagged(FittedTransformer, tag="flagged"):
    """Replace the terms by yes/no columns for those at `places`, counted across all text columns."""

    places: np.ndarray

    def transform(self, x: TextTable) -> Table:
        return _beside(self, x, x.matrix()[:, self.places].toarray() > 0)

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        plain, texts = split_columns(given)
        terms = [(column.name, term) for column in texts for term in column.levels]
        names = (f'{name} has "{term}"' for name, term in map(terms.__getitem__, self.places))
        return plain + tuple(Column(name, "categorical", ("no", "yes")) for name in names)

    def check(self) -> None:
        require_array(self.places, np.int64, (None,), (0, 2**31))


@dataclass(frozen=True)
class Flag:
    """Choose the `most` terms that say most about the outcome."""

    most: int

    def fit(self, x: TextTable, outcome: Outcome) -> Flagged:
        return Flagged(largest(term_evidence(x.matrix(), outcome), self.most))
