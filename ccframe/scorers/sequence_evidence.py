"""What a query's letters add to the fold score, if it came as a sequence.

Any weak likeness would buy close relatives with remote ones, so only what stands out counts. The
constants were chosen on 400 ESM-2 150M maps of the tuning half; they are values of -ln P, by phmmer.
"""

from __future__ import annotations

from collections import Counter

import numpy as np

from ccframe.plugin import Batch
from ccframe.plugin.homology import homologues

_STANDS_OUT = 8.0  # each unit beyond this is one of log odds
_OVERRULES = 13.0, 16.0  # over this range, a map that speaks against the template loses its say
_LEAST_SPAN = 40  # residues: a shorter likeness is a tag, a motif or a fused peptide, and not a fold
_REPEAT = 5, 3  # letters, and how often they must recur to be masked


def with_sequence_evidence(batch: Batch, scores: np.ndarray) -> np.ndarray:
    """These log odds, raised for the query's homologues. At P = 10^-7 none is left below 8."""
    if not (batch.query.predictor and batch.query.sequence):
        return scores
    found = homologues(_without_repeats(batch.query.sequence), batch.templates, batch.indices, _LEAST_SPAN)
    pvalues = dict(zip(found.indices.tolist(), found.pvalues, strict=True))
    surprise = -np.log([max(pvalues.get(index, 1), 1e-40) for index in batch.indices.tolist()])
    forgiven = np.interp(surprise, _OVERRULES, (0, 1)) * np.maximum(-scores, 0)
    return scores + forgiven + np.maximum(surprise - _STANDS_OUT, 0)


def _without_repeats(sequence: str) -> str:
    """HMMER corrects for a biased composition, but takes each turn of a short period for new evidence."""
    size, times = _REPEAT
    words = [sequence[start : start + size] for start in range(len(sequence) - size + 1)]
    counts, letters = Counter(words), list(sequence)
    for start, word in enumerate(words):
        if counts[word] >= times:
            letters[start : start + size] = "X" * size
    return "".join(letters)
