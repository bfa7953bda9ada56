"""What the saved model relies on, and how."""

from collections.abc import Iterator

import numpy as np

from foldwise import explain, plots
from foldwise.core.table import Column, spread
from foldwise.core.task import Binary, Ordinal
from foldwise.explain import Importance
from foldwise.plots.words import CLOUD_WORDS
from foldwise.report.blocks import Block, Chart, Folded, Grid, Pairs, Section, guarded
from foldwise.report.context import ReportContext
from foldwise.report.sentences import paragraph
from foldwise.shapley.background import N_ROWS

_BARS = 15
_CURVES, _CURVE_POINTS, _CURVE_ROWS = 4, 14, 60
_MAP_POINTS, _MAP_ROWS = 20, 10
_SAMPLE = 2_000
_SOME_VALUES = 10  # a column with fewer makes a poor axis for a map
_OUT_OF_BAG_CELLS = 200_000
_REASON_ROWS, _FEWEST_REASON_ROWS, _REASON_PREDICTIONS = 200, 15, 60_000
_REASON_NODES = 100_000_000  # of trees, times the rows
_TEXT_COLUMNS, _CLOUDS, _LISTED_WORDS = 2, 6, 8


def _importance(found: Importance) -> Chart:
    reading = (
        "A longer bar means that the model suffers more without the column. If its line (the 95% interval) "
        "crosses zero, it may not matter."
    )
    if found.frame.members.head(_BARS).map(len).max() > 1:
        reading += " An orange bar is a set of correlated columns, shuffled together."
    return Chart("Permutation importance", f"{reading} {found.basis}", plots.importance(found, most=_BARS))


def _curve(study: ReportContext, column: Column) -> Chart:
    seed = study.results.problem.options.seed
    found = explain.partial_dependence(study, column.name, points=_CURVE_POINTS, rows=_CURVE_ROWS, seed=seed)
    reading = (
        "The average prediction as this column alone is changed. Any grey lines are single rows (ICE curves)."
    )
    return Chart(f"Partial dependence on {column.name}", reading, plots.dependence(found))


def _map(study: ReportContext, columns: list[Column]) -> Iterator[Block]:
    table = study.results.data.table
    cells = dict(zip(table.names, table.values[spread(len(table), _SAMPLE)].T, strict=True))
    pair = [c.name for c in columns if c.kind == "numeric" and len(np.unique(cells[c.name])) >= _SOME_VALUES][
        :2
    ]
    if len(pair) < 2:
        return
    rest = f", averaged over the other columns of {_MAP_ROWS} rows" * (len(table.columns) > 2)
    if not isinstance(study.results.task, Binary):
        found = explain.partial_dependence(study, pair, points=_MAP_POINTS, rows=_MAP_ROWS)
        reading, figure = f"Darker is a higher prediction{rest}.", plots.dependence(found)
    else:
        reading = (
            f"The shade is the predicted probability{rest}, and a black line marks one half. Where there are "
            "no rows, the model is guessing."
        )
        figure = plots.posterior(study, pair, points=_MAP_POINTS, rows=_MAP_ROWS)
    yield Folded(
        "Two columns together", [Chart(f"Partial dependence on {pair[0]} and {pair[1]}", reading, figure)]
    )


def _leading(study: ReportContext, found: Importance) -> list[Column]:
    """Return the helpful columns, the most important first. A correlated set's best member stands for it."""
    table, sets = study.results.data.table, found.frame.members
    alone = [members[0] for members in sets if len(members) == 1]
    names = [min(members, key=alone.index) for members in sets[found.frame.importance > 0]]
    return [table.columns[table.names.index(name)] for name in dict.fromkeys(names)]


def _saved_model(study: ReportContext) -> Iterator[Block]:
    found = explain.study_importance(study)
    yield _importance(found)
    varied = [column for column in _leading(study, found) if column.kind != "text"]
    if varied:
        yield Pairs([_curve(study, column) for column in varied[:_CURVES]])
    yield from _map(study, varied)
    rows = found.table().assign(column=found.frame.members.map(", ".join)).drop(columns="members")
    rows.columns = ["Column", found.measure, "95% low", "95% high"]
    yield Folded(
        "Importance as a table", [Grid.of_frame("", found.caveat, rows, like=found.frame.importance.max())]
    )


