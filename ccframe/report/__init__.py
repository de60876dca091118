"""All that a user sees of results: tables, verdicts, alignments, models, plots and the HTML page."""

from ccframe.report.superposition import Superposition, superpose, tm_score
from ccframe.report.verdict import Verdict, verdicts
from ccframe.report.writers import FORMATS, write

__all__ = ["FORMATS", "Superposition", "Verdict", "superpose", "tm_score", "verdicts", "write"]
