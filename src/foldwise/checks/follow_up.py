"""Follow-up time beside an event. It ends when the event happens, so it is never known beforehand."""

from typing import NamedTuple

import numpy as np

from foldwise.checks.case import Inapplicable, Labelled, Results
from foldwise.checks.findings import FOLLOW_UP, Finding
from foldwise.checks.names import (
    name_words,
    names_duration,
    names_event,
    names_follow_up,
    names_measure,
    names_no_event,
)
from foldwise.checks.strength import companions, ranks

_SAMPLE = 4_000
_MAX_STATES = 4  # censored, and up to three kinds of event
_MAX_CANDIDATES = 200
_MIN_VALUES = 8
_BARE = {("time",), ("t",), ("stime",), ("days",), ("months",), ("duration",)}
_ELAPSED = {"age", "tenure", "since", "prior", "before"}  # these have run their course by the baseline


class _Shape(NamedTuple):
    """How a column's values differ between one class, taken as the censored rows, and the events.

    `auc` is the chance that a censored row has the larger value, and `z` its test. `typical` says that the
    events reach from about zero through much of the range, while the censored rows stop at an edge.
    """

    auc: float
    z: float
    typical: bool
    early_events: float


def _skewness(values: np.ndarray) -> float:
    return float(((values - values.mean()) ** 3).mean() / max(values.std() ** 3, 1e-300))


def _shape(values: np.ndarray, censored: np.ndarray) -> _Shape:
    waits, events = values[censored], values[~censored]
    if min(len(waits), len(events)) < 3:
        return _Shape(0.5, 0.0, False, 0.0)
    auc = (ranks(values)[censored].mean() - (len(waits) - 1) / 2) / len(events)
    z = (auc - 0.5) / np.sqrt((len(values) + 1) / (12 * len(waits) * len(events)))
    top, first_tenth = np.quantile(values, 0.99), values <= np.quantile(values, 0.1)
    from_zero = np.quantile(events, 0.02) <= 0.08 * top and (events == 0).mean() < 0.1
    typical = from_zero and events.max() > 0.3 * top and _skewness(waits) < min(1.0, _skewness(events) + 0.1)
    return _Shape(float(auc), float(z), bool(typical), float((~censored[first_tenth]).mean()))


def _is_event(data: Labelled) -> bool:
    """Whether the target speaks of an event. `Status` with the labels `good` and `bad` does not."""
    labels = data.target.classes
    coded = all(len(label) <= 1 or label.lower() in ("yes", "no", "true", "false") for label in labels)
    named = names_event(data.target.name) and (coded or data.target.label_type != "text")
    return named or any(map(names_event, labels))


def _censored_classes(data: Labelled, timed: bool) -> list[int]:
    """List the classes that may be the censored rows. Only a duration's name may settle an unclear coding."""
    labels = data.target.classes
    if spared := [k for k, label in enumerate(labels) if names_no_event(label)]:
        return spared
    plain = labels[0].lower() in ("0", "0.0", "no", "n", "false") and not names_no_event(data.target.name)
    return [0] if plain else list(range(len(labels))) * timed


def _evidence(data: Labelled, j: int, event: bool) -> tuple[int, float] | None:
    """Return how plainly a column is follow-up time and its AUC, or None if it is not.

    The less the names say, the more the values must.
    """
    name, filled = data.case.table.names[j], ~np.isnan(data.case.column(j))
    values, y, words = data.case.column(j)[filled], data.outcome.y[filled], name_words(name)
    timed = (names_duration(name) or words in _BARE or names_follow_up(name)) and _ELAPSED.isdisjoint(words)
    shapes = [_shape(values, y == k) for k in _censored_classes(data, timed)]
    if not shapes or (names_measure(name) and not timed):
        return None
    shape = max(shapes, key=lambda shape: (shape.typical and shape.z > 3, shape.z))
    if names_follow_up(name) and (event or abs(shape.z) > 3):
        return 3, shape.auc
    if event and words in _BARE:
        return 2, shape.auc
    if event:
        least = (0.6 if shape.typical else 0.7) if timed else (0.7 if shape.typical else np.inf)
        return (1, shape.auc) if shape.z > 3 and shape.auc >= least else None
    plain = (
        shape.z > 5 and shape.early_events >= 0.5 and shape.auc >= (0.7 if shape.early_events > 0.8 else 0.75)
    )
    in_days = data.case.profile.whole[j] and data.case.profile.high[j] > 120
    likely = (words == ("time",) and shape.z > 3) or (plain and (timed or in_days))
    return (0, shape.auc) if likely and shape.typical and data.target.label_type != "text" else None


def check_follow_up(data: Labelled) -> Results:
    """Find the time to an event or to censoring, and the columns that repeat it."""
    if data.outcome.n_classes > _MAX_STATES:
        raise Inapplicable("the target is not the status of an event")
    data, event = data.sample(_SAMPLE), _is_event(data)
    case, profile = data.case, data.case.profile
    spans = (
        case.of_kind("numeric") & (profile.low >= 0) & (profile.distinct >= _MIN_VALUES) & (profile.high > 1)
    )
    columns = np.flatnonzero(case.live & spans & (profile.filled >= 0.8 * profile.rows)).tolist()
    if case.panel is not None and not event:  # visits are planned
        columns = [j for j in columns if case.table.names[j] != case.panel.clock.name]
    if len(columns) > _MAX_CANDIDATES or not (event or data.cutoffs.any_duration):
        columns = [j for j in columns if names_duration(case.table.names[j])]
    found = {j: evidence for j in columns if (evidence := _evidence(data, j, event))}
    if not found:
        return
    chosen = [j for j in found if found[j][0] == 3] or [max(found, key=found.__getitem__)]
    for j in chosen:
        name, auc = case.table.names[j], found[j][1]
        message = (
            f"'{name}' is the follow-up time of '{data.target.name}': it stops at the event, so it is not "
            f"known beforehand (AUC {auc:.2f} alone). To predict the risk over time, with censoring, use "
            f"--followup '{name}'."
        )
        yield Finding(FOLLOW_UP, (name,), "excluded", message, {"auc": auc})
    yield from companions(case, chosen, FOLLOW_UP)
