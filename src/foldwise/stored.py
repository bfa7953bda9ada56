"""The base of everything that can go into a model file."""

from typing import Any, ClassVar

import numpy as np


class Stored:
    """A frozen dataclass whose fields are JSON scalars, arrays, tuples, dicts or other `Stored` values.

    The tag and the field names are the file format: once released, they change only with a migration.
    A module that defines one does not import scikit-learn at its top, or `predict` would start slowly.
    """

    types: ClassVar[dict[str, type[Stored]]] = {}
    tag: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, tag: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if tag is not None:
            cls.tag = tag
            Stored.types[tag] = cls

    def check(self) -> None:
        """Raise ValueError unless the fields fit together. Called on loading, before any kernel runs."""


def require(condition: object, problem: str) -> None:
    """Raise ValueError with `problem` unless `condition` holds."""
    if not condition:
        raise ValueError(problem)


def require_array(
    array: object, dtype: type, shape: tuple[int | None, ...], within: tuple[int, int] | None = None
) -> None:
    """Check an array's type and shape (None is any length), and that it lies in `[low, high)`."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype or array.ndim != len(shape):
        raise ValueError("an array has the wrong type")
    sizes = zip(shape, array.shape, strict=True)
    require(all(wanted in (None, found) for wanted, found in sizes), "an array has the wrong shape")
    if within is not None and array.size:
        require(within[0] <= array.min() and array.max() < within[1], "an index is out of range")
