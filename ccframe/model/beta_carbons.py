"""Places the CB atoms that a file lacks."""

from __future__ import annotations

import numpy as np

LONGEST_STEP = 4.3
"""In Å. CA atoms that are farther apart lie on two sides of a chain break."""

# A library stores no CB that these give, so they are part of its format: see store/library_steps.py.
BOND = 1.53
# Least squares on measured structures, by tests/benchmarks/beta_carbons.py.
DIRECTION_BY_SHAPE = np.array(
    [
        [1.082, -1.024, 0.160],
        [0.211, 0.313, 0.125],
        [-0.002, 0.001, -0.017],
        [0.017, 0.015, 0.030],
        [0.060, 0.072, -0.002],
        [0.089, 0.104, -0.026],
        [-0.024, -0.015, 0.001],
        [0.112, 0.117, -0.208],
    ]
)


def from_backbone(n: np.ndarray, ca: np.ndarray, c: np.ndarray) -> np.ndarray:
    """By ideal tetrahedral geometry. NaN where an atom is missing."""
    into, out = ca - n, c - ca
    return ca + 0.5680 * into - 0.5407 * out - 0.5827 * np.cross(into, out)


def from_trace(ca: np.ndarray) -> np.ndarray:
    """From the shape of the chain around each CA. At its ends and breaks, the CA stands in."""
    frames, shapes = local_shapes(ca.astype(float))
    with np.errstate(invalid="ignore"):
        offsets = BOND * _unit(np.einsum("ni,nij->nj", shapes @ DIRECTION_BY_SHAPE, frames))
    return (ca + np.where(np.isfinite(offsets), offsets, 0)).astype(ca.dtype)


def local_shapes(ca: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each residue's three axes, NaN without both its bonds, and eight numbers for the chain around it.

    They are 1, the cosine between its two bonds, and in its axes the bond before and the bond after those.
    """
    steps = np.diff(ca, axis=0)
    bonds = np.full((len(ca) + 3, 3), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        lengths = _lengths(steps)
        bonds[2:-2] = np.where(lengths < LONGEST_STEP, steps / lengths, np.nan)
        before, into, out, after = bonds[:-3], bonds[1:-2], bonds[2:-1], bonds[3:]
        frames = _unit(np.stack([into - out, np.cross(into, out), into + out], axis=1))
    shapes = np.ones((len(ca), 8))
    shapes[:, 1] = np.einsum("ni,ni->n", into, out)
    shapes[:, 2:5] = np.einsum("nij,nj->ni", frames, before)
    shapes[:, 5:] = np.einsum("nij,nj->ni", frames, after)
    return frames, np.where(np.isfinite(shapes), shapes, 0)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / _lengths(vectors)
