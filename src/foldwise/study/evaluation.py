"""What `evaluate` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.formatting import plain
from foldwise.core.task import Task
from foldwise.metrics.inference import Difference
from foldwise.report.validation_export import assessment_dict, subgroups_frame
from foldwise.study.outputs import write_validation
from foldwise.validation.results import ValidationResults
from foldwise.validation.scorecard import Scorecard

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The `judgements` by column name, and the paired `differences` between them by `metric`."""

    metric: str
    judgements: dict[str, Scorecard]
    results: ValidationResults
    inputs: Sequence[str] = ()

    @property
    def task(self) -> Task:
        return self.results.task

    @property
    def rows(self) -> int:
        return self.results.rows

    @property
    def differences(self) -> tuple[Difference, ...]:
        return self.results.differences

    @property
    def notes(self) -> tuple[str, ...]:
        return self.results.notes

    @property
    def table(self) -> pd.DataFrame:
        """One row a metric, and one column a set of predictions."""
        return pd.DataFrame({name: one.to_dict()["metrics"] for name, one in self.judgements.items()})

    @property
    def subgroups(self) -> pd.DataFrame:
        """One row for each set of `predictions`, subgroup of `by` and metric."""
        frames = {name: subgroups_frame(found) for name, found in self.results.assessments.items()}
        return pd.concat(frames, names=["predictions"]).reset_index(0).reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        """Return what `foldwise evaluate --json` prints."""
        document = {
            "format": FORMAT,
            "task": self.task.name,
            "truth": self.task.target,
            "positive": self.task.positive_label,
            "rows": self.rows,
            "metric": self.metric,
            "notes": self.notes,
            "predictions": [
                card.to_dict() | {"validation": assessment_dict(card.assessment)}
                for card in self.judgements.values()
            ],
            "differences": [asdict(difference) for difference in self.differences],
        }
        return plain(document)

    def save(self, folder: str | Path) -> None:
        """Write `validation.html`, the page that a validation has, and `to_dict()` as `validation.json`."""
        write_validation(self.results, self.to_dict(), Path(folder), self.inputs)

    def __repr__(self) -> str:
        return "\n".join([self.table.to_string(), *self.notes])
