"""A points score, and its printed form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.formatting import name_text, plain, significant

HEADING = "Points score"


@dataclass(frozen=True, eq=False, repr=False)
class PointsScore:
    """Whole points for each column, and what each total predicts. Printing it shows both tables.

    Attributes
    ----------
    points : DataFrame
        Each `column`, a `value` or a band of them, and its `points`. A band runs from `low` to under `high`.
    lookup : DataFrame
        Each total of `points`, with its `prediction` and each `p_<label>`.
    cost : dict
        The `typical_change` and the `largest_change` that rounding makes in a prediction or a probability
        and, with two classes, the `auc_loss` that is expected.
    """

    title: str
    points: pd.DataFrame
    lookup: pd.DataFrame
    cost: dict[str, float]
    notes: tuple[str, ...]
    _shown: tuple[str, ...]
    _totals: Callable[[Any], np.ndarray]

    def apply(self, data: Any) -> pd.DataFrame:
        """Add up the points of some rows, and look their totals up.

        Parameters
        ----------
        data : path, frame, or one row as a dict or a Series
            As for `Model.predict`.

        Returns
        -------
        DataFrame
            The line of `lookup` for each row, in order.

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> score = foldwise.compare(frame, "y", learners="linear", repeats=1).model.to_points()
        >>> score.apply(frame.head(3)).columns.tolist()
        ['points', 'prediction', 'p_0', 'p_1']
        """
        return self.lookup.iloc[self._totals(data)].reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the two tables, the cost and the notes, as `foldwise export --json` prints them.

        Returns
        -------
        dict

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> list(foldwise.compare(frame, "y", learners="linear", repeats=1).model.to_points().to_dict())
        ['points', 'lookup', 'cost', 'notes']
        """
        return plain({"points": self.points, "lookup": self.lookup, "cost": self.cost, "notes": self.notes})

    def __repr__(self) -> str:
        bands = [("Column", "Value", "Points")]
        for name, own in self.points.groupby("column", sort=False):
            bands += [
                (name * (not k), *line) for k, line in enumerate(zip(own.value, own.points, strict=True))
            ]
        columns = [
            self.lookup[name].map("{:.1%}".format if name != "prediction" else _cell) for name in self._shown
        ]
        totals = [("Total", *self._shown)]
        for cells, run in groupby(enumerate(zip(*columns, strict=True)), lambda line: line[1]):
            first, *rest = (total for total, _ in run)
            totals.append((f"{first} to {rest[-1]}" if rest else str(first), *cells))
        return "\n\n".join([self.title, _aligned(bands), _aligned(totals), "\n".join(self.notes)])


def _cell(value: Any) -> str:
    return significant(value, 5) if isinstance(value, float) else str(value)


def _aligned(lines: Sequence[Sequence[Any]]) -> str:
    texts = [[name_text(str(cell)) for cell in line] for line in lines]
    widths = [max(map(len, cells)) for cells in zip(*texts, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in texts)
