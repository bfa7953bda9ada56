"""The held-out predictions of the whole procedure, seen from several sides."""

from collections.abc import Iterator

from foldwise import plots
from foldwise.core.formatting import NOT_AVAILABLE, capitalised, number, span
from foldwise.core.task import Binary, Multiclass, Regression
from foldwise.plots.outcomes import MAX_CLASSES
from foldwise.plots.style import PALETTE
from foldwise.report.blocks import Block, Chart, Folded, Grid, Pairs, Section, guarded
from foldwise.report.context import ReportContext
from foldwise.tuning.results import Results, out_of_fold, out_of_fold_confusion, thresholds_frame

_BY_CLASS = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
}
_BY_THRESHOLD = {
    "threshold": "Threshold",
    "tp": "Found",
    "fn": "Missed",
    "fp": "False alarms",
    "tn": "Rightly negative",
    **_BY_CLASS,
    "cost": "Cost",
}
_CONFUSION = "A row is an actual class, split by what was predicted for it. The diagonal is right."


def _metrics(results: Results) -> Grid:
    row, baseline = results.selected, results.baseline
    lines = []
    for name, score in row.metrics.items():
        why = row.undefined.get(name)
        interval = why or span(*row.intervals[name], score)
        title = capitalised(results.policy.find(name).title)
        lines.append((title, number(score, score), interval, number(baseline.metrics[name], score)))
        if name == "accuracy":
            lines.append(("No-information rate", number(row.no_information_rate), "", ""))
    header = ("Metric", "Score", "95% interval", "Baseline")
    reading = f"Means over all the held-out folds. {NOT_AVAILABLE} marks a metric that is undefined."
    return Grid("", reading, header, lines, ["text", "number", "number", "number"])


def _ranking(study: ReportContext, each: str) -> list[Block]:
    roc = f"{each}Each threshold is a point on the curve. The nearer it runs to the top left, the better."
    precision = (
        f"{each}As more of the class is found (rightwards), this proportion of the rows flagged is right."
    )
    return [
        Chart("ROC", roc, plots.roc(study)),
        Chart("Precision and recall", precision, plots.precision_recall(study)),
    ]


def _calibration(study: ReportContext) -> Chart:
    reading = (
        "Rows are binned by their probability. If the 95% intervals reach the diagonal, it can be taken at "
        "its word."
    )
    return Chart("Calibration", reading, plots.calibration(study))


def _counts(study: ReportContext) -> Chart:
    reading = "All the rows that were analysed."
    if study.results.data.outcome.weights is None:
        reading += " Always guessing the largest class gives the no-information rate."
    return Chart("Rows in each class", reading, plots.class_counts(study))


def _two_classes(study: ReportContext) -> Iterator[Block]:
    confusion = Chart("Confusion matrix", _CONFUSION, plots.confusion(study))
    yield Pairs([*_ranking(study, ""), confusion, _calibration(study)])
    moving = (
        "A lower threshold misses fewer and raises more false alarms. The upright line is the saved model's."
    )
    benefit = (
        "At a threshold that fits your costs, the model is worth using if its line is above both grey ones."
    )
    charts = [
        Chart("Moving the threshold", moving, plots.thresholds(study)),
        Chart("Decision curve", benefit, plots.decision_curve(study)),
    ]
    table = thresholds_frame(study.results).filter(_BY_THRESHOLD).rename(columns=_BY_THRESHOLD)
    reading = (
        "A threshold picked from this table will look a little better here than on new rows. To have one "
        "chosen and scored fairly, give the option cost, or set threshold to youden."
    )
    yield Folded(
        "Choosing a threshold", [Pairs(charts), Grid.of_frame("Each threshold", reading, table, like=0.5)]
    )
    yield Folded("Class counts", [_counts(study)])


def _many_classes(study: ReportContext) -> Iterator[Block]:
    n_classes = len(study.results.data.target.classes)
    reading = f"{_CONFUSION} A dark upright stripe is a class that draws in the others."
    if n_classes > MAX_CLASSES:
        reading += f" These are the {MAX_CLASSES} largest of {n_classes:,} classes."
    yield Chart("Confusion matrix", reading, plots.confusion(study))
    each = "A line is one class against the rest" + f", for the {len(PALETTE)} largest" * (
        n_classes > len(PALETTE)
    )
    yield Pairs([*_ranking(study, f"{each}. "), _calibration(study)])
    found = out_of_fold_confusion(study.results)
    table = (
        found.by_class.filter(_BY_CLASS).rename(columns=_BY_CLASS).set_axis(study.results.data.target.classes)
    )
    table.insert(0, "Rows", out_of_fold(study.results)[0].class_counts())
    table = table.sort_values("Rows", ascending=False, kind="stable").reset_index(names="Class")
    reading = (
        "Each class against the rest. A blank is undefined, because the class was never predicted or found."
    )
    yield Folded(
        "Class by class", [_counts(study), Grid.of_frame("Scores of each class", reading, table, like=0.5)]
    )


def _regression(study: ReportContext) -> Iterator[Block]:
    against = "A dot is one row. The closer the dots lie to the dashed line, the better the predictions."
    errors = "Errors should scatter evenly about zero. A bend means bias, and a funnel means uneven accuracy."
    yield Pairs(
        [
            Chart("Observed against predicted", against, plots.predicted_observed(study)),
            Chart("Residuals", errors, plots.residuals(study)),
        ]
    )


def section(study: ReportContext) -> Section:
    """Show how good the predictions are."""
    results = study.results
    draw = {Binary: _two_classes, Multiclass: _many_classes, Regression: _regression}[type(results.task)]
    lead = "Each row here was predicted by a model that was chosen, tuned and fitted without it."
    if len(results.design.nests) > 1:
        which = "the folds of the first repeat" if results.design.repeats > 1 else "the folds"
        lead += f" The figures pool {which}, so they can differ a little from the means over folds."
    lead += results.task.positive_note + " Counts are sums of weights." * (
        results.data.outcome.weights is not None
    )
    blocks = [
        *guarded("the predictions", draw(study)),
        Folded("Every metric, with its interval", [_metrics(results)]),
    ]
    return Section("Predictions", "How good the predictions are", lead, blocks)
