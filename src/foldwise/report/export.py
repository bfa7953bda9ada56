"""Results as JSON values and as frames."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.formatting import plain
from foldwise.core.prediction import Prediction
from foldwise.core.task import Binary
from foldwise.explain.refits import rows_needed
from foldwise.metrics.inference import Difference
from foldwise.report.validation_export import assessment_dict, comparison_dict, validation_dict
from foldwise.report.verdict import verdict
from foldwise.schema.names import unique_names
from foldwise.tuning.coverage import Coverage
from foldwise.tuning.results import LeaderboardRow, Results
from foldwise.version import __version__

FORMAT = 1


def _metrics(row: LeaderboardRow) -> dict[str, float]:
    """Return the mean scores, with the no-information rate and its test right after the accuracy."""
    metrics = {}
    for name, score in row.metrics.items():
        metrics[name] = score
        if name == "accuracy":
            metrics["no_information_rate"] = row.no_information_rate
            metrics["accuracy_p_value"] = row.accuracy_p_value
    return metrics


def _headline(row: LeaderboardRow) -> dict[str, Any]:
    return {"learner": row.learner, "score": row.score, "low": row.low, "high": row.high}


def _row(row: LeaderboardRow) -> dict[str, Any]:
    details = {"metrics": _metrics(row), "intervals": row.intervals, "undefined": row.undefined}
    return _headline(row) | details


def _choices(results: Results, name: str, nest: int | None = None) -> dict[str, Any]:
    """Say what was chosen for a row's model, on all rows or in one outer fold."""
    chosen: dict[str, Any]
    if name in results.tunings:
        tuned = results.tunings[name]
        choice = tuned.choice(nest)
        settings = tuned.spec.candidates[choice.candidate]
        chosen = {
            "settings": {key: "inf" if str(value) == "inf" else value for key, value in settings.items()}
        }
        chosen["calibration"] = choice.calibration.method
    else:
        chosen = {"weights": results.weights(name, nest)}
    return chosen | {"threshold": results.decision(name, nest).cutoff}


def _selected(results: Results) -> dict[str, Any]:
    selected, gain = results.selected, results.gain
    folds = [
        {
            "repeat": nest.repeat + 1,
            "fold": nest.fold + 1,
            "learner": name,
            "score": selected.measure.scores[i],
        }
        | _choices(results, name, i)
        for i, (nest, name) in enumerate(zip(results.design.nests, results.picks, strict=True))
    ]
    return {
        **_row(selected),
        "beats_baseline": results.beats_baseline,
        "signal": results.signal,
        "gain": {"difference": gain.difference, "low": gain.low, "high": gain.high, "p_value": gain.p_value},
        "select": results.policy.select,
        **_choices(results, selected.learner),
        "folds": folds,
    }


def _final_check(results: Results) -> dict[str, Any] | None:
    check = results.final_check
    if check is None:
        return None
    rows = [_row(row) for row in check.leaderboard]
    return {
        "rows": check.rows,
        "failures": check.failures,
        "selected": _row(check.selected),
        "leaderboard": rows,
        "validation": validation_dict(check.validation),
    }


def _outcome(results: Results) -> dict[str, Any]:
    """Say how the target was read and built, and what mistakes cost."""
    target, costs = results.data.target, results.policy.decision.costs
    counts = results.data.outcome.class_counts()
    labelled = None if costs is None else pd.DataFrame(costs, target.classes, target.classes).to_dict("index")
    return {
        "classes": dict(zip(target.classes, counts, strict=True)),
        "cut": target.cuts or None,
        "relabel": dict(target.relabel) or None,
        "cost": labelled and {"actual": labelled},
    }


def _coverage(found: Coverage) -> dict[str, Any]:
    covered = {"covered": found.covered.score, "low": found.covered.low, "high": found.covered.high}
    parts = [{"part": name} | _coverage(own) for name, own in found.parts.items()]
    return {"level": found.level, "rows": found.rows, **covered, "size": found.size} | (
        {"parts": parts} if parts else {}
    )


