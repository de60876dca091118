"""All that a user sees of results: tables, verdicts, alignments, models, plots and the HTML page."""

from ccframe.analysis import Matrix, RegisterError, all_against_all, register_errors
from ccframe.model import Verdict
from ccframe.model.superposition import Superposition, superpose, tm_score
from ccframe.report.differences import differences, write_differences
from ccframe.report.family import write_family
from ccframe.report.models import superposed_model, threaded_model
from ccframe.report.overlay import plot_overlay
from ccframe.report.page import write_report
from ccframe.report.verdict import verdicts
from ccframe.report.writers import FORMATS, write

__all__ = [
    "FORMATS",
    "Matrix",
    "RegisterError",
    "Superposition",
    "Verdict",
    "all_against_all",
    "differences",
    "plot_overlay",
    "register_errors",
    "superpose",
    "superposed_model",
    "threaded_model",
    "tm_score",
    "verdicts",
    "write",
    "write_differences",
    "write_family",
    "write_report",
]
