"""Held-out predictions, seen from several sides: a study's, a validation's or an evaluation's."""

from collections.abc import Iterator

import numpy as np

from foldwise import plots
from foldwise.core.formatting import NOT_AVAILABLE, capitalised, interval_text, number, significant, span
from foldwise.core.survival import Survival
from foldwise.core.task import Binary, Multiclass, Ordinal, Regression
from foldwise.features.text.counts import largest
from foldwise.plots.held_out import Scored, assessment, held_out
from foldwise.plots.outcomes import MAX_CLASSES
from foldwise.plots.style import PALETTE
from foldwise.report.blocks import Block, Chart, Folded, Grid, Pairs, Prose, Section, guarded
from foldwise.report.context import ReportContext
from foldwise.report.sections import hazards
from foldwise.report.sections.coverage import coverage_blocks
from foldwise.report.sections.subgroups import against_blocks, subgroup_blocks
from foldwise.report.sentences import costs_sentence, paragraph
from foldwise.tuning.results import LeaderboardRow
from foldwise.validation.assessment import Assessment
from foldwise.validation.calibration import TITLES, CalibrationCheck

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
_GAINS = {"proportion": "Proportion of rows", "gain": "Gain", "lift": "Lift", "ppv": "PPV"}
_CONFUSION = "A row is an actual class, split by what was predicted for it. The diagonal is right."
_RATES = (
    "Sensitivity is the proportion of a class that is found, and specificity that of the other rows which is "
    "left alone. PPV (positive predictive value) is the proportion of the flagged rows that are truly of the "
    "class, and NPV (negative predictive value) that of the unflagged rows that truly are not."
)
_CALIBRATION = (
    "The slope is ideally 1: below that, predictions are too extreme. The intercept is ideally 0, and "
    "observed over expected 1: above that, predictions are too low in the mean."
)


def _metrics(found: Assessment, baseline: LeaderboardRow | None) -> Grid:
    lines = []
    for name, metric in found.metrics.items():
        own = found.scores[name]
        interval = found.undefined.get(name) or span(own.low, own.high, own.score)
        beside = [number(baseline.metrics[name], own.score)] if baseline else []
        lines.append((capitalised(metric.title), number(own.score, own.score), interval, *beside))
        if name == "accuracy":
            rate = baseline.no_information_rate if baseline else found.truth.class_proportions().max()
            lines.append(("No-information rate", number(rate), "", *[""] * len(beside)))
    header = ["Metric", "Score", "95% interval", *["Baseline"] * bool(baseline)]
    reading = [
        "Means over all the held-out folds." * bool(baseline),
        f"{NOT_AVAILABLE} marks a metric that is undefined."
        * bool(found.undefined or (baseline and baseline.undefined)),
        _RATES * ("labels" in found.reads),
    ]
    return Grid("", paragraph(reading), header, lines, ["text", *["number"] * (len(header) - 1)])


def _calibration_table(found: Assessment, check: CalibrationCheck) -> Grid:
    figures = {name: (own, found.like(name)) for name, own in check.estimates.items()}
    columns = {
        "Figure": [capitalised(TITLES[name]) for name in figures],
        "Value": [number(own.score, like) for own, like in figures.values()],
        "95% interval": [span(own.low, own.high, like) for own, like in figures.values()],
    }
    reading = [
        _CALIBRATION,
        "These are for the probability of each row's likeliest class." * isinstance(found.task, Multiclass),
        *(f"There is no {TITLES[name]}, because {why}." for name, why in check.undefined.items()),
    ]
    return Grid.of("Calibration in figures", paragraph(reading), columns, slice(1, None))


def _calibration(found: Assessment) -> list[Block]:
    if found.calibration is None:
        return []
    reading = "Where the smooth curve's 95% band holds the diagonal, a prediction can be taken at its word."
    reading += " A dot is a bin of rows." * bool(found.task.classes)
    return [Chart("Calibration plot", reading, plots.calibration(found))]


