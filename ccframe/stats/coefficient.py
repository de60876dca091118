"""The congruence coefficient of two matrices, and the checks that every statistic makes on them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ccframe.model import Alignment, InputError, Map

Matrix = Map | ArrayLike
"""A map, which is read in its default representation, or an array, which is taken as it is."""

_ASYMMETRY = 1e-6  # of the largest entry: what rounding in single precision can leave


def congruence(x: Matrix, y: Matrix, alignment: ArrayLike | None = None) -> float:
    """The congruence coefficient r_c, from -1 to 1.

    With an alignment, of 0-based (i, k) pairs, the matrices are symmetric and of any sizes, and the norms
    cover them whole. Without one they have the same shape, which may be rectangular.
    """
    if alignment is None:
        a, b = _unit(_finite(x, "x"), _name(x, "x")), _unit(_finite(y, "y"), _name(y, "y"))
        if a.shape != b.shape:
            raise InputError(f"matrices of different shapes, {a.shape} and {b.shape}, need an alignment")
    else:
        a, b = unit_pair(x, y)
        i, k = _positions(alignment, len(a), len(b))
        a, b = a[np.ix_(i, i)], b[np.ix_(k, k)]
    return float(np.clip((a * b).sum(), -1, 1))


def aligned_matrices(x: Matrix, y: Matrix, alignment: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Both matrices with a zero row and column for each gap, so that their plain r_c is the alignment's.

    Between two aligned pairs, the unaligned positions of x come before those of y.
    """
    a, b = symmetric(x, "x"), symmetric(y, "y")
    m, n = len(a), len(b)
    i, k = _positions(alignment, m, n)
    # A position moves on by the other chain's unaligned positions that precede it.
    gaps_in_x, gaps_in_y = k - np.arange(len(k)), i - np.arange(len(i))
    columns_x = np.arange(m) + np.r_[0, gaps_in_x][np.searchsorted(i, np.arange(m), side="right")]
    columns_y = np.arange(n) + np.r_[gaps_in_y, m - len(i)][np.searchsorted(k, np.arange(n))]
    padded_x, padded_y = np.zeros((2, m + n - len(i), m + n - len(i)))
    padded_x[np.ix_(columns_x, columns_x)] = a
    padded_y[np.ix_(columns_y, columns_y)] = b
    return padded_x, padded_y


def recoded_matrix(y: Matrix, alignment: ArrayLike, m: int) -> np.ndarray:
    """Y^α: the entries of y at the positions of an m by m matrix that they are aligned to, else zero."""
    b = symmetric(y, "y")
    i, k = _positions(alignment, m, len(b))
    recoded = np.zeros((m, m))
    recoded[np.ix_(i, i)] = b[np.ix_(k, k)]
    return recoded


def symmetric(matrix: Matrix, argument: str) -> np.ndarray:
    """A checked, exactly symmetric float64 copy."""
    array, name = _finite(matrix, argument), _name(matrix, argument)
    if array.shape[0] != array.shape[1]:
        raise InputError(f"{name} is not square, so not symmetric: its shape is {array.shape}")
    half = array / 2
    difference = np.abs(half - half.T)
    if difference.max() > _ASYMMETRY * np.abs(half).max():
        i, j = np.unravel_index(difference.argmax(), array.shape)
        raise InputError(
            f"{name} is not symmetric: [{i}, {j}] is {array[i, j]:g}, but [{j}, {i}] is {array[j, i]:g}"
        )
    return half + half.T


def unit_pair(x: Matrix, y: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Two symmetric matrices scaled to norm 1, so that r_c is tr(X Y^α)."""
    return _unit(symmetric(x, "x"), _name(x, "x")), _unit(symmetric(y, "y"), _name(y, "y"))


def length(matrix: Matrix, argument: str) -> int:
    """The number of rows, without the cost of the other checks."""
    return len(matrix if isinstance(matrix, Map) else _finite(matrix, argument))


def _name(matrix: Matrix, argument: str) -> str:
    return matrix.id if isinstance(matrix, Map) else argument


def _finite(matrix: Any, argument: str) -> np.ndarray:
    name = _name(matrix, argument)
    if isinstance(matrix, Map):
        matrix = matrix.to_dense()
    elif hasattr(matrix, "toarray"):  # SciPy's sparse matrices
        matrix = matrix.toarray()
    try:
        array = np.asarray(matrix).astype(float, order="C", casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not a matrix of real numbers") from None
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name} is not a matrix with entries: its shape is {array.shape}")
    if not np.isfinite(array).all():
        i, j = np.argwhere(~np.isfinite(array))[0]
        what = "NaN" if np.isnan(array[i, j]) else "an infinite value"
        raise InputError(f"{name} holds {what} at [{i}, {j}]")
    return array


def _unit(array: np.ndarray, name: str) -> np.ndarray:
    if not array.any():
        raise InputError(f"{name} is all zero (a map without contacts), so r_c is undefined")
    scaled = array / np.abs(array).max()  # or the squares could overflow
    return scaled / np.sqrt(np.square(scaled).sum())


def _positions(alignment: Any, m: int, n: int) -> np.ndarray:
    checked = Alignment(alignment)
    checked.check(m, n, circular=True)
    return checked.pairs.T
