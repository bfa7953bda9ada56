"""A time to an event over the whole follow-up: risk groups, and whether hazards are proportional."""

from collections.abc import Iterator

from foldwise import explain, plots
from foldwise.core.errors import InputError
from foldwise.core.formatting import p_value
from foldwise.report.blocks import Block, Chart, Folded, Grid, Pairs, Prose
from foldwise.report.context import ReportContext
from foldwise.validation.assessment import Assessment

_GROUPS = (
    "Rows are grouped by their predicted risk. A dot is a group's mean prediction at the horizon, and should "
    "lie on its curve. A curve ends where fewer than five rows are left."
)
_PERIODS = (
    "If hazards are proportional, the dots lie about the dashed line. If they do not, trust the risk at the "
    "horizon more than the model's risks at other times."
)
_COLUMNS = (
    "Grambsch and Therneau's test, in an unpenalised Cox regression on up to 50,000 rows, taken as "
    "independent. A small p-value says that the column's effect changes with time, so its hazard ratio is an "
    "average."
)


def over_time(found: Assessment) -> Iterator[Block]:
    """Draw the risk groups, and check the predictions for proportional hazards."""
    charts: list[Block] = [Chart("Kaplan-Meier curves by risk group", _GROUPS, plots.kaplan_meier(found))]
    try:
        charts.append(Chart("Proportional hazards", _PERIODS, plots.proportional_hazards(found)))
    except InputError as reason:
        charts.append(Prose([str(reason)], "Proportional hazards"))
    yield Pairs(charts)


def by_column(study: ReportContext) -> Iterator[Block]:
    """Test each column for proportional hazards."""
    try:
        tests = explain.proportional_hazards(study)
    except InputError as reason:
        block: Block = Prose([str(reason)])
    else:
        table = tests.assign(p_value=tests.p_value.map(p_value))
        block = Grid.of_frame("", _COLUMNS, table.set_axis(["Column", "χ²", "df", "p"], axis=1), len(table))
    yield Folded("Proportional hazards, column by column", [block])