def _ranking(found: Assessment, each: str) -> list[Block]:
    if "ranks" not in found.reads:
        return []
    roc = f"{each}Each threshold is a point on the curve. The nearer it runs to the top left, the better."
    precision = (
        f"{each}As more of the class is found (rightwards), this proportion of the rows flagged is right."
    )
    return [
        Chart("ROC curve", roc, plots.roc(found)),
        Chart("Precision-recall curve", precision, plots.precision_recall(found)),
    ]


def _counts(source: Scored) -> Chart:
    reading = "All the rows that were analysed."
    if held_out(source).truth.weights is None:
        reading += " Always guessing the largest class gives the no-information rate."
    return Chart("Rows in each class", reading, plots.class_counts(source))


def _thresholds(found: Assessment) -> Grid:
    used = found.decision.threshold if "labels" in found.reads else None
    table = found.thresholds(also=used).filter(_BY_THRESHOLD)
    marked = next(iter(np.flatnonzero(table.threshold == used).tolist()), None)
    table = table.assign(threshold=[significant(cut, 3) for cut in table.threshold])
    reading = (
        "The shaded row is the threshold in use. "
        * (used is not None)
        + "One picked from this table will look a little better here than on new rows; a study chooses and "
        f"scores one fairly if it is given a cost, or a threshold such as sensitivity=0.9. {_RATES}"
    )
    return Grid.of_frame(
        "Each threshold", reading, table.rename(columns=_BY_THRESHOLD), like=0.5, marked=marked
    )


def _two_classes(source: Scored, found: Assessment) -> Iterator[Block]:
    charts = _ranking(found, "")
    if "labels" in found.reads:
        reading = paragraph([_CONFUSION, costs_sentence(found.decision, found.task)])
        charts.append(Chart("Confusion matrix", reading, plots.confusion(found)))
    charts += _calibration(found)
    if found.calibration:
        moving = (
            "A lower threshold misses fewer, and raises more false alarms. PPV is the proportion of the "
            "flagged rows that are right, and NPV that of the unflagged."
        )
        benefit = (
            "At a threshold that fits your costs, a score is worth using if it is above both grey lines."
        )
        charts.append(Chart("Decision curve", benefit, plots.decision_curve(found)))
        charts.append(Chart("Moving the threshold", moving, plots.thresholds(found)))
    yield Pairs(charts)
    if found.calibration:
        yield _calibration_table(found, found.calibration)
    if "ranks" in found.reads:
        yield Folded("Choosing a threshold", [_thresholds(found)])
        gains = "Act on the highest scores first (rightwards), and this much of the class is reached."
        lift = "The class is so many times commoner among those rows than among all."
        charts = [
            Chart("Cumulative gains", gains, plots.gains(found)),
            Chart("Lift", lift, plots.lift(found)),
        ]
        table = Grid.of_frame("By tenths of the rows", "", found.gains.rename(columns=_GAINS), like=0.5)
        yield Folded("Gains and lift", [Pairs(charts), table])
    if found.truth.times is None:
        yield Folded("Class counts", [_counts(source)])


def _event(source: Scored, found: Assessment) -> Iterator[Block]:
    yield from hazards.over_time(found)
    if not found.calibration:
        yield Prose(["No row is followed to the horizon, so the risks by then cannot be checked."])
        return
    reading = (
        "What follows is about the status at the horizon. Rows that were censored before it are left out, "
        "and the others are weighted to stand for them, so counts are estimates."
    )
    yield Prose([reading], "At the horizon")
    yield from _two_classes(source, found)


