"""What a map says about each residue's surroundings: the input of the descriptor network."""

from __future__ import annotations

from typing import Any

import numpy as np

from ccframe.model.contents import LONG_RANGE, Contents
from ccframe.plugin.jit import kernel

_BAND_EDGES = np.array([LONG_RANGE, 10, 16, 28, 56])  # of separation along the chain
# Steps along the chain and along its partner. (1, 1) is a parallel ladder, (1, -1) an antiparallel one,
# and (0, 4) says that the partner is a helix.
_PATTERNS = ((1, 1), (1, -1), (2, 2), (2, -2), (0, 1), (0, 2), (0, 4), (1, 0), (2, 0), (4, 0))
_SPANS = (1, 2, 3, 4, 5, 6, 8, 12, 18)
# Four residues, by their places after the first, whose signed volume tells a helix's or a loop's hand.
_TWISTS = ((1, 2, 3), (1, 3, 4), (1, 3, 5), (2, 4, 6), (3, 6, 9), (4, 8, 12), (7, 14, 21))
_SHELL, _OUTER_SHELL = 14.0, 22.0  # Å

Vector = tuple[float, float, float]


def residue_features(contents: Contents) -> np.ndarray:
    """A row for each residue. Where there are no points, the columns of geometry are zero."""
    weights, points = contents.weights, contents.points
    n = len(weights)
    # Nothing may be NaN in a kernel's sums, and read-only arrays would have it compiled twice.
    known = np.zeros(n, bool) if points is None else np.isfinite(points).all(axis=1)
    points = np.zeros((n, 3), np.float32) if points is None else np.nan_to_num(points)
    from_start = np.exp(-np.arange(n, dtype=np.float32) / 4)[:, None]
    groups = _contacts(weights), from_start, from_start[::-1], _shape(points, known), _packing(points, known)
    return np.concatenate(groups, axis=1)


