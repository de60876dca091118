import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import ccframe
from ccframe import InputError, stats
from tests.stats.reference import (
    EXAMPLE_ALIGNMENT,
    EXAMPLE_X,
    EXAMPLE_Y,
    all_alignments,
    matrices,
    plain_rc,
    random_symmetric,
)


def test_worked_example_has_the_corrected_value():
    assert ccframe.congruence(EXAMPLE_X, EXAMPLE_Y, EXAMPLE_ALIGNMENT) == pytest.approx(0.2272895, abs=1e-7)


def test_worked_example_has_the_printed_matrices():
    x, y = stats.aligned_matrices(EXAMPLE_X, EXAMPLE_Y, EXAMPLE_ALIGNMENT)
    assert np.array_equal(x, np.pad(EXAMPLE_X, 1))
    assert np.array_equal(y, np.insert(np.insert(EXAMPLE_Y, 2, 0, axis=0), 2, 0, axis=1))
    assert stats.recoded_matrix(EXAMPLE_Y, EXAMPLE_ALIGNMENT, 3).tolist() == [[0, 0, 7], [0, 0, 0], [7, 0, 0]]


@given(matrices(5), matrices(5), st.data())
def test_every_route_gives_the_same_coefficient(x, y, data):
    alignment = data.draw(st.sampled_from(list(all_alignments(len(x), len(y)))))
    expected = pytest.approx(plain_rc(x, y, alignment))
    assert ccframe.congruence(x, y, alignment) == expected
    assert ccframe.congruence(y, x, [(k, i) for i, k in alignment]) == expected
    assert ccframe.congruence(*stats.aligned_matrices(x, y, alignment)) == expected
    recoded = stats.recoded_matrix(y, alignment, len(x))
    assert np.trace(x @ recoded) / np.linalg.norm(x) / np.linalg.norm(y) == expected


@given(st.integers(0, 100), st.floats(-3, 3), st.floats(-3, 3))
def test_adding_constants_to_rectangular_matrices(seed, a, b):
    """Eq. 3 and 4."""
    x, y = np.random.default_rng(seed).normal(size=(2, 3, 5))
    norms = np.sqrt(np.prod([(m * m).sum() + 2 * c * m.sum() + c * c * m.size for m, c in ((x, a), (y, b))]))
    slope = np.linalg.norm(x) * np.linalg.norm(y) / norms
    offset = (b * x.sum() + a * y.sum() + a * b * x.size) / norms
    assert ccframe.congruence(x + a, y + b) == pytest.approx(slope * ccframe.congruence(x, y) + offset)


def test_scale_does_not_matter_even_where_squares_leave_the_range():
    x = random_symmetric(4)
    assert ccframe.congruence(x * 1e200, x * -1e-200, [(i, i) for i in range(4)]) == pytest.approx(-1)


def test_maps_arrays_and_sparse_matrices_mix():
    x = random_symmetric(12, signed=False)
    protein = ccframe.Map("p", "probabilities", scores=x)
    identity = ccframe.Alignment(np.c_[:12, :12])
    assert ccframe.congruence(protein, scipy.sparse.csr_array(protein.to_dense()), identity) == pytest.approx(
        1
    )
    assert ccframe.congruence(x > 0.5, (x > 0.5).astype(np.uint8).tolist()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("alignment", "cause"),
    [
        ([(0, 2), (1, 1), (2, 0)], "not increasing"),
        ([(0, 0), (0, 1)], "not increasing"),
        ([(0, 4)], "out of range"),
        ([(-1, 0)], "out of range"),
        ([(0.5, 1)], "whole numbers"),
        (None, "need an alignment"),
    ],
)
def test_bad_alignments(alignment, cause):
    with pytest.raises(InputError, match=cause):
        ccframe.congruence(EXAMPLE_X, EXAMPLE_Y, alignment)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: ccframe.congruence(x, y, [(0, 0)]),
        stats.alignment_mean,
        stats.alignment_moments,
        stats.sampled_moments,
        stats.permutation_moments,
    ],
)
def test_bad_matrices(function):
    for matrix, cause in [
        ([[0, 1], [2, 0]], "y is not symmetric"),
        ([[0, np.nan], [np.nan, 0]], "y holds NaN"),
        ([[np.inf]], "infinite"),
        (np.zeros((3, 3)), "y is all zero"),
        (ccframe.Map("empty", "weights", scores=np.zeros((3, 3))), "empty is all zero"),
        (np.ones((2, 3)), "not square"),
        ([1, 2], "not a matrix"),
        ([[1j]], "real numbers"),
        ("map.rr", "real numbers"),
    ]:
        with pytest.raises(InputError, match=cause):
            function(EXAMPLE_X, matrix)
