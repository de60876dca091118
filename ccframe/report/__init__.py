"""All that a user sees of results: tables, verdicts, alignments, models, plots and the HTML page."""

from ccframe.report.models import superposed_model, threaded_model
from ccframe.report.overlay import plot_overlay
from ccframe.report.superposition import Superposition, superpose, tm_score
from ccframe.report.verdict import Verdict, verdicts
from ccframe.report.writers import FORMATS, write

__all__ = [
    "FORMATS",
    "Superposition",
    "Verdict",
    "plot_overlay",
    "superpose",
    "superposed_model",
    "threaded_model",
    "tm_score",
    "verdicts",
    "write",
]
