"""What the letters alone say of each pair, as a sequence search would have it. Importing it loads Numba.

Where they are sure, the maps' alignment is mostly the better one. So it stays if the two largely agree, and
is only continued to the ends of theirs. Where it lies elsewhere a map was too faint, and theirs replaces it.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ccframe.aligners.batch import align_seeds
from ccframe.aligners.descriptors import DIMENSIONS, LETTER
from ccframe.aligners.scan import Scanned, best_scores
from ccframe.aligners.striped import Profile
from ccframe.model import Alignments
from ccframe.model.alignment import offsets_of
from ccframe.model.letters import HALF_BIT, blosum
from ccframe.model.ragged import Pieces

_GAPS, _STEP = (3.5, 0.9), 0.06  # nats for a break, a skipped residue and a pair: about phmmer's
_SURE = 12.0  # nats
# Unrelated proteins may share a tag or a motif, so no stretch of so many residues counts for more nats.
_TAG, _MOST_OF_A_TAG = 30, 22.0
_AGREEMENT = 0.4  # of the letters' pairs: with fewer, the maps' alignment fits the true structures worse


class Letters(NamedTuple):
    """A query's. Read backwards they keep their composition and any period, and show what those are worth."""

    scores: np.ndarray  # by position, and by the code of the letter that it meets
    forwards: Scanned
    backwards: Scanned

    @classmethod
    def of(cls, codes: np.ndarray) -> Letters:
        known = (codes > 0)[:, None] & (np.arange(len(blosum())) > 0)
        scores = np.where(known, blosum()[codes], blosum()[1:, 1:].mean()) * HALF_BIT - _STEP
        return cls(scores, Scanned.of(None, scores), Scanned.of(None, scores[::-1]))


def with_homologues(query: Letters, templates: Pieces, found: Alignments) -> Alignments:
    """Adds the columns `sequence`, the letters' nats above chance, and `homology`: the same, if sure."""
    length, homology = len(query.scores), np.zeros(len(found))
    forwards, chance = best_scores(query.forwards, templates, _GAPS), np.log(length * templates.lengths)
    if len(rows := np.flatnonzero(forwards > chance)):
        chance[rows] = chance[rows].clip(min=best_scores(query.backwards, templates.take(rows), _GAPS))
    odds = forwards - chance
    found = replace(found, columns={**found.columns, "sequence": odds, "homology": homology})
    if not len(rows := np.flatnonzero(odds >= _SURE)):
        return found
    sure = templates.take(rows)
    theirs = align_seeds(Profile.of(np.zeros((length, DIMENSIONS)), query.scores), sure, _GAPS)
    pairs = [found.pairs[start:stop] for start, stop in pairwise(found.offsets.tolist())]
    for row, start, stop in zip(rows, theirs.offsets, theirs.offsets[1:], strict=False):
        i, k = theirs.pairs[start:stop].T
        gains = query.scores[i, templates.rows[templates.first_rows[row] + k, LETTER]]
        tag = np.ones(min(_TAG, length // 2, templates.lengths[row] // 2))
        if (own := odds[row] - max(np.convolve(gains, tag).max() - _MOST_OF_A_TAG, 0)) >= _SURE:
            homology[row], pairs[row] = own, _joined(pairs[row], theirs.pairs[start:stop], length)
    return replace(found, offsets=offsets_of(list(map(len, pairs))), pairs=np.concatenate(pairs))


def _joined(own: np.ndarray, theirs: np.ndarray, length: int) -> np.ndarray:
    partners = np.full(length, -1)
    partners[own[:, 0]] = own[:, 1]
    if np.count_nonzero(partners[theirs[:, 0]] == theirs[:, 1]) < _AGREEMENT * len(theirs):
        return theirs
    return np.concatenate(
        [theirs[(theirs < own[0]).all(axis=1)], own, theirs[(theirs > own[-1]).all(axis=1)]]
    )
