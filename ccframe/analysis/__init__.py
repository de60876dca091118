"""Questions that are answered with alignments: register errors, and all against all."""

from ccframe.analysis.matrix import Matrix, all_against_all
from ccframe.analysis.register import RegisterError, register_errors

__all__ = ["Matrix", "RegisterError", "all_against_all", "register_errors"]