def _class_calibration(found: Assessment) -> Grid:
    shown = largest(found.truth.class_counts(), len(PALETTE))
    checks = [found.check(k).estimates for k in shown.tolist()]
    columns = {"Class": [found.task.classes[k] for k in shown]} | {
        capitalised(title): [interval_text(e[name].score, e[name].low, e[name].high, 0.5) for e in checks]
        for name, title in TITLES.items()
    }
    reading = "Each against the rest" + f", for the {len(shown)} largest" * (
        len(shown) < found.task.n_classes
    )
    return Grid.of("Calibration of each class", f"{reading}, with 95% intervals.", columns, slice(1, None))


def _many_classes(source: Scored, found: Assessment) -> Iterator[Block]:
    n_classes = found.task.n_classes
    reading = f"{_CONFUSION} A dark upright stripe is a class that draws in the others."
    if n_classes > MAX_CLASSES:
        reading += f" These are the {MAX_CLASSES} largest of {n_classes:,} classes."
    reading = paragraph([reading, costs_sentence(found.decision, found.task)])
    yield Chart("Confusion matrix", reading, plots.confusion(found))
    each = "A line is one class against the rest" + f", for the {len(PALETTE)} largest" * (
        n_classes > len(PALETTE)
    )
    yield Pairs([*_ranking(found, f"{each}. "), *_calibration(found)])
    table = found.confusion.by_class.filter(_BY_CLASS).rename(columns=_BY_CLASS).set_axis(found.task.classes)
    table.insert(0, "Rows", found.truth.class_counts())
    if not isinstance(found.task, Ordinal):
        table = table.sort_values("Rows", ascending=False, kind="stable")
    table = table.reset_index(names="Class")
    reading = (
        f"Each class against the rest. {_RATES} A blank means that a class was never predicted or found."
    )
    by_class: list[Block] = [_counts(source), Grid.of_frame("Scores of each class", reading, table, like=0.5)]
    if found.calibration:
        yield _calibration_table(found, found.calibration)
        by_class.append(_class_calibration(found))
    yield Folded("Class by class", by_class)


def _regression(_: Scored, found: Assessment) -> Iterator[Block]:
    against = "A dot is one row. The closer the dots lie to the dashed line, the better the predictions."
    errors = "Errors should scatter evenly about zero. A bend means bias, and a funnel means uneven accuracy."
    yield Pairs(
        [
            Chart("Observed against predicted", against, plots.predicted_observed(found)),
            Chart("Residuals", errors, plots.residuals(found)),
            *_calibration(found),
        ]
    )
    if found.calibration:
        yield _calibration_table(found, found.calibration)


def assessment_blocks(source: Scored, baseline: LeaderboardRow | None = None) -> list[Block]:
    """Lay out discrimination, calibration and the decisions, and then any existing scores and subgroups."""
    found = assessment(source)
    layouts = {Survival: _event, Binary: _two_classes, Multiclass: _many_classes, Regression: _regression}
    draw = next(layout for kind, layout in layouts.items() if isinstance(found.task, kind))
    return [
        *guarded("the predictions", draw(source, found)),
        Folded("Every metric, with its interval", [_metrics(found, baseline)]),
        *guarded("the existing scores", against_blocks(found)),
        *guarded("the subgroups", subgroup_blocks(found)),
    ]


def weights_note(found: Assessment) -> str:
    """Return the sentences that end a section's lead."""
    return found.task.positive_note + " Counts are sums of weights." * (found.truth.weights is not None)


def section(study: ReportContext) -> Section:
    """Show how good a study's predictions are."""
    results = study.results
    lead = "Each row here was predicted by a model that was chosen, tuned and fitted without it."
    if len(results.design.nests) > 1:
        which = "the folds of the first repeat" if results.design.repeats > 1 else "the folds"
        lead += f" The figures pool {which}, so they can differ a little from the means over folds."
    blocks = assessment_blocks(study, results.baseline) + guarded("the coverage", coverage_blocks(results))
    if isinstance(results.task, Survival):
        blocks += guarded("the tests of proportional hazards", hazards.by_column(study))
    return Section(
        "Predictions", "How good the predictions are", lead + weights_note(results.assessment), blocks
    )
