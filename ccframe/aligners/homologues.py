"""The alignments of a query that came as a sequence, to the templates that phmmer is sure of.

The map's alignment is mostly the better one, so it stays if the two largely agree. Where it lies
elsewhere the map was too faint, and phmmer's takes its place: its P-value speaks for no other.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model import Alignments
from ccframe.plugin import Templates
from ccframe.plugin.homology import HOMOLOGY, SURE_PVALUE, homologues

_SURE = -np.log(SURE_PVALUE)
_AGREEMENT = 0.4  # of phmmer's pairs: with fewer, the map's alignment fits the true structures worse
_LEAST_PAIRS = 40  # or half of a small protein: fewer are a tag, a motif or a fused peptide, and not a fold


def with_homologues(letters: str, templates: Templates, indices: np.ndarray, found: Alignments) -> Alignments:
    """The alignments to these templates, with the column HOMOLOGY."""
    items, column = list(found), np.zeros(len(found))
    for index, surprise, matches in zip(*homologues(letters, templates, indices), strict=True):
        least = min(_LEAST_PAIRS, len(letters) / 2, templates.maps.lengths[index] / 2)
        if surprise >= _SURE and (matches := [pairs for pairs in matches if len(pairs) >= least]):
            for row in np.flatnonzero(indices == index):
                if all(_agreement(pairs, items[row].pairs) < _AGREEMENT for pairs in matches):
                    items[row] = replace(items[row], pairs=matches[0], score=0.0)
                column[row] = surprise
    alignments = Alignments.of(items)
    return replace(alignments, columns={**alignments.columns, HOMOLOGY: column})


def _agreement(pairs: np.ndarray, others: np.ndarray) -> float:
    """The share of `pairs` that are among `others`."""
    _, own, other = np.intersect1d(pairs[:, 0], others[:, 0], assume_unique=True, return_indices=True)
    return np.count_nonzero(pairs[own, 1] == others[other, 1]) / len(pairs)
