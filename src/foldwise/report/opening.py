"""The top of a page: what was predicted, one score, what that means, and the verdict."""

from collections import Counter
from dataclasses import dataclass

from foldwise.core.formatting import capitalised, counted, joined, number, quoted, span
from foldwise.metrics.inference import Estimate
from foldwise.metrics.scoring import Metric
from foldwise.report.context import ReportContext
from foldwise.report.sentences import in_practice
from foldwise.report.validation_verdict import validation_verdict
from foldwise.report.verdict import final_check_sentence, verdict
from foldwise.tuning.results import Results
from foldwise.validation.assessment import Assessment
from foldwise.validation.calibration import INTERCEPT, SLOPE
from foldwise.validation.results import ValidationResults

_SCALES = {
    "auc": "0.5 is chance and 1 is perfect",
    "rps": "the ranked probability score: 0 is perfect, and a far miss costs more than a near one",
    "rmse": "in the outcome's units, with large errors counting most",
}


@dataclass(frozen=True)
class Key:
    """One of the headline facts."""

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
    rivals = len(results.contenders) - 1 if name in results.contenders else 0
    return Key(
        "Model to use",
        study.title(name),
        (f"{name}, with no model file" if results.outside else f"saved as {name}")
        + f"; {counted(rivals, 'other')} may be the best" * bool(rivals),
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


def _score(metric: Metric, own: Estimate, where: str) -> Key:
    interval = f"95% interval {span(own.low, own.high, own.score)}" if own.known else metric.undefined
    detail = "; ".join(filter(None, [interval, _SCALES.get(metric.name)]))
    return Key(capitalised(f"{metric.title} {where}"), number(own.score, own.score), detail)


def _practice(found: Assessment) -> list[Key]:
    words = in_practice(found)
    return [Key("In practice", capitalised(words[0].removeprefix("is ")), words[1])] if words else []


def opening(study: ReportContext) -> Opening:
    """Sum a study up. Scores other than the one to quote are left to their sections."""
    results = study.results
    check = results.final_check
    keys = [_model(study), _score(results.metric, results.selected.measure.estimate, "on new rows")]
    if check and check.failures and (found := check.validation.first):
        keys[1:] = [
            _score(results.metric, check.selected.measure.estimate, "in the final check"),
            *_practice(found),
        ]
    elif results.signal:
        keys += _practice(results.assessment)
    paragraphs = [text for text in verdict(results) if text not in results.data.audit.claimed]
    if check and not check.failures and check.selected.measure.estimate.known:
        passed = f"The model passed a final check on {counted(check.rows, 'row')} that it had never seen."
        paragraphs = [passed if text == final_check_sentence(results) else text for text in paragraphs]
    title, sound = f"Predicting {results.data.target.name}", results.signal and not results.failed_check
    return Opening(title, _subtitle(results), [*keys, _audit(results)], paragraphs, sound)


def validation_opening(results: ValidationResults) -> Opening:
    """Sum a validation or an evaluation up."""
    found, task, keys = results.first, results.task, []
    if found:
        name, metric = next(iter(found.metrics.items()))
        keys += [_score(metric, found.scores[name], "on these rows"), *_practice(found)]
    if found and found.calibration:
        slope, intercept = (
            number(found.estimates[name].score, found.like(name)) for name in (SLOPE, INTERCEPT)
        )
        keys.append(Key("Calibration", f"Slope {slope}, intercept {intercept}", "ideally 1 and 0"))
    if results.shifted is not None:
        names = [one.column for one in results.shifted]
        value = counted(len(names), "column") if names else "None found"
        keys.append(Key("Shift", value, quoted(names, 3) or "against the training rows"))
    about = [results.source, counted(results.rows, "row"), task.summary(found.truth) if found else ""]
    return Opening(
        f"{'Validating the model of' if results.model else 'Evaluating predictions of'} {task.target}",
        " · ".join(filter(None, about)),
        keys,
        validation_verdict(results),
        not (results.failures or results.seen),
    )
