"""What `validate` returns."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.errors import InputError
from foldwise.learners.model import Model
from foldwise.report.validation_export import estimates_frame, subgroups_frame, validation_dict
from foldwise.report.validation_verdict import validation_verdict
from foldwise.study.outputs import paths_among, write_validation
from foldwise.validation.recalibrate import recalibrate
from foldwise.validation.results import ValidationResults


class Validation:
    """A model, judged on new rows. Printing it gives the verdict, and `foldwise.plots` draws it."""

    def __init__(self, results: ValidationResults, inputs: Iterable[object] = ()) -> None:
        self.results, self._inputs = results, paths_among(inputs)

    @property
    def verdict(self) -> str:
        """The conclusion in plain words."""
        return "\n".join(validation_verdict(self.results))

    @property
    def metrics(self) -> pd.DataFrame:
        """Each metric's `score`, with its 95% interval from `low` to `high`. It is empty without labels."""
        return estimates_frame(self.results.first.estimates if self.results.first else {})

    @property
    def subgroups(self) -> pd.DataFrame:
        """One row for each subgroup of `by` and each metric."""
        return subgroups_frame(self.results.first)

    @property
    def shifted(self) -> dict[str, str]:
        """The columns whose distribution has shifted, each with what has changed."""
        return {one.column: one.message for one in self.results.shifted or ()}

    def recalibrated(self, *, slope: bool = True) -> Model:
        """Return the model with its calibration fitted to these rows. Its threshold stays as it is.

        Parameters
        ----------
        slope : bool
            Fit the slope as well as the intercept. With few events, the intercept alone is safer.

        Returns
        -------
        Model
            It has seen these rows, so validate it on others.

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(400)
        >>> model = foldwise.compare(frame[:200], "y", learners="qda", repeats=1).model
        >>> foldwise.validate(model, frame[200:]).recalibrated().save("recalibrated.foldwise")
        """
        results = self.results
        if not (results.first and results.model) or results.table is None:
            raise InputError(
                f"Recalibration needs the outcome, and the rows have no '{results.task.target}'."
            )
        return recalibrate(results.model, results.table, results.first.sample, slope)

    def to_dict(self) -> dict[str, Any]:
        """Return what `validation.json` holds.

        Returns
        -------
        dict

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(400)
        >>> model = foldwise.compare(frame[:200], "y", learners="qda", repeats=1).model
        >>> foldwise.validate(model, frame[200:]).to_dict()["shifted"]
        []
        """
        return validation_dict(self.results)

    def save(self, folder: str | Path) -> None:
        """Write `validation.html` and `validation.json`.

        Parameters
        ----------
        folder : str or Path
            It is made if need be. Only an earlier validation's files are replaced.

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(400)
        >>> model = foldwise.compare(frame[:200], "y", learners="qda", repeats=1).model
        >>> foldwise.validate(model, frame[200:]).save("validation")
        """
        write_validation(self.results, self.to_dict(), Path(folder), self._inputs)

    def __repr__(self) -> str:
        return self.verdict
