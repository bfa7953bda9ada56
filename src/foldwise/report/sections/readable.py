"""The models that a person can read: coefficients, curves, trees, rules and tables."""

from collections.abc import Iterator
from functools import singledispatch

from foldwise import plots
from foldwise.core.formatting import counted, number, p_value
from foldwise.features.text.counts import largest
from foldwise.models.bayes.likelihood import BayesTables
from foldwise.models.linear.coefficients import Summary
from foldwise.models.linear.curves import Curves
from foldwise.models.rules.ruleset import ReadableRules
from foldwise.models.trees.display import Tree
from foldwise.plots.curves import curve_figure
from foldwise.plots.effects import coefficient_bars, largest_coefficients
from foldwise.report.blocks import (
    MAX_ROWS,
    Block,
    Chart,
    Folded,
    Grid,
    Pairs,
    Printout,
    Prose,
    Section,
    guarded,
)
from foldwise.report.context import ReportContext

_OPEN_RULES, _MAX_RULES = 30, 1_000
_MAX_LINES = 4_000
_MAX_CURVES = 8
_BAYES_CLASSES = 6
_HEADINGS = {
    "std_error": "standard error",
    "low": "95% low",
    "high": "95% high",
    "p_value": "p",
    "if_missing": "if missing",
    "odds_ratio": "odds ratio",
    "hazard_ratio": "hazard ratio",
    **{f"{kind}_ratio_{end}": f"its 95% {end}" for kind in ("odds", "hazard") for end in ("low", "high")},
}


def _rules_table(rules: ReadableRules, title: str, reading: str) -> Iterator[Block]:
    reading, table = f"{reading} Coverage counts training rows.", rules.table()
    if "vote" in table and (table.vote != table.prediction).any():
        reading += " The prediction is the model's label for a row that meets that rule alone."
    else:
        table = table.drop(columns="vote", errors="ignore")
    if "lift" in table:
        reading += f" Lift compares the confidence with guessing. {' '.join(rules.notes)}"
        table = table.loc[:, :"lift"]
    yield Grid.of_frame(title, reading, table[:_OPEN_RULES])
    if len(rest := table[_OPEN_RULES:]):
        yield Folded(f"The other {counted(len(rest), 'rule')}", [Grid.of_frame("", "", rest, _MAX_RULES)])


@singledispatch
def _blocks(readable: object) -> Iterator[Block]:
    """Lay out a model's readable form. Each kind registers its own way."""
    return iter(())


@_blocks.register
def _rules(rules: ReadableRules) -> Iterator[Block]:
    voting = "Each rule that a row meets votes with its confidence."
    yield from _rules_table(
        rules, "The rules", voting if rules.rules.voting else "The first rule that a row meets decides."
    )


@_blocks.register
def _tree(tree: Tree) -> Iterator[Block]:
    reading = (
        f"Start at the left, and follow the conditions that a row meets. Each end gives the prediction, "
        "with the model's probability if it is a class. "
        f"The whole tree has {counted(tree.n_leaves, 'leaf', 'leaves')}. "
        + " ".join(tree.inputs.decision_notes)
    )
    yield Chart("Tree diagram", reading, plots.tree(tree))
    if tree.n_leaves > 1:
        reading = (
            "The top of the same tree. A band is as wide as its rows, and takes the colour of their "
            "prediction."
        )
        yield Chart("Sankey diagram of the tree", reading, plots.sankey(tree))
        if tree.n_leaves <= _MAX_RULES:
            yield from _rules_table(tree.rules(), "Its leaves as rules", "No row meets two of them.")
        lines = str(tree).splitlines()
        reading = "It also says where a row with a missing cell goes."
        reading += f" These are the first {_MAX_LINES:,} of {len(lines):,} lines." * (len(lines) > _MAX_LINES)
        yield Folded("The whole tree, as text", [Printout("", reading, "\n".join(lines[:_MAX_LINES]))])


@_blocks.register
def _summary(summary: Summary) -> Iterator[Block]:
    table, reading = summary.table(), " ".join(summary.notes).replace("if_missing", "'if missing'")
    if "standardised" in table and table.standardised.notna().any():
        bars = (
            "Each is the effect of one standard deviation of a number, or of having a level, with the rest "
            "held still."
        )
        yield Chart(
            "The largest coefficients",
            bars + " Lines are 95% intervals." * ("low" in table),
            coefficient_bars(summary),
        )
        if len(table) > MAX_ROWS:
            reading = f"The {MAX_ROWS} largest of {len(table):,}. {reading}"
            table = largest_coefficients(table, MAX_ROWS)
    if "p_value" in table:
        table = table.assign(p_value=table.p_value.head(MAX_ROWS).map(p_value))
    table = table.drop(columns=["standardised", "statistic"], errors="ignore").rename(columns=_HEADINGS)
    yield Grid.of_frame("In the columns' own units", reading, table)


@_blocks.register
def _curves(curves: Curves) -> Iterator[Block]:
    reading = "Each shows what one column adds, against its average, with the other columns held still."
    reading += " Each has a scale of its own."
    if len(curves.columns) > _MAX_CURVES:
        reading += f" These are the {_MAX_CURVES} of {len(curves.columns)} that move most."
    shown = enumerate(curves.columns[:_MAX_CURVES])
    yield Prose([reading], "The curves")
    yield Pairs(
        [
            Chart(
                column.name,
                "Above 0 it raises the sum, and below 0 it lowers it.",
                curve_figure(curves, place),
            )
            for place, column in shown
        ]
    )
    yield Folded(
        "The curves as a table",
        [Grid.of_frame("", " ".join(curves.notes), curves.table().rename(columns=_HEADINGS))],
    )


@_blocks.register
def _bayes(tables: BayesTables) -> Iterator[Block]:
    reading = (
        "What each column looks like within each class. The more the classes differ on a line, the more it "
        "tells."
    )
    reading += f" {' '.join(tables.notes)}"
    table = tables.table()
    if len(tables.classes) > _BAYES_CLASSES:
        reading += f" These are the {_BAYES_CLASSES} largest of {len(tables.classes)} classes."
        names = table.shape[1] - len(tables.classes)
        shown = largest(tables.priors, _BAYES_CLASSES)
        table = table.iloc[:, [*range(names), *(names + shown)]]
    yield Grid.of_frame("Priors and conditional tables", reading, table)


def _model(study: ReportContext, name: str) -> Iterator[Block]:
    results = study.results
    score, saved = results.row(name).score, name == results.selected.learner
    title = (
        f"{study.title(name)} · {results.metric.title} {number(score, score)}" + " · the saved model" * saved
    )
    if rows := results.max_rows(name):
        title += f" · fitted on a sample of {rows:,} rows"
    if blocks := list(_blocks(study.models[name].readable)):
        yield Folded(title, blocks, open=saved and results.signal)


def section(study: ReportContext) -> Section:
    """Lay out each readable model, the best first."""
    results = study.results
    readable = [name for name, tuned in results.tunings.items() if tuned.spec.learner.readable]
    names = [
        row.learner for row in results.leaderboard if row.learner in (*readable, results.selected.learner)
    ]
    lead = (
        "Each was fitted on all the rows, unless its title says otherwise. Counts and proportions inside a "
        "model are of those rows, so they flatter it: go by the held-out score beside its name."
    )
    if not all(map(study.affords, readable)):
        lead += " On a table this long only the saved model is shown; in Python, study.models has the others."
    blocks = [
        block
        for name in filter(study.affords, names)
        for block in guarded(f"the model {name}", _model(study, name))
    ]
    return Section("Models", "Models that you can read", lead, blocks)
