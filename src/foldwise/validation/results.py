"""What is found of a saved model on new rows, in a final check, or of predictions made elsewhere."""

from dataclasses import dataclass, field

import numpy as np

from foldwise.core.table import Table
from foldwise.core.task import Outcome, Task
from foldwise.core.threads import serial_blas
from foldwise.learners.model import Model
from foldwise.metrics.inference import Difference, HeldOutFolds
from foldwise.schema.distributions import Sample
from foldwise.validation.assessment import Assessment, assess
from foldwise.validation.covariates import Covariates
from foldwise.validation.failures import find_failures
from foldwise.validation.shift import Shift, find_shifts


@dataclass(frozen=True, eq=False)
class ValidationResults:
    """Everything that a validation's verdict, JSON and page are made from.

    Attributes
    ----------
    assessments
        By name. A model has one, and rows without labels have none.
    model, table
        The model and the rows as it reads them, unless the predictions were made elsewhere.
    shifted
        None if the model has no summary of its training rows.
    seen
        Whether these are the very rows that the model was fitted or recalibrated on.
    differences
        Between the assessments, by the task's default metric.
    cautions
        Those of the notes that belong in the verdict.
    dropped
        How many rows were left out, by the reason.
    """

    task: Task
    rows: int
    assessments: dict[str, Assessment]
    source: str | None = None
    notes: tuple[str, ...] = ()
    model: Model | None = None
    table: Table | None = field(default=None, repr=False)
    failures: tuple[str, ...] = ()
    shifted: tuple[Shift, ...] | None = None
    seen: bool = False
    differences: tuple[Difference, ...] = ()
    dropped: dict[str, int] = field(default_factory=dict)
    cautions: tuple[str, ...] = ()

    @property
    def first(self) -> Assessment | None:
        """The model's assessment, or the first column's."""
        return next(iter(self.assessments.values()), None)


def validate_rows(
    model: Model,
    table: Table,
    outcome: Outcome | None,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    covariates: Covariates,
    ignored: tuple[str, ...] = (),
) -> ValidationResults:
    """Check a model on encoded rows. The `ignored` columns are blank by the user's wish, and are no shift."""
    development, shifted, seen = model.development, None, False
    assessments, failures = {}, tuple[str, ...]()
    with serial_blas:
        if development:
            summary = Sample.of(table, weights, groups)
            shifted = find_shifts(development.distributions, summary, model.schema, ignored)
            seen = outcome is not None and summary.fingerprint(outcome.y) in development.fingerprints
        if outcome is not None:
            sample = HeldOutFolds((outcome,), None if groups is None else (groups,))
            found = assess(model.learner, sample, model.apply(table), model.decision, covariates)
            assessments[model.learner], failures = found, find_failures(found, development)
    return ValidationResults(
        model.target.task, len(table), assessments, None, (), model, table, failures, shifted, seen
    )
