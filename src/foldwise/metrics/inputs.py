"""Check what a user passes to a metric, and turn it into arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted
from foldwise.core.survival import Survival
from foldwise.core.task import Outcome, Task
from foldwise.schema.labels import default_positive, find_label


def _column(values: Any, name: str, n_rows: int | None) -> np.ndarray:
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not array.size:
        raise InputError(f"{name} must hold one value a row, and at least one; got the shape {array.shape}.")
    if n_rows is not None and len(array) != n_rows:
        raise InputError(f"{name} has {counted(len(array), 'row')}, but truth has {n_rows:,}.")
    if blank := int(pd.isna(array).sum()):
        raise InputError(f"{name} is missing in {counted(blank, 'row')}. Leave those rows out.")
    return array


def read_numbers(values: Any, name: str, n_rows: int | None = None) -> np.ndarray:
    """Return one finite number a row."""
    column = _column(values, name, n_rows)
    try:
        array = column.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if not np.isfinite(array).all():
        raise InputError(f"{name} must hold finite numbers; got {array[~np.isfinite(array)][0]}.")
    return array


def read_survival(y: Any, n_rows: int, weights: Any = None, task: Survival | None = None) -> Outcome:
    """Read two columns, the time and then the status, or a structured array as scikit-survival has it.

    Without a `task`, the status is 1 or true for an event.
    """
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    if len(fields) == 2:
        times, status = (y[name] for name in sorted(fields, key=lambda name: y.dtype[name].kind == "b"))
    elif np.ndim(y) == 2 and np.shape(y)[1] == 2:
        times, status = (cells for _, cells in pd.DataFrame(y).items())
    else:
        raise InputError("A time to an event needs two columns: the time, and then the status.")
    times = read_numbers(times, "The time", n_rows)
    task = task or Survival("y", ("0", "1"))
    codes, labels = read_labels(
        np.asarray(status) * 1 if task.classes == ("0", "1") else status, "The status", task.classes
    )
    if len(labels) > 2:
        raise InputError(
            f"The status must be {' or '.join(task.classes)}, and it holds {quoted(labels[2:], 3)}."
        )
    if times.min() < 0:
        raise InputError(f"A time cannot be negative; got {times.min():g}.")
    mass = None if weights is None else read_numbers(weights, "weights", n_rows)
    if mass is not None and not mass.min() > 0:
        raise InputError("Each weight must be above 0. Leave out the rows that do not count.")
    return Outcome(codes, task, mass, times)


def read_probabilities(values: Any, name: str, n_rows: int) -> np.ndarray:
    """Return one probability a row."""
    array = read_numbers(values, name, n_rows)
    if array.min() < 0 or array.max() > 1:
        raise InputError(f"{name} must lie between 0 and 1; got {array.min():g} to {array.max():g}.")
    return array


def read_labels(
    values: Any, name: str, known: Sequence[Any] = (), n_rows: int | None = None
) -> tuple[np.ndarray, list[Any]]:
    """Return each row's class number, and the classes: the `known` ones, then any others in order."""
    codes, distinct = pd.factorize(_column(values, name, n_rows), sort=True)
    classes, places = list(known), []
    exact = {label: place for place, label in enumerate(known)}
    for label in distinct.tolist():
        place = exact[label] if label in exact else find_label(label, known)
        places.append(len(classes) if place is None else place)
        if place is None:
            classes.append(label)
    return np.array(places, dtype=np.int64)[codes], classes


def read_task(classes: Sequence[Any], positive: Any, truth: np.ndarray) -> Task:
    """Return the task of some classes, with the stated positive class or the default of two."""
    place = default_positive(classes, np.bincount(truth, minlength=2).tolist())
    if positive is not None and (place := find_label(positive, classes)) is None:
        raise InputError(f"positive: '{positive}' is not a class. The classes are {quoted(classes)}.")
    return Task.of(tuple(map(str, classes)), place, target="truth")


def read_hits(truth: Any, positive: Any) -> tuple[np.ndarray, Any]:
    """Return whether each row is of the positive class, and that class. All others count as negative."""
    codes, classes = read_labels(truth, "truth")
    if len(classes) == 1 and positive is not None and find_label(positive, classes) is None:
        classes.append(positive)
    if (place := read_task(classes, positive, codes).positive) is None:
        raise InputError(f"Say which class is positive. The classes are {quoted(classes)}.")
    return codes == place, classes[place]


def read_weights(weights: Any, *columns: np.ndarray) -> tuple[Any, ...]:
    """Return sampling weights, or None if there are none, and then the columns, less the rows of weight 0."""
    if weights is None:
        return None, *columns
    array = read_numbers(weights, "weights", len(columns[0]))
    if array.min() < 0 or not array.any():
        raise InputError("weights must not be negative, and not all of them may be 0.")
    return tuple(column[array > 0] for column in (array, *columns))
