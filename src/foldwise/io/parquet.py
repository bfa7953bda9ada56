"""A Parquet file, or a folder of them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
lazy from pyarrow import parquet

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.options import Options
from foldwise.io.layout import Source, batch_rows, check_width, checked_names

SUFFIXES = (".parquet", ".pq")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def _batches(path: Path) -> Iterator[pa.Table]:
    """Yield at least one batch."""
    with path.open("rb") as handle, parquet.ParquetFile(handle, buffer_size=2**16, pre_buffer=False) as file:
        schema = file.schema_arrow
        batches = file.iter_batches(batch_rows(len(schema)), use_threads=False)
        yield from map(pa.table, batches) if file.metadata.num_rows else [schema.empty_table()]


def _parts(folder: Path) -> list[Path]:
    """List a folder's files, with part 2 before part 10. Writers mark what is no data with `_` or `.`."""
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES]
    data = [p for p in paths if (folder / p).is_file() and not any(part[0] in "._" for part in p.parts)]
    return sorted(data, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _partition(part: Path) -> dict[str, str | None]:
    """Return the columns that a file has in the names of its folders, as in `year=2024/`."""
    pairs = (map(unquote, name.split("=", 1)) for name in part.parent.parts if "=" in name)
    return {name: None if value == _NULL_PARTITION else value for name, value in pairs}


def _folder_batches(folder: Path, source: Source) -> Iterator[pa.Table]:
    if not (parts := _parts(folder)):
        raise InputError(
            f"{source} is a folder with no Parquet file in it. Name the file that has the table."
        )
    schemas = []
    for part in parts:
        own = parquet.read_schema(folder / part).remove_metadata()
        added = [(name, pa.large_string()) for name in _partition(part) if name not in own.names]
        schemas.append(pa.schema([*own, *added]))
        if odd := set(schemas[0].names) ^ set(schemas[-1].names):
            raise InputError(
                f"In {source} only one of '{parts[0]}' and '{part}' has the column {quoted(sorted(odd))}. "
                "Keep the files of one table in a folder of their own."
            )
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    for part in parts:
        for batch in _batches(folder / part):
            named = {n: pa.repeat(value, len(batch)) for n, value in _partition(part).items()}
            yield pa.table(named | dict(zip(batch.column_names, batch.columns, strict=True)), schema=schema)


def read_parquet(path: Path, expected: Sequence[str], options: Options, source: Source) -> Iterator[pa.Table]:
    """Yield the rows in batches."""
    names = None
    for batch in _folder_batches(path, source) if path.is_dir() else _batches(path):
        if names is None:
            check_width(batch.num_columns, source)
            names = checked_names(batch.column_names, expected, source)
        yield batch.rename_columns(names)
