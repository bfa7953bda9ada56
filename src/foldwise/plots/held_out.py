"""Held-out predictions, laid out for drawing: a study's out of fold, a validation's or an evaluation's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted
from foldwise.core.options import listed
from foldwise.core.survival import Survival
from foldwise.core.task import Classification, Multiclass, Outcome, Task
from foldwise.explain.probe import learner_in
from foldwise.features.text.counts import largest
from foldwise.plots.style import PALETTE
from foldwise.schema.labels import find_label
from foldwise.tuning.results import Results, assessment_of
from foldwise.validation.assessment import Assessment
from foldwise.validation.results import ValidationResults


class HasResults(Protocol):
    """A `Study`, a `Validation` or an `Evaluation`."""

    @property
    def results(self) -> Results | ValidationResults: ...


type Scored = HasResults | ValidationResults | Assessment


def assessment(source: Scored, name: str | None = None) -> Assessment:
    """Return a learner's predictions, or a column's. The default is the whole procedure's, or the first."""
    results = getattr(source, "results", source)
    if isinstance(results, Results):
        found = assessment_of(results, results.row(learner_in(results, name))) if name else results.assessment
    elif isinstance(results, ValidationResults):
        if not results.assessments:
            raise InputError("This figure needs the outcome, and the rows have none.")
        if name is not None and name not in results.assessments:
            raise InputError(f"There are no predictions '{name}'. Choose from {quoted(results.assessments)}.")
        found = results.assessments[name or next(iter(results.assessments))]
    elif isinstance(results, Assessment):
        found = results
    else:
        raise InputError(f"Give what compare, validate or evaluate returned; got a {type(source).__name__}.")
    return found


def held_out(source: Scored, name: str | None = None, needs: str | None = None) -> Assessment:
    """Return the rows of an `assessment` whose class or value is known.

    `needs` is what a figure reads of them, such as `probabilities`.
    """
    found = assessment(source, name).known
    if not len(found.truth):
        raise InputError("This figure needs rows that are followed to the horizon, and there are none.")
    if needs and needs not in found.reads:
        found.task.require(Classification, "This figure")
        raise InputError(f"This figure needs {needs}, which '{found.name}' does not give.")
    return found


def class_number(task: Task, label: Any = None) -> int:
    """Return the place of a class. The default is the positive class."""
    task.require(Classification, "This figure")
    place = task.positive if label is None else find_label(label, task.classes)
    if place is None:
        given = "" if label is None else f"; got '{label}'"
        raise InputError(f"label must be one of the classes {quoted(task.classes)}{given}.")
    return place


def class_title(task: Task, k: int) -> str:
    """Name a class with its column, since a label such as `1` says little alone."""
    return f"{task.target} = {task.classes[k]}" + (
        f" {task.by_horizon}" if isinstance(task, Survival) else ""
    )


def one_class(truth: Outcome, k: Any) -> dict[str, Any]:
    """Return the keywords that give a function of `foldwise.metrics` one class against the rest."""
    return {"truth": truth.y == k, "positive": True, "weights": truth.weights}


@dataclass(frozen=True, eq=False)
class ScoredSet:
    """What one curve is drawn from. `used` holds the scores at the threshold in use, if there is one."""

    name: str
    hits: dict[str, Any]
    score: np.ndarray
    used: dict[str, float] | None = None


def _of_class(found: Assessment, k: int) -> ScoredSet:
    labelled = k == found.task.positive and "labels" in found.reads
    used = {name: own.score for name, own in found.scores.items()} if labelled else None
    return ScoredSet(found.name, one_class(found.truth, k), found.prediction.values[:, k], used)


def scored_sets(
    source: Scored, names: Sequence[str] | str | None, label: Any, needs: str = "ranks"
) -> list[ScoredSet]:
    """Return a set for each name, or for the largest classes. By default any existing scores follow."""
    every = [held_out(source, name, needs) for name in listed(names) or [None]]
    first = every[0]
    truth, task = first.truth, first.task
    if label is None and isinstance(task, Multiclass) and len(every) == 1:
        common = np.intersect1d(truth.y, largest(truth.class_counts(), len(PALETTE)))
        return [
            ScoredSet(task.classes[k], one_class(truth, k), first.prediction.values[:, k]) for k in common
        ]
    k = class_number(task, label)
    sets = [_of_class(found, k) for found in every]
    for name, score in ({} if names else first.existing).items():
        if score.on_scale or needs == "ranks":
            rows = ~np.isnan(score.values)
            title = name if rows.all() else f"{name} ({counted(int(rows.sum()), 'row')})"
            sets.append(
                ScoredSet(title, one_class(truth.take(rows), k), score.prediction(truth).values[rows, k])
            )
    return sets
