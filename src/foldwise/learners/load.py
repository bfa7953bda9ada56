"""Open a saved model."""

from pathlib import Path

import numpy as np

from foldwise.core.table import Column, Table, Texts
from foldwise.learners import file
from foldwise.learners.model import Model
from foldwise.stored import require


def load(path: str | Path) -> Model:
    """Open a saved model. Loading runs no code from the file.

    Parameters
    ----------
    path : str or Path
        A file that `Model.save` or `Study.save` wrote.

    Returns
    -------
    Model

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> foldwise.compare(frame, "y", learners="qda", repeats=1).model.save("qda.foldwise")
    >>> foldwise.load("qda.foldwise").classes_.tolist()
    [0, 1]
    """
    return file.read(Path(path), _try_out)


def _highest(column: Column) -> float:
    """Return a category's last level or, for a number, one that no level could be."""
    if column.kind in ("numeric", "date"):
        return 1e9
    return 0.0 if column.kind == "text" else len(column.levels) - 1.0 if column.levels else np.nan


def _try_out(model: Model) -> None:
    """Predict two made-up rows, so that parts that do not fit each other are found on loading."""
    require(isinstance(model, Model), "it holds something other than a model")
    columns = model.schema.columns
    values = np.array([list(map(_highest, columns)), [np.nan] * len(columns)], order="F")
    texts = {c.name: Texts(np.array(["trial"], dtype=object)) for c in columns if c.kind == "text"}
    with np.errstate(all="ignore"):
        prediction = model.apply(Table(columns, values, texts))
    task = model.target.task
    require(prediction.values.shape == (2, task.n_outputs), "its outputs do not match its classes")
    require(np.isfinite(prediction.values).all(), "its predictions are not finite")
    task.decode(prediction.point)  # which fails if a label is no class
