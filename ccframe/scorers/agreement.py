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
