"""Results as JSON values and as frames."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from foldwise.learners.model import prediction_columns
from foldwise.metrics.decision import Prediction
from foldwise.metrics.inference import Difference
from foldwise.metrics.matrix import Confusion, confusion_of
from foldwise.metrics.thresholds import threshold_table
from foldwise.metrics.wording import plain
from foldwise.resampling.results import Results
from foldwise.resampling.standing import Standing
from foldwise.resampling.verdict import verdict
from foldwise.version import __version__

FORMAT = 1


def _metrics(standing: Standing) -> dict[str, float]:
    """Return the mean scores, with the no-information rate and its test right after the accuracy."""
    metrics = {}
    for name, score in standing.metrics.items():
        metrics[name] = score
        if name == "accuracy":
            metrics["no_information_rate"] = standing.no_information_rate
            metrics["accuracy_p_value"] = standing.accuracy_p_value
    return metrics


def _headline(standing: Standing) -> dict[str, Any]:
    return {"learner": standing.learner, "score": standing.score, "low": standing.low, "high": standing.high}


def _row(standing: Standing) -> dict[str, Any]:
    details = {
        "metrics": _metrics(standing),
        "intervals": standing.intervals,
        "undefined": standing.undefined,
    }
    return _headline(standing) | details


def _choices(results: Results, name: str, nest: int | None = None) -> dict[str, Any]:
    """Say what was chosen for a row's model, on all rows or in one outer fold."""
    chosen: dict[str, Any]
    if name in results.trials:
        trial = results.trials[name]
        choice = trial.choice(nest)
        settings = trial.entrant.candidates[choice.candidate]
        chosen = {
            "settings": {key: "inf" if str(value) == "inf" else value for key, value in settings.items()}
        }
        if results.rules.n_classes:
            chosen["calibration"] = choice.calibration.method
    else:
        chosen = {"weights": results.weights(name, nest)}
    if results.data.target.positive is not None:
        chosen["threshold"] = results.decision(name, nest).threshold
    return chosen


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
        "select": results.rules.select,
        **_choices(results, selected.learner),
        "folds": folds,
    }


def _final_check(results: Results) -> dict[str, Any] | None:
    check = results.final_check
    if check is None:
        return None
    rows = [_row(standing) for standing in check.leaderboard]
    return {
        "rows": check.rows,
        "failures": check.failures,
        "selected": _row(check.selected),
        "leaderboard": rows,
    }


def _outcome(results: Results) -> dict[str, Any]:
    """Say how the target was read and built, and what mistakes cost."""
    target, costs = results.data.target, results.rules.decision.costs
    counts = np.bincount(results.data.outcome.y, minlength=len(target.classes)) if target.classes else ()
    labelled = None if costs is None else pd.DataFrame(costs, target.classes, target.classes).to_dict("index")
    return {
        "classes": dict(zip(target.classes, counts, strict=True)),
        "cut": target.cuts or None,
        "relabel": dict(target.relabel) or None,
        "cost": labelled and {"actual": labelled},
    }


def to_dict(results: Results) -> dict[str, Any]:
    """Return what `results.json` holds."""
    data, target, design = results.data, results.data.target, results.design
    leaderboard = [
        _row(row) | _choices(results, row.learner) | {"fold_scores": row.measure.scores}
        for row in results.leaderboard
    ]
    document = {
        "format": FORMAT,
        "version": __version__,
        "task": target.task,
        "target": target.name,
        "positive": None if target.positive is None else target.classes[target.positive],
        **_outcome(results),
        "metric": results.metric.name,
        "rows": len(data.table),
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
        "findings": [asdict(finding) for finding in data.audit.findings],
        "not_found": data.audit.not_found,
        "claims": data.audit.claims,
        "leaderboard": leaderboard,
        "skipped": [{"learner": name, "reason": reason} for name, reason in results.skipped.items()],
        "selected": _selected(results),
        "without_outliers": results.without_outliers and _row(results.without_outliers),
        "best": results.leaderboard[0].learner,
        "tied": results.tied,
        "simplest": results.simplest,
        "differences": [asdict(difference) for difference in results.differences],
        "final_check": _final_check(results),
        "thresholds": None if target.positive is None else thresholds_frame(results),
    }
    return plain(document)


def standings_frame(standings: Iterable[Standing]) -> pd.DataFrame:
    """Return each row's score and interval, and then every metric."""
    return pd.DataFrame([_headline(standing) | _metrics(standing) for standing in standings])


def leaderboard_frame(results: Results) -> pd.DataFrame:
    """Return one row a learner, the best first."""
    return standings_frame(results.leaderboard)


def differences_frame(differences: Iterable[Difference]) -> pd.DataFrame:
    """Return one row a pair of learners."""
    return pd.DataFrame([asdict(difference) for difference in differences])


def out_of_fold(results: Results) -> tuple[np.ndarray, Prediction]:
    """Return the truth and the selected procedure's prediction in the first repeat, so each row once."""
    folds = results.design.folds
    return np.concatenate(results.sample.truths[:folds]), Prediction.joined(
        results.selected.predictions[:folds]
    )


def out_of_fold_confusion(results: Results) -> Confusion:
    """Return the confusion matrix of `out_of_fold`, for a target with classes."""
    truth, prediction = out_of_fold(results)
    assert prediction.labels is not None
    return confusion_of(truth, prediction.labels, results.data.target.labels.tolist(), prediction.positive)


def thresholds_frame(results: Results) -> pd.DataFrame:
    """Return the metrics of `out_of_fold` across thresholds, for a target with two classes."""
    truth, prediction = out_of_fold(results)
    positive, costs = prediction.positive, results.rules.decision.costs
    assert positive is not None
    table = threshold_table(truth=truth == positive, score=prediction.values[:, positive], positive=True)
    if costs is not None:
        order = [positive, 1 - positive]
        table["cost"] = table[["tp", "fn", "fp", "tn"]] @ costs[np.ix_(order, order)].ravel() / len(truth)
    return table


def predictions_frame(results: Results) -> pd.DataFrame:
    """Return the selected procedure's out-of-fold predictions. Rows, repeats and folds count from 1."""
    data, nests, truth = results.data, results.design.nests, results.sample.truth
    sizes = [len(nest.outer.test) for nest in nests]
    columns = {
        "row": data.rows[np.concatenate([nest.outer.test for nest in nests])] + 1,
        "repeat": np.repeat([nest.repeat + 1 for nest in nests], sizes),
        "fold": np.repeat([nest.fold + 1 for nest in nests], sizes),
        "learner": np.repeat(results.picks, sizes),
        "truth": data.target.labels[truth] if data.target.classes else truth,
        **prediction_columns(Prediction.joined(results.selected.predictions), data.target),
    }
    return pd.DataFrame(columns).sort_values(["repeat", "row"], ignore_index=True)
