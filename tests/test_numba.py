"""Vectors in kernels, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numba import njit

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
