"""What a model keeps of its training rows, to set a new row against. It holds none of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.table import MIN_SUBJECTS, Table, spread
from foldwise.core.task import Outcome
from foldwise.models.fitted import Member
from foldwise.schema.schema import Schema
from foldwise.shapley.exact import exact_method
from foldwise.stored import Stored, require, require_array

N_ROWS = 20
_MAX_SUMMED, _MAX_SORTED = 100_000, 5_000  # training rows
_BLOCK_ROWS, _BLOCK_CELLS = 8_192, 2**21


def players_of(schema: Schema) -> np.ndarray:
    """Number each column by the user's column that gives it, so that the parts of a date count once."""
    numbers = {name: number for number, name in enumerate(schema.inputs)}
    return np.array([numbers[source] for source in schema.sources.values()], dtype=np.intp)


def block_rows(schema: Schema, n_outputs: int) -> int:
    """Return how many rows to take at once."""
    return int(np.clip(_BLOCK_CELLS // (len(schema.columns) * n_outputs), 32, _BLOCK_ROWS))


def _made_up_rows(table: Table, weights: np.ndarray) -> np.ndarray:
    """Give each column evenly spaced quantiles, in orders that go together about as the columns do.

    The orders are those of random sums of all the rows' ranks. No quantile is among the few outermost cells.
    """
    order = table.values.argsort(axis=0, kind="stable")
    ranks = order.argsort(axis=0) - (len(table) - 1) / 2
    sums = np.random.default_rng(0).standard_normal((N_ROWS, len(table))) @ ranks
    wanted, rows = (sums.argsort(axis=0).argsort(axis=0) + 0.5) / N_ROWS, np.full(sums.shape, np.nan)
    for j, column in enumerate(table.columns):
        cells, ends = table.values[order[:, j], j], np.cumsum(weights[order[:, j]])
        known, places = np.count_nonzero(~np.isnan(cells)), ends.searchsorted(wanted[:, j] * ends[-1])
        if column.levels:
            rows[:, j] = cells[places]
        elif column.kind != "text" and known >= 2 * MIN_SUBJECTS:
            inside = np.clip(places, MIN_SUBJECTS - 1, known - MIN_SUBJECTS)
            rows[:, j] = np.where(places < known, cells[inside], np.nan)
    return rows


@dataclass(frozen=True, eq=False)
class Background(Stored, tag="background"):
    """Summaries of the training rows.

    Attributes
    ----------
    rows : ndarray of shape (N_ROWS, n_columns)
        Made-up rows, in which a text is missing.
    whole : bool ndarray of shape (n_columns,)
        Marks the columns of whole numbers.
    summaries
        For each member, the means of its terms, or the part of the rows that ends at each node of its trees.
    """

    rows: np.ndarray
    whole: np.ndarray
    summaries: tuple[tuple[np.ndarray, ...], ...]

    @classmethod
    def of(cls, schema: Schema, members: Sequence[Member], table: Table, outcome: Outcome) -> Background:
        """Sum up the rows that the members were trained on, or a bounded number of them."""
        rows, size = spread(len(table), _MAX_SUMMED), block_rows(schema, outcome.n_outputs)
        weights, summaries = outcome.row_weights / outcome.row_weights[rows].sum(), []
        for member in members:
            sums: list[np.ndarray] = []
            if method := exact_method(member.fitted, schema.columns, players_of(schema)):
                for block in np.array_split(rows, len(rows) // size + 1):
                    own = method.summary(table.take(block), weights[block])
                    sums = list(map(np.add, sums, own, strict=True)) if sums else own
            summaries.append(tuple(sums))
        sample = table.take(few := spread(len(table), _MAX_SORTED))
        whole = ~(sample.values % 1 > 0).any(axis=0)
        return cls(_made_up_rows(sample, weights[few]), whole, tuple(summaries))

    @property
    def size(self) -> int:
        """How many nodes and terms it sums up, which a row's reasons take time in proportion to."""
        return sum(array.size for summary in self.summaries for array in summary)

    def suits(self, schema: Schema, n_members: int) -> bool:
        """Say whether it can belong to a model of these columns and so many members."""
        if len(self.whole) != len(schema.columns) or len(self.summaries) != n_members:
            return False
        limits = [
            len(column.levels) if column.levels or column.kind == "text" else np.nan
            for column in schema.columns
        ]
        return not ((self.rows >= limits) | ((self.rows < 0) & ~np.isnan(limits))).any()

    def check(self) -> None:
        require_array(self.whole, np.bool_, (None,))
        require_array(self.rows, np.float64, (N_ROWS, len(self.whole)))
        require(not np.isinf(self.rows).any(), "a background row is not finite")
