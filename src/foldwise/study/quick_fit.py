"""A small forest on a sample of the rows, which shows what a choice of folds or columns is worth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from foldwise.checks.case import Setup
from foldwise.checks.closing import as_features
from foldwise.checks.findings import SUSPICIOUS
from foldwise.core.errors import InputError
from foldwise.core.formatting import number, quoted
from foldwise.core.options import Options
from foldwise.core.prediction import Calibration, Prediction
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.core.threads import serial_blas
from foldwise.features.pipelines import Problem
from foldwise.learners.catalogue import catalogue
from foldwise.learners.fitting import Training
from foldwise.metrics.scoring import Metric, find_metric
from foldwise.splits.design import Split, draw_design
from foldwise.tuning.dataset import Dataset

_MAX_ROWS = 2_000
_MAX_CELLS = 500_000
_FOREST = {"n_estimators": 25}
_MIN_Z = 2
_ENOUGH_TESTED = 150  # rows outside the commonest class


def sample_rows(total: int, columns: int, groups: np.ndarray | None, seed: int) -> np.ndarray:
    """Draw a bounded number of rows. Groups come whole, or a plain split would have no copies to find."""
    most = min(_MAX_ROWS, max(300, _MAX_CELLS // max(columns, 1)))
    rng = np.random.default_rng(seed)
    rows = rng.permutation(total)
    if groups is not None:
        place = rng.permutation(groups.max() + 1)[groups[rows]]
        enough = max(most, int((place < 50).sum()))  # large groups are thinned, so that many take part
        rows = rng.permutation(rows[np.argsort(place, kind="stable")[:enough]])
    return np.sort(rows[:most])


def outer_splits(
    outcome: Outcome, groups: np.ndarray | None, times: np.ndarray | None, seed: int
) -> list[Split]:
    """Return the outer splits of one repeat, or none if the rows allow none."""
    try:
        return [nest.outer for nest in draw_design(outcome, groups, times, repeats=1, seed=seed).nests]
    except InputError:
        return []


def quick_predictions(
    table: Table, outcome: Outcome, splits: Sequence[Split], seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each split's test rows and their predictions, the last split first."""
    learner, candidate = (catalogue()["forest"], _FOREST) if table.columns else (catalogue()["baseline"], {})
    problem = Problem(len(table), table.columns, outcome.task, len(splits), Options(seed=seed))
    for split in reversed(splits):
        training = Training.of(table, outcome, split.train, None, problem, learner)
        scores = training.fit(learner, candidate).scores(table.take(split.test))
        yield split.test, Calibration().apply(scores + training.offset)


def _squared_errors(setup: Setup, outcome: Outcome, rows: np.ndarray, seed: int) -> np.ndarray:
    """Return the out-of-fold squared error of each of some rows, and NaN for those that no fold tests."""
    table, outcome = as_features(setup.table.take(rows)), outcome.take(rows).scored
    groups, times = (None if values is None else values[rows] for values in (setup.groups, setup.times))
    errors, targets = np.full(len(rows), np.nan), outcome.targets()
    for tested, values in quick_predictions(table, outcome, outer_splits(outcome, groups, times, seed), seed):
        errors[tested] = ((values - targets[tested]) ** 2).sum(axis=1)
    return errors


def error_ratio(plain: Setup, cautious: Setup, outcome: Outcome, seed: int) -> float:
    """Return the error under the cautious setup over that under the plain one, or 1 if chance explains it."""
    rows = sample_rows(len(outcome), len(plain.table.columns), cautious.groups, seed)
    errors = np.array([_squared_errors(setup, outcome, rows, seed) for setup in (plain, cautious)])
    errors = errors[:, ~np.isnan(errors).any(axis=0)]
    gaps = errors[1] - errors[0]
    if len(gaps) < 2 or gaps.mean() <= _MIN_Z * gaps.std() / np.sqrt(len(gaps)):
        return 1.0
    return float(errors[1].sum() / max(errors[0].sum(), 1e-6 * errors[1].sum()))


def _score(
    table: Table, outcome: Outcome, splits: Sequence[Split], metric: Metric, seed: int
) -> float | None:
    """Return a small forest's mean score over enough of the splits, or None if none defines it."""
    scores, tested = [], 0
    for rows, values in quick_predictions(table, outcome, splits, seed):
        score = metric.score(outcome.take(rows), Prediction(values))
        if np.isfinite(score):
            scores.append(score)
            tested += len(rows) - outcome.take(rows).class_counts().max(initial=0)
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
    metric = find_metric(None, dataset.outcome.task)
    scores = _measure(dataset, metric, changed, options.seed)
    shown = {name: number(score, score) for name, score in scores.items()}
    claimed, warnings, findings = [], [], audit.findings
    if {"plain", "audited"} <= shown.keys():
        claimed.append(
            f"With a plain random split and every column, a small forest would have claimed {metric.title} "
            f"{shown['plain']}. With the audited folds and columns it gets {shown['audited']}."
        )
    if audit.suspicious:
        many = len(audit.suspicious) > 1
        warnings.append(
            f"{quoted(audit.suspicious)} {'predict' if many else 'predicts'} suspiciously well: check that "
            f"{'they are' if many else 'it is'} known before the outcome."
        )
    if {"without_suspicious", "audited"} <= shown.keys():
        claimed.insert(
            0,
            f"A small forest gets {metric.title} {shown['audited']} with every feature, and "
            f"{shown['without_suspicious']} without {quoted(audit.suspicious)}.",
        )
        evidence = {"score_with": scores["audited"], "score_without": scores["without_suspicious"]}
        findings = tuple(
            replace(f, evidence=f.evidence | evidence) if f.code == SUSPICIOUS else f for f in findings
        )
    claims = {"learner": "forest", "metric": metric.name, **scores}
    summary = (*audit.summary, *warnings, *claimed)
    return replace(
        dataset,
        audit=replace(audit, findings=findings, summary=summary, claims=claims, claimed=tuple(claimed)),
    )
