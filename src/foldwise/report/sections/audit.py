"""What the audit found and did, and how the table was read."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from foldwise.core.formatting import counted
from foldwise.report.blocks import Block, Findings, Folded, Grid, Prose, Remarks, Section
from foldwise.report.context import ReportContext
from foldwise.tuning.dataset import Dataset

_MAX_FINDINGS = 200
_MAX_NOTES = 100
_MAX_COLUMNS = 200
_USES = {
    "excluded": "left out",
    "group": "keeps its rows in one fold",
    "time": "puts the folds in order",
    "weights": "sampling weights",
}


def _checks(data: Dataset) -> Iterator[Block]:
    audit = data.audit
    if audit.passed:
        yield Remarks("Passed", audit.passed)
    if audit.not_found:
        yield Remarks("Not ruled out", [f"{title}: {advice}." for title, advice in audit.not_found.items()])
    if audit.inapplicable:
        yield Remarks("Did not apply", [f"{title}: {reason}" for title, reason in audit.inapplicable.items()])


def _columns(data: Dataset) -> Iterator[Block]:
    levels = {column.name: len(column.levels) for column in data.table.columns}
    roles = data.audit.roles | {column.name: column.kind for column in data.table.columns}
    uses = [
        (
            name,
            _USES.get(role) or role + f", {counted(levels.get(name, 0), 'level')}" * bool(levels.get(name)),
        )
        for name, role in sorted(roles.items(), key=lambda item: item[1] not in _USES)
    ]
    reading = "If a kind is wrong, state it with categorical, ordinal or text, and run the study again."
    frame = pd.DataFrame(
        [(data.target.name, "the target")] * bool(data.labels) + uses, columns=["Column", "Use"]
    )
    if data.labels:
        frame.insert(1, "Label", [data.labels.get(name, "") for name in frame["Column"]])
    yield Grid.of_frame("", reading, frame, _MAX_COLUMNS)


def _at_most(remarks: Remarks, most: int) -> Remarks:
    rest = [f"{len(remarks.items) - most:,} more are in results.json."] * (len(remarks.items) > most)
    return replace(remarks, items=[*remarks.items[:most], *rest])


def section(study: ReportContext) -> Section:
    """Report the audit."""
    data = study.results.data
    findings = sorted(data.audit.findings, key=lambda finding: finding.action == "noted")
    found = (
        "Every score on this page comes after the actions below."
        if findings
        else "It found nothing to act on."
    )
    if len(findings) > _MAX_FINDINGS:
        found += f" These are the first {_MAX_FINDINGS} of {len(findings):,}; results.json has them all."
    lead = (
        f"The audit looks for leaks: ways for a model to score well here and fail on new rows. {found} It "
        "cannot know whether each column will be available when you predict, so check that yourself."
    )
    blocks: list[Block] = [Findings(findings[:_MAX_FINDINGS])] if findings else []
    if data.audit.claimed:
        blocks.append(Prose(data.audit.claimed))
    if data.notes:
        blocks.append(_at_most(Remarks("How the table was read", data.notes), _MAX_NOTES))
    if checks := list(_checks(data)):
        blocks.append(Folded("Checks that passed or did not apply", checks))
    blocks.append(Folded("How each column was used", list(_columns(data))))
    return Section("Audit", "What the audit did", lead, blocks)
