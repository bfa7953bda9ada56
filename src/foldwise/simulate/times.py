"""Times to an event whose true risk is known."""

import numpy as np
import pandas as pd

from foldwise.core.errors import check_number, check_whole


def censored_times(
    rows: int = 500, *, censored: float = 0.4, effect: float = 1.0, seed: int = 0
) -> pd.DataFrame:
    """Draw times with a constant hazard of `exp(effect * (x1 - x2 / 2)) / 5`, censored at random.

    Parameters
    ----------
    rows : int
        The number of rows.
    censored : float
        The proportion of them that are censored.
    effect : float
        With 0, the columns are noise.
    seed : int
        Seeds the draw.

    Returns
    -------
    DataFrame
        `x1`, `x2`, the noise `x3`, the follow-up `time`, and `event`, which is 0 if the row was censored.

    Examples
    --------
    >>> int(foldwise.simulate.censored_times(200, censored=0.6).event.sum())
    80
    """
    rng = np.random.default_rng(check_whole("seed", seed, 0))
    x = rng.standard_normal((check_whole("rows", rows, 2), 3))
    ends = rng.exponential(5 * np.exp(-check_number("effect", effect, -10, 10) * (x[:, 0] - x[:, 1] / 2)))
    stops = rng.random(rows)
    stops *= np.quantile(ends / stops, 1 - check_number("censored", censored, 0, 0.99)) * (1 + 1e-12)
    columns = {"time": np.minimum(ends, stops), "event": (ends <= stops).astype(np.int64)}
    return pd.DataFrame(x, columns=["x1", "x2", "x3"]).assign(**columns)
