"""Choose the reader for a path: by its ending, or as a folder, an archive or standard input."""

import lzma
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

import pyarrow as pa

from foldwise import limits
from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.options import Options
from foldwise.io import parquet, statistical
from foldwise.io.delimited import read_delimited
from foldwise.io.layout import Source
from foldwise.io.workbook import read_workbook

STANDARD_INPUT = "-"
_DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
_READERS: dict[str, Callable[[Path, Sequence[str], Options, Source], Iterator[pa.Table]]] = {
    **dict.fromkeys(parquet.SUFFIXES, parquet.read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    **dict.fromkeys(statistical.FORMATS, statistical.read_statistical),
}


def has_types(path: Path) -> bool:
    """Say whether a file's format tells numbers from text."""
    return path.suffix.lower() in _READERS or path.is_dir()


def _only_table(archive: zipfile.ZipFile, source: Source) -> zipfile.ZipInfo:
    """Return the member that holds the table. A read-me, or what macOS adds, may lie beside it."""
    members = {PurePosixPath(member.filename): member for member in archive.infolist() if not member.is_dir()}
    shown = [path for path in members if not (path.name.startswith(".") or "__MACOSX" in path.parts)]
    tables = [path for path in shown if path.suffix.lower() in (".csv", ".tsv", *_READERS)] or shown
    if len(tables) != 1:
        held = f"several files: {quoted(tables, 4)}" if tables else "no file"
        raise InputError(f"{source} holds {held}. Unpack it, and name the one that has the table.")
    member = members[tables[0]]
    limits.check_limit(
        str(source), member.file_size, limits.MAX_ARCHIVE_BYTES, "bytes unpacked", "Unpack it."
    )
    return member


def _read_copy(
    file: IO[bytes], suffix: str, expected: Sequence[str], options: Options, source: Source
) -> Iterator[pa.Table]:
    with TemporaryDirectory() as folder:
        with (path := Path(folder, f"table{suffix}")).open("wb") as copy:
            shutil.copyfileobj(file, copy)
        yield from _READERS.get(suffix, read_delimited)(path, expected, options, source)


def _read_archive(
    path: Path, expected: Sequence[str], options: Options, source: Source
) -> Iterator[pa.Table]:
    with zipfile.ZipFile(path) as archive:
        member = _only_table(archive, source)
        try:
            file = archive.open(member)
        except RuntimeError:
            raise InputError(f"{source} has a password, or an unusual compression. Unpack it.") from None
        with file:
            yield from _read_copy(
                file, PurePosixPath(member.filename).suffix.lower(), expected, options, source
            )


def source_of(path: str | Path) -> Source:
    """Start the record of a file that is about to be read."""
    return Source("standard input" if str(path) == STANDARD_INPUT else f"'{path}'")


def read_tables(path: Path, expected: Sequence[str], options: Options, source: Source) -> Iterator[pa.Table]:
    """Yield a file's cases in batches, with the file's own types."""
    try:
        if str(path) == STANDARD_INPUT:
            yield from _read_copy(sys.stdin.buffer, "", expected, options, source)
        elif path.is_dir():
            yield from parquet.read_parquet(path, expected, options, source)
        elif path.suffix.lower() == ".zip":
            yield from _read_archive(path, expected, options, source)
        else:
            yield from _READERS.get(path.suffix.lower(), read_delimited)(path, expected, options, source)
    except _DAMAGE as error:
        raise InputError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from error
