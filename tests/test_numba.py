"""Vectors in kernels, against NumPy, and what foldwise takes from inside Numba."""

import pkgutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numba import TypingError, njit

from foldwise._numba import jit
from foldwise._numba.simd import cast, count_true, greater, greatest, lane, least, load, store, where


@njit
def exercise(x, out):
    a, b = load(x, 0, 8), load(x, 8, 8)
    store(out, 0, cast(a + b * 3, np.float64))
    store(out, 8, cast(where(a > b, a >> 1, 7), np.float64))
    store(out, 16, cast(greater(a, b), np.float64) / 2)
    return count_true(a < b), lane(least(a, 2), 1), lane(greatest(b, 1), 0)


@given(st.sampled_from([np.uint8, np.int32]).flatmap(lambda kind: arrays(kind, 16)))
def test_lanes_keep_their_type_and_its_sign(x):
    (a, b), out = x.reshape(2, 8), np.empty((3, 8))
    assert exercise(x, out) == ((a < b).sum(), a[1::2].min(), b.max())
    halved = a.view(f"u{a.itemsize}") >> 1
    np.testing.assert_array_equal(out, [a + b * 3, np.where(a > b, halved, 7), np.maximum(a, b) / 2])


def test_a_vector_past_the_end_is_caught_under_bounds_checks():
    with pytest.raises(IndexError):
        exercise(np.zeros(15, np.uint8), np.empty((3, 8)))


def test_editing_one_kernel_file_renews_its_folders_cache(tmp_path):
    (tmp_path / "caller.py").write_text("import kernel\ndef caller(): ...")
    stamps = []
    for name, text in [
        ("callee", "import kernel\ndef f(): 1"),
        ("other", "x = 1"),
        ("callee", "import kernel\ndef f(): 2"),
    ]:
        (tmp_path / f"{name}.py").write_text(text)
        stamps.append(jit._stamp.__wrapped__(tmp_path))
    assert stamps[0] == stamps[1] != stamps[2]


def changed(what):
    return f"Numba's private API has changed: {what}. Mend foldwise/_numba."


@pytest.mark.parametrize(
    "name",
    [
        "numba.cpython.unsafe.numbers:trailing_zeros",
        "numba.core.cgutils:do_boundscheck",
        "numba.core.cgutils:get_or_insert_function",
        "numba.core.cgutils:voidptr_t",
        "numba.core.base:BaseContext.make_array",
        "numba.core.base:BaseContext.enable_boundscheck",
        "numba.core.cpu:CPUTargetOptions._nrt",
        "numba.core.cpu:CPUTargetOptions.no_cfunc_wrapper",
        "numba.core.cpu:CPUTargetOptions.no_cpython_wrapper",
    ],
)
def test_numba_still_has_the_private_names(name):
    try:
        found = pkgutil.resolve_name(name)
    except ImportError, AttributeError:
        found = None
    assert found is not None, changed(f"{name} is gone")


def test_a_kernel_that_allocates_nothing_counts_no_references():
    def allocating(size):
        return np.zeros(size).sum()

    assert njit(allocating)(3) == 0
    with pytest.raises(TypingError):  # if not, Numba has stopped reading `_nrt`
        jit.kernel(allocates=False)(allocating)(3)


def test_compiling_is_announced_and_trailing_zeros_are_counted():
    calls = []
    with jit.on_compiling(lambda: calls.append(1)):
        assert njit(lambda word: jit.trailing_zeros(word))(np.uint64(40)) == 3, changed("trailing_zeros")
    assert calls, changed("the compile event")
