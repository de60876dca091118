"""What a query's letters add to the fold score, if it came as a sequence.

They count in two ways. Along the map's alignment they show a likeness that is too weak for a sequence search,
which must pay for trying every alignment. And a homologue that phmmer is sure of needs no map at all.
Both are joined with the score as chances, so that this holds for any fit of it. The constants were chosen on
ESM-2 150M maps of the superfamilies that are set aside in the tuning half.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from ccframe.model.contents import Contents
from ccframe.plugin import Batch, Settings
from ccframe.plugin.homology import HOMOLOGY, letters_of
from ccframe.stats.evalue import calibration_of

# Any two like structures have their buried residues in the same places, which is worth a Z-score of about 2.
_STANDS_OUT = 3.0
_WEIGHT = 0.7  # in -ln P, of each unit beyond that. More would buy close relatives with remote ones.
_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def with_sequence_evidence(batch: Batch, scores: np.ndarray, settings: Settings) -> np.ndarray:
    """These scores, raised where the letters are alike, and lowered a little for having had that chance."""
    if not (letters := letters_of(batch.query)):
        return scores
    calibration = calibration_of(batch.query, batch.templates, settings)
    if isinstance(calibration, str):  # then there is no scale that the two share
        return scores
    traits = Contents.of(batch.query).traits
    by_map = -np.log(calibration.chances(scores, traits))
    joined = by_map + _WEIGHT * np.maximum(likeness(letters, batch) - _STANDS_OUT, 0)
    joined = np.fmax(joined, batch.alignments.column(HOMOLOGY)) - np.log(2)  # the better of two tries
    found = calibration.scores_at(-joined, traits)
    return np.where(joined > 0, found, np.minimum(scores, found))  # all below the scale have a chance of 1


def likeness(letters: str, batch: Batch) -> np.ndarray:
    """The Z-score of each alignment's BLOSUM62 sum, against pairs drawn at random from its own letters."""
    codes, blosum = _blosum()
    sizes, (i, k) = batch.alignments.sizes, batch.alignments.pairs.T
    rows, size = np.arange(len(batch)).repeat(sizes), np.maximum(sizes, 1)
    firsts, _, stored = batch.templates.maps.table["letters"].locate(batch.indices)
    sides = (
        codes[np.frombuffer(letters.encode("ascii", "replace"), np.uint8)[i]],
        codes[stored[firsts[rows] + k]],
    )
    # Sums of whole numbers, which no batch can round differently.
    x, y = (
        np.bincount(rows * len(blosum) + side, minlength=len(batch) * len(blosum)).reshape(-1, len(blosum))
        for side in sides
    )
    mean, square = ((x @ table * y).sum(axis=1) / size**2 for table in (blosum, blosum**2))
    excess = np.bincount(rows, blosum[sides], len(batch)) - size * mean
    return excess / np.sqrt(size * np.maximum(square - mean**2, 1))


@cache
def _blosum() -> tuple[np.ndarray, np.ndarray]:
    """A code for each byte, and the matrix by codes. Code 0 is for all but the twenty, and scores nothing."""
    from Bio.Align import substitution_matrices

    matrix = np.array(substitution_matrices.load("BLOSUM62").select(_AMINO_ACIDS), np.int64)
    return np.array([_AMINO_ACIDS.find(chr(byte)) + 1 for byte in range(256)]), np.pad(matrix, (1, 0))
