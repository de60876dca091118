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
    from ccframe.model.trace_kernel import place_from_trace

    cb = np.empty(ca.shape, np.float32)
    place_from_trace(np.array(ca, np.float32, order="C"), np.ones(len(ca), bool), cb)
    return cb
