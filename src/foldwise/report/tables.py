"""Tables of an assessment as columns of text, for the page and the terminal alike."""

from collections.abc import Sequence

from foldwise.core.formatting import capitalised, interval_text, p_value
from foldwise.metrics.inference import Estimate
from foldwise.validation.against import Comparison
from foldwise.validation.assessment import Assessment


def _cell(own: Estimate, like: float) -> str:
    return interval_text(own.score, own.low, own.high, like)


def subgroup_columns(found: Assessment, column: str, names: Sequence[str]) -> dict[str, list[str]]:
    """Return a row for each of a column's subgroups, and last the tests of any of these metrics."""
    parts = [part for part in found.subgroups if part.column == column]
    tests = {t.metric: p_value(t.adjusted_p_value) for t in found.heterogeneity if t.column == column}
    columns = {"Subgroup": [part.value for part in parts], "Rows": [f"{part.rows:,}" for part in parts]}
    if found.task.positive is not None:
        columns["Positive"] = [f"{part.events:,}" for part in parts]
    titles = {capitalised(found.title(name)): name for name in names}
    columns |= {
        title: [_cell(p.estimates[name], found.like(name)) for p in parts] for title, name in titles.items()
    }
    if tests.keys() & names:
        last = {"Subgroup": "p"} | {title: tests.get(name, "") for title, name in titles.items()}
        columns = {title: [*cells, last.get(title, "")] for title, cells in columns.items()}
    return columns


def paired_columns(comparisons: Sequence[Comparison], headings: Sequence[str]) -> dict[str, list[str]]:
    """Return a row for each comparison and metric."""
    lines = [
        (
            one.name,
            capitalised(pair.title),
            *(_cell(own, pair.model.score) for own in (pair.model, pair.other)),
            interval_text(
                pair.difference.difference, pair.difference.low, pair.difference.high, pair.model.score
            ),
            p_value(pair.difference.p_value),
        )
        for one in comparisons
        for pair in one.paired
    ]
    titles = (headings[0], "Metric", *headings[1:], "Difference", "p")
    return {title: list(cells) for title, cells in zip(titles, zip(*lines, strict=True), strict=True)}
