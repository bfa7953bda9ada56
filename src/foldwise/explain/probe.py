"""Any fitted model with rows to question it on, behind one interface."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.errors import InputError, quoted
from foldwise.learners.model import Model
from foldwise.metrics.decision import Decision
from foldwise.metrics.scoring import Prediction
from foldwise.options import Options
from foldwise.tables.cells import cell_text
from foldwise.tables.frames import as_frame
from foldwise.tables.read import read_frame
from foldwise.tables.row_labels import INDEX_COLUMNS
from foldwise.tables.table import Column, Table
from foldwise.tables.target import Target
from foldwise.threads import serial_blas

_BATCH_CELLS = 2_000_000

Change = Mapping[int, np.ndarray | float]  # new encoded values for some columns, by number


@dataclass(frozen=True, eq=False)
class Probe:
    """Encoded rows, and a model's way of predicting them or altered copies of them."""

    table: Table
    target: Target
    apply: Callable[[Table], Prediction]

    @classmethod
    def of(cls, model: Any, data: Any) -> Probe:
        """Pair a foldwise `Model`, or anything with `predict_proba` or `predict`, with some rows."""
        if isinstance(model, Model):
            probe = cls(model.encode(data), model.target, model.apply)
        elif hasattr(model, "predict_proba") or hasattr(model, "predict"):
            probe = _outside_probe(model, data)
        else:
            raise InputError(f"Cannot explain a {type(model).__name__}: it has no predict method.")
        if not len(probe.table):
            raise InputError("The data has no rows to explain the model on.")
        return probe

    def take(self, rows: np.ndarray) -> Probe:
        """Keep the given rows."""
        return replace(self, table=self.table.take(rows))

    def places(self, columns: Any) -> list[int]:
        """Find a column, or a list of them, by name or by number."""
        names = self.table.names
        places = []
        for column in [columns] if np.ndim(columns) == 0 else columns:
            if str(column) in names:
                places.append(names.index(str(column)))
            elif isinstance(column, int | np.integer) and 0 <= column < len(names):
                places.append(int(column))
            else:
                raise InputError(f"The model has no column '{column}'. It has {quoted(names, 20)}.")
        return places

    def predict(self, changes: Sequence[Change]) -> Iterator[Prediction]:
        """Predict one altered copy of the rows for each change, many copies to a call of the model."""
        n, width = self.table.values.shape
        step = max(1, _BATCH_CELLS // (n * (width + len(self.target.classes))))
        for start in range(0, len(changes), step):
            batch = changes[start : start + step]
            values = np.tile(self.table.values.T, len(batch)).T
            spans = [slice(copy * n, (copy + 1) * n) for copy in range(len(batch))]
            for span, change in zip(spans, batch, strict=True):
                for place, cells in change.items():
                    values[span, place] = cells
            with serial_blas:
                whole = self.apply(replace(self.table, values=values))
            for span in spans:
                labels = None if whole.labels is None else whole.labels[span]
                yield replace(whole, values=whole.values[span], labels=labels)


def spread(count: int, most: int, seed: int = 0) -> np.ndarray:
    """Return the numbers of all `count` rows, or of a random `most` of them, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def _encode(name: str, cells: pd.Series) -> tuple[Column, np.ndarray, Callable[[np.ndarray], Any]]:
    """Return a column's description, its cells as numbers, and the way back to cells of its own type."""
    if cells.dtype.kind in "iuf":
        plain = isinstance(cells.dtype, np.dtype)

        def numbers(values: np.ndarray) -> Any:
            fits = plain and (cells.dtype.kind == "f" or not (values % 1).any())
            return values.astype(cells.dtype) if fits else values

        return Column(name), cells.to_numpy(np.float64, na_value=np.nan), numbers
    codes = pd.factorize(cells, sort=True)[0]
    found, first = np.unique(codes, return_index=True)
    example = np.append(first[found >= 0], first[0])  # a row for each level, then one that is blank
    column = Column(name, "categorical", tuple(map(cell_text, cells.iloc[example[:-1]])))

    def levels(values: np.ndarray) -> Any:
        return cells.iloc[example[np.nan_to_num(values, nan=-1).astype(np.intp)]].reset_index(drop=True)

    return column, np.where(codes < 0, np.nan, codes), levels


def _outside_frame(model: Any, data: Any) -> pd.DataFrame:
    if isinstance(data, np.ndarray | list):
        return as_frame(data).infer_objects().add_prefix("x")
    names = [str(name) for name in getattr(model, "feature_names_in_", ())]
    frame = read_frame(data, names, Options())
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(f"The data has no column {quoted(absent)}, which the model needs.")
    return frame[names] if names else frame.drop(columns=list(frame.attrs.get(INDEX_COLUMNS, ())))


def _outside_probe(model: Any, data: Any) -> Probe:
    """Wrap an estimator so that it is given cells of the types that the user gave."""
    frame = _outside_frame(model, data)
    columns, values, decoders = zip(*(_encode(name, frame[name]) for name in frame.columns), strict=True)
    named = hasattr(model, "feature_names_in_") and not isinstance(data, np.ndarray | list)

    def cells(table: Table) -> Any:
        parts = zip(frame.columns, decoders, table.values.T, strict=True)
        decoded = pd.DataFrame({name: decode(encoded) for name, decode, encoded in parts})
        return decoded if named else decoded.to_numpy()

    table = Table(columns, np.array(values).T)
    if not hasattr(model, "predict_proba"):
        if hasattr(model, "classes_"):
            raise InputError(
                f"{type(model).__name__} gives no probabilities. Wrap it in CalibratedClassifierCV."
            )
        return Probe(
            table, Target("outcome"), lambda t: Prediction(np.reshape(model.predict(cells(t)), (-1, 1)))
        )
    labels = getattr(model, "classes_", None)
    if labels is None:
        labels = range(model.predict_proba(cells(table.take(np.arange(1)))).shape[1])
    target = Target("outcome", tuple(map(cell_text, labels)), 1 if len(labels) == 2 else None)
    decision = Decision(target.positive)
    return Probe(table, target, lambda t: decision.decide(np.asarray(model.predict_proba(cells(t)), float)))