@kernel
def _contacts(weights: np.ndarray) -> np.ndarray:
    """Sums over a residue's contacts with later and with earlier ones, then the map's own densities."""
    n, bands = len(weights), len(_BAND_EDGES) + 1
    width = bands + 1 + len(_PATTERNS)
    out = np.zeros((n, 2 * width + 8), np.float32)
    terms, everything, near, squares = np.empty(width, np.float32), 0.0, 0.0, 0.0
    for i in range(n):
        for j in range(i + 1, n):
            w = weights[i, j]
            if w == 0:
                continue
            band = np.searchsorted(_BAND_EDGES, j - i, side="right")
            terms[:] = 0
            terms[band] = w
            everything, near, squares = everything + w, near + w * (band == 0), squares + w * w
            if band:
                terms[bands] = w**3
                for number, (a, b) in enumerate(_PATTERNS):
                    around = _entry(weights, i + a, j + b) + _entry(weights, i - a, j - b)
                    terms[bands + 1 + number] = w * around / 2
            for column in range(width):
                out[i, column] += terms[column]
                out[j, width + column] += terms[column]
    for i in range(n):
        out[i, -3], out[i, -2], out[i, -1] = everything / n, near / n, squares / (everything + 1e-6)
        for column in range(out.shape[1]):
            out[i, column] = np.sqrt(out[i, column])
    for separation in range(3, 8):
        for i in range(n - separation):
            out[i + separation // 2, 2 * width + separation - 3] = weights[i, i + separation]
    return out


@kernel
def _shape(points: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The lengths and twists of the stretches of chain that a residue is the middle of."""
    n = len(points)
    out = np.zeros((n, 1 + len(_SPANS) + len(_TWISTS)), np.float32)
    for i in range(n):
        if not known[i]:
            continue
        out[i, 0] = 1
        for number, span in enumerate(_SPANS):
            if i + span < n and known[i + span]:
                step = _step(points, i, i + span)
                out[i + span // 2, 1 + number] = min(
                    2 * (np.sqrt(_dot(step, step)) / (4.5 + 1.2 * span) - 1), 2
                )
        for number, (a, b, c) in enumerate(_TWISTS):
            if i + c < n and known[i + a] and known[i + b] and known[i + c]:
                u, v, w = _step(points, i, i + a), _step(points, i + a, i + b), _step(points, i + b, i + c)
                out[i + c // 2, 1 + len(_SPANS) + number] = 1.5 * _volume(_unit(u), _unit(v), _unit(w))
    return out


@kernel
def _packing(points: np.ndarray, known: np.ndarray) -> np.ndarray:
    """How many later and earlier residues lie around each, where they lie, and how their chain runs."""
    n = len(points)
    headings = np.zeros((n, 3), np.float32)
    for i in range(n):
        before, after = max(i - 2, 0), min(i + 2, n - 1)
        if known[before] and known[after]:
            headings[i, 0], headings[i, 1], headings[i, 2] = _unit(_step(points, before, after))
    # By residue and direction: two counts, the sum of the ways to the neighbours, and four angles.
    sums = np.zeros((n, 2, 9), np.float32)
    for i in range(n):
        for j in range(i + LONG_RANGE, n):
            step = _step(points, i, j)
            square = _dot(step, step)
            if square >= _OUTER_SHELL**2 or not (known[i] and known[j]):
                continue
            sums[i, 0, 0] += 1
            sums[j, 1, 0] += 1
            if square >= _SHELL**2:
                continue
            way, own, other, middle = _unit(step), _row(headings, i), _row(headings, j), (i + j) // 2
            loop = _unit(_step(points, i, middle if known[middle] else i))
            along, closeness = _dot(own, other), 1 - square / _SHELL**2
            # The hand of the loop between two parallel strands is the same in nearly all proteins.
            angles = along, along * along, along * _volume(own, other, way), _volume(own, way, loop)
            for residue, direction in ((i, 0), (j, 1)):
                sums[residue, direction, 1] += 1
                for axis in range(3):
                    sums[residue, direction, 2 + axis] += way[axis] * closeness * (1 - 2 * direction)
                for number in range(4):
                    sums[residue, direction, 5 + number] += angles[number] * closeness
    out = np.zeros((n, 18), np.float32)
    for i in range(n):
        heading = _row(headings, i)
        for direction in range(2):
            row, at = sums[i, direction], 8 * direction
            pull, scale = (row[2], row[3], row[4]), 1 / (0.5 + 0.25 * row[1])
            out[i, at], out[i, at + 1] = np.sqrt(row[0] / 36), np.sqrt(row[1] / 9)
            out[i, at + 2], out[i, at + 3] = (
                np.sqrt(_dot(pull, pull)) * scale,
                2 * _dot(pull, heading) * scale,
            )
            for number in range(4):
                out[i, at + 4 + number] = 2 * row[5 + number] * scale
        later, earlier = _unit(_row(sums[i, :, 2:5], 0)), _unit(_row(sums[i, :, 2:5], 1))
        out[i, 16], out[i, 17] = _dot(later, earlier), 1.5 * _volume(heading, later, earlier)
    return out


@kernel
def _entry(matrix: np.ndarray, i: int, j: int) -> float:
    return matrix[i, j] if min(i, j) >= 0 and max(i, j) < len(matrix) else 0.0


@kernel
def _row(array: np.ndarray, i: int) -> Vector:
    return array[i, 0], array[i, 1], array[i, 2]


@kernel
def _step(points: np.ndarray, i: int, j: int) -> Vector:
    return points[j, 0] - points[i, 0], points[j, 1] - points[i, 1], points[j, 2] - points[i, 2]


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _unit(a: Vector) -> Vector:
    scale: Any = np.float32(1 / np.sqrt(_dot(a, a) + 1e-2))
    return a[0] * scale, a[1] * scale, a[2] * scale


@kernel
def _volume(a: Vector, b: Vector, c: Vector) -> float:
    return _dot((a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]), c)
