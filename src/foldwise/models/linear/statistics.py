"""How well an unpenalised linear model fits its own rows, as R's `summary.lm` and `glm` give it."""

from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc, fdtrc

from foldwise.core.formatting import number, p_clause
from foldwise.models.linear.likelihood import Likelihood


def fit_statistics(likelihood: Likelihood, loss: float, rank: int, regular: bool) -> dict[str, float]:
    """Return R², and as much else as holds. `rank` counts the intercept.

    The AIC and the test need a true likelihood: `regular` rows with no weights, and no log link.
    """
    outcome, null = likelihood.outcome, likelihood.null_loss
    found = {"r2": 1 - loss / null} if null and outcome.times is None else {}  # a partial likelihood has none
    if outcome.weights is not None or not null:
        return found
    unit = 2 * (float(likelihood.mean[0]) if likelihood.poisson else 1)
    found |= {"deviance": unit * loss, "null_deviance": unit * null}
    if likelihood.poisson or not regular:
        return found
    rows = len(outcome)
    found["df_model"] = terms = (rank - 1) * outcome.task.n_contrasts
    if outcome.n_classes:
        chi2, aic = max(2 * (null - loss), 0), 2 * (loss + terms + likelihood.n_intercepts)
        return found | {"aic": aic, "chi2": chi2, "p_value": chdtrc(terms, chi2)}
    freedom = rows - rank
    f = max(null - loss, 0) / terms / (loss / freedom)
    return found | {
        "adjusted_r2": 1 - (loss / freedom) / (null / (rows - 1)),
        "aic": rows * (np.log(4 * np.pi * loss / rows) + 1) + 2 * (rank + 1),
        "df_residual": freedom,
        "f": f,
        "p_value": fdtrc(terms, freedom, f),
    }


def statistics_note(statistics: Mapping[str, float]) -> str:
    """Say what `fit_statistics` found, in a sentence or two."""
    if not statistics:
        return ""
    titles = {"r2": "R² (the proportion of the deviance explained)", "adjusted_r2": "adjusted R²"}
    titles |= {"deviance": "deviance", "null_deviance": "null deviance", "aic": "AIC"}
    listed = ", ".join(f"{title} {number(statistics[k])}" for k, title in titles.items() if k in statistics)
    note = f"On the training rows: {listed}."
    if "p_value" not in statistics:
        return note
    terms = f"{statistics['df_model']:,.0f}"
    if "f" in statistics:
        test = f"F = {number(statistics['f'])} on {terms} and {statistics['df_residual']:,.0f}"
    else:
        test = f"the likelihood-ratio χ² = {number(statistics['chi2'])} on {terms}"
    return f"{note} Against the null model, {test} degrees of freedom ({p_clause(statistics['p_value'])})."
