"""The top of the page: what was predicted, how well, against what, with which model, after what audit."""

from collections import Counter
from dataclasses import dataclass

from foldwise.core.formatting import capitalised, counted, joined, number, p_clause, span
from foldwise.report.context import ReportContext
from foldwise.report.verdict import verdict
from foldwise.tuning.results import Results

_SCALES = {"auc": "0.5 is chance and 1 is perfect", "rmse": "a typical error, in the outcome's units"}


@dataclass(frozen=True)
class Key:
    """One of the four headline facts."""

    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Opening:
    """All that stands above the navigation bar."""

    title: str
    subtitle: str
    keys: list[Key]
    verdict: list[str]
    sound: bool  # whether there is signal, and no failed final check


def _subtitle(results: Results) -> str:
    data = results.data
    sizes = counted(len(data.table), "row"), f"{counted(len(data.table.columns), 'column')} used"
    return " · ".join(filter(None, [data.source, *sizes, results.task.summary(data.outcome)]))


def _model(study: ReportContext) -> Key:
    results, name = study.results, study.results.selected.learner
    if not results.signal:
        return Key("Model to use", "None", "its score gives no evidence of signal")
    if results.failed_check:
        return Key("Model to use", "Not as it is", f"{name} failed its final check")
    rivals = len(results.tied) if name == results.leaderboard[0].learner else 0
    return Key(
        "Model to use",
        study.title(name),
        (f"{name}, with no model file" if results.outside else f"saved as {name}")
        + f"; {counted(rivals, 'other')} may be as good" * bool(rivals),
    )


def _audit(results: Results) -> Key:
    audit = results.data.audit
    if not audit.findings:
        return Key(
            "Leakage audit",
            "Nothing found",
            f"{counted(len(audit.passed), 'check')} passed"
            + "; no subject column found" * bool(audit.not_found),
        )
    actions = Counter(finding.action for finding in audit.findings)
    excluded = {
        name for finding in audit.findings if finding.action == "excluded" for name in finding.columns
    }
    done = {
        "excluded": f"{counted(len(excluded), 'column')} left out" if excluded else "rows left out",
        "grouped": "related rows kept together",
        "ordered": "folds put in time order",
        "blanked": "outliers read as missing",
        "noted": f"{counted(actions['noted'], 'point')} to check",
    }
    detail = joined([text for action, text in done.items() if action in actions])
    return Key("Leakage audit", counted(len(audit.findings), "finding"), detail)


def opening(study: ReportContext) -> Opening:
    """Sum the study up."""
    results = study.results
    row, metric, baseline = results.selected, results.metric, results.baseline
    interval = f"95% interval {span(row.low, row.high, row.score)}"
    beaten = f"beaten, {p_clause(results.gain.p_value)}" if results.beats_baseline else "not clearly beaten"
    keys = [
        _model(study),
        Key(
            capitalised(f"{metric.title} {'in the study' if results.failed_check else 'on new rows'}"),
            number(row.score, row.score),
            "; ".join(filter(None, [interval, _SCALES.get(metric.name)])),
        ),
        Key("Baseline", number(baseline.score, row.score), f"ignores every column; {beaten}"),
        _audit(results),
    ]
    return Opening(
        f"Predicting {results.data.target.name}",
        _subtitle(results),
        keys,
        verdict(results),
        results.signal and not results.failed_check,
    )
