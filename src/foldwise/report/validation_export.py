"""An assessment and a validation as JSON values and as frames."""

from dataclasses import asdict, astuple
from typing import Any

import pandas as pd

from foldwise.core.formatting import plain
from foldwise.metrics.inference import Estimate
from foldwise.report.validation_verdict import validation_verdict
from foldwise.validation.against import Comparison
from foldwise.validation.assessment import Assessment
from foldwise.validation.results import ValidationResults
from foldwise.version import __version__

FORMAT = 1


def _figures(estimates: dict[str, Estimate]) -> dict[str, Any]:
    return {
        "metrics": {name: own.score for name, own in estimates.items()},
        "intervals": {name: (own.low, own.high) for name, own in estimates.items()},
    }


def comparison_dict(one: Comparison, key: str) -> dict[str, Any]:
    """Return a comparison as JSON values, with its name under `key`. The metric to quote is at the top."""
    metrics = [
        {"metric": p.metric, "model": asdict(p.model), "other": asdict(p.other)}
        | {name: getattr(p.difference, name) for name in ("difference", "low", "high", "p_value")}
        for p in one.paired
    ]
    return {key: one.name, "rows": one.rows, "reversed": one.reversed, **metrics[0], "further": metrics[1:]}


def assessment_dict(found: Assessment) -> dict[str, Any]:
    """Return the calibration, the subgroups and the existing scores as JSON values."""
    check = found.calibration
    return {
        "calibration": check and _figures(check.estimates) | {"curve": check.curve.dropna()},
        "subgroups": [
            {"column": part.column, "value": part.value, "rows": part.rows, "events": part.events}
            | _figures(part.estimates)
            for part in found.subgroups
        ],
        "heterogeneity": [asdict(test) | {"differs": test.differs} for test in found.heterogeneity],
        "against": [comparison_dict(one, "column") for one in found.against],
    }


def subgroups_frame(found: Assessment | None) -> pd.DataFrame:
    """Return one row for each subgroup and metric."""
    lines = [
        (part.column, part.value, part.rows, name, *astuple(own))
        for part in (found.subgroups if found else ())
        for name, own in part.estimates.items()
    ]
    return pd.DataFrame(lines, columns=["column", "value", "rows", "metric", "score", "low", "high"])


def estimates_frame(estimates: dict[str, Estimate]) -> pd.DataFrame:
    """Return one row a metric."""
    return pd.DataFrame(map(astuple, estimates.values()), list(estimates), ["score", "low", "high"])


def validation_dict(results: ValidationResults) -> dict[str, Any]:
    """Return what `validation.json` holds."""
    task, found = results.task, results.first
    document = {
        "format": FORMAT,
        "version": __version__,
        "task": task.name,
        "target": task.target,
        "positive": task.positive_label,
        **task.followed,
        "learner": results.model and results.model.learner,
        "rows": results.rows,
        "verdict": validation_verdict(results),
        "notes": results.notes,
        "failures": results.failures,
        "training_rows": results.seen,
        "shifted": [asdict(one) for one in results.shifted or ()],
        "shift_checked": results.shifted is not None,
        "metrics": {},
        "subgroups": [],
    }
    if found:
        document |= _figures(found.estimates) | {"undefined": found.undefined} | assessment_dict(found)
    scored = found and len(found.known.truth)
    if found and scored and task.classes:
        document |= {"threshold": found.decision.cutoff, "confusion": found.confusion.to_dict()}
    if found and scored and task.positive is not None:
        document |= {
            "thresholds": found.thresholds(),
            "gains": found.gains,
            "decision_curve": found.decision_curve,
        }
    return plain(document)
