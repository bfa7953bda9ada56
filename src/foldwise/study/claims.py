"""What the audit's actions were worth, from one cheap learner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.checks.findings import SUSPICIOUS
from foldwise.errors import quoted
from foldwise.metrics.scoring import Metric, Prediction, find_metric
from foldwise.options import Options
from foldwise.resampling.results import Dataset
from foldwise.splits.design import Split
from foldwise.study.quick_fit import outer_splits, quick_predictions, sample_rows
from foldwise.tables.table import Outcome, Table
from foldwise.threads import serial_blas

_ENOUGH_TESTED = 150  # rows outside the commonest class


def _score(
    table: Table, outcome: Outcome, splits: Sequence[Split], metric: Metric, seed: int
) -> float | None:
    """Return a small forest's mean score over enough of the splits, or None if none defines it."""
    scores, tested = [], 0
    for rows, values in quick_predictions(table, outcome, splits, seed):
        score = metric.score(outcome.y[rows], Prediction(values))
        if np.isfinite(score):
            scores.append(score)
            tested += len(rows) - (int(np.bincount(outcome.y[rows]).max()) if outcome.n_classes else 0)
        if tested >= _ENOUGH_TESTED:
            break
    return float(np.mean(scores)) if scores else None


def _measure(dataset: Dataset, metric: Metric, changed: bool, seed: int) -> dict[str, float]:
    """Score the audited study, a plain split of all the columns, and the study without the suspects."""
    audit = dataset.audit
    rows = sample_rows(len(dataset.outcome), len(audit.roles), audit.groups, seed)
    table, outcome = dataset.table.take(rows), dataset.outcome.take(rows)
    groups, times = (None if of_rows is None else of_rows[rows] for of_rows in (audit.groups, audit.times))
    audited = outer_splits(outcome, groups, times, seed)
    studies = {"audited": (table, audited)}
    if changed:
        removed = None if audit.removed is None else audit.removed.take(rows)
        studies["plain"] = table.beside(removed), outer_splits(outcome, None, None, seed)
    if suspects := set(audit.suspicious):
        others = table.select(j for j, name in enumerate(table.names) if name not in suspects)
        studies["without_suspicious"] = others, audited
    with serial_blas:
        scores = {name: _score(x, outcome, splits, metric, seed) for name, (x, splits) in studies.items()}
    return {name: score for name, score in scores.items() if score is not None}


def add_claims(dataset: Dataset, options: Options) -> Dataset:
    """Record what a plain split would have claimed, and the score without the suspicious columns.

    The scores go in `audit.claims`, and sentences about them in `audit.summary`. They describe the audit
    and decide nothing.
    """
    audit = dataset.audit
    changed = audit.removed is not None or any(f.action in ("grouped", "ordered") for f in audit.findings)
    if not (changed or audit.suspicious):
        return dataset
    metric = find_metric(None, dataset.outcome.n_classes)
    scores = _measure(dataset, metric, changed, options.seed)
    shown = {
        name: f"{score:.3f}" if metric.name == "auc" else f"{score:,.4g}" for name, score in scores.items()
    }
    summary: list[str] = []
    findings = audit.findings
    if {"plain", "audited"} <= shown.keys():
        summary.append(
            f"With a plain random split and every column, a small forest would have claimed {metric.title} "
            f"{shown['plain']}. With the audited folds and columns it gets {shown['audited']}."
        )
    if audit.suspicious:
        many = len(audit.suspicious) > 1
        summary.append(
            f"{quoted(audit.suspicious)} {'predict' if many else 'predicts'} suspiciously well: check that "
            f"{'they are' if many else 'it is'} known before the outcome."
        )
    if {"without_suspicious", "audited"} <= shown.keys():
        summary[-1] += (
            f" A small forest gets {metric.title} {shown['audited']} with every feature, and "
            f"{shown['without_suspicious']} with the others alone."
        )
        evidence = {"score_with": scores["audited"], "score_without": scores["without_suspicious"]}
        findings = tuple(
            replace(f, evidence=f.evidence | evidence) if f.code == SUSPICIOUS else f for f in findings
        )
    claims = {"learner": "forest", "metric": metric.name, **scores}
    return replace(
        dataset, audit=replace(audit, findings=findings, summary=(*audit.summary, *summary), claims=claims)
    )
