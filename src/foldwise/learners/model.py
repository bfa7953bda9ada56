"""The model that a study returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from sklearn.metrics import get_scorer
lazy from sklearn.utils import Tags, TargetTags

from foldwise.conformal.intervals import Intervals
from foldwise.conformal.quantiles import DEFAULT_LEVEL, checked_level
from foldwise.conformal.sets import ClassSets
from foldwise.core.errors import InputError, warn
from foldwise.core.formatting import counted, number_text, quoted
from foldwise.core.options import Columns, Options, checked_keywords, listed
from foldwise.core.prediction import (
    Calibration,
    Decision,
    Prediction,
    Rescaling,
    bounded_log,
    log_hazards,
    pooled,
)
from foldwise.core.survival import Survival
from foldwise.core.table import Table
from foldwise.core.task import Classification, Regression
from foldwise.io.frames import as_rows, is_row
from foldwise.io.read import read_frame
from foldwise.learners import file
from foldwise.learners.development import Development
from foldwise.models.baseline_hazard import BaselineHazard
from foldwise.models.fitted import Member
from foldwise.models.output import Output
from foldwise.models.predictor import Readable
from foldwise.schema.names import find_columns, unique_names
from foldwise.schema.new_data import DataIssues, Ranges
from foldwise.schema.one_row import RowEncoder
from foldwise.schema.schema import Schema
from foldwise.schema.target import Target
from foldwise.shapley.background import Background
from foldwise.shapley.reasons import Reasoner
from foldwise.stored import Stored, require, require_array
lazy from foldwise.export.points import to_points
lazy from foldwise.export.points_score import PointsScore
lazy from foldwise.export.sql import to_sql
lazy from foldwise.metrics.inputs import read_survival
lazy from foldwise.metrics.scoring import METRICS

DROP_HINT = "predict without it with --drop '{}'"


def _kept[T](part: T | None, purpose: str) -> T:
    if part is None:
        raise InputError(
            f"This model was saved before foldwise 0.7.0, without the summaries that {purpose} need. It "
            "still predicts as it did. To get them, run its study again."
        )
    return part


def _indexed(result: pd.DataFrame, data: Any) -> pd.DataFrame:
    return (
        result.set_axis(data.index) if isinstance(data, pd.DataFrame) and len(data) == len(result) else result
    )


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stored, tag="model"):
    """A tuned learner, or a blend of them, with the schema that it holds new data to."""

    learner: str
    schema: Schema
    target: Target
    members: tuple[Member, ...]
    decision: Decision
    ranges: Ranges | None = None
    priors: np.ndarray | None = None  # the classes' proportions in the population, under sampling weights
    pooling: Calibration | None = None  # for a blend that averages log probabilities: what it applies after
    development: Development | None = None
    baseline_hazard: BaselineHazard | None = None  # for a time to an event
    background: Background | None = None
    conformal: Intervals | ClassSets | None = None

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return self.target.task.labels

    @property
    def threshold(self) -> float | None:
        """The probability from which the positive class is predicted, if there are two classes."""
        return self.decision.cutoff

    @property
    def holds_rows(self) -> bool:
        """Whether training rows can be read back from it, so that its file is as private as the table."""
        return any(member.fitted.predictor.holds_rows for member in self.members)

    @property
    def readable(self) -> Readable | None:
        """The tree, rules, tables or coefficients in the user's words, if the learner has such a form."""
        member, *others = self.members
        if others or isinstance(member.calibration, Rescaling):
            return None
        output = Output.of(
            self.target.classes, member.fitted.present, member.calibration, self.decision, self.priors
        )
        inputs = replace(member.fitted.inputs(self.schema, self.target), output=output)
        return member.fitted.predictor.readable(inputs)

    def encode(self, data: Any, options: Options | None = None) -> Table:
        """Read a path, a frame or one row, and hold it to the schema."""
        options, inputs = options or Options(), self.schema.inputs
        issues = self.issues(options)
        row = data[0] if isinstance(data, list) and len(data) == 1 else data
        if is_row(row) and not issues.dropped and (table := self._row_encoder.encode(row)):
            issues.inspect(table, self.schema.sources)
        else:
            table = self.schema.encode(read_frame(as_rows(data, inputs), inputs, options), issues)
        issues.require_columns(DROP_HINT)
        issues.warn()
        return table

    @cached_property
    def _row_encoder(self) -> RowEncoder:
        return RowEncoder(self.schema.columns * (not self.schema.date_parts), self.schema.readings)

    def issues(self, options: Options) -> DataIssues:
        """Start a record of what is odd about some new data."""
        return DataIssues(self.ranges, find_columns(options.drop, self.schema.inputs, "drop"))

    def apply(self, table: Table) -> Prediction:
        """Predict rows that are already encoded."""
        if not len(table):
            return self.decision.decide(np.empty((0, self.target.task.n_outputs)))
        values = [m.calibration.apply(m.fitted.scores(table)) for m in self.members]
        return self.decision.decide(pooled([m.weight for m in self.members], values, self.pooling))

    @checked_keywords
    def predict(
        self,
        data: Any,
        *,
        drop: Columns = (),
        sep: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        names: Columns = (),
        header_rows: int | None = None,
    ) -> np.ndarray:
        """Return a label or a number for each row, in order.

        Parameters
        ----------
        data : path, frame, or one row as a dict or a Series
            Its columns are matched by name, and others are ignored.
        drop : str or list of str
            Columns to predict without, as if they were missing.
        sep, encoding, sheet, names, header_rows
            As for `foldwise.compare`.

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
        >>> study.model.predict({"x1": 3.0, "x2": 3.0}).shape
        (1,)
        """
        return self.target.task.decode(self.apply(self.encode(data, Options.of(locals()))).point)

    @checked_keywords
    def predict_proba(
        self,
        data: Any,
        *,
        drop: Columns = (),
        sep: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        names: Columns = (),
        header_rows: int | None = None,
    ) -> np.ndarray:
        """Return each row's probability of each of `classes_`. An event's is its risk by the horizon.

        Parameters
        ----------
        data, drop, sep, encoding, sheet, names, header_rows
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
        >>> study.model.predict_proba(frame.head(3)).shape
        (3, 2)
        """
        self.target.task.require(Classification, "predict_proba")
        return self.apply(self.encode(data, Options.of(locals()))).values

    @checked_keywords
    def predict_survival(
        self,
        data: Any,
        times: ArrayLike,
        *,
        drop: Columns = (),
        sep: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        names: Columns = (),
        header_rows: int | None = None,
    ) -> np.ndarray:
        """Return each row's chance of no event by each time, for a model that was given a `followup`.

        Parameters
        ----------
        data, drop, sep, encoding, sheet, names, header_rows
            As for `predict`.
        times : array-like of shape (n_times,)
            In the unit of the follow-up, and within it.

        Returns
        -------
        ndarray of shape (n_rows, n_times)

        Examples
        --------
        >>> frame = foldwise.simulate.censored_times(300)
        >>> study = foldwise.compare(frame, "event", followup="time", learners="linear", repeats=1)
        >>> study.model.predict_survival(frame.head(3), [1, 2]).shape
        (3, 2)
        """
        self.target.task.require(Survival, "predict_survival")
        assert self.baseline_hazard is not None
        return self.baseline_hazard.survival(self.log_hazards(self.encode(data, Options.of(locals()))), times)

    @checked_keywords
    def predict_interval(
        self,
        data: Any,
        level: float = DEFAULT_LEVEL,
        *,
        drop: Columns = (),
        sep: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        names: Columns = (),
        header_rows: int | None = None,
    ) -> pd.DataFrame:
        """Return a conformal interval for each row of a numeric target. It is wider where errors are larger.

        Parameters
        ----------
        data, drop, sep, encoding, sheet, names, header_rows
            As for `predict`.
        level : float
            The proportion of new rows whose value should lie inside.

        Returns
        -------
        DataFrame
            `low` and `high`, under the frame's index.

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "x1", learners="linear", repeats=1)
        >>> study.model.predict_interval(frame.head(3), level=0.8).columns.tolist()
        ['low', 'high']
        """
        self.target.task.require(Regression, "predict_interval")
        table = self.encode(data, Options.of(locals()))
        return _indexed(pd.DataFrame(self.covering(table, self.apply(table), level)), data)

    @checked_keywords
    def predict_set(
        self,
        data: Any,
        level: float = DEFAULT_LEVEL,
        *,
        drop: Columns = (),
        sep: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        names: Columns = (),
        header_rows: int | None = None,
    ) -> pd.DataFrame:
        """Return a conformal set of classes for each row. It always holds the predicted one.

        Parameters
        ----------
        data, drop, sep, encoding, sheet, names, header_rows
            As for `predict`.
        level : float
            The proportion of each class's new rows whose set should hold it.

        Returns
        -------
        DataFrame
            Booleans, with a column for each of `classes_`, under the frame's index.

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="linear", repeats=1)
        >>> study.model.predict_set(frame.head(3)).shape
        (3, 2)
        """
        self.target.task.require(Classification, "predict_set")
        table = self.encode(data, Options.of(locals()))
        sets = pd.DataFrame(self.covering(table, self.apply(table), level))
        return _indexed(sets.set_axis(self.classes_.tolist(), axis=1), data)

    def covering(self, table: Table, prediction: Prediction, level: float) -> dict[str, np.ndarray]:
        """Return `low` and `high`, or each `in_set_<label>`, for rows that are already predicted."""
        task, level = self.target.task, checked_level(level)
        if isinstance(task, Survival):
            raise InputError("A time to an event has no interval or set, since censoring hides the errors.")
        if isinstance(conformal := _kept(self.conformal, "intervals or sets"), Intervals):
            return dict(zip(("low", "high"), conformal.around(table, prediction.point, level), strict=True))
        sets = conformal.sets(prediction, task, level)
        return {f"in_set_{label}": own for label, own in zip(task.classes, sets.T, strict=True)}

    @cached_property
    def reasoner(self) -> Reasoner:
        """What explains rows that are already encoded."""
        background = _kept(self.background, "reasons")
        return Reasoner.of(self, background, _kept(self.development, "reasons").prevalence.proportions)

    @checked_keywords
    def reasons(
        self,
        data: Any,
        *,
        label: Any = None,
        jobs: int | None = None,
        drop: Columns = (),
        sep: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        names: Columns = (),
        header_rows: int | None = None,
    ) -> pd.DataFrame:
        """Return how far each column moves each row's output from the baseline, as Shapley values.

        A row adds up to the predicted number, the log-odds of the positive class, the centred log
        probability of one of many classes, the log-odds of an ordered class or higher, or the log of the
        cumulative hazard by the horizon.

        Parameters
        ----------
        data, drop, sep, encoding, sheet, names, header_rows
            As for `predict`.
        label : optional
            The class to explain. The default is the positive one, each row's predicted one of many, or the
            ordered class that about half of the training rows reach.
        jobs : int, optional
            Threads; every core by default. They do not change the result.

        Returns
        -------
        DataFrame
            A column for each that the model reads, and `baseline`, under the frame's index. Its `attrs` name
            the `scale`, and list the learners whose values are `sampled`.

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="linear", repeats=1)
        >>> study.model.reasons(frame.head(3)).columns.tolist()
        ['x1', 'x2', 'baseline']
        """
        reasoner, table = self.reasoner, self.encode(data, Options.of(locals()))
        found, (baseline, *columns) = (
            reasoner.explain(table, label, jobs),
            unique_names(["baseline", *self.schema.inputs]),
        )
        frame = pd.DataFrame(np.column_stack([found.values, found.baseline]), columns=[*columns, baseline])
        frame.attrs = {"scale": reasoner.scale(label), "sampled": reasoner.sampled}
        reasoner.warn()
        return _indexed(frame, data)

    @checked_keywords
    def to_sql(
        self, table: str = "data", dialect: str = "sqlite", *, schema: str | None = None, id: Columns = ()
    ) -> str:
        """Return one SELECT that gives `prediction` and each `p_<label>` for the rows of a database's table.

        Parameters
        ----------
        table : str
            The table or view, which has the model's columns under their own names.
        dialect : str
            "sqlite", "postgres" or "duckdb".
        schema : str, optional
            The schema that the table is in.
        id : str or list of str
            Columns to copy to the result, to identify its rows.

        Returns
        -------
        str

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="linear", repeats=1)
        >>> import sqlite3
        >>> database = sqlite3.connect(":memory:")
        >>> frame.to_sql("people", database)
        200
        >>> pd.read_sql(study.model.to_sql(table="people", id="index"), database).columns.tolist()
        ['index', 'prediction', 'p_0', 'p_1']
        >>> database.close()
        """
        return to_sql(
            self, [table] if schema is None else [schema, table], dialect, list(map(str, listed(id)))
        )

    @checked_keywords
    def to_points(self, *, max_points: int | None = None) -> PointsScore:
        """Return a linear, lasso, additive or Cox model as whole points, with a look-up of what they predict.

        Parameters
        ----------
        max_points : int, optional
            About how many points the strongest column spans. The default keeps the rounding error near a
            tenth of the scores' standard deviation, with at most 100.

        Returns
        -------
        PointsScore

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="linear", repeats=1)
        >>> study.model.to_points(max_points=5).points.columns.tolist()
        ['column', 'value', 'low', 'high', 'points']
        """
        return to_points(
            self, _kept(self.background, "points"), _kept(self.ranges, "points"), self.encode, max_points
        )

    def log_hazards(self, table: Table) -> np.ndarray:
        """Return the log of the cumulative hazard by the horizon, for rows that are already encoded."""
        return log_hazards(bounded_log(self.apply(table).values))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, or R² for regression, as scikit-learn's estimators do, or Harrell's C.

        Parameters
        ----------
        X : path or frame
            Rows that the model was not trained on.
        y, sample_weight : array-like of shape (n_rows,)
            Their outcomes, and any weights. A time to an event has two columns: the time and the status.

        Returns
        -------
        float

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
        >>> new = foldwise.simulate.two_gaussians().sample(500, seed=1)
        >>> study.model.score(new, new.y) > 0.7
        True
        """
        if isinstance(task := self.target.task, Survival):
            table = self.encode(X)
            truth = read_survival(y, len(table), sample_weight, task)
            return float(METRICS["concordance"].score(truth, self.apply(table)))
        return float(get_scorer(self.target.task.sklearn_scorer)(self, X, y, sample_weight=sample_weight))

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Raise InputError. scikit-learn's inspection tools look for this method, and do not call it."""
        raise InputError("A model cannot be fitted again. To learn from other rows, use foldwise.compare.")

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached reasoner, which cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name not in ("reasoner", "_row_encoder")}

    def __sklearn_tags__(self) -> Any:
        return Tags(self.target.task.estimator_type, TargetTags(required=True), requires_fit=False)

    def save(self, path: str | Path) -> None:
        """Write the model to a file that `foldwise.load` opens.

        Parameters
        ----------
        path : str or Path
            Where to write. Only an earlier model is replaced.

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
        >>> study.model.save("model.foldwise")
        """
        if not all(hasattr(member.fitted.predictor, "tag") for member in self.members):
            raise InputError(f"'{self.learner}' uses an outside estimator. Only foldwise's own can be saved.")
        file.write(self, Path(path), self.holds_rows)
        if self.holds_rows:
            warn(
                f"The saved {self.learner} model contains training rows. Share it only as you would the data."
            )

    def check(self) -> None:
        require(abs(sum(member.weight for member in self.members) - 1) < 1e-9, "the weights do not add up")
        task, costs = self.target.task, self.decision.costs
        require(all(len(m.fitted.present) == task.n_outputs for m in self.members), "the classes disagree")
        require(self.decision.positive == self.target.positive, "the positive class is in doubt")
        require(costs is None or len(costs) == task.n_classes, "the costs are for other classes")
        require(self.ranges is None or len(self.ranges.low) == len(self.schema.columns), "bad ranges")
        require(
            self.pooling is None or self.pooling.suits(task.n_outputs), "the pooling is for other classes"
        )
        require(bool(self.baseline_hazard) == isinstance(task, Survival), "the baseline hazard is in doubt")
        require(
            not self.background or self.background.suits(self.schema, len(self.members)), "bad background"
        )
        require(not self.conformal or self.conformal.suits(len(self.schema.columns), task), "bad intervals")
        if self.priors is not None:
            require_array(self.priors, np.float64, (task.n_classes,))
        if (kept := self.development) is not None:
            require_array(kept.distributions.points, np.float64, (None, len(self.schema.columns)))
            require_array(kept.prevalence.proportions, np.float64, (task.n_classes,))
            require(kept.expected is None or kept.expected.metric in task.metrics, "an unknown metric")

    def __repr__(self) -> str:
        target, columns = self.target, self.schema.inputs
        lines = [f"foldwise model: {self.learner}, predicting '{target.name}' ({target.task.name})"]
        for member in self.members:
            settings = [f"{name}={value}" for name, value in member.fitted.settings.items()]
            if member.calibration.method != "none":
                settings.append(f"{member.calibration.method} calibration")
            if len(self.members) > 1:
                settings.insert(0, f"weight {member.weight:.2f}")
            lines.append(f"{member.fitted.learner}: {', '.join(settings) or 'default settings'}")
        if isinstance(line := self.members[0].calibration, Rescaling):
            lines.append(
                f"Recalibrated: a learner's prediction is multiplied by {number_text(line.slope)}, and "
                f"{number_text(line.intercept)} is added{', with 0 as the least' * line.non_negative}."
            )
        if self.pooling:
            then = f", with {self.pooling.method} calibration" * (self.pooling.method != "none")
            lines.append(f"It averages their log probabilities{then}.")
        lines += filter(None, [target.task.description, self.decision.sentence(target.classes)])
        lines.append(f"{counted(len(columns), 'column')}: {quoted(columns)}")
        if self.holds_rows:
            lines.append("It holds training rows, so share it only as you would the table.")
        return "\n  ".join(lines)
