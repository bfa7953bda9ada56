"""Print an assessment's tables, for `compare`, `validate` and `evaluate`."""

from foldwise.cli.terminal import say, show_table
from foldwise.core.formatting import number, span
from foldwise.report.tables import subgroup_columns
from foldwise.validation.assessment import Assessment
from foldwise.validation.calibration import INTERCEPT, SLOPE


def show_estimates(found: Assessment) -> None:
    """Print every metric with its interval."""
    undefined = found.undefined
    rows = [
        (
            found.title(name),
            number(e.score, like := found.like(name)),
            undefined.get(name) or span(e.low, e.high, like),
        )
        for name, e in found.estimates.items()
    ]
    show_table(["metric", "score", "95% interval"], rows)


def show_subgroups(found: Assessment) -> None:
    """Print the figures that are tested in each column's subgroups."""
    for column in found.covariates.subgroups:
        first, *others = found.subgroups[0].estimates
        columns = subgroup_columns(found, column, [first, *(n for n in others if n in (SLOPE, INTERCEPT))])
        say()
        say(f"By '{column}', with 95% intervals.", "bold")
        show_table(list(columns), zip(*columns.values(), strict=True))
