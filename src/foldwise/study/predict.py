"""`foldwise predict`: a file of any length in, and its rows with their predictions out."""

import json
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from foldwise.core.errors import FoldwiseWarning, check_whole, warn
from foldwise.core.formatting import quoted
from foldwise.core.options import Options
from foldwise.core.table import Table
from foldwise.core.threads import prefetched
from foldwise.io.atomic import check_replaceable, check_writable, replacing
from foldwise.io.formats import has_types
from foldwise.io.read import read_batches
from foldwise.io.write import MEASURED, VERBATIM, as_text, format_of, write_table
from foldwise.learners.model import DROP_HINT, Model
from foldwise.schema.names import match_names, unique_names
from foldwise.schema.text import cell_text
from foldwise.shapley.words import sentences, strongest, subjects

_ADDED_PARTS = re.compile(
    r"comments|drawings|charts|pivot|media|tables|worksheets/(?!sheet1\.xml|_rels|$)", re.I
)
_EXTRA = re.compile(r"low|high|in_set_.*|reason_\d+", re.S)
_PLAIN_FILLS = 2  # every workbook has these
_COMPARED_ROWS = 200
_OUTPUT_CELLS = 2_000_000


def _is_plain_workbook(path: Path) -> bool:
    """Say whether a workbook has one sheet, with no formula, comment, chart or coloured cell."""
    with zipfile.ZipFile(path) as archive:
        if any(map(_ADDED_PARTS.search, archive.namelist())):
            return False
        with archive.open("xl/worksheets/sheet1.xml") as sheet:
            if any(b"</f>" in chunk for chunk in iter(lambda: sheet.read(2**24), b"")):
                return False
        with archive.open("xl/styles.xml") as styles:
            return styles.read(2**24).count(b"<fill>") <= _PLAIN_FILLS


def _read(path: Path) -> dict[str, list[str]] | None:
    """Return the first cells of each column, or None if the file holds anything besides its table."""
    if format_of(path) == ".json":
        rows = json.loads(path.read_bytes())
        names = dict.fromkeys(name for row in rows for name in row.keys())  # noqa: SIM118  (it may be no dict)
        return {name: _texts([row.get(name) for row in rows[:_COMPARED_ROWS]]) for name in names}
    if format_of(path) == ".xlsx" and not _is_plain_workbook(path):
        return None
    with warnings.catch_warnings(record=True, action="always", category=FoldwiseWarning) as skipped:
        batches = read_batches(path, [], Options())
        first = next(batches)[0]
        deque(batches, maxlen=0)  # a title or a row of totals is reported at the end
    return None if any(warning.category is FoldwiseWarning for warning in skipped) else _cells(first)


def _texts(cells: list[object]) -> list[str]:
    return ["" if cell is None else cell_text(cell).removeprefix("'") for cell in cells]


def _cells(table: pa.Table) -> dict[str, list[str]]:
    columns = zip(_texts(table.column_names), table[:_COMPARED_ROWS].columns, strict=True)
    return {name: _texts(column.to_pylist()) for name, column in columns}


def _were_filled_in(old: dict[str, list[str]], new: dict[str, list[str]], given: list[str]) -> bool:
    """Say whether the rows are the same, but for cells that are blank in the input and filled in the file."""
    if any(len(old[name]) != len(new[name]) for name in given) or not any(
        old[n] == new[n] and any(new[n]) for n in given
    ):
        return False
    changes = [
        (a, b) for name in given for a, b in zip(old[name], new[name], strict=True) if bool(a) != bool(b)
    ]
    return bool(changes) and all(before for before, _ in changes)


def holds_only_predictions(path: Path, first: pa.Table) -> bool:
    """Say whether replacing a file would lose nothing but predictions. `first` starts the new output."""
    try:
        old = _read(path)
    except ValueError, TypeError, KeyError, AttributeError, RecursionError, zipfile.BadZipFile:
        return False
    if not old:
        return old is not None and path.read_bytes().strip() == b"[]"  # no rows, as JSON
    new, names = _cells(first), list(old)
    gained = set(filter(_EXTRA.fullmatch, list(new)[list(new).index("prediction") :])) - old.keys()
    return old.keys() | gained == new.keys() and not _were_filled_in(
        old, new, names[: names.index("prediction")]
    )


