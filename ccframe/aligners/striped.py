"""The layout that the annealing kernels share.

A matrix has a row for each template residue, and the query runs along the row in `width` vectors. Query
position i is lane i // width of vector i % width (Farrar's striping), so a step along the query is a step
to the next vector, and a running sum along a row crosses lanes only once.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe.aligners.descriptors import DIMENSIONS, MIDDLE, STEP
from ccframe.model.letters import KINDS
from ccframe.plugin.simd import LANES, aligned_zeros

ROWS = 4  # of the seed at a time, which keeps the multipliers busy
OUTSIDE = -1e4  # the score of a cell past the query's end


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
    descriptors: np.ndarray  # flat: for each vector of a row, a vector for each dimension
    letters: np.ndarray  # a row for each letter of a template, with OUTSIDE past the query's end

    @classmethod
    def of(cls, descriptors: np.ndarray, substitutions: np.ndarray | float = 0) -> Profile:
        """It takes up the scale and the offset of the templates' 4-bit numbers."""
        length, dimensions = descriptors.shape
        width = -(-length // LANES)
        lane, vector = np.divmod(np.arange(length), width)
        columns = vector * LANES + lane
        striped = aligned_zeros(width * LANES * dimensions)
        striped.reshape(width, dimensions, LANES)[vector, :, lane] = descriptors * STEP
        letters = aligned_zeros(KINDS * width * LANES)
        letters[:] = OUTSIDE
        offsets = MIDDLE * STEP * descriptors.sum(axis=1, keepdims=True)
        letters.reshape(KINDS, -1).T[columns] = substitutions - offsets
        return cls(width, columns, striped, letters)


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

    descriptors: np.ndarray  # of a few of the template's residues, as float32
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
        cells = size * (longest + ROWS - 1)

        def rows() -> Rows:
            starts, ends = np.empty((2, longest + 1), np.int64)
            entries = 2 * most_contacts + 2 * longest + 1
            return Rows(starts, ends, np.empty(entries, np.int32), np.empty(entries, np.float32))

        return cls(
            aligned_zeros(ROWS * DIMENSIONS),
            aligned_zeros(cells),
            aligned_zeros(cells),
            aligned_zeros(cells),
            aligned_zeros(cells, np.float64),
            aligned_zeros(2 * size, np.float64),
            np.empty(longest + 1),
            aligned_zeros(size),
            np.empty(size, np.int64),
            np.empty(longest, np.int32),
            rows(),
            rows(),
        )
