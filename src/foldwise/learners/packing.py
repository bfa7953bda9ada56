"""Stored values as JSON and numbered arrays, and back, with every field checked against its annotation."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from foldwise.stored import Stored, require

_MAX_DEPTH = 40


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
