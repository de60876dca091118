"""The paper's P-values: how often one fixed alignment to a random matrix gives a higher r_c."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ccframe.model import InputError, OptionError
from ccframe.stats.coefficient import Matrix, symmetric

Tail = Literal["right", "two"]

_ROUNDING = 1e-6  # how far past 1 an r_c from single-precision weights can lie
_DEEP_TAIL = -200.0  # the log of (1 - r²)^a under which the series takes over
_SERIES_TERMS = 12  # there, term k is under k! / 200^k


def pvalue(rc: ArrayLike, dof: ArrayLike, *, tail: Tail = "right", dense: bool = False) -> Any:
    """The P-value of r_c, for numbers or arrays. Good hits underflow to 0: see `log10_pvalue`.

    `dof` is `sparse_dof` of either map (Eq. 25, 26), or with `dense` it is `dense_dof` (Eq. 21, 22).
    """
    return np.exp(_log_pvalue(rc, dof, tail, dense))


def log10_pvalue(rc: ArrayLike, dof: ArrayLike, *, tail: Tail = "right", dense: bool = False) -> Any:
    """The base-10 logarithm of `pvalue`, accurate however small that is. It is -inf for r_c = 1."""
    return _log_pvalue(rc, dof, tail, dense) / np.log(10)


def sparse_dof(x: Matrix) -> int:
    """The non-zero entries of a symmetric matrix above its diagonal, and on it if there are any."""
    return int(np.count_nonzero(np.triu(symmetric(x, "x"))))


def dense_dof(m: int, n: int | None = None, *, zero_diagonals: int = 0) -> int:
    """The free entries of an m by n matrix or, without n, of a symmetric one whose first diagonals are 0."""
    if n is not None and zero_diagonals:
        raise OptionError("zero_diagonals is for symmetric matrices, so leave n out")
    if not 0 <= zero_diagonals < m or (n is not None and n < 1):
        raise InputError("a matrix of that size has no free entries")
    return m * n if n is not None else (m - zero_diagonals + 1) * (m - zero_diagonals) // 2


def _log_pvalue(rc: ArrayLike, dof: ArrayLike, tail: Tail, dense: bool) -> Any:
    if tail not in ("right", "two"):
        raise OptionError(f"tail is 'right' or 'two', not {tail!r}")
    r, count = np.broadcast_arrays(np.asarray(rc, float), np.asarray(dof, float))
    if (wrong := r[~(np.abs(r) <= 1 + _ROUNDING)]).size:
        raise InputError(f"r_c lies between -1 and 1, but {wrong[0]:g} was given".replace("nan", "NaN"))
    least = 2 if dense else 1
    if (wrong := count[~(np.isfinite(count) & (count >= least))]).size:
        raise InputError(f"the degrees of freedom are at least {least}, but {wrong[0]:g} was given")
    both = _log_both_tails(np.minimum(np.abs(r), 1).ravel(), (count.ravel() + (-1 if dense else 1)) / 2)
    both = both.reshape(r.shape)
    return (both if tail == "two" else np.where(r >= 0, both - np.log(2), np.log1p(-np.exp(both) / 2)))[()]


def _log_both_tails(r: np.ndarray, a: np.ndarray) -> np.ndarray:
    """The log of I(1 - r²; a, ½), for r from 0 to 1."""
    from scipy.special import betainc, betaln

    square, rest = r * r, (1 - r) * (1 + r)
    with np.errstate(divide="ignore"):
        # Each form keeps the digits that the other would lose to 1 - r².
        exponent = a * np.where(r < 0.5, np.log1p(-square), np.log(rest))
        logs = np.where(exponent > -1, np.log1p(-betainc(0.5, a, square)), np.log(betainc(a, 0.5, rest)))
    # I = (1 - r²)^a / (a B(a, ½) r) · 2F1(½, 1; a + 1; 1 - 1/r²), whose terms alternate and fall fast here.
    deep = exponent < _DEEP_TAIL
    a, ratio = a[deep], -rest[deep] / square[deep]
    series = np.ones_like(a)
    for k in reversed(range(_SERIES_TERMS)):
        series = 1 + series * ratio * (k + 0.5) / (a + 1 + k)
    logs[deep] = exponent[deep] - betaln(a, 0.5) + np.log(series / (a * r[deep]))
    return logs
