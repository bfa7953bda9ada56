"""Fit a model's calibration again on new rows, and leave the rest of it as it is."""

from dataclasses import replace

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.prediction import Calibration, Rescaling
from foldwise.core.table import Table
from foldwise.core.task import Outcome, Regression
from foldwise.learners.development import Prevalence
from foldwise.learners.model import Model
from foldwise.metrics.inference import HeldOutFolds
from foldwise.metrics.recalibration import fit_platt
from foldwise.metrics.scoring import METRICS
from foldwise.schema.distributions import Sample
from foldwise.validation.calibration import SLOPE, CalibrationCheck

_MIN_ROWS = 10  # of each class


def _of_numbers(model: Model, table: Table, sample: HeldOutFolds, slope: bool) -> Model:
    truth = sample.truth
    plain = replace(model, members=tuple(replace(m, calibration=Calibration()) for m in model.members))
    check = CalibrationCheck.of(sample, plain.apply(table))
    factor = max(float(np.nan_to_num(check.estimates[SLOPE].score, nan=1)), 0.0) if slope else 1.0
    floored = truth.non_negative and all(member.fitted.non_negative for member in model.members)
    line = Rescaling(factor, float(truth.mean(truth.y - factor * check.predicted)), floored)
    return replace(model, members=tuple(replace(member, calibration=line) for member in model.members))


def _of_classes(model: Model, table: Table, truth: Outcome, slope: bool) -> Model:
    blend = len(model.members) > 1
    if blend and model.pooling is None:
        model = replace(model, pooling=Calibration())
    known = np.any([member.fitted.present for member in model.members], axis=0)
    scores = np.where(known, np.log(np.maximum(model.apply(table).values, 1e-300)), -np.inf)
    rows = known[truth.y]
    platt = fit_platt(scores[rows], truth.take(rows), slope)
    if model.pooling is not None:
        return replace(model, pooling=model.pooling.then(platt))
    [member] = model.members
    return replace(model, members=(replace(member, calibration=member.calibration.then(platt)),))


def recalibrate(model: Model, table: Table, sample: HeldOutFolds, slope: bool) -> Model:
    """Return the model with a new intercept and, if asked, slope. Its order of the rows stays."""
    truth, task = sample.truth, sample.truth.task
    if scarce := [c for c, rows in zip(task.classes, truth.class_counts(), strict=True) if rows < _MIN_ROWS]:
        raise InputError(
            f"Recalibration takes {_MIN_ROWS} rows of each class, and {quoted(scarce)} has fewer."
        )
    if len(truth) < 2 * _MIN_ROWS:
        raise InputError(f"Recalibration takes at least {2 * _MIN_ROWS} rows.")
    if isinstance(task, Regression):
        model = _of_numbers(model, table, sample, slope)
    else:
        model = _of_classes(model, table, truth, slope)
    if (old := model.development) is None:
        return model
    ranked = old.expected and old.expected.metric in METRICS and METRICS[old.expected.metric].reads == "ranks"
    development = replace(
        old,
        prevalence=Prevalence.of(truth, sample.row_groups),
        fingerprints=(*old.fingerprints, Sample.of(table, None, None).fingerprint(truth.y)),
        expected=old.expected if ranked else None,
    )
    return replace(model, development=development)
