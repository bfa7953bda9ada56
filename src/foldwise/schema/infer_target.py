"""Infer from its cells whether the target is classes or numbers, and which class is positive."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from foldwise import limits
from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted
from foldwise.core.options import Options, TaskName
from foldwise.core.task import Binary, LabelType
from foldwise.schema.cells import Cells, notation_notes, numbers, typed_numbers
from foldwise.schema.durations import HOURS
from foldwise.schema.labels import default_positive, find_label, find_spellings, label_key, spellings_note
from foldwise.schema.missing import Missing, stated_missing
from foldwise.schema.notation import Notation
from foldwise.schema.recode import (
    cut_classes,
    cut_ranges,
    read_cuts,
    read_relabel,
    relabelled,
    with_spellings,
)
from foldwise.schema.stated import named
from foldwise.schema.target import Target, are_typed, target_numbers, target_strays

TASKS = get_args(TaskName)
_MAX_CODES = 10  # a column with more distinct numbers than this is numeric
_DOUBTFUL_CODES = 50
_MAX_STRAYS = 0.25  # of the rows of a numeric target
_MAX_TARGET = 1e30  # beyond this, single-precision learners overflow


def _is_numeric(cells: pd.Series, numeric: np.ndarray, strays: dict[str, int]) -> bool:
    """Say whether a column holds measurements, and not a few codes for classes."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or sum(strays.values()) > _MAX_STRAYS * len(cells):
        return False
    distinct = np.unique(numeric)
    if len(distinct) <= _MAX_CODES:
        return len(distinct) > max(2, len(numeric) / 2) and not strays
    whole_texts = typed_numbers(cells) is None and not (distinct % 1).any()
    return not (whole_texts and any(re.fullmatch(r"0\d+", text) for text in Cells.of(cells).distinct))


def _numeric_target(
    base: Target, numeric: np.ndarray, strays: dict[str, int], options: Options
) -> tuple[Target, list[str]]:
    name, n_strays, notes = base.name, sum(strays.values()), []
    if n_strays > _MAX_STRAYS * (n_strays + len(numeric)):
        option = "task: regression" if options.cut is None else "cut"
        raise InputError(f"{option} needs a target of numbers, but '{name}' holds {quoted(strays)}.")
    _require_variety(name, np.unique(numeric))
    if strays:
        notes.append(
            f"Read '{name}' as numbers, and {counted(n_strays, 'stray cell')} as missing: {quoted(strays)}."
        )
    if options.cut is not None:
        cuts = read_cuts(options.cut, name, numeric)
        classes = cut_classes(cuts)
        ranges = [f"{c} ({r})" if c != r else r for c, r in zip(classes, cut_ranges(cuts), strict=True)]
        target = replace(base, classes=classes, cuts=cuts)
        counts = np.bincount(np.searchsorted(cuts, numeric)).tolist()
        return _with_positive(target, counts, options), [*notes, f"Cut '{name}' into {', '.join(ranges)}."]
    if np.abs(numeric).max() > _MAX_TARGET:
        raise InputError(
            f"The target '{name}' reaches {np.abs(numeric).max():g}. Rescale it, or take its log."
        )
    distinct = np.unique(numeric)
    if options.task is None and len(distinct) <= _DOUBTFUL_CODES and not (distinct % 1).any():
        notes.append(
            f"'{name}' has {len(distinct)} whole values, read as numeric. If they are classes, use "
            "--task classification."
        )
    return _with_positive(base, [], options), notes


def _require_variety(name: str, distinct: Sequence[object] | np.ndarray) -> None:
    if len(distinct) < 2:
        found = f"only the value {quoted(distinct)}" if len(distinct) else "no values"
        raise InputError(f"The target '{name}' has {found}, so there is nothing to predict.")


def _with_positive(target: Target, counts: Sequence[int], options: Options) -> Target:
    if options.positive is None:
        return replace(target, positive=default_positive(target.classes, counts))
    target.task.require(Binary, "positive")
    place = find_label(options.positive, target.classes)
    if place is None:
        raise InputError(f"positive: '{options.positive}' is not one of {quoted(target.classes)}.")
    return replace(target, positive=place)


def _tally_labels(cells: pd.Series, missing: Missing) -> tuple[dict[str, int], dict[str, int]]:
    """Count the rows of each label, and of each mark that is read as missing."""
    read = Cells.of(cells)
    marks = missing.among_labels(read.distinct)
    if len(read.without(marks)) == 1 and "NA" in marks and "NA" not in missing.codes:
        marks.remove("NA")  # beside a single other label, it can only be the second class
    spellings: dict[str, str] = {}
    labels: dict[str, int] = {}
    for text, rows in sorted(read.tally(~read.among(marks)).items()):
        label = spellings.setdefault(label_key(text), text)
        labels[label] = labels.get(label, 0) + rows
    return labels, read.tally(read.among(marks))


def _in_order(labels: list[str], source: pd.Series) -> list[str]:
    """Order labels as an ordered category does, else by value if they are numbers, else as they are."""
    if isinstance(source.dtype, pd.CategoricalDtype) and source.dtype.ordered:
        places = [find_label(label, list(source.dtype.categories)) for label in labels]
        values = np.array(places, dtype=np.float64)
    else:
        values = numbers(pd.Series(labels, dtype="str"))
    return labels if np.isnan(values).any() else [labels[k] for k in np.argsort(values, kind="stable")]


