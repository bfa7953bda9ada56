"""The leaderboard, and whether its order means anything."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from foldwise import plots
from foldwise.core.formatting import NOT_AVAILABLE, capitalised, counted, number, p_value, span
from foldwise.plots.comparing import MIN_FOLDS
from foldwise.report.blocks import Block, Chart, Folded, Grid, Pairs, Remarks, Section, guarded
from foldwise.report.context import ReportContext
from foldwise.report.sections.subgroups import paired_table
from foldwise.report.sentences import added_sentence
from foldwise.tuning.results import PROCEDURE, LeaderboardRow, Results

_BESIDE = ("rps", "weighted_kappa", "auc", "concordance", "accuracy", "log_loss", "rmse", "mae", "r2", "cost")
_DIFFERENCES = (
    "Each cell is the row's score less the column's, on the same folds. A coloured cell with bold type is "
    "a real difference (blue if the row is better) by Holm's method over all the pairs, which is stricter "
    "than the leaderboard's test; grey could be chance."
)


def _scores(results: Results, rows: Sequence[LeaderboardRow], names: Sequence[str]) -> dict[str, list[str]]:
    """Return a column for each metric. The no-information rate stands beside the accuracy."""
    columns = {}
    for name in names:
        like = rows[0].metrics[name]
        columns[capitalised(results.policy.find(name).title)] = [
            number(row.metrics[name], like) for row in rows
        ]
        if name == "accuracy":
            columns["No-information rate"] = [number(row.no_information_rate) for row in rows]
    return columns


def _score_columns(results: Results, rows: Sequence[LeaderboardRow]) -> dict[str, list[str]]:
    metric, like = results.metric, rows[0].score
    beside = [name for name in _BESIDE if name in rows[0].metrics and name != metric.name]
    title, *rest = _scores(results, rows, [metric.name, *beside]).items()
    return dict([title, ("95% interval", [span(row.low, row.high, like) for row in rows]), *rest])


def _names(study: ReportContext, rows: Sequence[LeaderboardRow]) -> dict[str, list[str]]:
    return {"Learner": [row.learner for row in rows], "Method": [study.title(row.learner) for row in rows]}


def _table(title: str, reading: str, columns: dict[str, list[str]], marked: int) -> Grid:
    """Lay out `_names` and then scores. A phone has no room for the second name."""
    grid = Grid.of(title, reading, columns, slice(2, None), marked)
    return replace(grid, styles=["text", "aside", *grid.styles[2:]])


def leaderboard(study: ReportContext) -> Grid:
    """Return the leaderboard as a table, with the saved model marked and the whole procedure last."""
    results, rows = study.results, study.results.leaderboard
    names = _names(study, rows)
    marked = names["Learner"].index(results.selected.learner)
    names["Learner"].append("selected")
    names["Method"].append(capitalised(PROCEDURE))
    tests = {name: p_value(p) for name, p in results.best_p_values.items() if name != rows[0].learner}
    against = {"p against best": [tests.get(name, "") for name in names["Learner"]]}
    names["Learner"] = list(map(results.marked, names["Learner"]))
    reading = (
        "Means over the held-out folds. The shaded row is the saved model's learner. The last row is the "
        "whole procedure, and is the one to quote. A p-value under 0.05 rules a learner out as the best, "
        "by multiple comparisons with the best."
    ) + " A star marks a learner that trailed, and was scored on fewer training rows." * bool(results.trailed)
    return _table(
        "Leaderboard", reading, names | _score_columns(results, [*rows, results.selected]) | against, marked
    )


def _final_check(study: ReportContext) -> Iterator[Block]:
    if (check := study.results.final_check) is None:
        return
    names = _names(study, check.leaderboard)
    reading = (
        f"Each final model, scored once on {counted(check.rows, 'row')} that took part in nothing else. The "
        "order is the leaderboard's: to choose a learner by these scores would spoil them."
    )
    columns = names | _score_columns(study.results, check.leaderboard)
    table = _table("", reading, columns, names["Learner"].index(check.selected.learner))
    yield Folded("The final check, for every learner", [table])


def _every_metric(results: Results) -> Iterator[Block]:
    rows = results.leaderboard
    of_labels = [name for name in rows[0].metrics if results.policy.find(name).reads == "labels"]
    families = {
        "Means over the held-out folds.": [name for name in rows[0].metrics if name not in of_labels],
        "These judge the predicted labels, so they depend on the threshold or the costs.": of_labels,
    }
    for reading, names in families.items():
        if names:
            columns = {"Learner": [row.learner for row in rows]} | _scores(results, rows, names)
            yield Grid.of("", reading, columns, slice(1, None))
    reasons = [
        f"{row.learner}, {results.policy.find(name).title}: {why}."
        for row in rows
        for name, why in row.undefined.items()
    ]
    if reasons:
        yield Remarks(f"Why some are {NOT_AVAILABLE}", reasons)


def _differences(study: ReportContext) -> Iterator[Block]:
    metric = study.results.metric
    yield Chart(f"Differences in {metric.title}", _DIFFERENCES, plots.differences(study))
    for name in study.results.task.rates:
        if name != metric.name:
            reading = (
                "Read it as above. It is at each learner's own threshold, so a gain here can be a loss "
                "elsewhere."
            )
            yield Chart(f"Differences in {name}", reading, plots.differences(study, name))


def _by_fold(study: ReportContext) -> Iterator[Block]:
    boxes = "A dot is one held-out fold, and the box holds the middle half of them."
    ridges = "The same scores, smoothed. Folds share training rows, so their spread is not an interval."
    yield Pairs(
        [
            Chart("Box plots", boxes, plots.fold_boxes(study)),
            Chart("Density plots", ridges, plots.fold_densities(study)),
        ]
    )
    reading = (
        "A dot is one fold. Dots along the diagonal mean that two learners find the same folds easy and hard."
    )
    yield Chart("Scatter-plot matrix of the best learners", reading, plots.fold_scatter(study))


def _blocks(study: ReportContext) -> Iterator[Block]:
    results = study.results
    reading = (
        "A point is a score on held-out rows, its line the 95% interval, and the dashed line the baseline. "
        f"Quote the top row: the '{PROCEDURE}' includes every choice made on the way, so it does not flatter "
        "the winner."
    )
    yield Chart(f"{capitalised(results.metric.title)} of each learner", reading, plots.intervals(study))
    yield leaderboard(study)
    if results.skipped:
        yield Remarks("Not run", results.skipped_lines)
    if results.notes:
        yield Remarks("Notes", results.notes)
    if added := results.added_value:
        yield paired_table("Added value", added_sentence(added), [added], ("Columns", "With", "Without"))
    yield from _final_check(study)
    if results.differences:
        yield Folded("Paired tests of every two learners", list(_differences(study)))
    if results.differences and len(results.design.nests) >= MIN_FOLDS:
        yield Folded("Scores fold by fold", list(_by_fold(study)))
    yield Folded("Every metric for every learner", list(_every_metric(results)))


def section(study: ReportContext) -> Section:
    """Compare the learners."""
    lead = (
        "Every learner was tuned without seeing the rows that it was scored on, and all were scored on the "
        "same rows."
    )
    return Section("Comparison", "How the learners compare", lead, guarded("the comparison", _blocks(study)))
