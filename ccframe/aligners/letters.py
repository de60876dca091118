"""What the letters add to the alignments of a query that came as a sequence.

phmmer's likeness is evidence only for an alignment that agrees with its own. Where the map has led
elsewhere although the likeness is beyond doubt, the map was too faint, and phmmer's alignment is taken.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from ccframe.model import Alignments, Map
from ccframe.plugin import Templates
from ccframe.plugin.homology import HOMOLOGY, homologues

_BEYOND_DOUBT = 1e-6  # P-value
_SHIFT = 4  # residues by which a pair may be off and still agree
_AGREEMENT = 0.3  # the share of phmmer's pairs that must
_LEAST_PAIRS = 40  # or half of a small protein: fewer are a tag, a motif or a fused peptide, and not a fold
_REPEAT = 5, 3  # letters, and how often they must recur to be masked


def letters_of(query: Map) -> str | None:
    """None for a map or a structure, which is searched without them."""
    return _without_repeats(query.sequence) if query.predictor and query.sequence else None


def with_homology(letters: str, templates: Templates, indices: np.ndarray, found: Alignments) -> Alignments:
    """The alignments to these templates, with the column HOMOLOGY."""
    items, surprise = list(found), np.zeros(len(found))
    for index, pvalue, matches in zip(*homologues(letters, templates, indices), strict=True):
        least = min(_LEAST_PAIRS, len(letters) / 2, templates.maps.lengths[index] / 2)
        if not (matches := [pairs for pairs in matches if len(pairs) >= least]):
            continue
        for row in np.flatnonzero(indices == index):
            if not any(agreement(pairs, items[row].pairs) >= _AGREEMENT for pairs in matches):
                if pvalue > _BEYOND_DOUBT:
                    continue
                items[row] = replace(items[row], pairs=matches[0], score=0.0)
            surprise[row] = -np.log(max(pvalue, 1e-300))
    alignments = Alignments.of(items)
    return replace(alignments, columns={**alignments.columns, HOMOLOGY: surprise})


def agreement(pairs: np.ndarray, others: np.ndarray) -> float:
    """The share of `pairs` whose query residue has about the same partner in `others`."""
    _, own, other = np.intersect1d(pairs[:, 0], others[:, 0], assume_unique=True, return_indices=True)
    return np.count_nonzero(abs(pairs[own, 1] - others[other, 1]) <= _SHIFT) / len(pairs)


def _without_repeats(sequence: str) -> str:
    """HMMER corrects for a biased composition, but takes each turn of a short period for new evidence."""
    size, times = _REPEAT
    words = [sequence[start : start + size] for start in range(len(sequence) - size + 1)]
    counts, letters = Counter(words), list(sequence)
    for start, word in enumerate(words):
        if counts[word] >= times:
            letters[start : start + size] = "X" * size
    return "".join(letters)
