"""The terms that set each class's texts apart from the rest."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.options import Columns, Options, TaskName, checked_keywords
from foldwise.core.table import Table
from foldwise.core.task import Outcome, Regression, Task
from foldwise.features.screen import class_totals, presence_deviance
from foldwise.features.text.counts import Count, Terms
from foldwise.features.text.settings import TextSettings, whole_number
from foldwise.features.text.tokens import Bag
from foldwise.io.read import read_frame
from foldwise.schema.infer_target import infer_target
from foldwise.schema.names import find_columns
from foldwise.schema.schema import type_frame
from foldwise.tuning.results import Results

_FIELDS = {
    "column": str,
    "class": str,
    "term": str,
    "word": str,
    "rows": int,
    "share": float,
    "share_elsewhere": float,
    "strength": float,
}


@checked_keywords
def telling_terms(
    source: Any,
    target: str | None = None,
    *,
    most: int = 20,
    task: TaskName | None = None,
    cut: str | float | Sequence[float] | None = None,
    relabel: str | Mapping[Any, Any] | None = None,
    drop: Columns = (),
    keep: Columns = (),
    categorical: Columns = (),
    text: Columns = (),
    verbatim: Columns = (),
    missing: Any = (),
    language: str = "english",
    terms: str | Mapping[str, Any] | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    names: Columns = (),
    header_rows: int | None = None,
) -> pd.DataFrame:
    """List the terms that are most surely commoner in each class than in the others.

    This describes all the rows, and no model or score depends on it. Among thousands of terms some stand
    out by chance, so `strength` ranks them but tests nothing.

    Parameters
    ----------
    source : Study, Results, path or frame
        A path or a frame is not audited.
    target : str, optional
        The column of classes, for a path or a frame.
    most : int
        The most terms for each text column and class. A numeric target has the classes `low` and `high`, cut
        at its median.
    task, cut, relabel, drop, keep, categorical, text, verbatim, missing, language, terms, sep
        As for `foldwise.compare`.
    encoding, sheet, names, header_rows
        As for `foldwise.compare`.

    Returns
    -------
    DataFrame
        `column`, `class`, `term`, `word` (the term's commonest spelling), `rows` (of the class, holding the
        term), their `fraction` of the class's texts, `share_elsewhere`, and `strength` (the root of the G
        statistic). The strongest of each class come first. It is empty if there is no free text.

    Examples
    --------
    >>> frame = pd.DataFrame({"note": ["fever and cough", "rested and well"] * 9, "y": ["ill", "fit"] * 9})
    >>> found = foldwise.explain.telling_terms(frame, "y", text="note")
    >>> sorted(found[found["class"] == "ill"].word)
    ['cough', 'fever']
    """
    stated = Options.of(locals())
    most, results = whole_number("most", most), getattr(source, "results", source)
    if isinstance(results, Results):
        data, settings = results.data, results.problem.text
        table, outcome = data.table, data.outcome
    else:
        settings = TextSettings.of(stated.language, stated.terms)
        table, outcome = _read(source, target, stated)
    if outcome.times is not None:  # the words of those with an event by the horizon, against those with none
        rows, outcome = outcome.known
        table = table.take(rows)
    outcome = _halves(outcome.y) if isinstance(outcome.task, Regression) else Outcome(outcome.y, outcome.task)
    records: list[tuple[Any, ...]] = []
    for counted in Count.of(settings).fit(table, outcome).transform(table).texts:
        bag = settings.tokenizer.bag(table.texts[counted.column.name])
        records += _records(counted, bag, outcome, outcome.task.classes, most)
    return pd.DataFrame(records, columns=list(_FIELDS)).astype(_FIELDS)


def _read(source: Any, target: str | None, options: Options) -> tuple[Table, Outcome]:
    if target is None:
        raise InputError("telling_terms needs a study, or a table and the name of its target.")
    frame = read_frame(source, [target], options)
    [name] = find_columns([target], frame.columns, "target")
    predicted, _ = infer_target(name, frame[name], options)
    outcome, rows = predicted.encode(frame[name])
    _, table, _ = type_frame(frame.drop(columns=name).iloc[rows], options)
    dropped = find_columns(options.drop, frame.columns, "drop")
    table = table.select(j for j, kept in enumerate(table.names) if kept not in dropped)
    return table.private(find_columns(options.keep, frame.columns, "keep")), outcome


def _halves(values: np.ndarray) -> Outcome:
    """Cut at the median. Rows on it are low, unless that leaves none high."""
    median = np.median(values)
    high = values > median if median < values.max() else values >= median
    return Outcome(high.astype(np.int64), Task.of(("low", "high")))


def _records(
    text: Terms, bag: Bag, outcome: Outcome, classes: tuple[str, ...], most: int
) -> Iterator[tuple[Any, ...]]:
    terms = text.column.levels
    words = bag.spellings[bag.terms.get_indexer(terms)]
    holding = class_totals(text.presence(), outcome)
    sizes = np.bincount(outcome.y[text.known], minlength=len(classes))
    everywhere = holding.sum(axis=1)
    for k in np.flatnonzero((sizes > 0) & (sizes < sizes.sum())):
        hits = np.column_stack([holding[:, k], everywhere - holding[:, k]])
        rows = np.array([sizes[k], sizes.sum() - sizes[k]])
        fractions, strength = hits / rows, np.sqrt(presence_deviance(hits, rows))
        commoner = np.flatnonzero(fractions[:, 0] > fractions[:, 1])
        for t in commoner[np.argsort(-strength[commoner], kind="stable")[:most]]:
            yield text.column.name, classes[k], terms[t], words[t], hits[t, 0], *fractions[t], strength[t]
