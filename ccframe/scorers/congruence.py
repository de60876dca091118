"""The two rankings that the paper compares."""

from __future__ import annotations

import numpy as np

from ccframe.plugin import Batch, Scorer, Settings


class Congruence(Scorer):
    """The congruence coefficient r_c of the aligned maps."""

    name = "rc"

    def score(self, batch: Batch, settings: Settings) -> np.ndarray:
        from ccframe.scorers.kernels import traces

        trace = traces(batch.weights, batch.contacts, batch.alignments.offsets, batch.alignments.pairs)
        norms = np.sqrt(np.square(batch.weights, dtype=float).sum()) * batch.contacts.norms
        # A template without contacts resembles nothing. The clip only removes rounding.
        return np.divide(trace, norms, out=np.zeros_like(trace), where=norms > 0).clip(-1, 1)


class AlignerScore(Scorer):
    """The aligner's own score."""

    name = "aligner_score"

    def score(self, batch: Batch, settings: Settings) -> np.ndarray:
        return batch.alignments.scores
