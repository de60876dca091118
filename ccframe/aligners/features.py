"""What a map says about each residue's surroundings: the input of the descriptor network."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ccframe.model import Contacts, Map
from ccframe.model.contents import LONG_RANGE, Contents
from ccframe.model.mapset import Coordinates
from ccframe.plugin.contact_kernel import contacts_of
from ccframe.plugin.jit import inner_kernel, kernel
from ccframe.processes import one_blas_thread

_BAND_EDGES = (LONG_RANGE, 10, 16, 28, 56)  # of separation along the chain
# Steps along the chain and along its partner. (1, 1) is a parallel ladder, (1, -1) an antiparallel one,
# and (0, 4) says that the partner is a helix.
_PATTERNS = ((1, 1), (1, -1), (2, 2), (2, -2), (0, 1), (0, 2), (0, 4), (1, 0), (2, 0), (4, 0))
_SPANS = (1, 2, 3, 4, 5, 6, 8, 12, 18)
# Four residues, by their places after the first, whose signed volume tells a helix's or a loop's hand.
_TWISTS = ((1, 2, 3), (1, 3, 4), (1, 3, 5), (2, 4, 6), (3, 6, 9), (4, 8, 12), (7, 14, 21))
_SHELL, _OUTER_SHELL = 14.0, 22.0  # Å
_MARGIN = 4  # a pattern's longest step, which is too short to reach from a long-range contact to the diagonal
_TERMS = len(_BAND_EDGES) + 2 + len(_PATTERNS)  # of a contact
# The columns where the groups after that of the contacts start.
_ENDS = 2 * _TERMS + 8
_SHAPE = _ENDS + 2
_PACKING = _SHAPE + 1 + len(_SPANS) + len(_TWISTS)

Vector = tuple[float, float, float]


class Later(NamedTuple):
    """The weights of each residue's long-range contacts with later ones, as the layers sum them."""

    row_offsets: np.ndarray
    partners: np.ndarray
    weights: np.ndarray


def residue_features(protein: Map) -> tuple[np.ndarray, Later]:
    """A row for each residue. Where there are no points, the columns of geometry are zero."""
    n = len(protein)
    if protein.scores is None and protein.distances is None:  # a template needs no dense `Contents`
        points: Any = protein.cb
        contacts = contacts_of(Coordinates(np.array([0, n]), points, points), None, binary=False)
    else:
        with one_blas_thread():  # points are found from distances
            contents = Contents.of(protein)
        contacts, points = Contacts.of([contents.weights]), contents.points
    # A copy, since read-only arrays would have the kernel compiled twice.
    return _features(contacts, np.full((n, 3), np.nan, np.float32) if points is None else points.copy())


@kernel
def _features(contacts: Contacts, points: np.ndarray) -> tuple[np.ndarray, Later]:
    n = len(points)
    out, known = np.zeros((n, _PACKING + 18), np.float32), np.empty(n, np.bool_)
    for i in range(n):
        known[i] = np.isfinite(points[i, 0] + points[i, 1] + points[i, 2])
        if not known[i]:  # nothing may be NaN in the sums
            points[i, 0] = points[i, 1] = points[i, 2] = 0
        out[i, _ENDS] = out[n - 1 - i, _ENDS + 1] = np.exp(np.float32(-i / 4))
    _contacts(contacts, out[:, :_ENDS])
    _shape(points, known, out[:, _SHAPE:_PACKING])
    _packing(points, known, out[:, _PACKING:])
    return out, _later(contacts)


@kernel
def _later(contacts: Contacts) -> Later:
    rows, partners, weights = contacts.row_offsets, contacts.partners, contacts.weights
    out = Later(np.zeros(len(rows), np.int64), np.empty(rows[-1], np.uint16), np.empty(rows[-1], np.float32))
    size = 0
    for i in range(len(rows) - 1):
        for entry in range(rows[i], rows[i + 1]):
            out.partners[size], out.weights[size] = partners[entry], weights[entry] / 4
            size += partners[entry] - i >= LONG_RANGE
        out.row_offsets[i + 1] = size
    return Later(out.row_offsets, out.partners[:size], out.weights[:size])