def _reasons(study: ReportContext) -> Iterator[Block]:
    model = study.models[study.results.selected.learner]
    nodes = model.background.size if model.background else 0
    rows = min(
        _REASON_ROWS,
        len(study.results.data.table),
        max(_REASON_NODES // (nodes + 1), 2 * _FEWEST_REASON_ROWS),
    )
    if sampled := len(model.reasoner.sampled):
        width = len(model.schema.columns)
        rows = min(rows, _REASON_PREDICTIONS // (sampled * 2 * N_ROWS * width * (1 + width // 100)))
        if rows < _FEWEST_REASON_ROWS:
            return
    reading = (
        f"A dot is one of {rows:,} training rows, placed by how far the column moves its prediction from the "
        "baseline (its Shapley value). Grey dots are categories, texts or missing cells. For the reasons "
        "of new rows, use foldwise predict --reasons."
    )
    yield Chart(
        "Reasons", paragraph([reading, model.reasoner.sampling_note]), plots.reasons(study, rows=rows)
    )


def _built_in(study: ReportContext) -> Iterator[Block]:
    problem, table = study.results.problem, study.results.data.table
    if problem.has_text or problem.options.components:  # the trees split on components, which mean little
        return
    kinds = {
        "Random forest: impurity": ("forest", False),
        "Gradient boosting: gain": ("boost", False),
        "XGBoost: gain": ("xgboost", False),
    }
    if table.values.size <= _OUT_OF_BAG_CELLS:
        kinds = {"Random forest: out-of-bag permutation": ("forest", True), **kinds}
    charts = []
    for title, (learner, out_of_bag) in kinds.items():
        ready = study.results.ran_built_in(learner) and study.affords(learner)
        if ready and (not out_of_bag or study.has_bags(learner)):
            found = explain.built_in_importance(study, learner, out_of_bag=out_of_bag)
            charts.append(Chart(title, f"{found.basis} {found.caveat}", plots.importance(found, most=10)))
    if charts:
        yield Folded("The tree ensembles' own importances, and their biases", [Pairs(charts)])


def _words(study: ReportContext) -> Iterator[Block]:
    if not study.results.problem.has_text:
        return
    every = explain.telling_terms(study, most=CLOUD_WORDS)
    for column in every["column"].unique()[:_TEXT_COLUMNS]:
        found = every[every["column"] == column]
        classes = found.groupby("class", sort=False)
        sizes = classes.rows.first() / classes.share.first()
        if not isinstance(study.results.task, Ordinal):
            sizes = sizes.sort_values(ascending=False, kind="stable")
        cloud = "The larger a word, the more surely it is commoner in this class than in the rest."
        bars = (
            "How often the class's texts hold each word, in any of its forms, and how often other texts do."
        )
        charts = []
        for label in sizes.index[:_CLOUDS]:
            charts.append(Chart(f"Word cloud of {label}", cloud, plots.word_cloud(found, label)))
            charts.append(Chart(f"Telling terms of {label}", bars, plots.terms(found, label, most=8)))
        words = classes.word.agg(lambda words: ", ".join(words[:_LISTED_WORDS]))[sizes.index]
        reading = (
            "These describe all the rows. No score depends on them, and among many words some stand out by "
            "chance."
        )
        table = Grid.of_frame(
            "Every class", reading, words.rename_axis("Class").reset_index(name="Telling terms")
        )
        yield Folded(f"The words of {column}", [Pairs(charts), table], open=len(sizes) <= 2)


def section(study: ReportContext) -> Section:
    """Explain the saved model."""
    results, name = study.results, study.results.selected.learner
    lead = (
        f"This describes the saved model, {name}. It shows what the model uses, which need not be what "
        "causes the outcome."
    )
    blocks = (
        []
        if name == results.baseline.learner
        else [*guarded("the explanations", _saved_model(study)), *guarded("the reasons", _reasons(study))]
    )
    if not results.signal:
        lead = "There is no evidence of signal, so any pattern below is likely to be chance."
        blocks = [Folded("What the saved model uses, for the record", blocks)] if blocks else []
    blocks += guarded("the telling terms", _words(study)) + guarded("the importances", _built_in(study))
    return Section("Explanation", "What the model relies on", lead, blocks)
