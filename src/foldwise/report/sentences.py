"""What an assessment shows, in plain words. A study's verdict and a validation's share them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from foldwise.core.formatting import (
    counted,
    interval_text,
    joined,
    number,
    p_clause,
    quoted,
    significant,
    span,
)
from foldwise.core.prediction import Decision
from foldwise.core.survival import Survival
from foldwise.core.table import Table
from foldwise.core.task import Binary, Ordinal, Task
from foldwise.metrics.inference import Estimate
from foldwise.validation.against import Comparison
from foldwise.validation.assessment import Assessment
from foldwise.validation.calibration import INTERCEPT, RATIO, SLOPE


def with_interval(title: str, own: Estimate) -> str:
    """Write a figure, as in `AUC 0.910 (95% interval 0.861 to 0.955)`."""
    return f"{title} {number(own.score, own.score)} (95% interval {span(own.low, own.high, own.score)})"


def in_hundred(proportion: float) -> int:
    """Round to a count in 100, which is all of them or none only if the proportion is."""
    return min(max(round(100 * proportion), int(proportion > 1e-9)), 100 - (proportion < 1 - 1e-9))


def in_practice(found: Assessment) -> tuple[str, str] | None:
    """Say what the predictions do, as a few words and the rest of their sentence."""
    scores, task = {name: own.score for name, own in found.scores.items() if own.known}, found.task
    if isinstance(task, Survival) and "concordance" in scores and found.decision.takes_likeliest:
        return (
            f"orders {in_hundred(scores['concordance'])} of 100",
            "pairs of rows rightly by whose event comes first (Harrell's C), where chance orders 50",
        )
    if isinstance(task, Binary) and {"sensitivity", "specificity"} <= scores.keys():
        prevalence = found.known.truth.class_proportions()[task.positive]
        when = f" {task.by_horizon}" if isinstance(task, Survival) else ""
        alarms = math.ceil(100 * (1 - scores["specificity"]) * (1 - prevalence) / prevalence - 0.5)
        alarms = max(alarms, scores["specificity"] < 1 - 1e-9)
        return (
            f"catches {in_hundred(scores['sensitivity'])} of 100",
            f"rows whose '{task.target}' is '{task.positive_label}'{when}, at "
            f"{counted(int(alarms), 'false alarm')}",
        )
    if isinstance(task, Ordinal) and "weighted_kappa" in scores:
        near = found.truth.mean(abs(found.prediction.point - found.truth.y) <= 1)
        return (
            f"is right in {in_hundred(scores['accuracy'])} of 100",
            f"rows, and within one class in {in_hundred(near)}, with weighted kappa "
            f"{number(scores['weighted_kappa'])}",
        )
    if "accuracy" in scores:
        guess = in_hundred(found.truth.class_proportions().max())
        return (
            f"is right in {in_hundred(scores['accuracy'])} of 100",
            f"rows, where the largest class has {guess}",
        )
    if {"mae", "r2"} <= scores.keys():
        explained = f"{in_hundred(scores['r2'])}%" if scores["r2"] > 0 else "none"
        return (
            f"is off by {significant(scores['mae'], 3)}",
            f"on average, and explains {explained} of the variance of '{task.target}'",
        )
    return None


def practice_sentence(found: Assessment) -> str:
    """Write `in_practice` as a sentence."""
    words = in_practice(found)
    return f"It {' '.join(words)}." if words else ""


def costs_sentence(decision: Decision, task: Task) -> str:
    """State the costs of mistakes, if any were given."""
    if (costs := decision.costs) is None:
        return ""
    if (k := task.positive) is None or costs.diagonal().any():
        return decision.costs_sentence(task.classes)
    miss, alarm = significant(costs[k, 1 - k]), significant(costs[1 - k, k])
    return f"A missed '{task.positive_label}' costs {miss}, and a false alarm {alarm}."


def rule_sentence(decision: Decision, task: Task, source: str = "") -> str:
    """Say how probabilities become labels, unless the likeliest of many is taken. `source` ends it."""
    if decision.cutoff is None:
        return "The model predicts the class with the least expected cost." * (decision.costs is not None)
    if isinstance(task, Survival):
        return (
            f"The model gives the risk of '{task.positive_label}' {task.by_horizon}, and predicts that event "
            f"at a risk of {significant(decision.cutoff, 3)} or more{source}."
        )
    return (
        f"The model predicts '{task.positive_label}', the positive class, at a probability of "
        f"{significant(decision.cutoff, 3)} or more{source}."
    )


def calibration_sentence(found: Assessment) -> str:
    """Give the figures of calibration that are defined, with their 95% intervals."""
    estimates = found.calibration.estimates if found.calibration else {}
    titles = {SLOPE: "slope", INTERCEPT: "intercept", RATIO: found.title(RATIO)}
    parts = [
        f"{titles[name]} {interval_text(own.score, own.low, own.high, found.like(name))}"
        for name, own in estimates.items()
        if own.known
    ]
    return f"Calibration: {joined(parts)}." if parts else ""


def _gap(comparison: Comparison, better: str, worse: str, level: str) -> str:
    metric = comparison.paired[0]
    pair = metric.difference
    if math.isnan(pair.p_value):
        return f"{level}, as the rows are too few to give a difference in {metric.title}"
    like = max(abs(pair.low), abs(pair.high))
    verb = level if not pair.distinct else better if metric.sign * pair.difference > 0 else worse
    return (
        f"{verb}: the difference in {metric.title} is {number(pair.difference, like)} (95% interval "
        f"{span(pair.low, pair.high, like)}, {p_clause(pair.p_value)})"
    )


def against_sentences(found: Assessment) -> list[str]:
    """Say how it stands against each existing score."""
    sentences = []
    for one in found.against:
        name = f"'{one.name}'"
        verbs = "beats", "is worse than", "cannot be told from"
        text = _gap(one, *(f"The model {verb} {name}" for verb in verbs))
        text += f", on the {counted(one.rows, 'row')} with that score" * (one.rows < len(found.truth))
        sentences.append(
            f"{text}." + f" {name} falls as the outcome rises, so it was turned round." * one.reversed
        )
    return sentences


def added_sentence(added: Comparison | None) -> str:
    """Say what some columns add to the others."""
    if added is None:
        return ""
    start = f"Adding {added.name} to the other columns"
    return f"{_gap(added, f'{start} helps', f'{start} does harm', f'{start} makes no clear difference')}."


def subgroup_sentence(found: Assessment) -> str:
    """Say in which respects each column's subgroups differ."""
    sentences = []
    for column in found.covariates.subgroups:
        tests = [t for t in found.heterogeneity if t.column == column and not math.isnan(t.p_value)]
        if differing := [
            f"{found.title(t.metric)} ({p_clause(t.adjusted_p_value)})" for t in tests if t.differs
        ]:
            sentences.append(f"The subgroups of '{column}' differ in {joined(differing)}.")
        elif tests:
            tested = found.title(found.heterogeneity[0].metric) + " or calibration" * bool(found.calibration)
            sentences.append(f"The subgroups of '{column}' do not clearly differ in {tested}.")
        else:
            sentences.append(f"Fewer than two subgroups of '{column}' are large enough to compare.")
    return " ".join(sentences)


