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
from ccframe.plugin import Settings, Templates
from ccframe.plugin.jit import kernel

# The second start goes on from the first, once two structures are superposed.
# docs/benchmarks.md says what these were chosen on.
ROUNDS = Schedule.of([(0, 1, 5, 0.15), (0.47, 0.5, 4.5, 0.1)], [(0.3, 0.25, 2.5, 0.1)], hard_rounds=0)
CLOSENESS = 14.0  # what the seed gains where two CA atoms coincide
HALF_AS_CLOSE = 3.0  # Å
LIKELY = 0.2  # less likely pairs are dropped: they only scatter the residues of loops and tails
_FITS = 4
_NOWHERE = 1e6  # Å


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
    letters, ca = np.zeros((len(substitutions), size), np.float32), np.full((3, size), _NOWHERE, np.float32)
    letters[:, columns] = substitutions
    if query.ca is not None:
        ca[:, columns] = np.nan_to_num(query.ca.T, nan=_NOWHERE)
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
    size, counts, end = ca.shape[1], np.zeros(len(indices), np.int64), 0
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
        moving = residues.ca[first : first + n]
        if _add_closeness(ca, moving, cells[end:last], chances[end:last], np.float32(closeness), seed):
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
def _add_closeness(
    fixed: np.ndarray,
    moving: np.ndarray,
    cells: np.ndarray,
    chances: np.ndarray,
    gain: float,
    seed: np.ndarray,
) -> bool:
    """Superpose on the likely pairs, mostly on those that come close. False if they lack coordinates."""
    size, weights, points = fixed.shape[1], np.zeros(len(cells)), np.zeros((len(cells), 6))
    for pair, cell in enumerate(cells):
        k, i = divmod(cell, size)
        if fixed[0, i] < _NOWHERE and np.isfinite(moving[k, 0]):
            weights[pair] = chances[pair]
            for axis in range(3):
                points[pair, axis], points[pair, 3 + axis] = fixed[axis, i], moving[k, axis]
    if weights.sum() < 3:
        return False
    move = _fit(points, weights)
    scale, (xs, ys, zs) = np.float32(HALF_AS_CLOSE**2), (fixed[0], fixed[1], fixed[2])
    for k in range(len(moving)):
        if np.isfinite(moving[k, 0]):
            x, y, z = _moved(move, moving[k, 0], moving[k, 1], moving[k, 2])
            row = seed[k]
            for i in range(size):
                dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
                row[i] += gain * scale / (scale + dx * dx + dy * dy + dz * dz)
    return True


@kernel
def _fit(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rotation, with the translation as a fourth column, from each row's second point to its first."""
    move = np.zeros((3, 4))
    for step in range(_FITS):
        total, means, products = 0.0, np.zeros(6), np.zeros((3, 3))
        for p, weight in zip(points, weights):  # noqa: B905
            if step:
                x, y, z = _moved(move, p[3], p[4], p[5])
                weight /= (1 + ((x - p[0]) ** 2 + (y - p[1]) ** 2 + (z - p[2]) ** 2) / HALF_AS_CLOSE**2) ** 2
            total += weight
            for a in range(3):
                means[a] += weight * p[a]
                means[3 + a] += weight * p[3 + a]
                for b in range(3):
                    products[a, b] += weight * p[a] * p[3 + b]
        means /= total
        u, _, vt = np.linalg.svd(products / total - np.outer(means[:3], means[3:]))
        u[:, 2] *= np.sign(np.linalg.det(u @ vt))  # never a reflection
        rotation = u @ vt
        move[:, :3], move[:, 3] = rotation, means[:3] - rotation @ means[3:]
    return move


@kernel
def _moved(m: np.ndarray, x: float, y: float, z: float) -> tuple[np.float32, np.float32, np.float32]:
    return (
        np.float32(m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3]),
        np.float32(m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3]),
        np.float32(m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3]),
    )
