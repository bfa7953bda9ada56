"""A row's strongest reasons in plain words."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.task import Binary, Multiclass, Ordinal, Task
from foldwise.shapley.reasons import Reasons

_NEGLIGIBLE = 1e-9  # as a proportion of the row's strongest


def _joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def subjects(name: str, cells: pa.Array | None, missing: np.ndarray, is_text: bool) -> pa.Array:
    """Name each of a column's cells, as in `age = 54`. Free text is not repeated."""
    if is_text or cells is None:
        return pc.if_else(missing, f"Missing {name}", f"The text of {name}" if is_text else name)
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    named = _joined(f"{name} = ", texts)
    unread = pc.if_else(pc.equal(texts, ""), f"Missing {name}", _joined(named, ", read as missing,"))
    return pc.if_else(missing, unread, named)


def strongest(reasons: Reasons, count: int) -> np.ndarray:
    """Return the columns of each row's largest reasons, (count, n_rows), with -1 where it has no more."""
    sizes = np.abs(reasons.values)
    order = np.argsort(-sizes, axis=1, kind="stable")[:, :count]
    ranked = np.take_along_axis(sizes, order, axis=1)
    return np.where(ranked > _NEGLIGIBLE * ranked[:, :1], order, -1).T


def sentences(reasons: Reasons, task: Task, named: Sequence[pa.Array], columns: np.ndarray) -> pa.Array:
    """Word the reason that one column gives for each row. `named` has each column's `subjects`."""
    rows = np.arange(len(columns))
    cells = pa.chunked_array(named, pa.string()).take(pa.array(columns * len(rows) + rows, mask=columns < 0))
    if isinstance(task, Multiclass) and not isinstance(task, Ordinal):
        moved = pa.array([f"the chance of {label}" for label in task.classes]).take(reasons.labels)
    else:
        moved = "the risk" if isinstance(task, Binary) else "the prediction"
    return _joined(cells, pc.if_else(reasons.values[rows, columns] > 0, " raises ", " lowers "), moved)
