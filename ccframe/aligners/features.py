"""What a map says about each residue's surroundings: the input of the descriptor network."""

from __future__ import annotations

import numpy as np

LONG_RANGE = 6  # the separation from which a contact tells of packing, not of secondary structure
_SEPARATION_EDGES = np.array([6, 10, 16, 28, 56])
# Steps along the chain and along its partner. (1, 1) is a parallel ladder, (1, -1) an antiparallel one,
# and (0, 4) says that the partner is a helix.
_PATTERNS = ((1, 1), (1, -1), (2, 2), (2, -2), (0, 1), (0, 2), (0, 4), (1, 0), (2, 0), (4, 0))
_SHELL, _OUTER_SHELL = 14.0, 22.0  # Å


def residue_features(weights: np.ndarray, distances: np.ndarray | None) -> np.ndarray:
    """A row for each residue, from weights between 0 and 1. Without distances, their columns are zero."""
    n = len(weights)
    i, j = np.divmod(np.flatnonzero(weights > 0), n)
    i, j = i[i < j], j[i < j]
    w = weights[i, j]

    bins = len(_SEPARATION_EDGES) + 1
    band = np.searchsorted(_SEPARATION_EDGES, j - i, side="right")
    sums = [
        column for end in (i, j) for column in np.bincount(end * bins + band, w, n * bins).reshape(n, bins).T
    ]
    whole = (w.sum() / n, w[band == 0].sum() / n, w @ w / (w.sum() + 1e-6))

    i, j, w = i[band > 0], j[band > 0], w[band > 0]
    margin = 4
    padded = np.pad(weights, margin).ravel()
    at = (i + margin) * (n + 2 * margin) + j + margin
    steps = [a * (n + 2 * margin) + b for a, b in _PATTERNS]
    for values in (w**3, *(w * (padded[at + step] + padded[at - step]) / 2 for step in steps)):
        sums += [np.bincount(i, values, n), np.bincount(j, values, n)]

    columns = [*np.sqrt(sums), *(_centred(weights, separation) for separation in range(3, 8))]
    columns += [np.full(n, value) for value in np.sqrt(whole)]
    from_start = np.exp(-np.arange(n) / 4)
    columns += [from_start, from_start[::-1], *_geometry(distances, n)]
    return np.array(columns, np.float32).T


def _centred(matrix: np.ndarray, separation: int) -> np.ndarray:
    """For each residue, the entry of the two residues that lie this far apart around it."""
    out, diagonal = np.zeros(len(matrix), np.float32), matrix.diagonal(separation)
    out[separation // 2 : separation // 2 + len(diagonal)] = diagonal
    return out


def _geometry(distances: np.ndarray | None, n: int) -> np.ndarray:
    separations = (1, 2, 3, 4, 5, 6, 8, 12, 18)
    if distances is None:
        return np.zeros((len(separations) + 5, n))
    local = np.array([_centred(distances, separation) for separation in separations])
    known = local > 0
    typical = 4.5 + 1.2 * np.array(separations)[:, None]
    shape = np.where(known, np.clip(2 * (local / typical - 1), -2, 2), 0)
    crowding = []
    for radius, usual in ((_SHELL, 9), (_OUTER_SHELL, 36)):
        shell = np.triu(distances < radius, LONG_RANGE).view(np.uint8)
        crowding += [np.sqrt(shell.sum(axis=axis, dtype=np.uint16) / usual) for axis in (0, 1)]
    return np.vstack([shape, known[0], *crowding])
