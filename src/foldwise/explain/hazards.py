"""Whether each column's effect on the hazard stays the same over the follow-up."""

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted
from foldwise.core.survival import Survival
from foldwise.core.table import spread
from foldwise.core.threads import serial_blas
from foldwise.explain.probe import StudyLike
from foldwise.features.dense import Encode
from foldwise.metrics.hazards import proportionality
from foldwise.models.linear.coefficients import independent_columns, scatter
from foldwise.models.linear.profile import Cox
from foldwise.models.linear.regression import linear_path

_MAX_ROWS, _MAX_TERMS = 50_000, 200
_EVENTS_A_TERM = 3


def proportional_hazards(study: StudyLike) -> pd.DataFrame:
    """Test each column for an effect that changes with time, as R's `cox.zph` does.

    The test is on an unpenalised Cox regression of the columns other than free text, in at most 50,000 rows.
    It takes the rows to be independent.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned, given a `followup`.

    Returns
    -------
    DataFrame
        For each `column`, and then for all together: `chi2`, `df` and `p_value`.

    Examples
    --------
    >>> frame = foldwise.simulate.censored_times(300)
    >>> study = foldwise.compare(frame, "event", followup="time", learners="linear", repeats=1)
    >>> foldwise.explain.proportional_hazards(study).column.tolist()
    ['x1', 'x2', 'x3', '(all)']
    """
    data = study.results.data
    data.outcome.task.require(Survival, "A test of proportional hazards")
    rows = spread(len(data.table), _MAX_ROWS)
    table = data.table.take(rows).select(j for j, c in enumerate(data.table.columns) if c.kind != "text")
    outcome = data.outcome.take(rows).as_counts(by_class=False)[0]
    encoded, events = Encode().fit(table, outcome), int(outcome.y.sum())
    if not 0 < len(encoded.source) <= min(_MAX_TERMS, events / _EVENTS_A_TERM):
        raise InputError(
            f"Proportional hazards are tested for 1 to {_MAX_TERMS} terms, with {_EVENTS_A_TERM} events "
            f"each. There are {counted(len(encoded.source), 'term')} and {counted(events, 'event')}."
        )
    with serial_blas:
        x = encoded.transform(table)
        kept = independent_columns(scatter(x), range(x.shape[1]))
        x, source = x[:, kept], encoded.source[kept]
        terms = {table.names[j]: np.flatnonzero(source == j) for j in np.unique(source)}
        [fit] = linear_path(x, Cox(outcome), [None])
        return proportionality(x, outcome, x @ fit.weights[:, 0], terms)
