"""What `compare` returns."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.checks.findings import Finding
from foldwise.learners.model import Model
from foldwise.metrics.confusion_matrix import Confusion
from foldwise.report import export
from foldwise.report.validation_export import estimates_frame, subgroups_frame
from foldwise.report.verdict import verdict
from foldwise.study.outputs import paths_among, write_outputs
from foldwise.study.validation import Validation
from foldwise.tuning.refit import Models
from foldwise.tuning.results import Results
from foldwise.validation.participants import participants
lazy from foldwise.report.page import render_summary


class Study:
    """A finished comparison. `models[name]` is any learner, tuned and fitted on all rows on first use."""

    def __init__(self, results: Results, models: Models | None = None, inputs: Iterable[object] = ()) -> None:
        self.results = results
        self.models = models or Models(results)
        self._inputs = paths_among(inputs)

    @property
    def model(self) -> Model:
        """The selected learner, fitted on all rows."""
        return self.models[self.results.selected.learner]

    @property
    def leaderboard(self) -> pd.DataFrame:
        """One row a learner, the best first."""
        return export.leaderboard_frame(self.results)

    @property
    def final_check(self) -> pd.DataFrame | None:
        """The scores on the `holdout` or `test` rows, in the leaderboard's order, if there were any."""
        check = self.results.final_check
        return None if check is None else export.rows_frame(check.leaderboard)

    @property
    def validation(self) -> Validation | None:
        """The final check of the selected model, as `foldwise.validate` would give it, if there was one."""
        check = self.results.final_check
        return None if check is None else Validation(check.validation, self._inputs)

    @property
    def contenders(self) -> list[str]:
        """The learners that may be the best: a 95% confidence set, in the leaderboard's order."""
        return self.results.contenders

    def differences(self, metric: str | None = None) -> pd.DataFrame:
        """Return the corrected paired test of every two learners.

        Parameters
        ----------
        metric : str, optional
            Any metric that suits the task. The default is the study's.

        Returns
        -------
        DataFrame
            One row a pair: the `difference`, its interval, and p-values before and after Holm's adjustment.

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
        >>> study.differences("log_loss").second.tolist()
        ['baseline']
        """
        return export.differences_frame(self.results.paired(metric) if metric else self.results.differences)

    @property
    def confusion(self) -> Confusion:
        """The confusion matrix of the first repeat's out-of-fold labels."""
        return self.results.assessment.confusion

    @property
    def thresholds(self) -> pd.DataFrame:
        """The first repeat's out-of-fold metrics at each threshold."""
        return self.results.assessment.thresholds()

    @property
    def gains(self) -> pd.DataFrame:
        """The first repeat's out-of-fold cumulative gains and lift, by tenths of the rows."""
        return self.results.assessment.gains

    @property
    def calibration(self) -> pd.DataFrame:
        """The first repeat's out-of-fold calibration slope, intercept and observed over expected."""
        check = self.results.assessment.calibration
        return estimates_frame(check.estimates if check else {})

    @property
    def subgroups(self) -> pd.DataFrame:
        """One row for each subgroup of `by` and each metric."""
        return subgroups_frame(self.results.assessment)

    @property
    def participants(self) -> pd.DataFrame:
        """The table of participants: each feature's median and quartiles, or its counts, as text."""
        data = self.results.data
        return participants(data.schema, data.table, data.outcome)

    @property
    def predictions(self) -> pd.DataFrame:
        """Out-of-fold predictions under the frame's index, with their folds and any `id` and `group`."""
        frame = export.predictions_frame(self.results)
        return frame.drop(
            columns=self.results.data.copied.columns.intersection(frame.index.names), errors="ignore"
        )

    @property
    def findings(self) -> list[Finding]:
        """What the audit found, and did."""
        return list(self.results.data.audit.findings)

    @property
    def verdict(self) -> str:
        """The conclusion in plain words."""
        return "\n".join(verdict(self.results))

    def to_dict(self) -> dict[str, Any]:
        """Return what `results.json` holds.

        Returns
        -------
        dict

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
        >>> study.to_dict()["selected"]["learner"]
        'qda'
        """
        return export.to_dict(self.results)

    def save(self, folder: str | Path, command: str | None = None) -> None:
        """Write `report.html`, `results.json`, `model.foldwise` and `predictions.csv`.

        Parameters
        ----------
        folder : str or Path
            It is made if need be. Only an earlier study's files are replaced.
        command : str, optional
            The command line that the report gives for running the study again.

        Examples
        --------
        >>> frame = foldwise.simulate.two_gaussians().sample(200)
        >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
        >>> study.save("results")
        """
        write_outputs(self.results, self.models, Path(folder), command, self._inputs)

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.leaderboard.iloc[:, :4].to_string(index=False)}"

    def _repr_html_(self) -> str:
        return render_summary(self.results)
