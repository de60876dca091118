"""The statistics of the congruence coefficient, for protein maps or any symmetric real matrices.

SciPy and Numba are imported by the functions that need them, since every search imports this package.
"""

from collections.abc import Callable

from ccframe.plugin import Statistics, hookimpl
from ccframe.stats import backends
from ccframe.stats.coefficient import aligned_matrices, congruence, recoded_matrix
from ccframe.stats.pvalues import dense_dof, log10_pvalue, pvalue, sparse_dof

__all__ = [
    "aligned_matrices",
    "congruence",
    "dense_dof",
    "log10_pvalue",
    "pvalue",
    "recoded_matrix",
    "sparse_dof",
]


@hookimpl
def register_statistics(register: Callable[[Statistics], None]) -> None:
    register(backends.PValues())
