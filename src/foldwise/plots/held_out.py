"""A study's out-of-fold predictions, laid out for drawing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.options import listed
from foldwise.core.prediction import Prediction
from foldwise.core.task import Classification, Multiclass, Outcome, Task
from foldwise.explain.probe import learner_in
from foldwise.features.text.counts import largest
from foldwise.plots.style import PALETTE
from foldwise.schema.labels import find_label
from foldwise.tuning.results import Results, out_of_fold

PROCEDURE = "whole procedure"


def held_out(results: Results, learner: str | None = None) -> tuple[Outcome, Prediction]:
    """Return the truth and the predictions of the first repeat, in which a row is tested once.

    With no learner they are the whole procedure's, the choice of learner included.
    """
    if learner is not None:
        results = replace(results, selected=results.row(learner_in(results, learner)))
    return out_of_fold(results)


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
    return f"{task.target} = {task.classes[k]}"


def one_class(truth: Outcome, k: Any) -> dict[str, Any]:
    """Return the keywords that give a function of `foldwise.metrics` one class against the rest."""
    return {"truth": truth.y == k, "positive": True, "weights": truth.weights}


def scored_sets(
    results: Results, learners: Sequence[str] | str | None, label: Any
) -> list[tuple[str, dict[str, Any], np.ndarray]]:
    """Return a name, `one_class` and its probabilities, for each learner or for the largest classes."""
    task, names = results.task, listed(learners)
    if label is None and isinstance(task, Multiclass) and len(names) < 2:
        truth, prediction = held_out(results, *names)
        common = largest(truth.class_counts(), len(PALETTE))
        return [
            (task.classes[k], one_class(truth, k), prediction.values[:, k])
            for k in np.intersect1d(truth.y, common)
        ]
    k = class_number(task, label)
    found = {name or PROCEDURE: held_out(results, name) for name in names or [None]}
    return [
        (name, one_class(truth, k), prediction.values[:, k]) for name, (truth, prediction) in found.items()
    ]
