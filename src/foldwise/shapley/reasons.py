"""The Shapley values of a whole model, on the link scale of its task."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from foldwise.core.errors import InputError, warn
from foldwise.core.formatting import joined, quoted
from foldwise.core.prediction import (
    IMPOSSIBLE,
    MIN_POOLED,
    Calibration,
    Platt,
    bounded_log,
    log_hazards,
    softmax,
)
from foldwise.core.survival import Survival
from foldwise.core.table import Table
from foldwise.core.task import Multiclass, Ordinal, Task
from foldwise.core.threads import map_threads, serial_blas, thread_count
from foldwise.models.fitted import Member, ModelLike, floored, known_classes
from foldwise.schema.labels import find_label
from foldwise.shapley.background import N_ROWS, Background, block_rows, players_of
from foldwise.shapley.chain import Scores
from foldwise.shapley.exact import Explainer, exact_method
from foldwise.shapley.sampled import Sampled

_MIN_SHARED = 32  # rows, for each thread
_LOG_ODDS = np.array([[-1.0], [1.0]])


def _two_scores(log_odds: np.ndarray) -> np.ndarray:
    return log_odds * [0.0, 1.0]


def _calibrated(scores: Scores, calibration: Calibration) -> Scores:
    """Return calibrated values, or log scores whose softmax is the calibrated probabilities."""
    if scores.values.shape[1] == 1:
        return scores.through(calibration.apply)
    if isinstance(calibration, Platt):
        return scores.through(lambda own: calibration.slope * own + calibration.intercepts)
    if calibration.method == "none":
        return scores
    return scores.linear(_LOG_ODDS).through(lambda own: bounded_log(calibration.apply(_two_scores(own))))


def _member_scores(member: Member, scores: Scores) -> Scores:
    fitted = member.fitted
    scores = scores.through(fitted.link.inverse).through(partial(floored, non_negative=fitted.non_negative))
    if not fitted.present.all():
        scores = scores.linear(np.eye(len(fitted.present))[fitted.present], IMPOSSIBLE * ~fitted.present)
    return _calibrated(scores, member.calibration)


@dataclass(frozen=True, eq=False)
class Reasons:
    """`values` (n_rows, n_inputs) and `baseline` add up to each row's output, for its class in `labels`."""

    values: np.ndarray
    baseline: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class Reasoner:
    """A model, ready to explain rows. `middle` is the ordered class that is explained by default."""

    model: ModelLike
    explainers: tuple[Explainer, ...]
    middle: int

    @classmethod
    def of(cls, model: ModelLike, background: Background, proportions: np.ndarray) -> Reasoner:
        """Take each class's proportion of the training rows."""
        players, explainers = players_of(model.schema), []
        for member, summary in zip(model.members, background.summaries, strict=True):
            method = exact_method(member.fitted, model.schema.columns, players)
            try:
                explainers.append(
                    method.explainer(summary) if method else Sampled(member.fitted, background.rows, players)
                )
            except ValueError as error:
                raise InputError(f"The model's summary of its training rows is damaged ({error}).") from error
        below = np.cumsum(proportions)[:-1]
        return cls(model, tuple(explainers), int(np.abs(below - 0.5).argmin()) + 1 if len(below) else 0)

    @property
    def sampled(self) -> list[str]:
        """The learners whose values are estimates."""
        pairs = zip(self.model.members, self.explainers, strict=True)
        return [member.fitted.learner for member, explainer in pairs if isinstance(explainer, Sampled)]

    @property
    def sampling_note(self) -> str:
        """The sentence that says which values are estimates, if any are."""
        return (
            f"The reasons of {joined(self.sampled)} are sampled, against {N_ROWS} made-up rows. "
            "They add up exactly, but each one is an estimate."
        ) * bool(self.sampled)

    def warn(self) -> None:
        """Say if any values are estimates."""
        if self.sampled:
            warn(self.sampling_note)

    def class_number(self, label: Any = None) -> int | None:
        """Find the class to explain. None is each row's predicted one, or stands for there being no class."""
        task = self.model.target.task
        if label is None:
            return self.middle if isinstance(task, Ordinal) else task.positive
        first = int(isinstance(task, Ordinal | Survival))
        if not task.classes:
            raise InputError(f"label needs a target with classes, and '{task.target}' is numeric.")
        if (place := find_label(label, task.classes)) is None or place < first:
            raise InputError(f"label must be among {quoted(task.classes[first:])}; got '{label}'.")
        return place

    def scale(self, label: Any = None) -> str:
        """Say in words what a row's values add up to."""
        task, place = self.model.target.task, self.class_number(label)
        if isinstance(task, Survival):
            return f"log of the cumulative hazard {task.by_horizon}"
        if not task.classes:
            return f"predicted {task.target}"
        name = "the predicted class" if place is None else task.classes[place]
        if isinstance(task, Ordinal):
            return f"log-odds of {name} or higher"
        return f"centred log probability of {name}" if isinstance(task, Multiclass) else f"log-odds of {name}"

    def explain(self, table: Table, label: Any = None, jobs: int | None = None) -> Reasons:
        """Explain encoded rows."""
        schema, jobs = self.model.schema, thread_count(jobs)
        if not len(table):
            return Reasons(np.empty((0, len(schema.inputs))), np.empty(0), np.empty(0, np.intp))
        size = min(
            block_rows(schema, self.model.target.task.n_outputs), max(-(-len(table) // jobs), _MIN_SHARED)
        )
        blocks = np.split(np.arange(len(table)), range(size, len(table), size))
        place = self.class_number(label)
        with serial_blas:
            parts = map_threads(
                lambda rows: self._block(table.take(rows), place), blocks, min(jobs, len(blocks))
            )
        return Reasons(*map(np.concatenate, zip(*parts, strict=True)))

    def _scores(self, table: Table) -> Scores:
        members, pooling = self.model.members, self.model.pooling
        parts = [
            _member_scores(m, explain(table)) for m, explain in zip(members, self.explainers, strict=True)
        ]
        if pooling is not None:
            parts = [
                own.log_probabilities().through(partial(np.maximum, np.log(MIN_POOLED))) for own in parts
            ]
        total = Scores.added([member.weight for member in members], parts)
        return total if pooling is None else _calibrated(total, pooling)

    def _block(self, table: Table, place: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        task, scores = self.model.target.task, self._scores(table)
        labels = np.full(len(table), place or 0)
        if isinstance(task, Multiclass) and not isinstance(task, Ordinal):
            known = known_classes(self.model.members)
            if place is None:
                labels = self.model.decision.decide(
                    softmax(np.where(known, scores.values[1:], -np.inf))
                ).point
            directions = np.eye(task.n_classes)[labels] - known / known.sum()
        else:
            scores, directions = _one_score(scores, task, place or 0), np.ones((len(table), 1))
        return scores.shapley(directions), directions @ scores.values[0], labels


def _one_score(scores: Scores, task: Task, place: int) -> Scores:
    """Return the output of any task but one of many unordered classes."""
    if isinstance(task, Ordinal):
        sides = np.eye(2)[(np.arange(task.n_classes) >= place).astype(np.intp)]
        return scores.log_probabilities().through(np.exp).linear(sides).through(bounded_log).linear(_LOG_ODDS)
    if isinstance(task, Survival):
        return scores.linear(_LOG_ODDS).through(lambda own: log_hazards(_two_scores(own))[:, None])
    return scores.linear(_LOG_ODDS if place else -_LOG_ODDS) if task.classes else scores