@dataclass(frozen=True)
class Extras:
    """How many `reasons` to give for each row, and the `level` of its interval or set, if any."""

    reasons: int | None = None
    level: float | None = None


def _reasons(model: Model, table: Table, cells: pa.Table, count: int) -> dict[str, pa.Array]:
    """Word each row's strongest reasons, with its cells as they were typed."""
    schema, reasons = model.schema, model.reasoner.explain(table)
    ranks, own_names = strongest(reasons, count), match_names(schema.inputs, cells.column_names)
    places = {source: j for j, source in enumerate(schema.sources.values())}
    named = []
    for name, j in places.items():
        typed = as_text(cells[own_names[name]]) if name in own_names else None
        named.append(subjects(name, typed, np.isnan(table.values[:, j]), schema.columns[j].kind == "text"))
    return {
        f"reason_{k}": sentences(reasons, model.target.task, named, own) for k, own in enumerate(ranks, 1)
    }


def _predictions(model: Model, table: Table, cells: pa.Table, extras: Extras) -> pa.Table:
    """Return the columns that are added to the input's, of the same types whether or not there are rows."""
    columns = (prediction := model.apply(table)).columns(model.target.task)
    if extras.level is not None:
        columns |= model.covering(table, prediction, extras.level)
    added = {n: pa.array(c, pa.string() if c.dtype == object else None) for n, c in columns.items()}
    if extras.reasons is not None:
        added |= _reasons(model, table, cells, check_whole("reasons", extras.reasons, 1))
    return pa.table(added)


def _ahead[T](batches: Iterator[T], options: Options) -> Iterator[T]:
    """Make the later batches on a thread. None runs while the first is checked against an earlier output."""
    return batches if options.jobs == 1 else chain(islice(batches, 2), prefetched(batches))


def predicted_batches(model: Model, data: str | Path, options: Options, extras: Extras) -> Iterator[pa.Table]:
    """Yield the file's columns as typed, then the predictions. Warnings cover the whole file.

    The last batch waits for the check of the whole, so a short file that is refused gives no output.
    """
    issues = model.issues(options)
    waiting: list[pa.Table] = []
    size = _OUTPUT_CELLS // (len(model.target.classes) + 1)
    batches = _ahead(read_batches(data, model.schema.inputs, options, size), options)
    for cells, table in _ahead(
        ((cells, model.schema.encode(frame, issues)) for cells, frame in batches), options
    ):
        added = _predictions(model, table, cells, extras)
        given = unique_names([*added.column_names, *cells.column_names])[added.num_columns :]
        yield from waiting
        waiting = [pa.table([*cells.columns, *added.columns], [*given, *added.column_names])]
    issues.require_columns(DROP_HINT)
    yield from waiting
    if renamed := {old: new for old, new in zip(cells.column_names, given, strict=True) if old != new}:
        warn(f"The input already has {quoted(renamed)}, which the output calls {quoted(renamed.values())}.")
    issues.warn()
    if extras.reasons:
        model.reasoner.warn()


def _uses(model: Model, names: Sequence[str], typed: bool) -> dict[str, str]:
    """Say which columns of text are known to be numbers, and which to be labels."""
    found, uses = match_names(model.schema.names, names), dict.fromkeys(names if typed else (), VERBATIM)
    for column in model.schema.columns:
        if column.name in found:
            uses[found[column.name]] = MEASURED if column.kind == "numeric" else VERBATIM
    return uses | {"prediction": VERBATIM}


def write_predictions(
    model: Model, data: str, out: Path, options: Options, inputs: Sequence[str], extras: Extras
) -> int:
    """Write the predictions for a file atomically, over none of the `inputs`. Return the number of rows."""
    format_of(out)
    batches, rows = predicted_batches(model, data, options, extras), 0
    first = next(batches)
    uses = _uses(model, first.column_names, has_types(Path(data)))

    def counting() -> Iterator[pa.Table]:
        nonlocal rows
        for batch in chain([first], batches):
            rows += len(batch)
            yield batch

    if out.is_char_device() or out.is_fifo():  # such as /dev/null, which holds nothing to keep whole
        write_table(counting(), out, out, uses)
        return rows
    check_replaceable(out, lambda path: holds_only_predictions(path, first), inputs)
    check_writable(out.parent)
    with replacing(out) as draft:
        write_table(counting(), draft, out, uses)
    return rows
