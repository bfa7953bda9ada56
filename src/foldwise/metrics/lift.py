"""Gains and lift: what acting on the highest scores first would reach."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foldwise.core.errors import check_whole
from foldwise.metrics.counts import ratio
from foldwise.metrics.inputs import read_hits, read_numbers, read_weights
from foldwise.metrics.thresholds import called_at


def gains(
    *, truth: Any, score: Any, positive: Any = None, bins: int = 10, weights: ArrayLike | None = None
) -> pd.DataFrame:
    """Return the cumulative gains and lift of the highest scores. Tied rows are shared out evenly.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    score : array-like of shape (n_rows,)
        Numbers that are higher for the positive class.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    bins : int
        The number of equal steps in which rows are taken.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    DataFrame
        For each `proportion` of the rows: the proportion of all positives among them (`gain`), gain over
        proportion (`lift`), and their `ppv`.

    Examples
    --------
    >>> foldwise.metrics.gains(truth=[0, 0, 1, 1], score=[1, 2, 3, 4], bins=2).lift.tolist()
    [2.0, 1.0]
    """
    check_whole("bins", bins, 1)
    hit, _ = read_hits(truth, positive)
    mass, hit, values = read_weights(weights, hit, read_numbers(score, "score", len(hit)))
    true, false = called_at(hit, values, np.append(np.inf, np.unique(values)[::-1]), mass)
    proportion, total = np.arange(1, bins + 1) / bins, true[-1] + false[-1]
    found = np.interp(proportion * total, true + false, true)
    gain = ratio(found, true[-1])
    return pd.DataFrame(
        {"proportion": proportion, "gain": gain, "lift": gain / proportion, "ppv": found / proportion / total}
    )
