"""The models that a person can read: coefficients, trees, rules and tables."""

from collections.abc import Iterator

from foldwise import plots
from foldwise.errors import counted
from foldwise.metrics.wording import number, p_value
from foldwise.models.bayes.reading import BayesTables
from foldwise.models.linear.coefficients import Summary
from foldwise.models.rules.reading import ReadableRules
from foldwise.models.trees.reading import Tree
from foldwise.plots.coefficient_bars import largest_coefficients
from foldwise.report.blocks import MOST_ROWS, Block, Chart, Folded, Grid, Printout, Section, guarded
from foldwise.report.subject import Subject

_READABLE = ("linear", "cart", "ctree", "c50", "c50_rules", "ripper", "oner", "bayes")
_MOST_RULES = 30
_BAYES_CLASSES = 6
_HEADINGS = {
    "std_error": "standard error",
    "low": "95% low",
    "high": "95% high",
    "p_value": "p",
    "if_missing": "if missing",
    "odds_ratio": "odds ratio",
    "odds_ratio_low": "its 95% low",
    "odds_ratio_high": "its 95% high",
}


def _rules(rules: ReadableRules, title: str, reading: str) -> Grid:
    reading += " Coverage counts training rows."
    if rules.inputs.classes:
        reading += f" Lift compares the confidence with guessing. {' '.join(rules.notes)}"
    table = rules.table()
    if "vote" in table and (table.vote != table.prediction).any():
        reading += " The prediction is the model's label for a row that meets that rule alone."
    else:
        table = table.drop(columns="vote", errors="ignore")
    return Grid.of_frame(
        title, reading, table.loc[:, : "lift" if rules.inputs.classes else None], _MOST_RULES
    )


def _tree(tree: Tree) -> Iterator[Block]:
    figure = ", with the model's probability of it" * bool(tree.inputs.classes)
    reading = (
        f"Start at the left, and follow the conditions that a row meets. Each end gives the prediction"
        f"{figure}. The whole tree has {counted(tree.n_leaves, 'leaf', 'leaves')}. "
        + " ".join(tree.inputs.decision_notes)
    )
    yield Chart("The tree", reading, plots.tree(tree))
    if tree.n_leaves > 1:
        reading = (
            "The top of the same tree. A band is as wide as its rows, and takes the colour of their "
            "prediction."
        )
        yield Chart("Where the rows go", reading, plots.sankey(tree))
    if 1 < tree.n_leaves <= _MOST_RULES:
        yield _rules(tree.rules(), "Its leaves as rules", "No row meets two of them.")
        yield Folded("Rows with a missing cell", [Printout("", "", str(tree))])


def _summary(study: Subject, name: str, summary: Summary) -> Iterator[Block]:
    table, reading = summary.table(), " ".join(summary.notes).replace("if_missing", "'if missing'")
    if "standardised" in table and table.standardised.notna().any():
        bars = (
            "Each is the effect of one standard deviation of a number, or of having a level, with the rest "
            "held still."
        )
        yield Chart(
            "The largest coefficients",
            bars + " Lines are 95% intervals." * ("low" in table),
            plots.coefficients(study, name),
        )
        if len(table) > MOST_ROWS:
            reading = f"The {MOST_ROWS} largest of {len(table):,}. {reading}"
            table = largest_coefficients(table, MOST_ROWS)
    if "p_value" in table:
        table = table.assign(p_value=table.p_value.head(MOST_ROWS).map(p_value))
    table = table.drop(columns=["standardised", "statistic"], errors="ignore").rename(columns=_HEADINGS)
    yield Grid.of_frame("In the columns' own units", reading, table)


def _bayes(tables: BayesTables) -> Grid:
    reading = (
        "What each column looks like within each class. The more the classes differ on a line, the more it "
        "tells."
    )
    reading += f" {' '.join(tables.notes)}"
    table = tables.table()
    if len(tables.classes) > _BAYES_CLASSES:
        reading += f" These are the {_BAYES_CLASSES} largest of {len(tables.classes)} classes."
        names = table.shape[1] - len(tables.classes)
        largest = (-tables.priors).argsort(kind="stable")[:_BAYES_CLASSES]
        table = table.iloc[:, [*range(names), *(names + largest)]]
    return Grid.of_frame("Priors and conditional tables", reading, table)


def _model(study: Subject, name: str) -> Iterator[Block]:
    readable, results = study.models[name].readable, study.results
    blocks: list[Block]
    if isinstance(readable, Tree):
        blocks = list(_tree(readable))
    elif isinstance(readable, ReadableRules):
        voting = "Each rule that a row meets votes with its confidence."
        blocks = [
            _rules(
                readable,
                "The rules",
                voting if readable.rules.voting else "The first rule that a row meets decides.",
            )
        ]
    elif isinstance(readable, Summary):
        blocks = list(_summary(study, name, readable))
    elif isinstance(readable, BayesTables):
        blocks = [_bayes(readable)]
    else:
        return
    score, saved = results.standing(name).score, name == results.selected.learner
    title = (
        f"{study.title(name)} · {results.metric.title} {number(score, score)}" + " · the saved model" * saved
    )
    yield Folded(title, blocks, open=saved and results.signal)


def section(study: Subject) -> Section:
    """Lay out each readable model, the best first."""
    results = study.results
    names = [
        row.learner for row in results.leaderboard if row.learner in (*_READABLE, results.selected.learner)
    ]
    lead = (
        "Each was fitted on all the rows. Counts and shares inside a model are of those rows, so they "
        "flatter it: go by the held-out score beside its name."
    )
    if not all(study.affords(name) for name in names if name in _READABLE):
        lead += " On a table this long only the saved model is shown; in Python, study.models has the others."
    blocks = [
        block
        for name in filter(study.affords, names)
        for block in guarded(f"the model {name}", _model(study, name))
    ]
    return Section("Models", "Models that you can read", lead, blocks)
