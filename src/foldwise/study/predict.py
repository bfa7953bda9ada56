"""`foldwise predict`: a file of any length in, and its rows with their predictions out."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa

from foldwise.core.errors import warn
from foldwise.core.formatting import quoted
from foldwise.core.options import Options
from foldwise.core.table import Table
from foldwise.io.atomic import check_replaceable, check_writable, replacing
from foldwise.io.formats import has_types
from foldwise.io.read import read_batches
from foldwise.io.write import MEASURED, VERBATIM, format_of, write_table
from foldwise.learners.model import DROP_HINT, Model
from foldwise.schema.names import match_names, unique_names
from foldwise.study.overwrite import holds_only_predictions

_OUTPUT_CELLS = 2_000_000


def _predictions(model: Model, table: Table) -> pa.Table:
    """Return the columns that are added to the input's, of the same types whether or not there are rows."""
    columns = model.apply(table).columns(model.target.task)
    return pa.table({n: pa.array(c, pa.string() if c.dtype == object else None) for n, c in columns.items()})


def predicted_batches(model: Model, data: str | Path, options: Options) -> Iterator[pa.Table]:
    """Yield the file's columns as typed, then the predictions. Warnings cover the whole file.

    The last batch waits for the check of the whole, so a short file that is refused gives no output.
    """
    issues = model.issues(options)
    waiting: list[pa.Table] = []
    size = _OUTPUT_CELLS // (len(model.target.classes) + 1)
    for cells, frame in read_batches(data, model.schema.inputs, options, size):
        added = _predictions(model, model.schema.encode(frame, issues))
        given = unique_names([*added.column_names, *cells.column_names])[added.num_columns :]
        yield from waiting
        waiting = [pa.table([*cells.columns, *added.columns], [*given, *added.column_names])]
    issues.require_columns(DROP_HINT)
    yield from waiting
    if renamed := {old: new for old, new in zip(cells.column_names, given, strict=True) if old != new}:
        warn(f"The input already has {quoted(renamed)}, which the output calls {quoted(renamed.values())}.")
    issues.warn()


def _uses(model: Model, names: Sequence[str], typed: bool) -> dict[str, str]:
    """Say which columns of text are known to be numbers, and which to be labels."""
    found, uses = match_names(model.schema.names, names), dict.fromkeys(names if typed else (), VERBATIM)
    for column in model.schema.columns:
        if column.name in found:
            uses[found[column.name]] = MEASURED if column.kind == "numeric" else VERBATIM
    return uses | {"prediction": VERBATIM}


def write_predictions(model: Model, data: str, out: Path, options: Options, inputs: Sequence[str]) -> int:
    """Write the predictions for a file atomically, over none of the `inputs`. Return the number of rows."""
    format_of(out)
    batches, rows = predicted_batches(model, data, options), 0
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
