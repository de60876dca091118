import mpmath
import numpy as np
import pytest
import scipy.stats

from ccframe import InputError, OptionError, stats


def reference_log10(r, a):
    """The right tail by quadrature of the density of r, relative to its value at the lower limit."""
    with mpmath.workdps(30):
        r, a = mpmath.mpf(r), mpmath.mpf(a)
        rest = 1 - r * r
        scale = min(rest / (a * r), 1 / mpmath.sqrt(a))
        knots = [t for t in (r + scale * step for step in (0, 1, 4, 16, 64)) if t < 1]
        area = mpmath.quad(lambda t: ((1 - t * t) / rest) ** (a - 1), [*knots, 1])
        return float(mpmath.log10(area * rest ** (a - 1) / mpmath.beta(a, 0.5)))


@pytest.mark.parametrize("dof", [1, 2, 37, 900, 12_497_500])
def test_logarithm_is_accurate_at_any_depth(dof):
    rc = [1e-9, 0.005, 0.006, 0.1, 0.59, 0.6, 0.9, 1 - 1e-9]
    expected = [reference_log10(r, (dof + 1) / 2) for r in rc]
    np.testing.assert_allclose(stats.log10_pvalue(rc, dof), expected, rtol=1e-10)


def test_good_hits_underflow_only_without_the_logarithm():
    assert stats.pvalue(0.9, 2000) == 0
    assert -730 < stats.log10_pvalue(0.9, 2000) < -720


def test_tails():
    right = stats.pvalue(0.2, 50)
    assert isinstance(right, float)
    assert stats.pvalue(-0.2, 50) == pytest.approx(1 - right)
    assert stats.pvalue([0.2, -0.2], 50, tail="two") == pytest.approx([2 * right] * 2)
    assert stats.pvalue([-1, 0, 1, 1 + 1e-7], 50) == pytest.approx([1, 0.5, 0, 0])


def test_dense_form_is_pearsons_test_with_no_mean_to_estimate():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    pearson = scipy.stats.pearsonr(x, y)
    assert stats.pvalue(pearson.statistic, 29, tail="two", dense=True) == pytest.approx(pearson.pvalue)


def test_sparse_form_is_the_share_of_a_ball():
    points = np.random.default_rng(0).uniform(-1, 1, (200_000, 3))
    inside = points[np.linalg.norm(points, axis=1) < 1]
    assert stats.pvalue(0.4, 3) == pytest.approx(np.mean(inside[:, 0] > 0.4), rel=0.02)


def test_degrees_of_freedom():
    assert stats.sparse_dof([[0, -1, 0], [-1, 0, 2], [0, 2, 0]]) == 2
    assert stats.dense_dof(3, 4) == 12
    assert stats.dense_dof(10, zero_diagonals=6) == np.triu(np.ones((10, 10)), 6).sum()


@pytest.mark.parametrize(
    ("rc", "dof", "cause"), [(1.2, 5, "between -1 and 1"), (np.nan, 5, "NaN"), (0.5, 0, "degrees of freedom")]
)
def test_refusals(rc, dof, cause):
    with pytest.raises(InputError, match=cause):
        stats.pvalue(rc, dof)


def test_unknown_tail():
    with pytest.raises(OptionError, match="left"):
        stats.pvalue(0.5, 5, tail="left")