def _is_integer(label: str) -> bool:
    return re.fullmatch(r"0|-?[1-9]\d{0,17}", label) is not None


def _typed_labels(labels: list[str], source: pd.Series, typed: bool) -> tuple[tuple[str, ...], LabelType]:
    """Return the classes and their type, such that each prints as the user wrote it."""
    values = source.dtype.categories if isinstance(source.dtype, pd.CategoricalDtype) else source
    held = pd.api.types.infer_dtype(values, skipna=True)
    if typed and held == "string":
        return tuple(labels), "text"
    if set(labels) == {"False", "True"}:
        return tuple(labels), "bool"
    if all(re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", label) for label in labels):
        floats = tuple(str(float(label)) for label in labels)
        if held in ("floating", "mixed-integer-float") or floats == tuple(labels):
            # One blank makes pandas hold whole numbers as floats, and save them so.
            whole = tuple(map(label_key, floats))
            if not (all(map(_is_integer, whole)) and len(Missing().among_labels(Cells.of(source).distinct))):
                return floats, "float"
            return whole, "int"
        if all(map(_is_integer, labels)):
            return tuple(labels), "int"
    return tuple(labels), "text"


def _class_target(
    base: Target, cells: pd.Series, source: pd.Series, options: Options, typed: bool
) -> tuple[Target, list[str]]:
    name = base.name
    counts, marks = _tally_labels(cells, stated_missing(options.missing, name))
    notes = []
    if not named(options.verbatim, [name]) and len(counts) <= 2 * limits.MAX_CLASSES:
        spellings = find_spellings(counts)
        base = replace(base, relabel=with_spellings(base.relabel, spellings))
        for text, label in spellings.items():
            counts[label] += counts.pop(text)
        notes += [spellings_note(name, list(spellings.items()))] * bool(spellings)
    _require_variety(name, list(counts))
    n_rows = sum(counts.values())
    if len(counts) > min(limits.MAX_CLASSES, max(_MAX_CODES, n_rows / 2)):
        raise InputError(
            f"The target '{name}' has {len(counts):,} distinct values in {counted(n_rows, 'row')}, "
            f"such as {quoted(counts, 3)}: too many for classes. Merge them with --relabel, make classes of "
            "an value with --cut, or choose another target."
        )
    labels = _in_order(list(counts), source)
    classes, label_type = _typed_labels(labels, source, typed)
    if unstated := [mark for mark in marks if mark not in base.missing]:
        notes.append(
            f"Read {quoted(unstated)} in '{name}' as missing. If that is a label, use "
            f"--missing '{name}=not:{unstated[0]}'."
        )
    if options.task is None and len(classes) > 2 and label_type in ("int", "float"):
        notes.append(
            f"'{name}' has {len(classes)} values, read as classes. If it is numeric, use --task regression; "
            "if they are grades, --task ordinal."
        )
    target = replace(base, classes=classes, label_type=label_type)
    return _with_positive(target, [counts[label] for label in labels], options), notes


def infer_target(
    name: str, cells: pd.Series, options: Options, typed: bool = False
) -> tuple[Target, list[str]]:
    """Settle the task and the classes, and say in sentences what was assumed.

    `typed` says that the cells came with types of their own, as a frame's do, so that the text `1` stays
    text. From a delimited file it is a number.
    """
    if options.task not in (None, *TASKS):
        raise InputError(f"task must be one of {quoted(TASKS)}; got {options.task!r}.")
    if options.cut is not None and options.task == "regression":
        raise InputError("cut makes classes, so it cannot go with task regression. Leave one out.")
    if cells.dtype.kind == "M":
        raise InputError(f"The target '{name}' is a date. Predict a duration, such as days since a start.")
    missing = stated_missing(options.missing, name)
    verbatim = bool(named(options.verbatim, [name]))
    base = Target(name, missing=missing.codes, relabel=read_relabel(options.relabel, name, cells, verbatim))
    recoded = relabelled(cells, base.relabel)
    labelled = options.cut is None and (options.task not in (None, "regression") or verbatim)
    read = None if labelled or are_typed(recoded) else Cells.of(recoded)
    if read is not None:
        read = read.in_own_notation(name, read.filled & ~read.among(missing.codes), strict=True)
    notation = Notation(clock=HOURS * (cells.dtype.kind == "m")) if read is None else read.notation
    numeric, strays = target_numbers(recoded, missing, notation), target_strays(recoded, missing, notation)
    numeric = numeric[~np.isnan(numeric)]
    inferred = "regression" if not labelled and _is_numeric(cells, numeric, strays) else "classification"
    if options.cut is not None or (options.task or inferred) == "regression":
        target, notes = _numeric_target(replace(base, notation=notation), numeric, strays, options)
        notes += [] if read is None else notation_notes(name, read, missing)
    else:
        target, notes = _class_target(base, recoded, cells, options, typed)
    if changes := [f"'{old}' as '{new}'" if new else f"'{old}' as missing" for old, new in base.relabel]:
        notes.insert(0, f"In '{name}', relabelled {', '.join(changes)}.")
    return target, notes
