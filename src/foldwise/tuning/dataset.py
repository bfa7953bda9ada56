"""The rows and columns that a study resamples."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.checks.findings import OUTLIER, Audit
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.core.threads import serial_blas
from foldwise.learners.development import Development, Prevalence
from foldwise.schema.distributions import Distributions, Sample
from foldwise.schema.new_data import Ranges
from foldwise.schema.schema import Schema
from foldwise.schema.target import Target
from foldwise.validation.covariates import Covariates


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that a study resamples, and what the audit made of them.

    Attributes
    ----------
    schema, table
        The features alone.
    rows : ndarray
        Each row's place in the user's table, from 0.
    source : str or None
        The file's name, if it came from one.
    labels : dict
        What the file says that each column holds.
    copied : DataFrame
        The columns that go with the predictions, for all the user's rows and with their index.
    covariates
        What `by` and `against` name, for all the user's rows.
    dropped : dict
        How many rows were left out as the table was read, by the reason.
    """

    target: Target
    schema: Schema
    table: Table
    outcome: Outcome
    rows: np.ndarray
    audit: Audit
    source: str | None = None
    notes: tuple[str, ...] = ()
    test: Dataset | None = None  # rows for the final check
    labels: dict[str, str] = field(default_factory=dict)
    copied: pd.DataFrame = field(default_factory=pd.DataFrame)
    covariates: Covariates = field(default_factory=Covariates)
    dropped: dict[str, int] = field(default_factory=dict)

    @cached_property
    def development(self) -> Development:
        """What a model of these rows keeps of them."""
        audit, sample = self.audit, Sample.of(self.table, self.outcome.weights, self.audit.groups)
        with serial_blas:
            summaries = Distributions.of(sample), Prevalence.of(self.outcome, audit.groups)
        fingerprints = (sample.fingerprint(self.outcome.y),)
        return Development(*summaries, fingerprints, None, audit.group_columns, audit.weights)

    @cached_property
    def ranges(self) -> Ranges:
        """What new data is compared with."""
        return Ranges.of(self.table)

    @property
    def outliers(self) -> list[int]:
        """The numbers, from 1, of the user's rows whose target is an outlier."""
        found = [f for f in self.audit.findings if f.code == OUTLIER and f.columns == (self.target.name,)]
        return [row for finding in found for row in finding.evidence["rows"]]

    def take(self, rows: np.ndarray) -> Dataset:
        """Return the given rows, with their groups and times."""
        groups, times = (None if of is None else of[rows] for of in (self.audit.groups, self.audit.times))
        audit = replace(self.audit, groups=groups, times=times, removed=None)
        table, outcome = self.table.take(rows), self.outcome.take(rows)
        return replace(self, table=table, outcome=outcome, rows=self.rows[rows], audit=audit)
