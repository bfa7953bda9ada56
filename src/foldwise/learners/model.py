"""The model that a study returns."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.errors import InputError, counted, quoted
from foldwise.learners import file
from foldwise.learners.fitting import Fitted
from foldwise.metrics.decision import Calibration, Decision, Prediction
from foldwise.models.output import Output
from foldwise.models.predictor import Readable
from foldwise.options import Options
from foldwise.stored import Stored, require
from foldwise.tables.names import find_columns
from foldwise.tables.new_data import Oddities, Ranges
from foldwise.tables.read import read_frame
from foldwise.tables.schema import Schema
from foldwise.tables.table import Table
from foldwise.tables.target import Target

DROP_HINT = "predict without it with --drop '{}'"


@dataclass(frozen=True, eq=False)
class Member(Stored, tag="member"):
    """A fitted learner, its calibration, and its weight in the model's average."""

    fitted: Fitted
    calibration: Calibration
    weight: float = 1.0

    def check(self) -> None:
        require(isinstance(self.fitted, Fitted) and isinstance(self.calibration, Calibration), "bad member")
        require(0 < self.weight <= 1, "a member has a bad weight")
        require(self.calibration.suits(len(self.fitted.present)), "a calibration is for other classes")


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stored, tag="model"):
    """A tuned learner, or a blend of them, with the schema that it holds new data to."""

    learner: str
    schema: Schema
    target: Target
    members: tuple[Member, ...]
    decision: Decision
    ranges: Ranges | None = None

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return self.target.labels

    @property
    def threshold(self) -> float | None:
        """The probability from which the positive class is predicted, if there are two classes."""
        return None if self.target.positive is None else self.decision.threshold

    @property
    def holds_rows(self) -> bool:
        """Whether training rows can be read back from it, so that its file is as private as the table."""
        return any(member.fitted.predictor.holds_rows for member in self.members)

    @property
    def readable(self) -> Readable | None:
        """The tree, rules, tables or coefficients in the user's words, if the learner has such a form."""
        if len(self.members) > 1:
            return None
        [member], classes = self.members, self.target.classes
        output = (
            Output(classes, member.fitted.present, member.calibration, self.decision) if classes else None
        )
        inputs = replace(member.fitted.inputs(self.schema, self.target), output=output)
        return member.fitted.predictor.readable(inputs)

    def encode(self, data: Any, **options: Any) -> Table:
        """Read a path or a frame, and hold it to the schema. The columns in `drop` count as missing."""
        stated = Options.of(options)
        oddities = self.oddities(stated)
        table = self.schema.encode(read_frame(data, self.schema.inputs, stated), oddities)
        oddities.require_columns(DROP_HINT)
        oddities.warn()
        return table

    def oddities(self, options: Options) -> Oddities:
        """Start a record of what is odd about some new data."""
        return Oddities(self.ranges, find_columns(options.drop, self.schema.inputs, "drop"))

    def apply(self, table: Table) -> Prediction:
        """Predict rows that are already encoded."""
        if not len(table):
            return self.decision.decide(np.empty((0, len(self.target.classes) or 1)))
        values = [m.weight * m.calibration.apply(m.fitted.scores(table)) for m in self.members]
        return self.decision.decide(np.sum(values, axis=0))

    def predict(self, data: Any, **options: Any) -> np.ndarray:
        """Return a label or an amount for each row of a path or a frame, in order."""
        prediction = self.apply(self.encode(data, **options))
        return prediction.values[:, 0] if prediction.labels is None else self.classes_[prediction.labels]

    def predict_proba(self, data: Any, **options: Any) -> np.ndarray:
        """Return each row's probability of each of `classes_`."""
        if not self.target.classes:
            raise InputError(f"'{self.target.name}' is an amount, so it has no probabilities. Use predict.")
        return self.apply(self.encode(data, **options)).values

    def save(self, path: str | Path) -> None:
        """Write the model to a file that `foldwise.load` opens."""
        if not all(hasattr(member.fitted.predictor, "tag") for member in self.members):
            raise InputError(f"'{self.learner}' uses an outside estimator. Only foldwise's own can be saved.")
        file.write(self, Path(path))

    def check(self) -> None:
        parts = [(self.schema, Schema), (self.target, Target), (self.decision, Decision)]
        require(all(isinstance(part, kind) for part, kind in parts), "a part is of the wrong type")
        require(all(isinstance(member, Member) for member in self.members), "a member is of the wrong type")
        require(abs(sum(member.weight for member in self.members) - 1) < 1e-9, "the weights do not add up")
        n_classes, costs = len(self.target.classes), self.decision.costs
        require(all(len(m.fitted.present) == (n_classes or 1) for m in self.members), "the classes disagree")
        require(self.decision.positive == self.target.positive, "the positive class is in doubt")
        require(costs is None or len(costs) == n_classes, "the costs are for other classes")
        require(self.ranges is None or len(self.ranges.low) == len(self.schema.columns), "bad ranges")

    def __repr__(self) -> str:
        target, columns = self.target, self.schema.inputs
        lines = [f"foldwise model: {self.learner}, predicting '{target.name}' ({target.task})"]
        for member in self.members:
            settings = [f"{name}={value}" for name, value in member.fitted.settings.items()]
            if member.calibration.method != "none":
                settings.append(f"{member.calibration.method} calibration")
            if len(self.members) > 1:
                settings.insert(0, f"weight {member.weight:.2f}")
            lines.append(f"{member.fitted.learner}: {', '.join(settings) or 'default settings'}")
        if target.classes:
            lines.append(f"classes: {quoted(target.classes)}")
        if target.positive is not None:
            lines.append(
                f"positive: '{target.classes[target.positive]}', from probability {self.threshold:.3g}"
            )
        lines.append(f"{counted(len(columns), 'column')}: {quoted(columns)}")
        if self.holds_rows:
            lines.append("It holds training rows, so share it only as you would the table.")
        return "\n  ".join(lines)


def load(path: str | Path) -> Model:
    """Open a saved model. Loading runs no code from the file."""
    return file.read(Path(path))


def prediction_columns(prediction: Prediction, target: Target) -> dict[str, np.ndarray]:
    """Lay a prediction out as `prediction` and one `p_<label>` a class."""
    if prediction.labels is None:
        return {"prediction": prediction.values[:, 0]}
    shares = {f"p_{label}": prediction.values[:, k] for k, label in enumerate(target.classes)}
    return {"prediction": target.labels[prediction.labels], **shares}
