"""Places the CB atoms that a file lacks."""

from __future__ import annotations

import numpy as np

LONGEST_STEP = 4.3
"""In Å. CA atoms that are farther apart lie on two sides of a chain break."""


def from_backbone(n: np.ndarray, ca: np.ndarray, c: np.ndarray) -> np.ndarray:
    """By ideal tetrahedral geometry. NaN where an atom is missing."""
    into, out = ca - n, c - ca
    return ca + 0.5680 * into - 0.5407 * out - 0.5827 * np.cross(into, out)


def from_trace(ca: np.ndarray) -> np.ndarray:
    """From the shape of the chain around each CA. At its ends and breaks, the CA stands in."""
    steps = np.diff(ca, axis=0)
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        bonds = np.where(lengths < LONGEST_STEP, steps / lengths, np.nan)
        u, v = bonds[:-1], bonds[1:]
        offsets = 1.184 * _unit(u - v) - 0.953 * _unit(np.cross(u, v)) + 0.175 * _unit(u + v)
    cb = ca.copy()
    cb[1:-1] += np.nan_to_num(offsets)
    return cb


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
