"""The alignments of a query that came as a sequence, to the templates that phmmer is sure of.

The map's alignment is nearly always the better one, so it stays if the two agree at all. Where it lies
elsewhere the map was too faint, and phmmer's takes its place: its P-value speaks for no other.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ccframe.model import Alignments
from ccframe.plugin import Templates
from ccframe.plugin.homology import HOMOLOGY, SURE_PVALUE, homologues

_SHIFT = 4  # residues by which a pair may be off and still agree
_AGREEMENT = 0.3  # the share of phmmer's pairs that must
_LEAST_PAIRS = 40  # or half of a small protein: fewer are a tag, a motif or a fused peptide, and not a fold


def with_homologues(letters: str, templates: Templates, indices: np.ndarray, found: Alignments) -> Alignments:
    """The alignments to these templates, with the column HOMOLOGY."""
    items, surprise = list(found), np.zeros(len(found))
    for index, pvalue, matches in zip(*homologues(letters, templates, indices), strict=True):
        least = min(_LEAST_PAIRS, len(letters) / 2, templates.maps.lengths[index] / 2)
        if pvalue <= SURE_PVALUE and (matches := [pairs for pairs in matches if len(pairs) >= least]):
            for row in np.flatnonzero(indices == index):
                if all(_agreement(pairs, items[row].pairs) < _AGREEMENT for pairs in matches):
                    items[row] = replace(items[row], pairs=matches[0], score=0.0)
                surprise[row] = -np.log(max(pvalue, 1e-300))
    alignments = Alignments.of(items)
    return replace(alignments, columns={**alignments.columns, HOMOLOGY: surprise})


def _agreement(pairs: np.ndarray, others: np.ndarray) -> float:
    """The share of `pairs` whose query residue has about the same partner in `others`."""
    _, own, other = np.intersect1d(pairs[:, 0], others[:, 0], assume_unique=True, return_indices=True)
    return np.count_nonzero(abs(pairs[own, 1] - others[other, 1]) <= _SHIFT) / len(pairs)
