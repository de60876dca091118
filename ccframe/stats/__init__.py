"""The statistics of the congruence coefficient, for protein maps or any symmetric real matrices.

SciPy and Numba are imported by the functions that need them, since every search imports this package.
"""

from collections.abc import Callable

from ccframe.plugin import Statistics, hookimpl
from ccframe.stats import backends
from ccframe.stats.coefficient import aligned_matrices, congruence, recoded_matrix
from ccframe.stats.evalue import EValue
from ccframe.stats.lattice import alignment_count, alignment_mean, covariance_matrix, expectation_matrix
from ccframe.stats.moments import (
    Moments,
    alignment_moments,
    alignment_z,
    permutation_moments,
    sampled_moments,
)
from ccframe.stats.pvalues import dense_dof, log10_pvalue, pvalue, sparse_dof

__all__ = [
    "Moments",
    "aligned_matrices",
    "alignment_count",
    "alignment_mean",
    "alignment_moments",
    "alignment_z",
    "congruence",
    "covariance_matrix",
    "dense_dof",
    "expectation_matrix",
    "log10_pvalue",
    "permutation_moments",
    "pvalue",
    "recoded_matrix",
    "sampled_moments",
    "sparse_dof",
]


@hookimpl
def register_statistics(register: Callable[[Statistics], None]) -> None:
    register(EValue())
    register(backends.PValues())
    register(backends.Exact())
    register(backends.Sampled())
    register(backends.ExactIfQuick())
    register(backends.Permutation())