@kernel
def _contacts(contacts: Contacts, out: np.ndarray) -> None:
    """Sums over a residue's contacts with later and with earlier ones, then the map's own densities."""
    n, rows, bands = len(out), contacts.row_offsets, len(_BAND_EDGES) + 1
    weights = np.zeros((n + _MARGIN, n + _MARGIN), np.float32)  # negative indices wrap into the margin
    for i in range(n):
        for entry in range(rows[i], rows[i + 1]):
            weights[i, contacts.partners[entry]] = contacts.weights[entry]
    everything, near, squares = 0.0, 0.0, 0.0
    for i in range(n):
        for entry in range(rows[i], rows[i + 1]):
            j, w, band = contacts.partners[entry], contacts.weights[entry], 0
            for edge in _BAND_EDGES:
                band += j - i >= edge
            everything, near, squares = everything + w, near + w * (band == 0), squares + w * w
            out[i, band] += w
            out[j, _TERMS + band] += w
            if band:
                out[i, bands] += w * w * w
                out[j, _TERMS + bands] += w * w * w
                for number, (a, b) in enumerate(_PATTERNS):
                    term = w * (weights[i + a, j + b] + weights[i - a, j - b]) * np.float32(0.5)
                    out[i, bands + 1 + number] += term
                    out[j, _TERMS + bands + 1 + number] += term
    for i in range(n):
        out[i, -3], out[i, -2], out[i, -1] = everything / n, near / n, squares / (everything + 1e-6)
        for column in range(_ENDS):
            out[i, column] = np.sqrt(out[i, column])
    for separation in range(3, 8):
        for i in range(n - separation):
            out[i + separation // 2, 2 * _TERMS + separation - 3] = weights[i, i + separation]


@kernel
def _shape(points: np.ndarray, known: np.ndarray, out: np.ndarray) -> None:
    """The lengths and twists of the stretches of chain that a residue is the middle of."""
    n = len(points)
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


@kernel
def _packing(points: np.ndarray, known: np.ndarray, out: np.ndarray) -> None:
    """How many later and earlier residues lie around each, where they lie, and how their chain runs."""
    n = len(points)
    headings = np.zeros((n, 3), np.float32)
    for i in range(n):
        before, after = max(i - 2, 0), min(i + 2, n - 1)
        if known[before] and known[after]:
            headings[i, 0], headings[i, 1], headings[i, 2] = _unit(_step(points, before, after))
    # By direction and residue: the count in the outer shell.
    # Then that in the inner one, the sum of the ways to those neighbours, and four angles.
    outer, sums = np.zeros((2, n), np.int32), np.zeros((n, 2, 8), np.float32)
    axes, squares, near = np.empty((3, n), np.float32), np.empty(n, np.float32), np.empty(n, np.int64)
    for i in range(n):
        for axis in range(3):
            axes[axis, i] = points[i, axis] if known[i] else np.nan  # near to nothing
    for i in range(n - LONG_RANGE):
        own, count = _row(headings, i), _neighbours(axes, i, outer, squares, near)
        for j in near[:count]:
            way, other, middle = _unit(_step(points, i, j)), _row(headings, j), (i + j) // 2
            loop = _unit(_step(points, i, middle if known[middle] else i))
            along, closeness = _dot(own, other), np.float32(1) - squares[j] * np.float32(_SHELL**-2)
            # The hand of the loop between two parallel strands is the same in nearly all proteins.
            angles = along, along * along, along * _volume(own, other, way), _volume(own, way, loop)
            sums[i, 0, 0] += 1
            sums[j, 1, 0] += 1
            for axis in range(3):
                sums[i, 0, 1 + axis] += way[axis] * closeness
                sums[j, 1, 1 + axis] -= way[axis] * closeness
            for number in range(4):
                sums[i, 0, 4 + number] += angles[number] * closeness
                sums[j, 1, 4 + number] += angles[number] * closeness
    for i in range(n):
        heading = _row(headings, i)
        for direction in range(2):
            row, at = sums[i, direction], 8 * direction
            pull, scale = (row[1], row[2], row[3]), 1 / (0.5 + 0.25 * row[0])
            out[i, at], out[i, at + 1] = np.sqrt(outer[direction, i] / 36), np.sqrt(row[0] / 9)
            out[i, at + 2], out[i, at + 3] = (
                np.sqrt(_dot(pull, pull)) * scale,
                2 * _dot(pull, heading) * scale,
            )
            for number in range(4):
                out[i, at + 4 + number] = 2 * row[4 + number] * scale
        later, earlier = _unit(_row(sums[i, :, 1:4], 0)), _unit(_row(sums[i, :, 1:4], 1))
        out[i, 16], out[i, 17] = _dot(later, earlier), 1.5 * _volume(heading, later, earlier)


@inner_kernel
def _neighbours(axes: np.ndarray, i: int, outer: np.ndarray, squares: np.ndarray, near: np.ndarray) -> int:
    """Counts the later residues in the outer shell, and lists those in the inner one. No loop branches."""
    first, xs, ys, zs, earlier = np.uint64(i + LONG_RANGE), axes[0], axes[1], axes[2], outer[1]
    own, later, count = (xs[i], ys[i], zs[i]), 0, 0
    for j in range(first, np.uint64(len(xs))):
        step = xs[j] - own[0], ys[j] - own[1], zs[j] - own[2]
        squares[j] = square = _dot(step, step)
        earlier[j] += square < _OUTER_SHELL**2
        later += square < _OUTER_SHELL**2
    outer[0, i] = later
    for j in range(first, np.uint64(len(xs))):
        near[np.uint64(count)] = j
        count += squares[j] < _SHELL**2
    return count


@inner_kernel
def _row(array: np.ndarray, i: int) -> Vector:
    return array[i, 0], array[i, 1], array[i, 2]


@inner_kernel
def _step(points: np.ndarray, i: int, j: int) -> Vector:
    return points[j, 0] - points[i, 0], points[j, 1] - points[i, 1], points[j, 2] - points[i, 2]


@inner_kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner_kernel
def _unit(a: Vector) -> Vector:
    scale: Any = np.float32(1) / np.sqrt(_dot(a, a) + np.float32(1e-2))
    return a[0] * scale, a[1] * scale, a[2] * scale


@inner_kernel
def _volume(a: Vector, b: Vector, c: Vector) -> float:
    return _dot((a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]), c)
