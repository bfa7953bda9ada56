"""`audit`: the leakage audit alone."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal

from foldwise.checks.findings import Finding
from foldwise.core.formatting import counted
from foldwise.core.options import Columns, Options, TaskName, checked_keywords
from foldwise.study.prepare import examine
from foldwise.study.quick_fit import add_claims
from foldwise.tuning.dataset import Dataset


def finding_lines(findings: Iterable[Finding]) -> list[str]:
    """Write each finding on a line: what was done, its code, its message, and how to undo it."""
    return [
        f"{f.action.capitalize()} [{f.code}]: {f.message}" + (f" To undo: {f.undo}" if f.undo else "")
        for f in findings
    ]


class AuditReport:
    """A finished audit. Printing it gives the findings, and the checks that passed or did not apply.

    Attributes
    ----------
    findings : list of Finding
        What the audit found, and did.
    columns : dict
        Each column's kind if it is a feature, else `excluded`, `group`, `time`, `weights` or `followup`.
    passed : list of str
        The checks that found nothing.
    inapplicable, not_found : dict
        Those that could not run, with the reason, and those that cannot see every case, with what to do.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, audit = dataset, dataset.audit
        self.findings, self.columns, self.passed = list(audit.findings), dict(audit.roles), list(audit.passed)
        self.inapplicable, self.not_found = dict(audit.inapplicable), dict(audit.not_found)

    def to_dict(self) -> dict[str, Any]:
        """Return the audit as JSON values, under the names that `results.json` uses."""
        data, task = self._dataset, self._dataset.target.task
        return {
            "format": 1,
            "task": task.name,
            "target": task.target,
            "positive": task.positive_label,
            **task.followed,
            "rows": len(data.rows),
            "test_rows": 0 if data.test is None else len(data.test.rows),
            "columns": self.columns,
            "findings": [asdict(finding) for finding in self.findings],
            "passed": self.passed,
            "inapplicable": self.inapplicable,
            "not_found": self.not_found,
            "claims": dict(data.audit.claims),
            "scope": data.audit.scope or None,
            "summary": list(data.audit.summary),
            "notes": list(data.notes),
        }

    def __repr__(self) -> str:
        data = self._dataset
        roles = ", ".join(f"{count:,} {role}" for role, count in Counter(self.columns.values()).items())
        heading = (
            f"Audit of {counted(len(data.rows), 'row')} for '{data.target.name}' ({data.target.task.name})."
        )
        paragraphs = [
            [heading, f"Columns: {roles}.", *data.notes],
            finding_lines(self.findings) or ["The audit found nothing."],
            [*filter(None, [data.audit.scope]), *data.audit.summary],
            [f"{title}: {advice}." for title, advice in self.not_found.items()],
            [f"Passed: {'; '.join(title.lower() for title in self.passed)}."],
            [f"Not checked: {title.lower()} ({reason})." for title, reason in self.inapplicable.items()],
        ]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


@checked_keywords
def audit(
    data: Any,
    target: Any,
    *,
    task: TaskName | None = None,
    positive: Any = None,
    cut: str | float | Sequence[float] | None = None,
    relabel: str | Mapping[Any, Any] | None = None,
    followup: str | None = None,
    horizon: float | None = None,
    drop: Columns = (),
    id: Columns = (),
    keep: Columns = (),
    categorical: Columns = (),
    ordinal: Columns | Mapping[str, Sequence[Any]] = (),
    text: Columns = (),
    verbatim: Columns = (),
    missing: Any = (),
    group: Columns | Literal[False] | None = None,
    time: str | Literal[False] | None = None,
    weights: Any = None,
    holdout: float | None = None,
    test: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    names: Columns = (),
    header_rows: int | None = None,
) -> AuditReport:
    """Check a table for leakage, and say what `compare` would do about it.

    Parameters
    ----------
    data, target, task, positive, cut, relabel, followup, horizon, drop, id, keep, categorical, ordinal, text
        As for `foldwise.compare`.
    verbatim, missing, group, time, weights, holdout, test, seed, jobs
        As for `foldwise.compare`.
    sep, encoding, sheet, names, header_rows
        As for `foldwise.compare`.

    Returns
    -------
    AuditReport
        It prints, and has `findings`, `columns` and `to_dict()`.

    Examples
    --------
    >>> from foldwise.simulate.leaks import repeated_subjects
    >>> foldwise.audit(repeated_subjects(), "y").columns["patient_id"]
    'group'
    """
    options = Options.of(locals())
    return AuditReport(add_claims(examine(data, target, options), options))
