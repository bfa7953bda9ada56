"""A validation's conclusion and methods, in plain words."""

import numpy as np

from foldwise.core.formatting import counted, quoted, significant
from foldwise.report import sentences
from foldwise.report.sentences import paragraph, with_interval
from foldwise.validation.assessment import Assessment
from foldwise.validation.results import ValidationResults
from foldwise.version import __version__

_SEEN = (
    "These are the rows that the model was fitted or recalibrated on, so every score here flatters it. "
    "Validate it on other rows."
)


def headline_score(found: Assessment) -> str:
    """Write the first metric that the predictions allow, or say why it has no value."""
    name, metric = next(iter(found.metrics.items()))
    own = found.scores[name]
    return with_interval(metric.title, own) if own.known else f"no {metric.title}, because {metric.undefined}"


def shift_sentence(results: ValidationResults) -> str:
    """Say which columns have shifted."""
    if results.model is None:
        return ""
    if results.shifted is None:
        return (
            "The model is from a release that kept no summary of the training rows, so neither a shift nor a "
            "drop in the score can be found. To have them, run the study again."
        )
    if not results.shifted:
        return "No column's distribution has clearly shifted since training."
    count = counted(len(results.shifted), "column has", "columns have")
    return f"{count} shifted from the training rows: {quoted(one.column for one in results.shifted)}."


def _decisions(results: ValidationResults, found: Assessment) -> str:
    rule = sentences.rule_sentence(found.decision, found.task) * bool(results.model)
    if not results.model and {"ranks", "labels"} <= set(found.reads) and found.decision.cutoff is not None:
        rule = f"A row is called positive from a score of {significant(found.decision.cutoff)}."
    return paragraph([rule, sentences.costs_sentence(found.decision, found.task)])


def validation_verdict(results: ValidationResults) -> list[str]:
    """Return the verdict, one short paragraph an item."""
    rows, found = counted(results.rows, "row"), results.first
    if found is None:
        start = f"The {rows} have no '{results.task.target}', so the model's accuracy there is unknown."
        start += " If another column holds the outcome, name it as truth."
        return [paragraph([start, shift_sentence(results)])]
    subject = f"the model ({found.name})" if results.model else f"'{found.name}'"
    start = f"On {rows}, {subject} has {headline_score(found)}."
    if results.failures:
        start = paragraph([f"The model falls short here. {start}", *results.failures])
    paragraphs = [
        _SEEN * results.seen,
        start,
        paragraph([sentences.practice_sentence(found), _decisions(results, found), *results.cautions]),
        sentences.calibration_sentence(found),
        *sentences.against_sentences(found),
        sentences.subgroup_sentence(found),
        shift_sentence(results),
    ]
    return [text for text in paragraphs if text]


def validation_methods(results: ValidationResults) -> str:
    """Describe a validation for a paper."""
    found, task = results.first, results.task
    what = f"a saved model ({results.model.learner})" if results.model else quoted(results.assessments)
    parts = [f"We used foldwise {__version__} to validate {what} for '{task.target}'"]
    parts[0] += f" in {counted(results.rows, 'row')}" + (f" ({task.summary(found.truth)})." if found else ".")
    parts += [sentences.dropped_sentence(results.dropped)]
    if results.table is not None:
        parts += [sentences.missing_sentence(results.table), "The model was applied as it was saved."]
    if found:
        if found.truth.weights is not None:
            parts.append("Scores and intervals used sampling weights.")
        if found.sample.groups:
            parts.append(
                f"Intervals allowed for {counted(len(np.unique(found.sample.groups[0])), 'group')} of rows."
            )
        elif found.sample.is_simple and task.positive is not None and "auc" in found.scores:
            widened = ", widened where few rows were out of order" * bool(results.model)
            parts.append(f"The interval of the AUC is DeLong's{widened}.")
        parts += [_decisions(results, found), sentences.assessment_methods(found)]
    if results.shifted is not None:
        parts.append(
            "Each predictor was compared with the training rows at its deciles or commonest levels, by "
            "Fisher's exact test with Bonferroni's adjustment, and called shifted if Cohen's h was also 0.2 "
            "or more."
        )
    if found:
        parts += [f"The result was {headline_score(found)}.", sentences.calibration_sentence(found)]
    return paragraph(parts)
