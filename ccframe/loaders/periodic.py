"""Simulations wrap molecules across the faces of a periodic box. This makes them whole again."""

from __future__ import annotations

import numpy as np

_BONDED = 5.0  # Å between CA atoms. The box of a file can be that of a slightly different frame.
_TORN = 12.0  # no atom is this far from its residue's CA, nor one CA from the next


def made_whole(
    positions: np.ndarray, alphas: np.ndarray, owners: np.ndarray, follows: np.ndarray, box: np.ndarray
) -> np.ndarray | None:
    """One chain's atoms in one piece, or None if they are so already.

    `alphas` are the CA atoms, `owners` each atom's residue, and `follows` whether each residue but the first
    is the next in number. The rows of `box` are its edges, which need not be at right angles.
    """
    ca = positions[alphas]
    steps, offsets = np.diff(ca, axis=0), positions - ca[owners]
    short_steps, short_offsets = _shortest(steps, box), _shortest(offsets, box)
    torn_bonds = follows & (_lengths(steps) > _TORN) & (_lengths(short_steps) < _BONDED)
    torn_atoms = (_lengths(offsets) > _TORN) & (_lengths(short_offsets) < _TORN)
    if not torn_bonds.any() and not torn_atoms.any():
        return None
    whole = ca[0] + np.vstack([np.zeros(3), short_steps.cumsum(axis=0)])
    return whole[owners] + short_offsets


def looks_wrapped(ca: np.ndarray) -> bool:
    """Whether the chain keeps leaping along one axis, as it does across a box that is not stated."""
    steps = np.abs(np.diff(ca, axis=0))
    leaps = steps[steps.sum(axis=1) > 2 * _TORN]
    return bool(np.count_nonzero(np.sort(leaps)[:, 1] < _BONDED) > 2)


def _shortest(vectors: np.ndarray, box: np.ndarray) -> np.ndarray:
    return vectors - np.round(vectors @ np.linalg.inv(box)) @ box


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1)
