"""The mean and variance of r_c over all alignments or permutations, and an alignment's Z-score."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ccframe.model import InputError, OptionError
from ccframe.stats.coefficient import Matrix, congruence, length, unit_pair

MAX_EXACT_SIZE = 1_000_000
"""The largest product of the two lengths for which `alignment_moments` computes the variance."""

MAX_SAMPLES = 10_000_000

_ROUNDING = 1e-28  # a variance over permutations that is this small comes from the square of rounding errors


@dataclass(frozen=True)
class Moments:
    """Of r_c. `method` says how they were got."""

    mean: float
    variance: float
    method: str

    @property
    def sd(self) -> float:
        return math.sqrt(self.variance)

    def z(self, rc: float) -> float:
        """By how many standard deviations `rc` exceeds the mean; NaN if the variance is zero."""
        return (rc - self.mean) / self.sd if self.variance else math.nan


def alignment_z(x: Matrix, y: Matrix, alignment: ArrayLike, moments: Moments | None = None) -> float:
    """How far an alignment's r_c lies above that of all alignments, by the exact moments or the given ones.

    It measures the alignment's quality, not whether two proteins are related, and is no DALI Z-score.
    """
    rc = congruence(x, y, alignment)
    return (moments or alignment_moments(x, y)).z(rc)


def alignment_moments(x: Matrix, y: Matrix) -> Moments:
    """The exact moments over all alignments."""
    check_exact_size(length(x, "x"), length(y, "y"))
    a, b = unit_pair(x, y)
    from ccframe.stats import exact

    return Moments(*exact.mean_and_variance(a, b), "exact")


def check_exact_size(m: int, n: int) -> None:
    if m * n > MAX_EXACT_SIZE:
        raise InputError(
            f"{m:,} by {n:,} is past the exact variance's limit of {MAX_EXACT_SIZE:,} for the product of the "
            "lengths; use the sampled backend (--stats sampled, or sampled_moments)"
        )


def sampled_moments(x: Matrix, y: Matrix, samples: int = 10_000, seed: int = 0) -> Moments:
    """The moments over all alignments, estimated from uniformly drawn ones."""
    if not 2 <= samples <= MAX_SAMPLES:
        raise OptionError(f"samples is from 2 to {MAX_SAMPLES:,}, not {samples}")
    if seed < 0:
        raise OptionError(f"seed is at least 0, not {seed}")
    a, b = unit_pair(x, y)
    from ccframe.stats import sampling

    scores = sampling.sample(a, b, samples, seed)
    variance = (scores - scores[0]).var(ddof=1)  # exactly zero if they are all the same
    return Moments(float(scores.mean()), float(variance), f"sampled ({samples} alignments, seed {seed})")


def permutation_moments(x: Matrix, y: Matrix, size: int | None = None) -> Moments:
    """The exact moments over all permutations of y, with both padded by zeros to `size`, by default m + n.

    They equal Eq. 15 to 18, here in a form that subtracts no squared mean.
    """
    a, b = unit_pair(x, y)
    size = len(a) + len(b) if size is None else size
    if size < max(len(a), len(b)):
        raise OptionError(f"size is at least that of the larger matrix, {max(len(a), len(b))}, not {size}")
    (constant_a, linear_a, rest_a), (constant_b, linear_b, rest_b) = (_parts(m, size) for m in (a, b))
    # Permutations keep the parts apart, and each adds the product of its squares over its dimension.
    variance = (linear_a * linear_b).sum() / max(size - 1, 1)
    if size > 3:
        variance += rest_a * rest_b / (size * (size - 3) / 2)
    variance = float(variance) if variance > _ROUNDING else 0.0
    return Moments(float(constant_a @ constant_b), variance, f"permutation (size {size})")


def _parts(matrix: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Split the padded matrix into orthogonal parts.

    Returns the norms, with sign, of the constants on and off the diagonal; the 2 by 2 Gram matrix of what
    depends on one index, on and off the diagonal; and the squared norm of the rest.
    """
    # One zero row stands for all the padding.
    copies = np.r_[np.ones(len(matrix)), size - len(matrix)]
    off = np.pad(matrix, (0, 1))
    diagonal = off.diagonal().copy()
    np.fill_diagonal(off, 0)
    rows, pairs = off.sum(axis=1), max(size * (size - 1), 1)
    effects = (rows - rows.sum() / size) / (size - 2) if size > 2 else np.zeros_like(rows)
    linear = np.stack([diagonal - diagonal.sum() / size, effects * math.sqrt(2 * max(size - 2, 0))])
    squares = np.square(off - rows.sum() / pairs - effects - effects[:, None])
    on_diagonal = squares.diagonal().copy()
    np.fill_diagonal(squares, 0)
    rest = copies @ squares @ copies + (copies * (copies - 1)) @ on_diagonal
    constants = np.array([diagonal.sum() / math.sqrt(size), rows.sum() / math.sqrt(pairs)])
    return constants, (linear * copies) @ linear.T, rest
