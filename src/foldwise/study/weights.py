"""Read a column of sampling weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted
from foldwise.core.task import Outcome
from foldwise.schema.cells import numbers

_MAX_RATIO = 1e12  # of the largest weight to the smallest; beyond it, sums lose the small ones


def with_weights(
    cells: pd.Series, outcome: Outcome, rows: np.ndarray, notes: list[str]
) -> tuple[Outcome, np.ndarray]:
    """Weigh an outcome, whose `rows` are places among the cells, and leave out the rows of weight 0."""
    weights, name = numbers(cells)[rows], cells.name
    if len(bad := np.flatnonzero(~(weights >= 0))):
        raise InputError(
            f"weights: '{name}' is blank, negative or no number in {counted(len(bad), 'row')}, such as row "
            f"{rows[bad[0]] + 1:,}. Give each row a number, or 0 to leave it out."
        )
    if not len(kept := np.flatnonzero(weights)):
        raise InputError(f"weights: '{name}' is 0 in every row.")
    if len(kept) < len(rows):
        notes.append(f"Left out {counted(len(rows) - len(kept), 'row')} whose weight '{name}' is 0.")
    outcome, weights = outcome.take(kept), weights[kept]
    if not (
        weights.min() > 1 / _MAX_RATIO**3 and weights.max() < min(_MAX_RATIO * weights.min(), _MAX_RATIO**3)
    ):
        raise InputError(
            f"weights: '{name}' runs from {weights.min():g} to {weights.max():g}, which is too extreme to "
            "add up. Trim or rescale the weights."
        )
    return replace(outcome, weights=weights if np.ptp(weights) else None), rows[kept]


def weights_note(name: str, outcome: Outcome) -> list[str]:
    """Say what weights do to a study, unless they are all equal."""
    note = (
        f"Rows are weighted by '{name}', so scores and predictions are for the population. The "
        f"{len(outcome):,} rows are worth {outcome.effective_rows:,.0f} of equal weight. Counts in a printed "
        "model are of the sample."
    )
    return [] if outcome.weights is None else [note]
