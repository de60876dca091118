"""CB atoms from a CA trace. Importing it loads Numba."""

from __future__ import annotations

import numpy as np

from ccframe.model.beta_carbons import BOND, DIRECTION_BY_SHAPE, LONGEST_STEP
from ccframe.plugin.jit import inner_kernel, kernel

Vector = tuple[float, float, float]


@kernel
def place_from_trace(ca: np.ndarray, wanted: np.ndarray, cb: np.ndarray) -> None:
    """Its arithmetic is such that every processor rounds it alike, and its loops are vectorised.

    A CB's direction, in its residue's axes, is linear in 1, the cosine between the residue's two bonds,
    and the bond before and the bond after those.
    """
    n = len(ca)
    xs, ys, zs = np.full(n + 3, np.nan), np.full(n + 3, np.nan), np.full(n + 3, np.nan)
    for k in range(n - 1):
        xs[k + 2] = np.float64(ca[k + 1, 0]) - ca[k, 0]
        ys[k + 2] = np.float64(ca[k + 1, 1]) - ca[k, 1]
        zs[k + 2] = np.float64(ca[k + 1, 2]) - ca[k, 2]
    for k in range(n + 3):
        length = np.sqrt(_dot((xs[k], ys[k], zs[k]), (xs[k], ys[k], zs[k])))
        scale = 1 / length if length < LONGEST_STEP else np.nan
        xs[k], ys[k], zs[k] = xs[k] * scale, ys[k] * scale, zs[k] * scale
    us, vs, ws = np.empty(n), np.empty(n), np.empty(n)
    for k in range(n):
        before, after = (xs[k], ys[k], zs[k]), (xs[k + 3], ys[k + 3], zs[k + 3])
        a, b, c, d, e, f = xs[k + 1], ys[k + 1], zs[k + 1], xs[k + 2], ys[k + 2], zs[k + 2]
        x, z = _unit((a - d, b - e, c - f)), _unit((a + d, b + e, c + f))
        y = x[1] * z[2] - x[2] * z[1], x[2] * z[0] - x[0] * z[2], x[0] * z[1] - x[1] * z[0]
        shape = _dot((a, b, c), (d, e, f)), _in_axes(x, y, z, before), _in_axes(x, y, z, after)
        u, v, w = _unit((_component(shape, 0), _component(shape, 1), _component(shape, 2)))
        us[k], vs[k] = _dot((u, v, w), (x[0], y[0], z[0])), _dot((u, v, w), (x[1], y[1], z[1]))
        ws[k] = _dot((u, v, w), (x[2], y[2], z[2]))
    for k in range(n):
        if wanted[k]:
            way = (us[k], vs[k], ws[k]) if np.isfinite(us[k]) else (0.0, 0.0, 0.0)
            for axis in range(3):
                cb[k, axis] = ca[k, axis] + BOND * way[axis]


@inner_kernel
def _in_axes(x: Vector, y: Vector, z: Vector, bond: Vector) -> Vector:
    return (_dot(x, bond), _dot(y, bond), _dot(z, bond)) if bond[0] == bond[0] else (0.0, 0.0, 0.0)


@inner_kernel
def _component(shape: tuple[float, Vector, Vector], axis: int) -> float:
    (cosine, before, after), by = shape, DIRECTION_BY_SHAPE
    first = _dot(before, (by[2, axis], by[3, axis], by[4, axis]))
    return by[0, axis] + cosine * by[1, axis] + first + _dot(after, (by[5, axis], by[6, axis], by[7, axis]))


@inner_kernel
def _unit(vector: Vector) -> Vector:
    scale = 1 / np.sqrt(_dot(vector, vector))
    return vector[0] * scale, vector[1] * scale, vector[2] * scale


@inner_kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
