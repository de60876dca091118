"""The kernels of the fold score: sums over what two aligned maps share, and over what each has alone."""

from __future__ import annotations

import numpy as np

from ccframe.model import Contacts
from ccframe.model.contents import LONG_RANGE
from ccframe.model.mapset import Coordinates
from ccframe.plugin.jit import kernel
from ccframe.plugin.simd import LANES, fma, load, minimum, single, total, where

BANDS = ("near", "middle", "far")  # of separation along the chain
_FAR = 24
_NEAR = 13.0  # Å
REACHES = (10.0, 14.0, 20.0)  # Å
TOLERANCES = (1.0, 2.5, 5.0)  # Å, as d0 in the TM-score
# Å: each round of the superposition trusts pairs up to about this far apart.
_NARROWING = (8.0, 5.0, 3.5, 2.5)


@kernel
def contact_sums(
    x: np.ndarray, query: Contacts, templates: Contacts, offsets: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By template, in the last axis: the shares of each side and band, and the trace by band. Then by pair.

    The shares are of a map's squared weights: all, those with one end and with both in the alignment's
    span, and the aligned ones.
    A pair gets the r_c of its two residues' own long-range contacts.
    """
    count, longest = len(templates.lengths), max(templates.lengths.max(), len(x))
    shares, traces, local = np.zeros((2, 4, 3, count)), np.zeros((3, count)), np.empty(len(pairs))
    partner, norms = np.empty((2, longest), np.int32), np.empty((3, longest), np.float32)
    sums, scales = np.empty((4, 3), np.float32), np.empty(2, np.float32)
    for t in range(count):
        own = pairs[offsets[t] : offsets[t + 1]]
        partner[:] = -1
        norms[2] = 0
        for i, k in own:
            partner[0, i], partner[1, k] = k, i
        for side, contacts, number in ((0, query, 0), (1, templates, t)):
            first, n = contacts.first_rows[number], contacts.lengths[number]
            start, end = (own[0, side], own[-1, side]) if len(own) else (np.int32(0), np.int32(-1))
            is_new = side > 0 or t == 0  # the query's scale and norms are the same for every template
            if is_new:
                listed = contacts.weights[contacts.row_offsets[first] : contacts.row_offsets[first + n]]
                scales[side], norms[side] = 1 / max(listed.max(), 1e-30) if len(listed) else 0, 0
            scale = scales[side]
            sums[:] = 0
            for k in range(n):
                for entry in range(contacts.row_offsets[first + k], contacts.row_offsets[first + k + 1]):
                    l, y = contacts.partners[np.uint64(entry)], contacts.weights[np.uint64(entry)] * scale
                    band, i, j = (l - k >= LONG_RANGE) + (l - k >= _FAR), partner[side, k], partner[side, l]
                    aligned, inside = (i >= 0) & (j >= 0), (start <= k <= end) + (start <= l <= end)
                    sums[np.uint64(inside + aligned), np.uint64(band)] += y * y
                    if is_new:
                        norms[side, k] += y * y * (band > 0)
                        norms[side, l] += y * y * (band > 0)
                    if side and aligned:
                        shared = x[np.uint32(i), np.uint32(j)] * y
                        traces[np.uint64(band), t] += shared
                        norms[2, k] += shared * (band > 0)
                        norms[2, l] += shared * (band > 0)
            for band in range(3):
                outside, leaving, unaligned, aligned_sum = sums[:, band]
                shares[side, 0, band, t] = outside + leaving + unaligned + aligned_sum
                shares[side, 1, band, t], shares[side, 2, band, t] = leaving, unaligned + aligned_sum
                shares[side, 3, band, t] = aligned_sum
        for pair in range(offsets[t], offsets[t + 1]):
            i, k = pairs[pair]
            local[pair] = norms[2, k] / np.sqrt((norms[0, i] + 0.2) * (norms[1, k] + 0.2))
    return shares, traces, local


@kernel
def local_fits(
    points: np.ndarray, templates: Coordinates, offsets: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """By pair, in two rows: how well its distances to the other pairs agree, as a smooth lDDT has it.

    The first row is over the near ones, and the second weighs the far ones too. It is 0 without coordinates.
    """
    out, room = np.zeros((2, len(pairs))), len(points) + LANES
    both, known = np.empty(7 * room, np.float32), np.empty(room, np.int64)
    for t in range(len(offsets) - 1):
        size = 0
        for pair in range(offsets[t], offsets[t + 1]):
            known[size] = pair
            size += np.isfinite(
                points[pairs[pair, 0], 0] + templates.cb[templates.offsets[t] + pairs[pair, 1], 0]
            )
        width = -(-size // LANES)
        both[: 7 * width * LANES] = 0
        for place in range(size):
            i, k = pairs[known[place]]
            both[6 * width * LANES + place] = 1
            for axis in range(3):
                both[axis * width * LANES + place] = points[i, axis]
                both[(3 + axis) * width * LANES + place] = templates.cb[templates.offsets[t] + k, axis]
        for place in range(size):
            near = near_fit = wide = wide_fit = single(0.0)
            for s in range(width):
                a = b = single(0.0)
                for axis in range(3):
                    step = load(both, axis * width + s) - both[axis * width * LANES + place]
                    a = fma(step, step, a)
                    step = load(both, (3 + axis) * width + s) - both[(3 + axis) * width * LANES + place]
                    b = fma(step, step, b)
                # (a - b)² / 2 (a + b) is about the square of the distances' difference, and needs no root.
                mean, gap = fma(a + b, 0.5, 1e-3), (a - b) * (a - b) * 0.25
                weight = where(a > 30.0, load(both, 6 * width + s), 0.0)  # not the neighbours in the chain
                close = where(minimum(a, b) < _NEAR**2, weight, 0.0)
                near, near_fit = near + close, fma(close, mean / (mean + gap), near_fit)
                weight = weight / fma(mean, 1 / _NEAR**2, 1.0)
                wide, wide_fit = wide + weight, fma(weight, mean / fma(gap, 0.25, mean), wide_fit)
            out[0, known[place]] = total(near_fit) / (total(near) + 1)
            out[1, known[place]] = total(wide_fit) / (total(wide) + 1)
    return out


@kernel
def near_misses(
    query: Contacts, templates: Coordinates, offsets: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """The weight of the query's aligned long-range contacts: all, then those within REACHES in the template.

    A predicted contact that is a few Å too long in the template speaks for it, and one across it against.
    """
    out, partner = np.zeros((4, len(offsets) - 1)), np.empty(query.lengths[0], np.int64)
    for t in range(len(offsets) - 1):
        partner[:] = -1
        for i, k in pairs[offsets[t] : offsets[t + 1]]:
            if templates.cb[templates.offsets[t] + k, 0] == templates.cb[templates.offsets[t] + k, 0]:
                partner[i] = templates.offsets[t] + k
        for i in range(len(partner)):
            if partner[i] < 0:
                continue
            for entry in range(query.row_offsets[i], query.row_offsets[i + 1]):
                j, w = query.partners[np.uint64(entry)], query.weights[np.uint64(entry)]
                if j - i >= LONG_RANGE and partner[j] >= 0:
                    square = np.float32(0)
                    for axis in range(3):
                        square += (templates.cb[partner[i], axis] - templates.cb[partner[j], axis]) ** 2
                    out[0, t] += w
                    for number, reach in enumerate(REACHES):
                        out[1 + number, t] += w / (1 + (square * (1 / reach**2)) ** 4)
    return out


@kernel
def overlaps(
    points: np.ndarray, templates: Coordinates, offsets: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """How many aligned residues one rigid motion brings within TOLERANCES, counted as in the TM-score."""
    out = np.zeros((len(TOLERANCES), len(offsets) - 1))
    both, squares = np.empty((6, len(points))), np.empty(len(points))
    for t in range(len(offsets) - 1):
        size = 0
        for i, k in pairs[offsets[t] : offsets[t + 1]]:
            for axis in range(3):
                both[axis, size], both[3 + axis, size] = (
                    points[i, axis],
                    templates.cb[templates.offsets[t] + k, axis],
                )
            size += np.isfinite(both[0, size] + both[3, size])
        if size < 3:
            continue
        squares[:] = 0
        for tolerance in _NARROWING:
            _superpose(both, size, tolerance, squares)
        for number, tolerance in enumerate(TOLERANCES):
            for pair in range(size):
                out[number, t] += 1 / (1 + squares[pair] * (1 / tolerance**2))
    return out


@kernel
def _superpose(both: np.ndarray, size: int, tolerance: float, squares: np.ndarray) -> None:
    """Update the pairs' squared distances, by the rotation that fits the close ones best (Horn, 1987)."""
    weight = xx = xy = xz = yx = yy = yz = zx = zy = zz = ax = ay = az = bx = by = bz = 0.0
    for p in range(size):
        w = (1 + squares[p] * (1 / tolerance**2)) ** -2
        x, y, z, u, v, s = w * both[0, p], w * both[1, p], w * both[2, p], both[3, p], both[4, p], both[5, p]
        weight, ax, ay, az, bx, by, bz = (
            weight + w,
            ax + x,
            ay + y,
            az + z,
            bx + w * u,
            by + w * v,
            bz + w * s,
        )
        xx, xy, xz = xx + x * u, xy + x * v, xz + x * s
        yx, yy, yz = yx + y * u, yy + y * v, yz + y * s
        zx, zy, zz = zx + z * u, zy + z * v, zz + z * s
    bx, by, bz = bx / weight, by / weight, bz / weight
    xx, xy, xz = xx - ax * bx, xy - ax * by, xz - ax * bz
    yx, yy, yz = yx - ay * bx, yy - ay * by, yz - ay * bz
    zx, zy, zz = zx - az * bx, zy - az * by, zz - az * bz
    horn = np.array(
        (
            (xx + yy + zz, yz - zy, zx - xz, xy - yx),
            (yz - zy, xx - yy - zz, xy + yx, zx + xz),
            (zx - xz, xy + yx, yy - xx - zz, yz + zy),
            (xy - yx, zx + xz, yz + zy, zz - xx - yy),
        )
    )
    a, b, c, d = _leading_axis(horn)
    for p in range(size):
        x, y, z = both[0, p] - ax / weight, both[1, p] - ay / weight, both[2, p] - az / weight
        u = (a * a + b * b - c * c - d * d) * x + 2 * (b * c - a * d) * y + 2 * (b * d + a * c) * z
        v = 2 * (b * c + a * d) * x + (a * a - b * b + c * c - d * d) * y + 2 * (c * d - a * b) * z
        s = 2 * (b * d - a * c) * x + 2 * (c * d + a * b) * y + (a * a - b * b - c * c + d * d) * z
        squares[p] = (u + bx - both[3, p]) ** 2 + (v + by - both[4, p]) ** 2 + (s + bz - both[5, p]) ** 2


@kernel
def _leading_axis(matrix: np.ndarray) -> tuple[float, float, float, float]:
    """The eigenvector of the largest eigenvalue, by squaring: LAPACK would need SciPy and take longer."""
    squared, shift = np.empty((4, 4)), 1e-9
    for i in range(4):
        for j in range(4):
            shift += matrix[i, j] ** 2
    for i in range(4):
        matrix[i, i] += np.sqrt(shift)
    for _ in range(10):
        scale = (matrix[0, 0] + matrix[1, 1] + matrix[2, 2] + matrix[3, 3]) ** -2
        for i in range(4):
            for j in range(4):
                total = 0.0
                for k in range(4):
                    total += matrix[i, k] * matrix[k, j]
                squared[i, j] = total * scale
        matrix, squared = squared, matrix
    best = 0
    for i in range(4):
        best = i if matrix[i, i] > matrix[best, best] else best
    a, b, c, d = matrix[best, 0], matrix[best, 1], matrix[best, 2], matrix[best, 3]
    norm = np.sqrt(a * a + b * b + c * c + d * d)
    return a / norm, b / norm, c / norm, d / norm
