"""Fit a model's calibration again on new rows, and leave the rest of it as it is."""

from dataclasses import replace

import numpy as np

from foldwise.conformal.quantiles import HeldOut
from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.prediction import Calibration, Rescaling, bounded_log
from foldwise.core.table import Table
from foldwise.core.task import Outcome, Regression
from foldwise.learners.development import Prevalence
from foldwise.learners.model import Model
from foldwise.metrics.inference import HeldOutFolds
from foldwise.metrics.recalibration import fit_scaling
from foldwise.metrics.scoring import METRICS
from foldwise.models.baseline_hazard import BaselineHazard
from foldwise.models.fitted import known_classes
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
    known = known_classes(model.members)
    scores = np.where(known, bounded_log(model.apply(table).values), -np.inf)
    rows = known[truth.y]
    scaling = fit_scaling(scores[rows], truth.take(rows), slope)
    if model.pooling is not None:
        return replace(model, pooling=model.pooling.then(scaling))
    [member] = model.members
    return replace(model, members=(replace(member, calibration=member.calibration.then(scaling)),))


def recalibrate(model: Model, table: Table, sample: HeldOutFolds, slope: bool) -> Model:
    """Return the model with a new intercept and, if asked, slope. Its order of the rows stays.

    Its intervals or sets are then those that suit these rows.
    """
    truth, task = sample.truth, sample.truth.task
    counts = zip(task.classes, truth.known[1].class_counts(), strict=True)
    if scarce := [label for label, rows in counts if rows < _MIN_ROWS]:
        raise InputError(
            f"Recalibration takes {_MIN_ROWS} rows of each class, and {quoted(scarce)} has fewer."
        )
    if len(truth) < 2 * _MIN_ROWS:
        raise InputError(f"Recalibration takes at least {2 * _MIN_ROWS} rows.")
    if isinstance(task, Regression):
        model = _of_numbers(model, table, sample, slope)
    else:
        model = _of_classes(model, table, truth, slope)
    if truth.times is not None:
        model = replace(model, baseline_hazard=BaselineHazard.of(truth, model.log_hazards(table)))
    if model.conformal:
        held_out = HeldOut.of(truth, model.apply(table).values, sample.row_groups)
        model = replace(model, conformal=model.conformal.renewed(table, held_out))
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
