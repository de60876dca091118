"""How alike two sequences are along an alignment that was made without them.

Tables are by code: 1 to 20 for the amino acids, and 0 for any other letter, which scores nothing.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from ccframe.plugin import Batch

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_KINDS = len(AMINO_ACIDS) + 1
_CODES = np.array([AMINO_ACIDS.find(chr(byte)) + 1 for byte in range(256)])


def pairings(letters: str, batch: Batch) -> np.ndarray:
    """For each alignment, a table of how often each of the query's letters meets each of the template's."""
    i, k = batch.alignments.pairs.T
    rows = np.arange(len(batch)).repeat(batch.alignments.sizes)
    firsts, _, stored = batch.templates.maps.table["letters"].locate(batch.indices)
    own, other = np.frombuffer(letters.encode("ascii", "replace"), np.uint8)[i], stored[firsts[rows] + k]
    cells = (rows * _KINDS + _CODES[own]) * _KINDS + _CODES[other]
    return np.bincount(cells, minlength=len(batch) * _KINDS**2).reshape(-1, _KINDS, _KINDS)


def z_scores(counts: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Of each alignment's sum under this matrix, against pairs drawn at random from its own letters.

    It is NaN where a side has no two different letters, like a bare map or an all-glycine backbone.
    All the sums are of whole numbers, which no batch can round differently.
    """
    x, y = counts.sum(axis=2), counts.sum(axis=1)
    size = np.maximum(x.sum(axis=1), 1)
    mean, square = ((x @ table * y).sum(axis=1) / size**2 for table in (matrix, matrix**2))
    excess = (counts * matrix).sum(axis=(1, 2)) - size * mean
    variety = np.minimum(*(np.count_nonzero(side[:, 1:], axis=1) for side in (x, y)))
    return np.where(variety > 1, excess / np.sqrt(size * np.maximum(square - mean**2, 1)), np.nan)


@cache
def blosum() -> np.ndarray:
    from Bio.Align import substitution_matrices

    return np.pad(np.array(substitution_matrices.load("BLOSUM62").select(AMINO_ACIDS), np.int64), (1, 0))
