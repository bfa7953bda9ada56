"""What each kind of mistake costs."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.task import Classification, Task
from foldwise.schema.labels import find_label

_FORMS = (
    "Give MISS:ALARM for two classes, such as 4:1; or name each cell, as in "
    "'actual=sick predicted=well cost=4; actual=well predicted=sick cost=1' or "
    "{'actual': {'sick': {'well': 4}}}; or a frame whose axes are named 'predicted' and 'actual'."
)
_AXES = ("actual", "predicted")
_Cell = tuple[Any, Any, Any]  # actual, predicted, cost


def cost_matrix(cost: Any, classes: Sequence[Any], positive: int | None = None) -> np.ndarray:
    """Read costs into an array indexed `[actual, predicted]`, in the order of `classes`.

    Parameters
    ----------
    cost : str, pair, dict or DataFrame
        Every form says which class is the actual one, so none can be transposed by mistake:

        - `"4:1"` or `(4, 1)`: a missed positive against a false alarm.
        - `"actual=a predicted=b cost=4; actual=b predicted=a cost=2"`.
        - `{"actual": {"a": {"b": 4}}}`, whose outer labels are actual classes and inner ones predicted;
          or the reverse under the key `"predicted"`.
        - A frame whose index and columns are named `actual` and `predicted`, either way round.

        A mistake that is not listed costs 1, and a right answer 0.
    classes : sequence
        The labels. They are matched by value or by text.
    positive : int, optional
        Place of the positive class, for a ratio. The default is the second class.
    """
    matrix = 1.0 - np.eye(len(classes))
    for actual, predicted, value in _cells(cost, classes, 1 if positive is None else positive):
        matrix[_place(actual, classes), _place(predicted, classes)] = _cost(value)
    regret = matrix - matrix.diagonal()[:, None]
    if (regret < 0).any() or not regret.any():
        raise InputError(f"cost: a mistake must cost more than the right answer; got {cost!r}.")
    return matrix


def _cells(cost: Any, classes: Sequence[Any], positive: int) -> Iterator[_Cell]:
    if isinstance(cost, str):
        return _named_cells(cost) if "=" in cost else _ratio_cells(cost.split(":"), classes, positive)
    if isinstance(cost, pd.DataFrame) and {cost.index.name, cost.columns.name} == set(_AXES):
        return _nested_cells(cost.columns.name, cost.to_dict())
    if isinstance(cost, Mapping) and len(cost) == 1 and next(iter(cost)) in _AXES:
        return _nested_cells(*next(iter(cost.items())))
    if isinstance(cost, tuple | list) and all(np.isscalar(part) for part in cost):
        return _ratio_cells(cost, classes, positive)
    raise InputError(f"cost does not say which class is actual and which predicted. {_FORMS}")


def _ratio_cells(parts: Sequence[Any], classes: Sequence[Any], positive: int) -> Iterator[_Cell]:
    if len(parts) != 2:
        raise InputError(f"cost: cannot read '{':'.join(map(str, parts))}'. {_FORMS}")
    if len(classes) != 2:
        raise InputError(f"cost: a ratio needs two classes, and there are {len(classes)}. {_FORMS}")
    if not all(_cost(part) > 0 for part in parts):
        raise InputError(f"cost: both sides of the ratio must be above 0; got {parts[0]}:{parts[1]}.")
    yield classes[positive], classes[1 - positive], parts[0]
    yield classes[1 - positive], classes[positive], parts[1]


def _named_cells(text: str) -> Iterator[_Cell]:
    for entry in filter(str.strip, text.split(";")):
        _, *pieces = re.split(r"(?:^|[\s,]+)(actual|predicted|cost)=", entry.strip())
        if sorted(pieces[::2]) != ["actual", "cost", "predicted"]:
            raise InputError(f"cost: cannot read '{entry.strip()}'. {_FORMS}")
        cell = dict(zip(pieces[::2], pieces[1::2], strict=True))
        yield cell["actual"], cell["predicted"], cell["cost"]


def _nested_cells(outer_axis: str, rows: Any) -> Iterator[_Cell]:
    if not isinstance(rows, Mapping) or not all(isinstance(row, Mapping) for row in rows.values()):
        raise InputError(f"cost: cannot read {rows!r}. {_FORMS}")
    for outer, row in rows.items():
        for inner, value in row.items():
            yield (outer, inner, value) if outer_axis == "actual" else (inner, outer, value)


def _place(label: Any, classes: Sequence[Any]) -> int:
    place = find_label(label, classes)
    if place is None:
        raise InputError(f"cost: '{label}' is not a class. The classes are {quoted(classes)}.")
    return place


def _cost(given: Any) -> float:
    try:
        cost = float(given)
    except TypeError, ValueError:
        cost = math.nan
    if not 0 <= cost < math.inf:
        raise InputError(f"cost: '{given}' is not a cost. Give a number, 0 or more.")
    return cost


def task_costs(cost: Any, task: Task) -> np.ndarray | None:
    """Read the option `cost`, if it was given."""
    if cost is None:
        return None
    task.require(Classification, "cost")
    return cost_matrix(cost, task.classes, task.positive)
