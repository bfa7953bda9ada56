"""The model file: a zip of JSON and arrays, with no pickle. `docs/model-format.md` describes it."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from foldwise import limits
from foldwise.core.errors import InputError
from foldwise.io.atomic import check_replaceable, check_writable, first_bytes, replacing
from foldwise.learners.catalogue import catalogue
from foldwise.stored import Stored, require
from foldwise.version import __version__

_MAX_DEPTH = 40
FORMAT = 1
_MAIN, _CHECKSUMS = "model.json", "checksums.json"
_FIRST_NAME = 30  # where the name of a zip's first member starts


def pack(item: Any, arrays: list[np.ndarray]) -> Any:
    """Return `item` as strict JSON. `arrays` gathers the arrays."""
    if isinstance(item, Stored):
        item_type: Any = type(item)
        packed = {name: pack(getattr(item, name), arrays) for name in _annotations(item_type)}
        return {"type": item.tag, "fields": packed}
    if isinstance(item, np.ndarray):
        arrays.append(item)
        return {"array": len(arrays) - 1}
    if isinstance(item, Mapping):
        return {"dict": {key: pack(entry, arrays) for key, entry in item.items()}}
    if isinstance(item, tuple | list):
        return [pack(entry, arrays) for entry in item]
    item = item.item() if isinstance(item, np.generic) else item
    return {"float": str(item)} if isinstance(item, float) and not math.isfinite(item) else item


def unpack(item: Any, fetch: Callable[[int], np.ndarray], depth: int = 0) -> Any:
    """Undo `pack`, building only `Stored` types. Raise ValueError if a part does not fit."""
    require(depth < _MAX_DEPTH, "its parts are nested too deeply")
    match item:
        case list():
            return tuple(unpack(entry, fetch, depth + 1) for entry in item)
        case {"array": int(number)}:
            return fetch(number)
        case {"float": "inf" | "-inf" | "nan" as spelled}:
            return float(spelled)
        case {"dict": dict(entries)}:
            return {key: unpack(entry, fetch, depth + 1) for key, entry in entries.items()}
        case {"type": str(tag), "fields": dict(entries)}:
            return _build(tag, {key: unpack(entry, fetch, depth + 1) for key, entry in entries.items()})
        case dict():
            raise ValueError("it has a part of no known form")
    return item


@cache
def _annotations(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind) if field.init}


def _build(tag: str, values: dict[str, Any]) -> Stored:
    require(tag in Stored.types, f"it has a part of the unknown type '{tag[:40]}'")
    kind: Any = Stored.types[tag]
    for name, value in values.items():
        known = name in _annotations(kind) and _conforms(value, _annotations(kind)[name])
        require(known, f"field '{name[:40]}' of '{tag}' is unknown or has the wrong type")
    built = kind(**values)
    built.check()
    return built


def _conforms(value: Any, hint: Any) -> bool:
    """Say whether an unpacked value is of the annotated type."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return True
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str | int) and value in arguments
    if origin is tuple and isinstance(value, tuple):
        hints = arguments[:1] * len(value) if arguments[-1] is Ellipsis else arguments
        return len(hints) == len(value) and all(map(_conforms, value, hints, strict=True))
    if origin in (dict, Mapping) and isinstance(value, dict):
        return all(_conforms(key, arguments[0]) and _conforms(value[key], arguments[1]) for key in value)
    if isinstance(value, int) and hint in (int, float):
        return -(2**63) <= value < 2**63
    return isinstance(value, origin or hint)


def is_model_file(path: Path) -> bool:
    """Say whether a file starts as `write` starts one."""
    start = first_bytes(path, _FIRST_NAME + len(_MAIN))
    return start.startswith(b"PK") and start[_FIRST_NAME:] == _MAIN.encode()


def _checksum(content: bytes) -> dict[str, Any]:
    return {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}


