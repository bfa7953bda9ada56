"""`evaluate`: judge predictions that were made elsewhere."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted
from foldwise.core.options import Columns, Options, TaskName, checked_keywords, listed
from foldwise.core.prediction import Decision, Prediction
from foldwise.core.task import Classification, Multiclass, Ordinal, Regression, Task
from foldwise.io.frames import with_column
from foldwise.io.read import read_frame
from foldwise.metrics.costs import task_costs
from foldwise.metrics.inference import HeldOutFolds
from foldwise.metrics.inputs import read_labels, read_task
from foldwise.metrics.thresholds import ThresholdRule, read_threshold
from foldwise.schema.cells import distinct_cells, numbers
from foldwise.schema.infer_target import infer_target
from foldwise.schema.labels import find_label
from foldwise.schema.missing import MISSING_MARKS, stated_missing
from foldwise.schema.names import find_columns
from foldwise.schema.order import with_order
from foldwise.schema.target import Target
from foldwise.study.evaluation import Evaluation
from foldwise.study.held_out import file_name
from foldwise.study.outputs import paths_among
from foldwise.study.weights import with_weights
from foldwise.validation.covariates import read_covariates
from foldwise.validation.results import ValidationResults
from foldwise.validation.scorecard import Scorecard, compare_judged, completed, judge

_MAX_EXTRA_LABELS = 10


def _read_target(
    name: str, frame: pd.DataFrame, predicted: Sequence[str], options: Options
) -> tuple[Target, list[str]]:
    """Infer the truth's classes. If it shows only one, the predictions or `positive` may show another."""
    cells = frame[name]
    if cells.nunique() == 1:
        others = [*(frame[column] for column in predicted), pd.Series([options.positive])]
        cells = pd.concat([cells, *others], ignore_index=True)
    if options.task == "survival":
        raise InputError(
            "evaluate takes no follow-up. To score risks of an event, use foldwise.metrics.survival."
        )
    target, notes = infer_target(name, cells, replace(options, positive=None))
    if options.task == "ordinal" and options.positive is None:
        target = with_order(target, cells, ())
    if options.positive is not None:
        target.task.require(Classification, "positive")
        target = replace(
            target, positive=read_task(target.classes, options.positive, np.zeros(0, int)).positive
        )
    return target, [note for note in notes if "--relabel" not in note]


