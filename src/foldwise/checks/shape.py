"""Constant columns, and far more columns than rows."""

from itertools import compress

from foldwise.checks.case import Case, Results
from foldwise.checks.findings import Finding
from foldwise.core.formatting import counted, quoted


def check_constants(case: Case) -> Results:
    """Note the features that have one value, or none."""
    if names := tuple(compress(case.table.names, case.live & ~case.varied)):
        message = (
            f"{counted(len(names), 'column has', 'columns have')} the same value in every row, or none: "
            f"{quoted(names)}. No learner can use that, and --drop leaves a column out."
        )
        yield Finding("constant-column", names, "noted", message, {"columns": len(names)})


def check_width(case: Case) -> Results:
    """Note a table so wide that some columns will fit the target by chance."""
    if (columns := int(case.varied.sum())) > 2 * len(case):
        message = (
            f"There are {columns:,} features for {counted(len(case), 'row')}, so some will fit by chance. "
            "Do not pick among them beforehand: --screen or --components narrows them inside each fold."
        )
        yield Finding("wide-table", (), "noted", message, {"columns": columns, "rows": len(case)})
