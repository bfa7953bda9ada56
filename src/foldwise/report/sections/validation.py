"""The sections of a validation's page. A study's final check has the same blocks."""

from collections.abc import Iterator

from foldwise import plots
from foldwise.core.formatting import counted, interval_text, p_value
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.metrics.scoring import METRICS
from foldwise.plots.validating import MAX_SHIFTS
from foldwise.report.blocks import MAX_ROWS, Block, Chart, Folded, Grid, Prose, Remarks, Section, guarded
from foldwise.report.context import ReportContext
from foldwise.report.sections.predictions import assessment_blocks, weights_note
from foldwise.report.validation_verdict import headline_score, shift_sentence, validation_methods
from foldwise.report.verdict import final_check_sentence
from foldwise.schema.schema import Schema
from foldwise.validation.participants import participants
from foldwise.validation.results import ValidationResults

_DESCRIBED_COLUMNS = 40


def participants_fold(schema: Schema, table: Table, outcome: Outcome | None) -> Folded:
    """Describe the rows, as the first table of a paper does."""
    reading = "Counts of rows, with no weights. One under five is not given."
    if len(table.columns) > _DESCRIBED_COLUMNS:
        reading += f" These are the first {_DESCRIBED_COLUMNS} of {counted(len(table.columns), 'column')}."
    frame = participants(schema, table, outcome, _DESCRIBED_COLUMNS)
    columns = {title: cells.tolist() for title, cells in frame.items()}
    return Folded("Table of participants", [Grid.of("", reading, columns, slice(2, None))])


def _shift(results: ValidationResults) -> Iterator[Block]:
    if shifted := results.shifted:
        reading = "For each column, the proportion of rows that has changed most."
        reading += f" These are the {MAX_SHIFTS} that have changed most." * (len(shifted) > MAX_SHIFTS)
        yield Chart("Shifted columns", reading, plots.shift(results))
        yield Remarks("In words", [one.message for one in shifted[:MAX_ROWS]])


def _described(results: ValidationResults) -> Iterator[Block]:
    if results.model and results.table is not None:
        yield participants_fold(
            results.model.schema, results.table, results.first.truth if results.first else None
        )


def _others(results: ValidationResults) -> Iterator[Block]:
    """Compare the columns that `evaluate` was given, and show all but the first."""
    first, *others = results.assessments.values()
    ranked = [name for name, own in results.assessments.items() if "ranks" in own.reads]
    if len(ranked) > 1:
        reading = "The nearer a curve runs to the top left, the better."
        yield Chart("ROC curves", reading, plots.roc(results, ranked))
    if pairs := results.differences:
        columns = {
            "First": [pair.first for pair in pairs],
            "Second": [pair.second for pair in pairs],
            "Difference": [interval_text(pair.difference, pair.low, pair.high) for pair in pairs],
            "p (Holm)": [p_value(pair.adjusted_p_value) for pair in pairs],
        }
        title = f"Paired differences in {METRICS[first.task.metrics[0]].title}"
        yield Grid.of(title, "The first less the second, with a 95% interval.", columns, slice(2, None))
    for found in others:
        yield Folded(f"{found.name} · {headline_score(found)}", assessment_blocks(found))


def sections(results: ValidationResults) -> Iterator[Section]:
    """Lay out a validation or an evaluation."""
    if found := results.first:
        lead = "The model was applied as it was saved." if results.model else f"These are for '{found.name}'."
        yield Section(
            "Predictions",
            "How good the predictions are",
            lead + weights_note(found),
            assessment_blocks(found),
        )
    if len(results.assessments) > 1:
        lead = "All were scored on the same rows."
        yield Section(
            "Comparison", "How the columns compare", lead, guarded("the comparison", _others(results))
        )
    if results.model:
        lead = f"{shift_sentence(results)} A shift alone does not show that the predictions are wrong."
        yield Section(
            "Shift", "How the rows differ from training", lead, guarded("the shift", _shift(results))
        )
    blocks = [Prose([validation_methods(results)]), *guarded("the participants", _described(results))]
    if results.notes:
        blocks.append(Remarks("How the table was read", results.notes[:MAX_ROWS]))
    yield Section(
        "Methods", "Methods", "This paragraph is written from what ran, and is ready for a paper.", blocks
    )


def final_check(study: ReportContext) -> Section:
    """Lay out a study's final check, if it had one."""
    check, blocks = study.results.final_check, list[Block]()
    if check and (found := check.validation.first):
        blocks += [Prose([shift_sentence(check.validation)]), *guarded("the shift", _shift(check.validation))]
        blocks += [*assessment_blocks(found), *guarded("the participants", _described(check.validation))]
    return Section("Check", "The final check", final_check_sentence(study.results), blocks)
