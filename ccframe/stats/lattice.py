"""Alignments as lattice paths, and what follows from counting them: Eq. 8 to 14 of the supplement.

A path from (0, 0) to (m, n) aligns the pair (i, k) if it runs (i, k), (i + 1, k), (i + 1, k + 1).
Paths and alignments correspond one to one.
"""

from __future__ import annotations

import math
from itertools import combinations, product

import numpy as np

from ccframe.model import InputError
from ccframe.stats.coefficient import Matrix, symmetric, unit_pair

MAX_COVARIANCE_SIZE = 30
"""The largest m or n of `covariance_matrix`, whose cost grows as m⁴n⁴."""


def alignment_count(m: int, n: int, pairs: int | None = None) -> int:
    """How many alignments chains of these lengths have, or how many with that number of aligned pairs."""
    if min(m, n, pairs or 0) < 0:
        raise InputError("lengths and numbers of pairs cannot be negative")
    return math.comb(m + n, m) if pairs is None else math.comb(m, pairs) * math.comb(n, pairs)


def path_weights(m: int, n: int) -> np.ndarray:
    """C(u + v, u) p^u q^v for u <= m and v <= n, with p = m / (m + n) and q = 1 - p.

    The factors keep the counts in range, and cancel between whole paths. Pascal's rule loses fewer
    digits than log-gamma would, which the variance needs.
    """
    p, q = m / (m + n), n / (m + n)
    weights = np.zeros((m + 2, n + 2))  # behind a border of zeros
    weights[1, 1] = 1
    flat, stride = weights.ravel(), n + 1
    for step in range(1, m + n + 1):  # an antidiagonal is a slice of the flat array
        start, stop = (step + n + 3 + u * stride for u in (max(0, step - n), min(m, step) + 1))
        above, left = (flat[start - back : stop - back - n : stride] for back in (n + 2, 1))
        flat[start : stop - n : stride] = p * above + q * left
    return weights[1:, 1:]


def expectation_matrix(y: Matrix, m: int) -> np.ndarray:
    """E[Y^α], m by m: the mean of `recoded_matrix` over all alignments to a chain of m positions."""
    return _expectation(symmetric(y, "y"), _checked_length(m))


def alignment_mean(x: Matrix, y: Matrix) -> float:
    """The exact mean of r_c over all alignments. Without the variance, it has no limit on size."""
    shorter, longer = sorted(unit_pair(x, y), key=len)
    return float((shorter * _expectation(longer, len(shorter))).sum())


def covariance_matrix(y: Matrix, m: int) -> np.ndarray:
    """Var[Y^α] = E[Y^α ⊗ Y^α] - E[Y^α] ⊗ E[Y^α], m² by m², for small sizes.

    Entry [i·m + k, j·m + l] is the covariance of Y^α[i, j] and Y^α[k, l], as `numpy.kron` lays it out.
    """
    b, m = symmetric(y, "y"), _checked_length(m)
    n = len(b)
    if max(m, n) > MAX_COVARIANCE_SIZE:
        raise InputError(
            f"the covariance matrix is limited to sizes of {MAX_COVARIANCE_SIZE}, not {m} and {n}; "
            "alignment_moments gives the variance of r_c without it"
        )
    paths = path_weights(m, n)
    second = np.zeros((m,) * 4)
    for count in range(1, min(4, m, n) + 1):  # distinct positions among i, j, k and l
        rows, columns = (np.array(list(combinations(range(size), count))) for size in (m, n))
        # Each way for the four indices to fall on those positions, and what it multiplies in y.
        patterns = np.array([p for p in product(range(count), repeat=4) if len(set(p)) == count])
        i, k, j, l = columns[:, patterns].transpose(2, 0, 1)
        products = b[i, j] * b[k, l]
        # The chance that those rows are aligned to those columns is a product over the gaps between them.
        row_gaps, column_gaps = (
            np.diff(a, prepend=-1, append=end) - 1 for a, end in ((rows, m), (columns, n))
        )
        tables = [paths[:, gaps] for gaps in column_gaps.T]
        scale = (m * n / (m + n) ** 2) ** count / paths[m, n]
        for positions, gaps in zip(rows, row_gaps, strict=True):
            chances = math.prod(table[gap] for table, gap in zip(tables, gaps, strict=True))
            second[tuple(positions[patterns].T)] = scale * (chances @ products)
    mean = _expectation(b, m)
    return second.reshape(m * m, m * m) - np.kron(mean, mean)


def _checked_length(m: int) -> int:
    if m < 1:
        raise InputError(f"m is the length of the other chain, so at least 1, not {m}")
    return m


def _expectation(y: np.ndarray, m: int) -> np.ndarray:
    n = len(y)
    paths, corner = path_weights(m, n), m * n / (m + n) ** 2
    before = corner * paths[:m, :n]
    after = before[::-1, ::-1] / paths[m, n]
    upper = np.zeros((m, m))
    for separation in range(1, n):  # l - k, which with j - i decides the ways between two pairs
        k = np.flatnonzero(y.diagonal(separation))
        if k.size:
            between = np.r_[np.zeros(m), paths[: m - 1, separation - 1]]
            by_ij = np.lib.stride_tricks.sliding_window_view(between, m)[::-1]
            upper += by_ij * ((before[:, k] * y[k, k + separation]) @ after[:, k + separation].T)
    return upper + upper.T + np.diag((before * after) @ y.diagonal() / corner)
