"""How alike two sequences are along an alignment. Tables are by the codes of `model.letters`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe.model.letters import CODES, KINDS
from ccframe.plugin import Batch


class Pairings(NamedTuple):
    """The letters of all the aligned pairs of a batch."""

    rows: np.ndarray  # which alignment each pair is of
    own: np.ndarray
    other: np.ndarray
    counts: np.ndarray  # by alignment: how often each of the query's letters meets each of the template's

    @classmethod
    def of(cls, codes: np.ndarray, batch: Batch) -> Pairings:
        i, k = batch.alignments.pairs.T
        rows = np.arange(len(batch)).repeat(batch.alignments.sizes)
        firsts, _, stored = batch.templates.maps.table["letters"].locate(batch.indices)
        own, other = codes[i], CODES[stored[firsts[rows] + k]]
        counts = np.bincount((rows * KINDS + own) * KINDS + other, minlength=len(batch) * KINDS**2)
        return cls(rows, own, other, counts.reshape(-1, KINDS, KINDS))

    def z_scores(self, matrix: np.ndarray) -> np.ndarray:
        """Of each alignment's sum under this matrix, against pairs drawn at random from its own letters.

        It is NaN where a side has no two different letters, like a bare map or an all-glycine backbone.
        All the sums are of whole numbers, which no batch can round differently.
        """
        x, y = self.counts.sum(axis=2), self.counts.sum(axis=1)
        size = np.maximum(x.sum(axis=1), 1)
        mean, square = ((x @ table * y).sum(axis=1) / size**2 for table in (matrix, matrix**2))
        excess = self.total(matrix[self.own, self.other]) - size * mean
        variety = np.minimum(*(np.count_nonzero(side[:, 1:], axis=1) for side in (x, y)))
        return np.where(variety > 1, excess / np.sqrt(size * np.maximum(square - mean**2, 1)), np.nan)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each alignment's sum of a value for each pair."""
        return np.bincount(self.rows, values, len(self.counts))
