import math
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccframe import InputError, OptionError, stats
from ccframe.stats import exact
from tests.stats.reference import (
    EXAMPLE_ALIGNMENT,
    EXAMPLE_X,
    EXAMPLE_Y,
    all_alignments,
    all_scores,
    matrices,
    plain_rc,
    random_symmetric,
)


def close_to(mean, variance):
    return pytest.approx((mean, variance), rel=1e-10, abs=1e-15)


def pair(moments):
    return moments.mean, moments.variance


def test_worked_example():
    assert stats.alignment_count(3, 4) == 35
    moments = stats.alignment_moments(EXAMPLE_X, EXAMPLE_Y)
    assert pair(moments) == pytest.approx((0.18693402, 0.04830742), abs=1e-8)
    z = stats.alignment_z(EXAMPLE_X, EXAMPLE_Y, EXAMPLE_ALIGNMENT)
    assert z == pytest.approx((0.2272895 - 0.18693402) / 0.04830742**0.5, rel=1e-5)


def test_counts():
    sizes = [len(alignment) for alignment in all_alignments(4, 6)]
    assert stats.alignment_count(4, 6) == len(sizes)
    assert [stats.alignment_count(4, 6, k) for k in range(6)] == [sizes.count(k) for k in range(6)]


@given(matrices(6), matrices(7))
def test_exact_moments_are_those_of_enumeration(x, y):
    scores = all_scores(x, y)
    assert pair(stats.alignment_moments(x, y)) == close_to(scores.mean(), scores.var())
    assert stats.alignment_mean(x, y) == pytest.approx(scores.mean())


@given(matrices(5), st.integers(1, 5))
def test_expectation_and_covariance_matrices_are_those_of_enumeration(y, m):
    recoded = [stats.recoded_matrix(y, alignment, m) for alignment in all_alignments(m, len(y))]
    mean = np.mean(recoded, axis=0)
    np.testing.assert_allclose(stats.expectation_matrix(y, m), mean, atol=1e-13)
    covariance = np.mean([np.kron(one, one) for one in recoded], axis=0) - np.kron(mean, mean)
    np.testing.assert_allclose(stats.covariance_matrix(y, m), covariance, atol=1e-13)


@pytest.mark.parametrize("density", [1, 0.15])
def test_recurrence_agrees_with_the_papers_quartic_route_over_two_blocks_of_lanes(density):
    x, y = random_symmetric(12, density=density), random_symmetric(21, density=density)
    variance = (np.kron(x, x) * stats.covariance_matrix(y, 12)).sum() / (x * x).sum() / (y * y).sum()
    assert stats.alignment_moments(x, y).variance == pytest.approx(variance, rel=1e-10)


def counted_moments(x, y):
    """For a few contacts: count, in whole numbers, the alignments that hold each one or two pairs of them."""
    m, n = len(x), len(y)
    items = [
        ({(i, k), (j, l)}, (1 if i == j else 2) * x[i, j] * y[k, l])
        for i, j in np.argwhere(np.triu(x)).tolist()
        for k, l in np.argwhere(np.triu(y)).tolist()
        if (i == j) == (k == l)
    ]

    def share(cells):
        gaps = np.diff([(-1, -1), *sorted(cells), (m, n)], axis=0) - 1
        ways = 0 if gaps.min() < 0 else math.prod(math.comb(u + v, u) for u, v in gaps.tolist())
        return float(Fraction(ways, math.comb(m + n, m)))

    mean = sum(share(cells) * weight for cells, weight in items)
    square = sum(share(a | b) * v * w for a, v in items for b, w in items)
    norm = np.linalg.norm(x) * np.linalg.norm(y)
    return mean / norm, (square - mean**2) / norm**2


def with_contacts(size, contacts):
    matrix = np.zeros((size, size))
    for value, (i, j) in enumerate(contacts, 1):
        matrix[i, j] = matrix[j, i] = (-1) ** value * value
    return matrix


