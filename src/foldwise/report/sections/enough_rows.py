"""Whether the study had enough rows."""

from collections.abc import Iterator

from foldwise import explain, plots
from foldwise.core.formatting import counted, significant
from foldwise.explain.refits import rows_needed
from foldwise.report.blocks import Block, Chart, Grid, Pairs, Section, guarded
from foldwise.report.context import ReportContext
from foldwise.report.methods import rows_sentence

# Refits cost time, and matter less the more rows there are.
_MAX_ROWS = 20_000
_REFITS = 4, 20  # the fewest and the most; between those, their rows add up to _MAX_ROWS
_CRITERIA = {
    "shrinkage": "Coefficients need shrinking by at most 10%",
    "optimism": "R² is at most 0.05 too high",
    "mean": "The mean risk is known to within 5 points",
    "residual": "The residual standard deviation is known to within 10%",
}


def _instability(study: ReportContext) -> Chart:
    task, rows = study.results.task, len(study.results.data.table)
    found = explain.instability(study, refits=min(max(_MAX_ROWS // rows, _REFITS[0]), _REFITS[1]))
    typical, large = (
        significant(gap * (100 if task.classes else 1), 2) for gap in (found.typical, found.large)
    )
    reading = (
        f"The model was refitted to {found.refits} bootstrap samples. Two refits differ on a new row by "
        f"{typical}{' points of probability' * bool(task.classes)} on average, and by over {large} on one "
        "row in 20." + f" They give {found.relabelled:.0%} of rows different labels." * bool(task.classes)
    )
    return Chart("Prediction instability", reading, plots.instability(study, found))


def _refits(study: ReportContext) -> Iterator[Block]:
    reading = (
        "The held-out score with fewer training rows, and the same settings. If it still improves at the "
        "right, more rows would help."
    )
    yield Pairs([Chart("Learning curve", reading, plots.learning_curve(study)), _instability(study)])


def section(study: ReportContext) -> Section:
    """Give Riley's criteria, the learning curve and the instability of the predictions."""
    results, blocks = study.results, list[Block]()
    lead = (
        rows_sentence(results)
        or "Riley's criteria are given only for two classes or a number, with no free text."
    )
    if len(results.data.table) > _MAX_ROWS:
        lead += (
            f" Over {counted(_MAX_ROWS, 'row')}, the page refits no model; in Python, explain.learning_curve "
            "and explain.instability do."
        )
    elif results.signal:
        blocks += guarded("the refits", _refits(study))
    if needed := rows_needed(results):
        columns = {
            "Criterion": [_CRITERIA[name] for name in needed.criteria],
            "Rows": [f"{rows:,}" for rows in needed.criteria.values()],
        }
        reading = (
            "They are for a regression on independent rows. Trees and other flexible learners need more."
        )
        blocks.append(Grid.of("Riley's criteria", reading, columns, slice(1, None)))
    return Section("Rows", "Whether there are enough rows", lead, blocks)
