"""The one way that foldwise compiles a kernel, and what else it takes from inside Numba."""

import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core import event
from numba.cpython.unsafe import numbers

trailing_zeros: Any = numbers.trailing_zeros  # one instruction, which Numba has no public name for


@cache
def _stamp(folder: Path) -> str:
    """Return a checksum of all that a folder's kernels may call: one another, and `simd`."""
    texts = [text for path in sorted(folder.glob("*.py")) if b"import kernel" in (text := path.read_bytes())]
    texts += [path.read_bytes() for path in Path(__file__).parent.glob("simd.py")]
    return f"{zlib.crc32(b''.join(texts)):08x}"


def kernel(
    function: Callable[..., Any] | None = None, allocates: bool = True, internal: bool = False, **options: Any
) -> Any:
    """Compile a serial kernel that releases the GIL. Use as `@kernel` or `@kernel(allocates=False)`.

    One that `allocates` no array needs no reference counts, which are slow. An `internal` or inlined one is
    called by other kernels alone, so it needs no wrapper, which is slow to compile.
    """
    if function is None:
        return lambda function: kernel(function, allocates, internal, **options)
    # Numba's cache watches only a kernel's own file, and is keyed by this name.
    function.__qualname__ += "_" + _stamp(Path(function.__code__.co_filename).parent)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options |= {"no_cpython_wrapper": internal or "forceinline" in options} | (
        {} if allocates else {"_nrt": False}
    )
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        return njit(**options)(function)


def on_compiling(callback: Callable[[], object]) -> AbstractContextManager[Any]:
    """Call `callback` whenever Numba starts to compile inside the block."""
    methods = {"on_start": lambda *_: callback(), "on_end": lambda *_: None}
    return event.install_listener("numba:compile", type("Listener", (event.Listener,), methods)())


def csr_arrays(matrix: Any, index: type = np.int64, value: type = np.float64) -> tuple[np.ndarray, ...]:
    """Return a sparse matrix's row starts, column numbers and values, in the types that a kernel takes."""
    rows = matrix.tocsr()
    return rows.indptr.astype(np.int64), rows.indices.astype(index), rows.data.astype(value)
