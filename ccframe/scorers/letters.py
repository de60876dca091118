"""How alike two sequences are along an alignment. Tables are by the codes of `model.letters`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe.model.letters import CODES, KINDS
from ccframe.plugin import Batch
from ccframe.plugin.jit import kernel


class Pairings(NamedTuple):
    """The letters of all the aligned pairs of a batch."""

    offsets: np.ndarray  # of each alignment
    own: np.ndarray
    other: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, batch: Batch) -> Pairings:
        i, k = batch.alignments.pairs.T
        firsts, _, stored = batch.templates.maps.table["letters"].locate(batch.indices)
        other = CODES.take(stored.take(firsts.repeat(batch.alignments.sizes) + k))
        return cls(batch.alignments.offsets, codes.take(i), other)

    def z_scores(self, matrix: np.ndarray) -> np.ndarray:
        """Of each alignment's sum under this matrix, against pairs drawn at random from its own letters.

        It is NaN where a side has no two different letters, like a bare map or an all-glycine backbone.
        """
        return _z_scores(self, matrix)


@kernel
def _z_scores(pairings: Pairings, matrix: np.ndarray) -> np.ndarray:
    out, x, y = (
        np.full(len(pairings.offsets) - 1, np.nan),
        np.empty(KINDS, np.int64),
        np.empty(KINDS, np.int64),
    )
    for t in range(len(out)):
        size, score, mean, square = pairings.offsets[t + 1] - pairings.offsets[t], 0, 0, 0
        x[:] = y[:] = 0
        for pair in range(np.uint64(pairings.offsets[t]), np.uint64(pairings.offsets[t + 1])):
            a, b = pairings.own[pair], pairings.other[pair]
            x[a], y[b], score = x[a] + 1, y[b] + 1, score + matrix[a, b]
        if max(x[1:].max() + x[0], y[1:].max() + y[0]) < size:
            for a in range(KINDS):
                for b in range(KINDS):
                    expected = x[a] * y[b] * matrix[a, b]
                    mean, square = mean + expected, square + expected * matrix[a, b]
            out[t] = (score - mean / size) / np.sqrt(size * max(square / size**2 - (mean / size**2) ** 2, 1))
    return out
