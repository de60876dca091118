"""Questions that are answered with searches and alignments: domains, clusters, register errors and more."""

from ccframe.analysis.annotation import Annotation, ProteinAnnotation, annotate, split
from ccframe.analysis.clustering import cluster
from ccframe.analysis.family import align
from ccframe.analysis.matrix import Matrix, all_against_all
from ccframe.analysis.register import RegisterError, register_errors
from ccframe.analysis.tallies import Tally, tally

__all__ = [
    "Annotation",
    "Matrix",
    "ProteinAnnotation",
    "RegisterError",
    "Tally",
    "align",
    "all_against_all",
    "annotate",
    "cluster",
    "register_errors",
    "split",
    "tally",
]
