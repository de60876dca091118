import os
import platform
import subprocess
import sys

import numba
import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features

from ccframe.plugin.simd import LANES, bits, dot, exp, largest, load, maximum, shift, store, total, transpose


@numba.njit
def exercise(values, out, flipped):
    first = load(values, 0)
    store(out, 0, exp(first))
    store(out, 1, shift(first, 3, -1.0))
    store(out, 2, shift(first, -2, 7.0))
    store(out, 3, (first * 2 + load(values, 1)) / 4 - 1)
    transpose(values, 0, 1, flipped, 0, 1)
    return total(first), largest(first), bits(first > 0)


def test_vectors_do_what_numpy_does():
    values = np.random.default_rng(0).uniform(-80, 80, (LANES, LANES)).astype(np.float32)
    out, flipped, first = np.zeros((4, LANES), np.float32), np.zeros_like(values), values[0]
    reductions = exercise(values, out, flipped)
    np.testing.assert_allclose(
        reductions, [first.sum(), first.max(), (first > 0) @ 2 ** np.arange(LANES)], 1e-5
    )
    expected = [np.exp(first), [-1] * 3 + [*first[:-3]], [*first[2:], 7, 7], (first * 2 + values[1]) / 4 - 1]
    np.testing.assert_allclose(out, expected, rtol=2e-4)
    np.testing.assert_array_equal(flipped, values.T)


@numba.njit
def products(unsigned, signed, out):
    store(out, 0, maximum(dot(load(unsigned, 0), load(signed, 0), load(out, 0)) - 3, -9000))


def test_products_of_bytes_are_numpys():
    random, out = np.random.default_rng(0), np.arange(LANES, dtype=np.int32)
    unsigned, signed = (random.integers(low, 128, (LANES, 4)).astype(np.int8) for low in (0, -128))
    unsigned[0], signed[0] = 127, 127
    expected = np.maximum(out + (unsigned.astype(int) * signed).sum(axis=1) - 3, -9000)
    products(unsigned.view(np.int32), signed.view(np.int32), out)
    assert out.tolist() == expected.tolist()


@pytest.mark.parametrize("features", ["+avx2", ""])
def test_other_processors_give_the_same_products(features):
    if features and not (platform.machine() == "x86_64" and get_host_cpu_features()["avx2"]):
        pytest.skip("this processor has no AVX2")
    code = f"import runpy; runpy.run_path({__file__!r})['test_products_of_bytes_are_numpys']()"
    chosen = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", code], env=os.environ | chosen, check=True)
