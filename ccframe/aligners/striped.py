"""The layout that the annealing kernels share.

A matrix has a row for each template residue, and the query runs along the row in `width` vectors. Query
position i is lane i // width of vector i % width (Farrar's striping), so a step along the query is a step
to the next vector, and a running sum along a row crosses lanes only once.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ccframe.aligners.descriptors import DIMENSIONS, MIDDLE, STEP
from ccframe.model.letters import KINDS
from ccframe.plugin.jit import inner_kernel
from ccframe.plugin.simd import LANES, aligned_empty, aligned_zeros

OUTSIDE = -1e4  # the score of a cell past the query's end
NAT = 160  # in the whole numbers that descriptors are multiplied in: the strongest just fits in a byte
WORDS = DIMENSIONS // 4  # of four bytes


def in_bytes(descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A query's, and by position what a product with a template's 4-bit numbers then lacks."""
    numbers = np.rint(descriptors * (STEP * NAT)).astype(np.int8)
    return numbers, -MIDDLE * numbers.sum(axis=1)


@inner_kernel
def words_of(packed: np.ndarray, row: int) -> Any:
    """A template residue's descriptors, with a byte for each."""
    a = packed[row, 0] | packed[row, 1] << 8 | packed[row, 2] << 16 | packed[row, 3] << 24
    b = packed[row, 4] | packed[row, 5] << 8 | packed[row, 6] << 16 | packed[row, 7] << 24
    return a & 0x0F0F0F0F, b & 0x0F0F0F0F, a >> 4 & 0x0F0F0F0F, b >> 4 & 0x0F0F0F0F


class Rows(NamedTuple):
    """A sparse symmetric matrix: row r is the entries `starts[r]:ends[r]`."""

    starts: np.ndarray
    ends: np.ndarray
    partners: np.ndarray
    weights: np.ndarray


class Profile(NamedTuple):
    """A query's descriptors."""

    width: int
    columns: np.ndarray  # where in a row each position lies
    words: np.ndarray  # flat: for each vector of a row, a vector for each of the WORDS
    letters: np.ndarray  # a row for each letter of a template, with OUTSIDE past the query's end

    @classmethod
    def of(cls, descriptors: np.ndarray, substitutions: np.ndarray | float = 0) -> Profile:
        width, (numbers, offsets) = -(-len(descriptors) // LANES), in_bytes(descriptors)
        lane, vector = np.divmod(np.arange(len(descriptors)), width)
        columns = vector * LANES + lane
        words = aligned_zeros(width * LANES * WORDS, np.int32)
        words.reshape(width, WORDS, LANES)[vector, :, lane] = numbers.view(np.int32)
        letters = aligned_empty(KINDS * width * LANES)
        letters[:] = OUTSIDE
        letters.reshape(KINDS, -1).T[columns] = substitutions + offsets[:, None] / NAT
        return cls(width, columns, words, letters)


class StripedQuery(NamedTuple):
    """A query's descriptors and weights."""

    profile: Profile
    dense: np.ndarray  # the weights, flat and indexed by column

    @classmethod
    def of(cls, profile: Profile, weights: np.ndarray) -> StripedQuery:
        size = profile.width * LANES
        i, j = np.divmod(np.flatnonzero(weights != 0), len(weights))
        dense = aligned_zeros(size * size)
        dense[profile.columns[i] * size + profile.columns[j]] = weights[i, j]
        return cls(profile, dense)


class Workspace(NamedTuple):
    """Scratch arrays, large enough for any template of a batch."""

    seed: np.ndarray
    scores: np.ndarray
    matches: np.ndarray
    forward: np.ndarray  # float64
    state: np.ndarray  # float64: two rows
    rescaled: np.ndarray  # by row: the factor that the forward sweep applied before it
    chances: np.ndarray  # one row of `matches`
    likely: np.ndarray  # its columns that count
    partner: np.ndarray  # by row: the query position that it is aligned to, or -1
    template: Rows
    aligned: Rows  # the template's contacts with aligned residues, renamed to their query columns

    @classmethod
    def of(cls, query: Profile, longest: int, most_contacts: int = 0) -> Workspace:
        size = query.width * LANES
        cells = size * longest

        def rows() -> Rows:
            starts, ends = np.empty((2, longest + 1), np.int64)
            entries = 2 * most_contacts + 2 * longest + 1
            return Rows(starts, ends, np.empty(entries, np.int32), np.empty(entries, np.float32))

        return cls(
            aligned_empty(cells),
            aligned_empty(cells),
            aligned_empty(cells),
            aligned_empty(cells, np.float64),
            aligned_empty(2 * size, np.float64),
            np.empty(longest + 1),
            aligned_empty(size),
            np.empty(size, np.int64),
            np.empty(longest, np.int32),
            rows(),
            rows(),
        )
