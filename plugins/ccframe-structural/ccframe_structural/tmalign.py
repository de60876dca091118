"""TM-align (Zhang & Skolnick 2005), through tmtools."""

import numpy as np

from ccframe import Alignment
from ccframe.plugin import Settings
from ccframe.plugin.toolkit import pairs_of_rows
from ccframe_structural.trace import TraceAligner


class TMAlign(TraceAligner):
    """TM-align. Its score is the TM-score, normalised by the query's length."""

    name = "tmalign"
    package = "tmtools"
    shortest = 4

    def align_traces(self, query: np.ndarray, template: np.ndarray, settings: Settings) -> Alignment:
        from tmtools import tm_align

        # The letters only label the rows that come back.
        result = tm_align(query, template, "A" * len(query), "A" * len(template))
        pairs = pairs_of_rows(result.seqxA, result.seqyA)
        return Alignment(pairs, result.tm_norm_chain1, result.tm_norm_chain2)
