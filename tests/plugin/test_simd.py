import numba
import numpy as np

from ccframe.plugin.simd import LANES, bits, exp, largest, load, shift, store, total, transpose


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
