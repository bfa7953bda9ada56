"""Writing files so that a failure leaves the earlier ones whole, and nobody else's file is replaced."""

import glob
import os
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from foldwise.core.errors import FoldwiseError, InputError

_ABANDONED_SECONDS = 24 * 3600
_swapping = threading.Lock()


class WriteError(FoldwiseError, OSError):
    """An output that could not be written, as on a full disk."""


def check_writable(folder: Path) -> None:
    """Raise InputError unless a file can be made in `folder`, or in the part of its path that exists."""
    try:
        nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
        with tempfile.TemporaryFile(dir=nearest):
            pass
    except OSError as error:
        raise InputError(f"Cannot write in '{folder}': {error.strerror}. Choose another place.") from error


def check_replaceable(path: Path, is_ours: Callable[[Path], bool], inputs: Iterable[object] = ()) -> None:
    """Raise InputError if `path` is an input, or holds something that `is_ours` does not recognise.

    Of the `inputs`, only paths count.
    """
    if not os.path.exists(path):
        return
    paths = (given for given in inputs if isinstance(given, str | os.PathLike) and os.path.exists(given))
    if any(path.samefile(given) for given in paths):
        raise InputError(f"'{path}' is an input, and would be overwritten. Choose another place.")
    if not path.is_file() or (path.stat().st_size and not is_ours(path)):
        raise InputError(
            f"'{path}' exists, and is not an earlier output of this kind, or holds more than one. Move it, "
            "or choose another place."
        )


def first_bytes(path: Path, count: int) -> bytes:
    """Return the start of a file."""
    with path.open("rb") as file:
        return file.read(count)


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name[:60]}.{uuid.uuid4().hex[:8]}.partial")


def _sweep(path: Path) -> None:
    """Remove the drafts of `path` that a killed run left long ago."""
    for draft in path.parent.glob(f".{glob.escape(path.name[:60])}.{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            if time.time() - draft.stat().st_ctime > _ABANDONED_SECONDS:
                draft.unlink()


def _swap(drafts: Sequence[Path], paths: Sequence[Path], backups: Sequence[Path]) -> None:
    """Put the drafts in place. If one cannot be, put the earlier files back."""
    existed = [path.exists() for path in paths]
    for draft, path, backup, old in zip(drafts, paths, backups, existed, strict=True):
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if old:
            with suppress(OSError):  # some file systems have no modes, or no hard links
                shutil.copymode(path, draft)
                os.link(path, backup)
    try:
        for draft, path in zip(drafts, paths, strict=True):
            os.replace(draft, path)
    except BaseException:
        for draft, path, backup, old in zip(drafts, paths, backups, existed, strict=True):
            if not draft.exists() and backup.exists():
                os.replace(backup, path)
            elif not old:
                path.unlink(missing_ok=True)
        raise


@contextmanager
def replacing_all(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a draft beside each path. They take the paths' places only if the block ends without an error.

    Each file is whole at every moment. Only a kill during the final renames can mix old files with new.
    """
    places = [Path(os.path.realpath(path)) for path in paths]  # a link stays a link
    drafts, backups = ([_beside(place) for place in places] for _ in range(2))
    try:
        for place in places:
            place.parent.mkdir(parents=True, exist_ok=True)
            _sweep(place)
        yield drafts
        with _swapping:
            _swap(drafts, places, backups)
    except OSError as error:
        where = paths[0] if len(paths) == 1 else paths[0].parent
        reason = error.__cause__ if isinstance(error, WriteError) else error
        raise WriteError(
            f"Cannot write '{where}': {getattr(reason, 'strerror', None) or reason}. Nothing was replaced."
        ) from reason
    finally:
        for leftover in (*drafts, *backups):
            with suppress(OSError):
                leftover.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place only if the block ends without an error."""
    with replacing_all([path]) as [draft]:
        yield draft