def paragraph(sentences: Sequence[str]) -> str:
    """Join the sentences that are not empty."""
    return " ".join(filter(None, sentences))


def dropped_sentence(dropped: Mapping[str, int]) -> str:
    """Account for the rows that were left out, given their number by reason."""
    parts = [f"{counted(rows, 'row')} {reason}" for reason, rows in dropped.items() if rows]
    return f"We left out {joined(parts)}." if parts else "No row was left out."


def missing_sentence(table: Table) -> str:
    """Say how much of the features is missing."""
    missing = np.isnan(table.values)
    if not missing.any():
        return "No predictor had missing values."
    by_column, incomplete = missing.mean(axis=0), missing.any(axis=1)
    return (
        f"{counted(int(np.count_nonzero(by_column)), 'predictor')} had missing values (most of all "
        f"'{table.names[by_column.argmax()]}', {significant(100 * by_column.max(), 2)}%), in "
        f"{counted(int(incomplete.sum()), 'row')} ({significant(100 * incomplete.mean(), 2)}%); those rows "
        "were kept."
    )


def assessment_methods(found: Assessment) -> str:
    """Describe how calibration, subgroups and existing scores were judged."""
    parts = []
    if isinstance(task := found.task, Survival):
        parts.append(
            f"The AUC, the Brier score and calibration were for the risk {task.by_horizon}, with inverse "
            "probability of censoring weights from the Kaplan-Meier estimate in the rows that were scored. "
            "Uno's C ended at that time, and Harrell's C used all the follow-up."
        )
    if found.calibration:
        parts.append(
            "Calibration was assessed by its slope, its intercept, observed over expected and a curve "
            "smoothed by local linear regression"
            + (", and utility by a decision curve." if found.task.rates else ".")
        )
    if found.subgroups:
        parts.append(
            f"Performance was compared between the subgroups of {quoted(found.covariates.subgroups)} by "
            "Cochran's Q test, with Holm's adjustment."
        )
    if found.against:
        parts.append(
            f"The model was compared with {quoted(found.covariates.scores)} by paired tests on the same rows."
        )
    return paragraph(parts)
