"""Figures of a time to an event, on held-out rows."""

import numpy as np
import plotly.graph_objects as go

from foldwise.core.errors import InputError, check_whole
from foldwise.core.formatting import p_clause, significant
from foldwise.core.prediction import bounded_log, log_hazards
from foldwise.core.risk_sets import RiskSets
from foldwise.core.survival import Survival
from foldwise.core.table import MIN_SUBJECTS
from foldwise.core.task import Outcome
from foldwise.metrics.hazards import by_period, cox_slope, proportionality
from foldwise.plots import style
from foldwise.plots.held_out import Scored, assessment
from foldwise.plots.style import Spec, axis, figure, guide

_NAMES = {1: ["all rows"], 2: ["lower risk", "higher risk"], 3: ["low risk", "middle risk", "high risk"]}
_LOOKS = 0, 2, 5, 4, 3, 1  # places in the palette, so that the highest risk is vermilion
_AT_RISK_LINE = 20  # pixels


def _timed(study: Scored, learner: str | None) -> tuple[Survival, Outcome, np.ndarray]:
    found = assessment(study, learner)
    found.task.require(Survival, "This figure")
    assert isinstance(found.task, Survival)
    return found.task, found.truth, found.prediction.values


def _risk_groups(risks: np.ndarray, count: int) -> list[np.ndarray]:
    """Part the rows at quantiles of their risk. Equal risks stay together, and few rows get fewer groups."""
    count = max(1, min(count, len(risks) // (2 * MIN_SUBJECTS)))
    place = np.quantile(risks, np.arange(1, count) / count).searchsorted(risks)
    return [np.flatnonzero(place == k) for k in np.unique(place)]


def _ticks(end: float) -> np.ndarray:
    """Return up to six round times, from 0."""
    steps = np.array([1, 2, 2.5, 5, 10]) * 10 ** np.floor(np.log10(end / 5))
    step = steps[(end / steps < 6).argmax()]
    return step * np.arange(int(end / step) + 1)


def _curve(number: int, name: str, truth: Outcome) -> Spec:
    """Draw the steps on a grid, for as long as a few rows are at risk."""
    table, last = truth.life_table, np.sort(truth.followup)[-MIN_SUBJECTS:][0]
    times = np.linspace(0, last, style.MAX_POINTS)
    trace = style.series(number, times, table.at(table.survival, times, 1), name)
    return trace | {"line": trace["line"] | {"shape": "hv"}}


def kaplan_meier(study: Scored, learner: str | None = None, *, groups: int = 3) -> go.Figure:
    """Draw Kaplan-Meier curves by held-out risk, with the numbers at risk and each group's mean prediction.

    Parameters
    ----------
    study : Study or Validation
        What `foldwise.compare` or `validate` returned, for a time to an event.
    learner : str, optional
        A learner of the study. The default is the whole procedure.
    groups : int
        The number of risk groups, of about equal size.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.censored_times(300)
    >>> study = foldwise.compare(frame, "event", followup="time", learners="linear", repeats=1)
    >>> figure = foldwise.plots.kaplan_meier(study)
    """
    task, truth, values = _timed(study, learner)
    members = _risk_groups(values[:, 1], check_whole("groups", groups, 1, len(style.PALETTE)))
    names = _NAMES.get(len(members)) or [f"risk group {k + 1}" for k in range(len(members))]
    end, traces = max(np.sort(truth.followup)[-MIN_SUBJECTS:][0], task.horizon), list[Spec]()
    ticks = _ticks(end)
    for number, (name, rows) in enumerate(zip(names, members, strict=True)):
        own, look = truth.take(rows), _LOOKS[number if number < max(len(members) - 1, 1) else -1]
        counts = [f"{(own.followup >= time).sum():,}" for time in ticks]
        written: Spec = {
            "mode": "text",
            "text": counts,
            "yaxis": "y2",
            "hoverinfo": "skip",
            "cliponaxis": False,
        }
        traces += [
            _curve(look, name, own),
            style.dots([task.horizon], [own.mean(values[rows, 0])], shade=style.colour(look)),
            style.line(ticks, [number + 1] * len(ticks), **written),
        ]
    below, height = _AT_RISK_LINE * (len(members) + 1), 380 + _AT_RISK_LINE * len(members)
    split = below / (height - 60)
    return figure(
        [guide([task.horizon] * 2, [0, 1], "horizon"), *traces],
        axis(task.followup, range=[-0.06 * end, 1.04 * end], tickvals=ticks, tickformat=",~r"),
        axis("Chance of no event", range=[-0.02, 1.02], dtick=0.2, domain=[split + 0.16, 1]),
        height,
        yaxis2=style.rows_axis(["At risk:", *names], domain=[0, split], anchor="x", fixedrange=True),
    )


def proportional_hazards(study: Scored, learner: str | None = None) -> go.Figure:
    """Draw the hazard ratio of the held-out risk in each period of follow-up, with a test of its trend.

    Parameters
    ----------
    study, learner
        As for `kaplan_meier`.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.censored_times(300)
    >>> study = foldwise.compare(frame, "event", followup="time", learners="linear", repeats=1)
    >>> figure = foldwise.plots.proportional_hazards(study)
    """
    task, truth, values = _timed(study, learner)
    scores = log_hazards(bounded_log(values))
    if not np.ptp(scores) or len(np.unique(truth.followup[truth.y == 1])) < 2:
        raise InputError("This figure needs risks that vary, and events at two times or more.")
    truth = truth.as_counts(by_class=False)[0]
    scores = (scores - scores.mean()) / scores.std()
    periods, slope = by_period(truth, scores), cox_slope(RiskSets(truth), scores)[0]
    p_value = proportionality(scores[:, None], truth, slope * scores, {}).p_value.iloc[0]
    ratio, low, high = (np.exp(periods[name].clip(-5, 5)) for name in ("slope", "low", "high"))
    texts = (
        f"{events:,} events: {significant(own, 3)}" for events, own in zip(periods.events, ratio, strict=True)
    )
    ends = [0, 1.1 * periods.time.max()]
    traces = [
        style.dots(
            periods.time, ratio, "each period", error_y=style.whiskers(ratio, low, high), **style.hover(texts)
        ),
        guide(ends, [np.exp(slope)] * 2, f"all the follow-up (trend {p_clause(p_value)})"),
    ]
    y = axis(
        "Hazard ratio for one standard deviation of the predicted log hazard", type="log", tickformat="~r"
    )
    return figure(traces, axis(task.followup, tickformat=",~r"), y)