def to_dict(results: Results) -> dict[str, Any]:
    """Return what `results.json` holds."""
    data, task, design = results.data, results.task, results.design
    leaderboard = [
        _row(row)
        | _choices(results, row.learner)
        | {"fold_scores": row.measure.scores, "best_p_value": results.best_p_values.get(row.learner)}
        | {"trailed": row.learner in results.trailed}
        for row in results.leaderboard
    ]
    document = {
        "format": FORMAT,
        "version": __version__,
        "task": task.name,
        "target": task.target,
        "positive": task.positive_label,
        **task.followed,
        **_outcome(results),
        "metric": results.metric.name,
        "rows": len(data.table),
        "weights": data.audit.weights,
        "effective_rows": data.outcome.effective_rows,
        "design": {
            "kind": design.kind,
            "folds": design.folds,
            "repeats": design.repeats,
            "grouped": design.groups is not None,
            "seed": results.problem.options.seed,
        },
        "verdict": verdict(results),
        "notes": [*data.notes, *results.notes],
        "columns": data.audit.roles,
        "column_labels": data.labels,
        "copied_columns": data.copied.columns.tolist(),
        "findings": [asdict(finding) for finding in data.audit.findings],
        "not_found": data.audit.not_found,
        "claims": data.audit.claims,
        "leaderboard": leaderboard,
        "skipped": [{"learner": name, "reason": reason} for name, reason in results.skipped.items()],
        "selected": _selected(results),
        "without_outliers": results.without_outliers and _row(results.without_outliers),
        "best": results.leaderboard[0].learner,
        "contenders": results.contenders,
        "tied": results.contenders[1:],
        "simplest": results.simplest,
        "differences": [asdict(difference) for difference in results.differences],
        "final_check": _final_check(results),
        "thresholds": results.assessment.thresholds() if isinstance(task, Binary) else None,
        "gains": results.assessment.gains if isinstance(task, Binary) else None,
        **assessment_dict(results.assessment),
        "coverage": list(map(_coverage, results.coverage)),
        "added_value": results.added_value and comparison_dict(results.added_value, "columns"),
        "sample_size": (needed := rows_needed(results)) and asdict(needed),
    }
    return plain(document)


def rows_frame(rows: Iterable[LeaderboardRow]) -> pd.DataFrame:
    """Return each row's score and interval, and then every metric."""
    return pd.DataFrame([_headline(row) | _metrics(row) for row in rows])


def leaderboard_frame(results: Results) -> pd.DataFrame:
    """Return one row a learner, the best first."""
    frame = rows_frame(results.leaderboard)
    return frame.assign(trailed=frame.learner.isin(results.trailed))


def differences_frame(differences: Iterable[Difference]) -> pd.DataFrame:
    """Return one row a pair of learners."""
    return pd.DataFrame([asdict(difference) for difference in differences])


def predictions_frame(results: Results) -> pd.DataFrame:
    """Return the selected procedure's out-of-fold predictions. Rows, repeats and folds count from 1."""
    data, nests, truth = results.data, results.design.nests, results.sample.truth
    sizes = [len(nest.outer.test) for nest in nests]
    columns = {
        "row": data.rows[np.concatenate([nest.outer.test for nest in nests])] + 1,
        "repeat": np.repeat([nest.repeat + 1 for nest in nests], sizes),
        "fold": np.repeat([nest.fold + 1 for nest in nests], sizes),
        "learner": np.repeat(results.picks, sizes),
        "truth": truth.task.decode(truth.y),
        **Prediction.joined(results.selected.predictions).columns(truth.task),
    }
    frame = pd.DataFrame(columns).sort_values(["repeat", "row"])
    copied = data.copied.iloc[frame.row - 1]
    copied.columns = unique_names([*frame.columns, *copied.columns])[frame.shape[1] :]
    return frame.set_axis(copied.index).assign(**{name: copied[name].array for name in copied})
