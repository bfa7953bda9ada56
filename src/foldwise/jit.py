"""The one way that foldwise compiles a kernel."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


@cache
def _stamp(folder: Path) -> str:
    """Return a checksum of all that a folder's kernels may call: one another, and `lanes`."""
    texts = [text for path in sorted(folder.glob("*.py")) if b"@kernel" in (text := path.read_bytes())]
    texts += [path.read_bytes() for path in Path(__file__).parent.glob("lanes.py")]
    return f"{zlib.crc32(b''.join(texts)):08x}"


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a serial kernel that releases the GIL. Use as `@kernel` or `@kernel(forceinline=True)`."""
    if function is None:
        return lambda function: kernel(function, **options)
    # Numba's cache watches only a kernel's own file, and is keyed by this name.
    function.__qualname__ += "_" + _stamp(Path(function.__code__.co_filename).parent)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    if options.get("forceinline"):  # only other kernels call it, and a wrapper is slow to compile
        options["no_cpython_wrapper"] = True
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        return njit(**options)(function)
