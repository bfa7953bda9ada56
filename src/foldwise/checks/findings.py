"""What the audit gives back."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from foldwise.core.table import Table

Action = Literal["excluded", "grouped", "ordered", "blanked", "noted"]
SUBJECTS, RESTATED, SUSPICIOUS = "repeated-subjects", "restates-target", "suspicious-predictor"
_NO_FEATURES = ("excluded", "group", "time", "weights", "followup")
FOLLOW_UP, OUTLIER = "follow-up-time", "outlier"


@dataclass(frozen=True)
class Finding:
    """Something that a check found. `columns` is empty if it is about whole rows.

    `evidence` holds JSON values, and `undo` is the option that reverses the action, as in `--keep age`.
    """

    code: str
    columns: tuple[str, ...]
    action: Action
    message: str
    evidence: dict[str, Any] = field(default_factory=dict)
    undo: str | None = None

    def extended(self, sentence: str, **evidence: Any) -> Finding:
        """Return the finding with one more sentence, and more evidence."""
        return replace(self, message=f"{self.message} {sentence}", evidence=self.evidence | evidence)


def suspects(findings: Iterable[Finding]) -> list[str]:
    """List the features that predict suspiciously well, or that restate the target and are kept."""
    named = [f for f in findings if f.code in (SUSPICIOUS, RESTATED) and f.action == "noted"]
    return list(dict.fromkeys(name for finding in named for name in finding.columns))


@dataclass(frozen=True, eq=False)
class Audit:
    """The findings, and what they settle.

    Attributes
    ----------
    roles : dict
        For every column but the target: its kind if it is a feature, else `excluded`, `group`, `time`,
        `weights` or `followup`.
    groups, times : ndarray of shape (n_rows,), or None
        What the folds must respect.
    passed, inapplicable
        Titles of the checks that found nothing, and of those that could not run, with the reason.
    not_found : dict
        Those that found nothing but cannot see every case, with what the user can do.
    bounds : dict
        For each feature with outliers, the range outside which a value counts as missing.
    removed : Table or None
        The columns that the audit, and not the user, took from the features.
    scope : str
        Which new rows the score is for, unless the folds are plain.
    summary : tuple of str
        Sentences for the verdict. Those that give the `claims` are also in `claimed`.
    claims : dict
        One cheap learner's scores: `audited`, `plain` and `without_suspicious`, with the `metric`.
    """

    findings: tuple[Finding, ...]
    roles: dict[str, str]
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    passed: tuple[str, ...] = ()
    inapplicable: dict[str, str] = field(default_factory=dict)
    removed: Table | None = None
    summary: tuple[str, ...] = ()
    claims: dict[str, Any] = field(default_factory=dict)
    claimed: tuple[str, ...] = ()
    scope: str = ""
    not_found: dict[str, str] = field(default_factory=dict)
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def features(self) -> list[str]:
        return [name for name, role in self.roles.items() if role not in _NO_FEATURES]

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The columns whose values keep rows in one fold."""
        return tuple(name for name, role in self.roles.items() if role == "group")

    @property
    def weights(self) -> str | None:
        """The column of sampling weights, if there is one."""
        return next((name for name, role in self.roles.items() if role == "weights"), None)

    @property
    def suspicious(self) -> list[str]:
        """The features that predict suspiciously well."""
        return suspects(self.findings)
