"""The weights of many maps, sparse, in the layout that the kernels read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ccframe.model.alignment import offsets_of
from ccframe.model.ragged import read_only


class Contacts(NamedTuple):
    """Upper triangles by row. A named tuple of arrays, so that it can be passed to a Numba kernel.

    Residue k of map t is row `first_rows[t] + k`. Its contacts with residues l >= k are the entries
    `row_offsets[row]:row_offsets[row + 1]` of `partners` and `weights`.
    """

    lengths: np.ndarray  # int64, by map
    first_rows: np.ndarray  # int64, by map
    norms: np.ndarray  # float64, by map: sqrt(tr(YY))
    counts: np.ndarray  # int64, by map: non-zeros above the diagonal, the N of the paper's P-value
    row_offsets: np.ndarray  # int64
    partners: np.ndarray  # uint16
    weights: np.ndarray  # float32

    @classmethod
    def of(cls, matrices: Iterable[np.ndarray]) -> Contacts:
        """From symmetric weight matrices, of which only one is held at a time."""
        lengths, norms, counts = [], [], []
        row_sizes, partners, weights = (
            [np.empty(0, np.int64)],
            [np.empty(0, np.uint16)],
            [np.empty(0, np.float32)],
        )
        for matrix in matrices:
            k, l = np.divmod(np.flatnonzero(matrix != 0), len(matrix))
            values, upper = matrix[k, l], l >= k
            lengths.append(len(matrix))
            norms.append(np.sqrt(np.square(values, dtype=float).sum()))
            counts.append(np.count_nonzero(l > k))
            row_sizes.append(np.bincount(k[upper], minlength=len(matrix)))
            partners.append(l[upper].astype(np.uint16))
            weights.append(values[upper].astype(np.float32))
        return cls(
            np.array(lengths, np.int64),
            offsets_of(lengths)[:-1],
            np.array(norms, float),
            np.array(counts, np.int64),
            offsets_of(np.concatenate(row_sizes)),
            np.concatenate(partners),
            np.concatenate(weights),
        ).read_only()

    def take(self, indices: np.ndarray) -> Contacts:
        """Some of the maps. The large arrays are shared, not copied."""
        return self._replace(
            lengths=self.lengths[indices],
            first_rows=self.first_rows[indices],
            norms=self.norms[indices],
            counts=self.counts[indices],
        ).read_only()

    def read_only(self) -> Contacts:
        """Aligners and scorers share them."""
        return Contacts(*map(read_only, self))
