"""The encoded table that every later stage works on."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from foldwise.core.threads import Memo
from foldwise.stored import Stored, require

Kind = Literal["numeric", "categorical", "ordinal", "text", "date"]
MIN_SUBJECTS = 5  # who must share a word or a level before a study stores or shows it


def spread(count: int, most: int, seed: int = 0) -> np.ndarray:
    """Return the numbers of all `count` rows, or of a random `most` of them, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


@dataclass(frozen=True)
class Column(Stored, tag="column"):
    """A column's name and kind. `levels` are a category's values as typed, in order if it is ordinal.

    If it is `pooled`, its first level stands for all those that too few subjects have, and for unseen ones.
    """

    name: str
    kind: Kind = "numeric"
    levels: tuple[str, ...] = ()
    pooled: bool = False

    def check(self) -> None:
        require(len(set(self.levels)) == len(self.levels), "a column repeats a level")
        require(self.levels or not self.pooled, "a column has no level to pool in")


@dataclass(frozen=True, eq=False)
class Texts:
    """The distinct texts of one column. Subsets of a table share it, and so share what `memo` holds.

    A word becomes a term only if `min_subjects` subjects use it.
    """

    strings: np.ndarray
    memo: Memo = field(default_factory=Memo)
    min_subjects: int = 1


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of numbers that stand for the user's cells.

    Attributes
    ----------
    values : float64 ndarray of shape (n_rows, n_columns), column-major
        A number as it is, a category as its place in `levels`, a text as its place in `texts[name]`, a
        date as seconds since 1970. NaN is missing, and no value is infinite. A subset of rows keeps all
        the levels, so a level may have no rows.
    merged : tuple of str
        The numeric columns in which different cells, such as `207a` and `207b`, have become alike.
    subjects : int ndarray or None
        Each row's subject. Without them, each row is one.
    """

    columns: tuple[Column, ...]
    values: np.ndarray
    texts: Mapping[str, Texts] = field(default_factory=dict)
    merged: tuple[str, ...] = ()
    subjects: np.ndarray | None = None

    @classmethod
    def of_numbers(cls, values: np.ndarray, names: Iterable[str] | None = None) -> Table:
        """Wrap a matrix of numbers, named `x0`, `x1` and so on unless `names` are given."""
        names = (f"x{j}" for j in range(values.shape[1])) if names is None else names
        return cls(tuple(map(Column, names)), np.require(values, np.float64, ["F", "W"]))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def level_counts(self) -> np.ndarray:
        """The number of levels of each unordered category, and 0 for every other column (int32)."""
        return np.array([len(c.levels) * (c.kind == "categorical") for c in self.columns], dtype=np.int32)

    def take(self, rows: np.ndarray) -> Table:
        """Return the given rows, by number."""
        subjects = None if self.subjects is None else self.subjects[rows]
        return replace(self, values=self.values.T.take(rows, axis=1).T, subjects=subjects)

    def beside(self, other: Table | None) -> Table:
        """Return the table with another's columns after its own."""
        if other is None:
            return self
        values = np.vstack([self.values.T, other.values.T]).T
        return Table(
            self.columns + other.columns, values, {**self.texts, **other.texts}, subjects=self.subjects
        )

    def private(self, kept: Collection[str], min_subjects: int = MIN_SUBJECTS) -> Table:
        """Return the table with no terms that fewer subjects use, except in the `kept` columns."""
        texts = {n: t if n in kept else replace(t, min_subjects=min_subjects) for n, t in self.texts.items()}
        return replace(self, texts=texts)

    def select(self, places: Iterable[int]) -> Table:
        """Return the given columns, by number."""
        places = list(places)
        if places == list(range(len(self.columns))):
            return self
        columns = tuple(self.columns[j] for j in places)
        texts = {column.name: self.texts[column.name] for column in columns if column.kind == "text"}
        return Table(columns, self.values.T.take(places, axis=0).T, texts, subjects=self.subjects)
