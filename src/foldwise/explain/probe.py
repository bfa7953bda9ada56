"""Any fitted model or study, with rows to question it on, behind one interface."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.options import Options
from foldwise.core.prediction import Decision, Prediction
from foldwise.core.table import Column, Table
from foldwise.core.task import Regression, Task
from foldwise.core.threads import serial_blas
from foldwise.io.frames import INDEX_COLUMNS, as_frame
from foldwise.io.read import read_frame
from foldwise.learners.model import Model
from foldwise.metrics.ranks import among
from foldwise.schema.text import cell_text
from foldwise.tuning.results import Results

_BATCH_CELLS = 2_000_000

Change = Mapping[int, np.ndarray | float]  # new encoded values for some columns, by number


@dataclass(frozen=True, eq=False)
class Probe:
    """Encoded rows, and a model's way of predicting them or altered copies of them."""

    table: Table
    task: Task
    apply: Callable[[Table], Prediction]
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, model: Any, data: Any) -> Probe:
        """Pair a foldwise `Model`, or anything with `predict_proba` or `predict`, with some rows."""
        if isinstance(model, Model):
            probe = cls(model.encode(data), model.target.task, model.apply)
        elif hasattr(model, "predict_proba") or hasattr(model, "predict"):
            probe = _estimator_probe(model, data)
        else:
            raise InputError(f"Cannot explain a {type(model).__name__}: it has no predict method.")
        if not len(probe.table):
            raise InputError("The data has no rows to explain the model on.")
        return probe

    def take(self, rows: np.ndarray) -> Probe:
        """Keep the given rows."""
        return replace(self, table=self.table.take(rows), weights=among(self.weights, rows))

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
        step = max(1, _BATCH_CELLS // (n * (width + self.task.n_classes)))
        for start in range(0, len(changes), step):
            batch = changes[start : start + step]
            values = np.tile(self.table.values.T, len(batch)).T
            spans = [slice(copy * n, (copy + 1) * n) for copy in range(len(batch))]
            for span, change in zip(spans, batch, strict=True):
                for place, cells in change.items():
                    values[span, place] = cells
            with serial_blas:
                whole = self.apply(replace(self.table, values=values))
            yield from map(whole.take, spans)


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


def _estimator_frame(model: Any, data: Any) -> pd.DataFrame:
    if isinstance(data, np.ndarray | list):
        return as_frame(data).infer_objects().add_prefix("x")
    names = [str(name) for name in getattr(model, "feature_names_in_", ())]
    frame = read_frame(data, names, Options())
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(f"The data has no column {quoted(absent)}, which the model needs.")
    return frame[names] if names else frame.drop(columns=list(frame.attrs.get(INDEX_COLUMNS, ())))


def _estimator_probe(model: Any, data: Any) -> Probe:
    """Wrap an estimator so that it is given cells of the types that the user gave."""
    frame = _estimator_frame(model, data)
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
            table, Regression("outcome"), lambda t: Prediction(np.reshape(model.predict(cells(t)), (-1, 1)))
        )
    labels = getattr(model, "classes_", None)
    if labels is None:
        labels = range(model.predict_proba(cells(table.take(np.arange(1)))).shape[1])
    task = Task.of(tuple(map(cell_text, labels)), target="outcome")
    decision = Decision.of(task)
    return Probe(table, task, lambda t: decision.decide(np.asarray(model.predict_proba(cells(t)), float)))


@runtime_checkable
class StudyLike(Protocol):
    """A `Study`, or anything else with its results and its models."""

    @property
    def results(self) -> Results: ...

    @property
    def models(self) -> Mapping[str, Model]: ...


def learner_in(results: Results, learner: str | None) -> str:
    """Check a learner's name against the leaderboard. None stands for the selected learner."""
    ran = [row.learner for row in results.leaderboard]
    if learner is not None and learner not in ran:
        raise InputError(f"The study has no learner '{learner}'. It ran {quoted(ran, 30)}.")
    return learner or results.selected.learner


def probe_of(model: Any, data: Any) -> Probe:
    """Pair a model with rows. A study stands for its selected model and, unless given others, its rows."""
    if isinstance(model, StudyLike):
        own, model = model.results.data, model.models[model.results.selected.learner]
        if data is None:
            return Probe(own.table, own.target.task, model.apply, own.outcome.weights)
    if data is None:
        raise InputError("Give the rows to explain the model on, as data. Only a study has its own.")
    return Probe.of(model, data)
