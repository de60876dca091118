"""The probability that each residue of a query pairs with each of a template, from the aligner's soft rounds.

Importing it loads Numba.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ccframe.aligners import descriptors, kernels
from ccframe.aligners.annealed import Annealed
from ccframe.aligners.schedule import Schedule
from ccframe.aligners.striped import StripedQuery, Workspace
from ccframe.model import Contacts, Map
from ccframe.model.ragged import Pieces
from ccframe.model.superposition_kernels import best_fits
from ccframe.plugin import Settings, Templates
from ccframe.plugin.jit import kernel

# The second start goes on from the first, once two structures are superposed.
# docs/benchmarks.md says what these were chosen on.
ROUNDS = Schedule.of([(0, 1, 5, 0.15), (0.47, 0.5, 4.5, 0.1)], [(0.3, 0.25, 2.5, 0.1)], hard_rounds=0)
CLOSENESS = 14.0  # what the seed gains where two CA atoms coincide
HALF_AS_CLOSE = 3.0  # Å
LIKELY = 0.2  # less likely pairs are dropped: they only scatter the residues of loops and tails


class Residues(NamedTuple):
    """Of all the templates, one after the other."""

    offsets: np.ndarray
    codes: np.ndarray
    ca: np.ndarray


def posteriors(
    query: Map, substitutions: np.ndarray, templates: Templates, residues: Residues, indices: np.ndarray
) -> csr_array:
    """The query's residues by all `residues`, without unlikely pairs.

    `substitutions` is by a template's code and the query's position.
    """
    striped = Annealed().prepare_query(query, Settings()).striped
    contacts, stored = templates.contacts(indices), descriptors.stored(templates).locate("residues", indices)
    work = Workspace.of(striped.profile, contacts.lengths.max(), contacts.counts.max())
    columns, size = striped.profile.columns, len(work.chances)
    letters, ca = np.zeros((len(substitutions), size), np.float32), np.full((size, 3), np.nan, np.float32)
    letters[:, columns] = substitutions
    if query.ca is not None:
        ca[columns] = query.ca
    counts, cells, chances = _posteriors(
        striped, letters, ca, contacts, stored, residues, indices, ROUNDS, CLOSENESS, work
    )
    rows = np.zeros(size, np.int32)
    rows[columns] = np.arange(len(columns))
    partners = residues.offsets[indices].repeat(counts) + cells // size
    return csr_array(
        (chances, (rows[cells % size], partners.astype(np.int32))), (len(query), len(residues.codes))
    )


@kernel
def _posteriors(
    query: StripedQuery,
    letters: np.ndarray,
    ca: np.ndarray,
    contacts: Contacts,
    stored: Pieces,
    residues: Residues,
    indices: np.ndarray,
    rounds: Schedule,
    closeness: float,
    work: Workspace,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How many likely pairs each template has, and their cells and probabilities."""
    size, counts, end = len(ca), np.zeros(len(indices), np.int64), 0
    by_axis = ca.T.copy()
    room = int(stored.lengths.sum() / LIKELY)  # a residue's chances add up to 1 at most
    cells, chances = np.empty(room, np.int32), np.empty(room, np.float32)
    for t, n in enumerate(stored.lengths):
        first, seed = residues.offsets[indices[t]], work.seed[: n * size].reshape(n, size)
        kernels.unpack(contacts, t, work.template)
        kernels.fill_seed(query.profile, stored, t, work)
        for k in range(n):
            row, added = seed[k], letters[residues.codes[first + k]]
            for i in range(size):
                row[i] += added[i]
        kernels.anneal(query, n, rounds, 0, work)
        last = _likely(work.matches[: n * size], cells, chances, end)
        moving, pairs = (
            residues.ca[first : first + n].copy(),
            _sure_pairs(cells[end:last], chances[end:last], size),
        )
        tm_scores, motions = best_fits(ca, moving, np.array([0, len(pairs)]), pairs, np.array([len(pairs)]))
        if tm_scores[0] > 0:  # NaN without coordinates
            _add_closeness(by_axis, moving, motions[0], np.float32(closeness), seed)
            kernels.anneal(query, n, rounds, 1, work)
            last = _likely(work.matches[: n * size], cells, chances, end)
        counts[t], end = last - end, last
    return counts, cells[:end], chances[:end]


@kernel
def _likely(matches: np.ndarray, cells: np.ndarray, chances: np.ndarray, end: int) -> int:
    for cell, chance in enumerate(matches):
        if chance > LIKELY and end < len(cells):
            cells[end], chances[end] = cell, chance
            end += 1
    return end


@kernel
def _sure_pairs(cells: np.ndarray, chances: np.ndarray, size: int) -> np.ndarray:
    """Columns and template positions, of which none comes twice."""
    pairs, count = np.empty((size, 2), np.int64), 0
    for entry, cell in enumerate(cells):
        if chances[entry] > 0.5 and count < size:
            pairs[count, 1], pairs[count, 0] = divmod(cell, size)
            count += 1
    return pairs[:count]


@kernel
def _add_closeness(
    fixed: np.ndarray, moving: np.ndarray, m: np.ndarray, gain: float, seed: np.ndarray
) -> None:
    """`fixed` is by axis and column, and `m` moves the template onto it."""
    scale, xs, ys, zs = np.float32(HALF_AS_CLOSE**2), fixed[0], fixed[1], fixed[2]
    for k in range(len(moving)):
        a, b, c = moving[k, 0], moving[k, 1], moving[k, 2]
        x = np.float32(m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3])
        y = np.float32(m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3])
        z = np.float32(m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3])
        row = seed[k]
        for i in range(len(row)):
            dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
            closeness = scale / (scale + dx * dx + dy * dy + dz * dz)
            row[i] += gain * closeness if closeness > 0 else np.float32(0)  # not NaN, for a missing atom