@pytest.mark.parametrize(("m", "n"), [(170, 170), (200, 131), (40, 300), (3, 500)])
def test_the_band_keeps_nine_digits_at_real_sizes(m, n):
    shape = np.array(
        [(0.02, 0.6), (0.3, 0.99), (0.3, 0.6), (0.45, 0.5), (0.48, 0.48), (0.7, 0.9), (0.9, 0.9)]
    )
    x, y = (with_contacts(size, (shape * size).astype(int)) for size in (m, n))
    assert pair(stats.alignment_moments(x, y)) == pytest.approx(counted_moments(x, y), rel=1e-9, abs=0)


def test_the_band_widens_when_only_rare_alignments_score(monkeypatch):
    x, y = with_contacts(80, [(0, 5), (2, 9)]), with_contacts(90, [(80, 89), (78, 84)])
    assert 0 < stats.alignment_moments(x, y).variance < 1e-25
    assert pair(stats.alignment_moments(x, y)) == pytest.approx(counted_moments(x, y), rel=1e-9, abs=0)
    monkeypatch.setattr(exact, "_MAX_BYTES", 1e6)
    with pytest.raises(InputError, match="sampled"):
        stats.alignment_moments(x, y)


def test_dense_maps_against_the_law_of_the_alignments_size():
    """With all entries 1, r_c is the squared number of pairs over mn."""
    m, n = 150, 190
    shares = np.array([math.comb(m, k) * math.comb(n, k) / math.comb(m + n, m) for k in range(m + 1)])
    scores = np.arange(m + 1) ** 2 / (m * n)
    mean = shares @ scores
    expected = close_to(mean, shares @ (scores - mean) ** 2)
    assert pair(stats.alignment_moments(np.ones((m, m)), np.ones((n, n)))) == expected


@pytest.mark.parametrize(("m", "n", "density"), [(1, 3, 1), (4, 5, 1), (70, 45, 0.1)])
def test_samples_estimate_the_exact_moments(m, n, density):
    x, y = (random_symmetric(size, density=density, signed=False) for size in (m, n))
    truth, sampled = stats.alignment_moments(x, y), stats.sampled_moments(x, y, samples=40_000)
    assert sampled.mean == pytest.approx(truth.mean, abs=4 * truth.sd / 200)
    assert sampled.sd == pytest.approx(truth.sd, rel=0.02)


def test_the_seed_decides_the_sample():
    first, again, other = (stats.sampled_moments(EXAMPLE_X, EXAMPLE_Y, 100, seed) for seed in (1, 1, 2))
    assert first == again
    assert first.mean != other.mean


@given(matrices(5), matrices(5), st.integers(0, 1))
def test_permutation_moments_are_those_of_enumeration(x, y, spare):
    size = max(len(x), len(y)) + spare
    a, b = (np.pad(matrix, (0, size - len(matrix))) for matrix in (x, y))
    scores = np.array([plain_rc(a, b, list(enumerate(order))) for order in permutations(range(size))])
    assert pair(stats.permutation_moments(x, y, size)) == close_to(scores.mean(), scores.var())


def test_permutations_pad_to_the_sum_of_the_lengths():
    moments = stats.permutation_moments(EXAMPLE_X, EXAMPLE_Y)
    padded = stats.permutation_moments(np.pad(EXAMPLE_X, (0, 4)), np.pad(EXAMPLE_Y, (0, 3)), size=7)
    assert pair(moments) == close_to(*pair(padded))


def test_zero_variance_gives_no_z():
    for moments in (
        stats.alignment_moments(np.eye(3), EXAMPLE_Y),
        stats.sampled_moments(np.eye(3), EXAMPLE_Y),
        stats.permutation_moments(np.full((7, 7), 0.1), random_symmetric(7), size=7),
    ):
        assert moments.variance == 0
        assert math.isnan(moments.z(0.5))


def test_limits():
    with pytest.raises(InputError, match=r"1,001 by 1,000 .* sampled"):
        stats.alignment_moments(np.eye(1001), np.eye(1000))
    with pytest.raises(InputError, match="alignment_moments"):
        stats.covariance_matrix(EXAMPLE_Y, 31)
    with pytest.raises(OptionError, match="samples"):
        stats.sampled_moments(EXAMPLE_X, EXAMPLE_Y, samples=1)
    with pytest.raises(OptionError, match="size"):
        stats.permutation_moments(EXAMPLE_X, EXAMPLE_Y, size=3)