def _owners(scored: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    """Return the class of each score column that is called `p_<label>`."""
    found = {name: find_label(name[2:], classes) for name in scored if name[:2].lower() == "p_"}
    return {name: place for name, place in found.items() if place is not None}


def _for_positive(name: str, score: np.ndarray, target: Target, notes: list[str]) -> np.ndarray:
    """Turn round the score of the class that is not the positive one."""
    positive = target.task.positive_label
    if isinstance(target.task, Multiclass):
        raise InputError(f"'{name}' is named for another class than '{positive}'. Leave it out, or positive.")
    notes.append(f"'{name}' is for the other class, so it was turned round to be a score for '{positive}'.")
    return 1 - score if 0 <= np.nanmin(score) <= np.nanmax(score) <= 1 else -score


def _read_column(frame: pd.DataFrame, name: str, target: Target, options: Options) -> np.ndarray:
    values = numbers(frame[name], target.notation)
    if np.isnan(values).all():
        raise InputError(f"Column '{name}' holds no numbers. If it holds labels, give it as predicted.")
    return np.where(stated_missing(options.missing, name).among_numbers(values), np.nan, values)


def _read_groups(frame: pd.DataFrame, options: Options) -> tuple[np.ndarray | None, list[str]]:
    """Return each row's group. The repeats in a study's own predictions are the same rows over again."""
    names, notes = find_columns(options.group, frame.columns, "group"), []
    if len(names) > 1:
        raise InputError(f"group takes one column; got {quoted(names)}.")
    if not names and list(frame.columns[:3]) == ["row", "repeat", "fold"] and not frame["row"].is_unique:
        names, notes = ["row"], ["Each row was predicted once a repeat, so they are grouped by 'row'."]
    if not names:
        return None, []
    places = distinct_cells(frame[names[0]])[0]
    alone = len(frame) + np.arange(len(frame))
    notes.append("Intervals and tests allow for the groups, except under a matrix.")
    return np.where(np.isnan(places), alone, places).astype(np.int64), notes


def _read_predicted(
    frame: pd.DataFrame, name: str, target: Target, options: Options
) -> tuple[np.ndarray, list[str]]:
    """Return each row's predicted class (NaN if it is missing), and the classes with any new ones."""
    marks = {*MISSING_MARKS, *stated_missing(options.missing, name).codes} - set(target.classes)
    places, labels = distinct_cells(frame[name], marks)
    codes, classes = read_labels(labels, f"Column '{name}'", target.classes)
    extra = classes[len(target.classes) :]
    if len(extra) > _MAX_EXTRA_LABELS or len(extra) == len(labels):
        raise InputError(
            f"Column '{name}' holds {quoted(extra, 4)}, but the classes of '{target.name}' are "
            f"{quoted(target.classes)}. Give scores as score; for regression, use task regression."
        )
    return np.append(codes, np.nan)[np.nan_to_num(places, nan=-1).astype(np.intp)], classes


def _judge_labels(
    name: str, labels: np.ndarray, classes: list[str], sample: HeldOutFolds, cost: Any
) -> Scorecard:
    """Judge labels, which may add to the truth's classes. Of more than two, none is positive."""
    task = Task.of(
        tuple(classes),
        sample.truth.task.positive if len(classes) == 2 else None,
        target=sample.truth.task.target,
    )
    if isinstance(sample.truth.task, Ordinal) and task.classes == sample.truth.task.classes:
        task = sample.truth.task
    prediction = Prediction(np.broadcast_to(0.0, (len(labels), len(classes))), labels.astype(np.intp))
    sample = replace(sample, truths=(replace(sample.truth, task=task),))
    return judge(name, sample, prediction, ["labels"], Decision(task.positive, costs=task_costs(cost, task)))


def _judge_score(name: str, score: np.ndarray, sample: HeldOutFolds, options: Options) -> Scorecard:
    """Judge a score for the positive class. One that is no probability is cut only where the user says."""
    truth, task = sample.truth, sample.truth.task
    costs, probability = task_costs(options.cost, task), bool(0 <= score.min() <= score.max() <= 1)
    values = np.column_stack([1 - score, score] if task.positive else [score, 1 - score])
    reads, threshold = ["ranks", *["probabilities"] * probability], None
    if options.threshold is None:
        threshold = Decision.of(task, costs).threshold if probability else None
    elif isinstance(stated := read_threshold(options.threshold, probability), ThresholdRule):
        threshold = stated.find(truth.y == task.positive, score, truth.weights)
    else:
        threshold = stated
    if threshold is None:
        return judge(name, sample, Prediction(values), reads, Decision.of(task))
    decision = Decision.of(task, costs, threshold)
    card = judge(name, sample, decision.decide(values), [*reads, "labels"], decision)
    return replace(card, threshold=threshold)


def _judge_multiclass(
    scores: dict[str, np.ndarray], sample: HeldOutFolds, target: Target, cost: Any
) -> Scorecard:
    """Judge one column a class, each matched by the end of its name, as in `p_mild`."""
    owners = {
        max((c for c in target.classes if name == c or name.endswith(f"_{c}")), key=len, default=None): name
        for name in scores
    }
    if set(owners) != set(target.classes) or len(scores) != len(owners):
        raise InputError(
            f"'{target.name}' has {len(target.classes)} classes. Give a score column for each, named as in "
            f"'p_{target.classes[0]}', or say which class the scores are for with positive."
        )
    values = np.column_stack([scores[owners[label]] for label in target.classes])
    probabilities = values.min() >= 0 and np.allclose(values.sum(axis=1), 1, atol=0.02)
    costs = task_costs(cost, target.task)
    prediction = Decision(costs=costs if probabilities else None).decide(values)
    reads = ["ranks", "labels", *["probabilities"] * bool(probabilities)]
    return judge("scores", sample, prediction, reads, Decision(costs=costs))


def _judge_scores(
    scores: dict[str, np.ndarray], sample: HeldOutFolds, target: Target, options: Options
) -> tuple[HeldOutFolds, list[Scorecard]]:
    """Return the sample that was judged, and the judgements. One class of many is set against the rest."""
    match task := target.task:
        case Regression():
            return sample, [
                judge(name, sample, Prediction(v[:, None]), ["values"], Decision())
                for name, v in scores.items()
            ]
        case Multiclass(positive=None):
            return sample, [_judge_multiclass(scores, sample, target, options.cost)] if scores else []
        case Multiclass(positive_label=label):
            hit = (sample.truth.y == task.positive).astype(np.int64)
            two = Task.of((f"not {label}", f"{label}"), target=task.target)
            sample = replace(sample, truths=(replace(sample.truth, y=hit, task=two),))
    return sample, [_judge_score(name, score, sample, options) for name, score in scores.items()]


def _cautions(judgements: Iterable[Scorecard], options: Options) -> list[str]:
    notes = [
        f"'{one.name}' ranks the rows backwards. Is it a score for another class?"
        for one in judgements
        if "auc" in one.estimates and one.estimates["auc"].high < 0.5
    ]
    if options.threshold is not None and isinstance(
        rule := read_threshold(options.threshold, False), ThresholdRule
    ):
        notes.append(
            f"The threshold for {rule.aim} was found on these very rows, so the figures at it are optimistic."
        )
    return notes


@checked_keywords
def evaluate(
    data: Any,
    truth: str,
    *,
    score: Columns | None = (),
    predicted: str | None = None,
    by: Columns = (),
    task: TaskName | None = None,
    positive: Any = None,
    verbatim: Columns = (),
    missing: Any = (),
    group: Columns | Literal[False] | None = None,
    weights: Any = None,
    cost: Any = None,
    threshold: float | str | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    names: Columns = (),
    header_rows: int | None = None,
) -> Evaluation:
    """Judge predictions made elsewhere, on the rows that have a value in every column that is named.

    Parameters
    ----------
    data : path, or pandas or polars frame
        The table.
    truth : str
        The column of true labels or numbers.
    score : str or list of str
        Columns of scores or probabilities for the positive class, or of values. Several are compared.
        With many classes, give one column a class, named as in `p_mild`.
    predicted : str, optional
        A column of predicted labels or numbers.
    by, task, positive, verbatim, missing, group, weights, cost, threshold
        As for `foldwise.compare`.
    sep, encoding, sheet, names, header_rows
        As for `foldwise.compare`.

    Returns
    -------
    Evaluation
        It has a `table` of metrics, the paired `differences`, `to_dict()`, and `save(folder)` for its page.

    Examples
    --------
    >>> frame = pd.DataFrame({"ill": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.8]})
    >>> float(foldwise.evaluate(frame, "ill", score="risk").table.risk["auc"])
    0.75
    """
    stated = Options.of(locals())
    if not listed(score) and predicted is None:
        raise InputError(
            "There is nothing to judge. Name a column of scores, or of predicted labels or numbers."
        )
    frame = read_frame(data, [truth], stated)
    [name] = find_columns([truth], frame.columns, "truth")
    if weights is not None:
        frame, weights = with_column(
            frame, weights, "weights", "weights", data.index if isinstance(data, pd.DataFrame) else None
        )
    items = [score] if isinstance(score, str) else listed(score)
    scored = [column for item in items for column in find_columns(item, frame.columns, "score")]
    called = find_columns([] if predicted is None else [predicted], frame.columns, "predicted")
    target, notes = _read_target(name, frame, called, stated)
    owners = _owners(scored, target.classes)
    if stated.positive is None and len(set(owners.values())) == 1:
        target = replace(target, positive=next(iter(owners.values())), ordered=False)
    if stated.threshold is not None and (target.positive is None or not scored):
        raise InputError("threshold needs a score column, and two classes or a positive one.")
    if stated.cost is not None:
        target.task.require(Classification, "cost")
    if isinstance(target.task, Regression):
        scored, called = [*called, *scored], []
    scores = {column: _read_column(frame, column, target, stated) for column in scored}
    for column in [column for column in owners if target.positive not in (None, owners[column])]:
        scores[column] = _for_positive(column, scores[column], target, notes)
    labels = {column: _read_predicted(frame, column, target, stated) for column in called}
    groups, group_notes = _read_groups(frame, stated)

    outcome, rows = target.encode(frame[name])
    columns = [*scores.values(), *(codes for codes, _ in labels.values())]
    complete = ~np.isnan([column[rows] for column in columns]).any(axis=0)
    rows = rows[complete]
    if not len(rows):
        raise InputError(f"No row has a value in each of {quoted([name, *scored, *called])}.")
    if len(rows) < len(frame):
        notes.append(f"Left out {counted(len(frame) - len(rows), 'row')} with no truth or no prediction.")
    outcome = outcome.take(complete)
    if weights is not None:
        outcome, rows = with_weights(frame[weights], outcome, rows, notes)
    sample = HeldOutFolds((outcome,), None if groups is None else (groups[rows],))

    compared, judgements = _judge_scores(
        {c: values[rows] for c, values in scores.items()}, sample, target, stated
    )
    metric = target.task.metrics[0]
    differences = compare_judged(compared, judgements, metric)
    for column, (codes, classes) in labels.items():
        title = f"{column} (labels)" if column in scores else column
        judgements.append(_judge_labels(title, codes[rows], classes, sample, stated.cost))
    grouping = find_columns(stated.group, frame.columns, "group") if stated.group else []
    covariates = read_covariates(frame, stated, target.task, grouping).take(rows)
    cards = {one.name: completed(one, covariates) for one in judgements}
    cautions = _cautions(cards.values(), stated)
    notes += [*group_notes, *cautions]
    results = ValidationResults(
        target.task,
        len(rows),
        {title: card.assessment for title, card in cards.items()},
        file_name(data),
        tuple(notes),
        differences=differences,
        cautions=tuple(cautions),
        dropped={"with no truth, prediction or weight": len(frame) - len(rows)},
    )
    return Evaluation(metric, cards, results, paths_among([data]))