def _check_sizes(subject: str, sizes: dict[str, int], way_out: str) -> None:
    text = sizes.get(_MAIN, 0) + sizes.get(_CHECKSUMS, 0)
    limits.check_limit(subject, text, limits.MAX_MODEL_JSON_BYTES, "bytes of JSON", way_out)
    limits.check_limit(subject, sum(sizes.values()), limits.MAX_MODEL_BYTES, "bytes unpacked", way_out)


def write(model: Stored, path: Path, holds_rows: bool) -> None:
    """Write a model atomically, over nothing but an earlier model. Equal models give equal bytes."""
    check_writable(path.parent)
    check_replaceable(path, is_model_file)
    arrays: list[np.ndarray] = []
    packed = pack(model, arrays)
    main = {"format": FORMAT, "foldwise": __version__, "holds_training_rows": holds_rows, "model": packed}
    checksums = {}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:

        def add(name: str, content: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
            checksums[name] = _checksum(content)

        add(_MAIN, json.dumps(main).encode())
        for number, array in enumerate(arrays):
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            add(f"{number}.npy", buffer.getvalue())
        add(_CHECKSUMS, json.dumps(checksums).encode())
        sizes = {name: checksum["bytes"] for name, checksum in checksums.items()}
        _check_sizes("The model", sizes, "Choose a smaller learner with --select.")


def read(path: Path, try_out: Callable[[Any], None]) -> Any:
    """Read what `write` wrote. Each part is checked before `try_out` runs the whole."""
    catalogue()  # importing the learners registers their stored types
    try:
        with zipfile.ZipFile(path) as archive:
            model = _read_archive(archive, f"'{path}'")
        try_out(model)
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot load '{path}': {error.strerror}. Give a model.foldwise file.") from error
    except Exception as error:  # a damaged file can fail in any way, at any depth
        reason = str(error) or type(error).__name__
        raise InputError(f"Cannot load '{path}': it is damaged, or is not a model ({reason}).") from error
    return model


def _read_archive(archive: zipfile.ZipFile, subject: str) -> Any:
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    _check_sizes(subject, sizes, "foldwise writes no such model.")
    require(_MAIN in sizes, f"it has no {_MAIN}")
    methods = {member.compress_type for member in archive.infolist()}
    require(methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}, "it is packed by another method")

    def content(name: str) -> bytes:
        with archive.open(name) as member:
            return member.read(sizes[name])  # never more than was declared

    main = json.loads(text := content(_MAIN))
    _check_format(main["format"], subject)
    checksums = json.loads(content(_CHECKSUMS))
    declared = {name: checksum["bytes"] for name, checksum in checksums.items()}
    require(declared | {_CHECKSUMS: sizes[_CHECKSUMS]} == sizes, "its parts do not match their checksums")

    def verified(name: str, found: bytes) -> bytes:
        require(checksums.pop(name, None) == _checksum(found), f"{name} does not match its checksum")
        return found

    verified(_MAIN, text)
    return unpack(main["model"], lambda number: _array(verified(f"{number}.npy", content(f"{number}.npy"))))


def _check_format(number: Any, subject: str) -> None:
    require(type(number) is int and number >= 1, "it has no format number")
    if number > FORMAT:
        raise InputError(
            f"{subject} has model format {number}, from a newer foldwise. This one, {__version__}, reads "
            f"formats up to {FORMAT}. Upgrade foldwise."
        )


def _array(content: bytes) -> np.ndarray:
    """Read an array of numbers or text. Unlike `np.load`, this allocates no more than the file holds."""
    buffer = io.BytesIO(content)
    require(np.lib.format.read_magic(buffer) == (1, 0), "an array has an unknown header")
    shape, column_major, dtype = np.lib.format.read_array_header_1_0(buffer)
    require(dtype.kind in "biufU", "an array has the wrong type")
    require(math.prod(max(length, 1) for length in shape) < 2**32, "an array has the wrong shape")
    flat = np.frombuffer(content, np.uint8 if dtype.kind == "b" else dtype, offset=buffer.tell())
    return flat.astype(dtype.newbyteorder("=")).reshape(shape, order="F" if column_major else "C")
