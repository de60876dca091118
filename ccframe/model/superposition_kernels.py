"""TM-scores, RMSD and lDDT of one query's alignments. Coordinates are float32, and NaN where unknown.

A weighted least-squares fit needs only 16 sums over the pairs, its moments: of 1, x, y and each x_i y_j, for
the query's x and the template's y. They fill one vector, and 16 fits are solved at once, one in each lane.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ccframe.model.mapset import Coordinates
from ccframe.model.superposition import LEAST_PAIRS
from ccframe.plugin.jit import inner_kernel, kernel
from ccframe.plugin.simd import LANES, fma, load, maximum, single, store, transpose, where

TOLERANCES = (1.0, 2.5, 5.0)  # Å, as d0 in the TM-score

_NARROWING = (5.0, 3.5, 2.5)  # Å: each further round of a quick fit trusts pairs up to about this far apart
_SHORTEST_SEED, _SEED_SIZES = 4, 6
_MOST_SEEDS = 11 * LANES  # no number of pairs gives more
_SURVIVORS = 4
_ROUNDS, _MOST_ROUNDS = 12, 200  # of reweighting; half of the seeds are dropped after each
_LEAST_GAIN = 1e-6
_SQUARINGS = 14  # enough for a straight helix, whose two leading eigenvalues lie close
_RADIUS = 15.0  # Å: of lDDT's neighbourhood


@kernel
def best_fits(
    query: np.ndarray, templates: np.ndarray, offsets: np.ndarray, pairs: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each alignment's best TM-score by its `lengths`, and the 3 by 4 motion of the template that gives it.

    For a length of 0 they are the RMSD and the least-squares fit. `pairs` index `query` and `templates`.
    It climbs from fits of fragments of many sizes, as the TM-score program does. The score is convex in the
    squared distances, so a fit weighted by its slope never lowers it.
    """
    count, longest = len(lengths), len(query)
    values, motions = np.full(count, np.nan), np.full((count, 3, 4), np.nan)
    terms, sums = np.empty((longest, LANES), np.float32), np.zeros((longest + 1, LANES), np.float32)
    moments, across = np.ones((_MOST_SEEDS, LANES), np.float32), np.empty((LANES, LANES), np.float32)
    fits = np.empty((_MOST_SEEDS // LANES, 12, LANES), np.float32)
    weights = np.empty((_MOST_SEEDS // LANES, longest, LANES), np.float32)
    scores, order, centres = np.empty(_MOST_SEEDS, np.float32), np.empty(_MOST_SEEDS, np.int64), np.empty(6)
    for t in range(count):
        size = _gather(query, templates, pairs[offsets[t] : offsets[t + 1]], terms, centres)
        if size < LEAST_PAIRS:
            continue
        seeds = _seed(terms, size, _SEED_SIZES if lengths[t] else 1, sums, moments)
        d0, best = tm_scale(lengths[t]), 0.0
        for step in range(_MOST_ROUNDS):
            for block in range((seeds + LANES - 1) // LANES):
                transpose(moments, block * LANES, 1, across, 0, 1)
                _solve(across, fits[block])
                store(scores, block, _weigh(terms, size, fits[block], d0, weights[block]))
            seeds = _keep_best(scores, seeds, order)
            gain, best = (scores[0] - best) / max(lengths[t], 1), scores[0]
            if not lengths[t] or (step >= _ROUNDS and gain < _LEAST_GAIN):
                break
            _sum_moments(terms, size, weights, order, seeds, moments)
        fit = fits[order[0] // LANES, :, order[0] % LANES]
        values[t] = best / lengths[t] if lengths[t] else _rmsd(terms, size, fit)
        for i in range(3):
            motions[t, i, 3] = fit[4 * i + 3] + centres[i]
            for j in range(3):
                motions[t, i, j] = fit[4 * i + j]
                motions[t, i, 3] -= fit[4 * i + j] * centres[3 + j]
    return values, motions


@kernel
def overlaps(query: np.ndarray, templates: Coordinates, offsets: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """How many aligned CB atoms one quick fit brings within TOLERANCES, counted as in the TM-score."""
    out, order, centres = np.zeros((len(TOLERANCES), len(offsets) - 1)), np.zeros(1, np.int64), np.empty(6)
    terms, weights = np.empty((len(query), LANES), np.float32), np.empty((1, len(query), LANES), np.float32)
    moments, across = np.ones((LANES, LANES), np.float32), np.empty((LANES, LANES), np.float32)
    fit, counts = np.empty((12, LANES), np.float32), np.empty(LANES, np.float32)
    for t in range(len(offsets) - 1):
        template = templates.cb[templates.offsets[t] :]
        size = _gather(query, template, pairs[offsets[t] : offsets[t + 1]], terms, centres)
        if size < LEAST_PAIRS:
            continue
        for step in range(1 + len(_NARROWING)):
            if step:
                _weigh(terms, size, fit, _NARROWING[step - 1], weights[0])
            else:
                weights[0, :size] = 1
            _sum_moments(terms, size, weights, order, len(order), moments)
            transpose(moments, 0, 1, across, 0, 1)
            _solve(across, fit)
        for number, d0 in enumerate(TOLERANCES):
            store(counts, 0, _weigh(terms, size, fit, d0, weights[0]))
            out[number, t] = counts[0]
    return out


@inner_kernel
def tm_scale(length: int) -> float:
    """d0, in Å."""
    return max(1.24 * np.cbrt(length - 15.0) - 1.8, 0.5)


@inner_kernel
def _gather(
    query: np.ndarray, templates: np.ndarray, pairs: np.ndarray, terms: np.ndarray, centres: np.ndarray
) -> int:
    """The terms of the pairs that have coordinates, about their centres. Returns how many those are."""
    size = 0
    for p in range(len(pairs)):
        for axis in range(3):
            terms[size, 1 + axis], terms[size, 4 + axis] = (
                query[pairs[p, 0], axis],
                templates[pairs[p, 1], axis],
            )
        size += np.isfinite(terms[size, 1] + terms[size, 4])
    for axis in range(6):
        total = 0.0
        for p in range(size):
            total += terms[p, 1 + axis]
        centres[axis] = total / size
    for p in range(size):
        terms[p, 0] = 1
        for axis in range(6):
            terms[p, 1 + axis] -= centres[axis]
        for i in range(3):
            for j in range(3):
                terms[p, 7 + 3 * i + j] = terms[p, 1 + i] * terms[p, 4 + j]
    return size


@inner_kernel
def _seed(terms: np.ndarray, size: int, halvings: int, sums: np.ndarray, moments: np.ndarray) -> int:
    """The moments of all pairs, and of overlapping halves, quarters and so on. Returns their number."""
    for p in range(size):
        store(sums, p + 1, load(sums, p) + load(terms, p))
    seeds, shortest = 0, min(_SHORTEST_SEED, size)
    for halving in range(halvings):
        span = max(size >> halving, shortest)
        for start in range(0, size - span + 1, span // 2):
            store(moments, seeds, load(sums, start + span) - load(sums, start))
            seeds += 1
        if span == shortest:
            break
    return seeds


@inner_kernel
def _solve(moments: np.ndarray, fit: np.ndarray) -> None:
    """Horn's (1987) quaternion is the leading eigenvector of a 4 by 4 matrix, here found by squaring it."""
    share = 1 / load(moments, 0)
    x1, x2, x3 = load(moments, 1) * share, load(moments, 2) * share, load(moments, 3) * share
    y1, y2, y3 = load(moments, 4), load(moments, 5), load(moments, 6)
    s11, s12, s13 = load(moments, 7) - x1 * y1, load(moments, 8) - x1 * y2, load(moments, 9) - x1 * y3
    s21, s22, s23 = load(moments, 10) - x2 * y1, load(moments, 11) - x2 * y2, load(moments, 12) - x2 * y3
    s31, s32, s33 = load(moments, 13) - x3 * y1, load(moments, 14) - x3 * y2, load(moments, 15) - x3 * y3
    ww, xx, yy, zz = s11 + s22 + s33, s11 - s22 - s33, s22 - s11 - s33, s33 - s11 - s22
    wx, wy, wz, xy, xz, yz = s32 - s23, s13 - s31, s21 - s12, s12 + s21, s13 + s31, s23 + s32
    # Gershgorin's bound: with this added, no eigenvalue is negative.
    lift = maximum(
        maximum(_spread(wx, wy, wz) - ww, _spread(wx, xy, xz) - xx),
        maximum(_spread(wy, xy, yz) - yy, _spread(wz, xz, yz) - zz),
    )
    lift = maximum(lift, 1e-6)
    ww, xx, yy, zz = ww + lift, xx + lift, yy + lift, zz + lift
    for _ in range(_SQUARINGS):
        trace = ww + xx + yy + zz
        scale = 1 / (trace * trace)
        w, x, y, z = (ww, wx, wy, wz), (wx, xx, xy, xz), (wy, xy, yy, yz), (wz, xz, yz, zz)
        ww, wx, wy, wz = _dot(w, w) * scale, _dot(w, x) * scale, _dot(w, y) * scale, _dot(w, z) * scale
        xx, xy, xz = _dot(x, x) * scale, _dot(x, y) * scale, _dot(x, z) * scale
        yy, yz, zz = _dot(y, y) * scale, _dot(y, z) * scale, _dot(z, z) * scale
    # Every row is now a multiple of the eigenvector, and the longest is the most exact.
    q = _longer(_longer((ww, wx, wy, wz), (wx, xx, xy, xz)), _longer((wy, xy, yy, yz), (wz, xz, yz, zz)))
    (a, b, c, d), two = q, 2 / _dot(q, q)
    mean = y1 * share, y2 * share, y3 * share
    _store_row(fit, 0, 1 - two * (c * c + d * d), two * (b * c - a * d), two * (b * d + a * c), x1, mean)
    _store_row(fit, 4, two * (b * c + a * d), 1 - two * (b * b + d * d), two * (c * d - a * b), x2, mean)
    _store_row(fit, 8, two * (b * d - a * c), two * (c * d + a * b), 1 - two * (b * b + c * c), x3, mean)


@inner_kernel
def _spread(a: Any, b: Any, c: Any) -> Any:
    return maximum(a, 0 - a) + maximum(b, 0 - b) + maximum(c, 0 - c)


@inner_kernel
def _dot(a: Any, b: Any) -> Any:
    return fma(a[0], b[0], a[1] * b[1]) + fma(a[2], b[2], a[3] * b[3])


@inner_kernel
def _longer(a: Any, b: Any) -> Any:
    first = _dot(a, a) >= _dot(b, b)
    return (
        where(first, a[0], b[0]),
        where(first, a[1], b[1]),
        where(first, a[2], b[2]),
        where(first, a[3], b[3]),
    )


@inner_kernel
def _store_row(fit: np.ndarray, at: int, a: Any, b: Any, c: Any, target: Any, mean: Any) -> None:
    store(fit, at, a)
    store(fit, at + 1, b)
    store(fit, at + 2, c)
    store(fit, at + 3, target - a * mean[0] - b * mean[1] - c * mean[2])


@inner_kernel
def _weigh(terms: np.ndarray, size: int, fit: np.ndarray, d0: float, weights: np.ndarray) -> Any:
    """Each pair's weight under 16 fits. Returns their TM-scores, not yet divided by a length."""
    a, b, c, d = load(fit, 0), load(fit, 1), load(fit, 2), load(fit, 3)
    e, f, g, h = load(fit, 4), load(fit, 5), load(fit, 6), load(fit, 7)
    i, j, k, l = load(fit, 8), load(fit, 9), load(fit, 10), load(fit, 11)
    total, square = single(0), single(d0 * d0)
    for p in range(size):
        x, y, z = terms[p, 4], terms[p, 5], terms[p, 6]
        u = fma(a, x, fma(b, y, fma(c, z, d - terms[p, 1])))
        v = fma(e, x, fma(f, y, fma(g, z, h - terms[p, 2])))
        w = fma(i, x, fma(j, y, fma(k, z, l - terms[p, 3])))
        closeness = square / fma(u, u, fma(v, v, fma(w, w, square)))
        store(weights, p, closeness * closeness)
        total += closeness
    return total


@inner_kernel
def _keep_best(scores: np.ndarray, seeds: int, order: np.ndarray) -> int:
    """Sorts the scores, best first, with their old places in `order`. Returns how many go on."""
    for seed in range(seeds):
        score, place = scores[seed], seed
        while place and scores[place - 1] < score:
            scores[place], order[place] = scores[place - 1], order[place - 1]
            place -= 1
        scores[place], order[place] = score, seed
    return min(seeds, max(seeds // 2, _SURVIVORS))


@inner_kernel
def _sum_moments(
    terms: np.ndarray, size: int, weights: np.ndarray, order: np.ndarray, seeds: int, moments: np.ndarray
) -> None:
    """Of four seeds at a time, whose sums do not wait for each other."""
    for first in range(0, seeds, 4):
        i, j = order[first], order[min(first + 1, seeds - 1)]
        k, l = order[min(first + 2, seeds - 1)], order[min(first + 3, seeds - 1)]
        a = b = c = d = single(0)
        for p in range(size):
            own = load(terms, p)
            a, b = fma(own, _of(weights, i, p), a), fma(own, _of(weights, j, p), b)
            c, d = fma(own, _of(weights, k, p), c), fma(own, _of(weights, l, p), d)
        store(moments, first, a)
        store(moments, first + 1, b)
        store(moments, first + 2, c)
        store(moments, first + 3, d)


@inner_kernel
def _of(weights: np.ndarray, seed: int, pair: int) -> float:
    return weights[np.uint64(seed // LANES), np.uint64(pair), np.uint64(seed % LANES)]


@inner_kernel
def _rmsd(terms: np.ndarray, size: int, fit: np.ndarray) -> float:
    total = 0.0
    for p in range(size):
        for i in range(3):
            miss = fit[4 * i + 3] - terms[p, 1 + i]
            for j in range(3):
                miss += fit[4 * i + j] * terms[p, 4 + j]
            total += miss * miss
    return np.sqrt(total / size)


@kernel
def lddts(
    query: np.ndarray, templates: np.ndarray, offsets: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each alignment the mean, and for each pair the share of distances to its neighbours that are kept.

    Neighbours are the query's, and one that is not aligned counts as lost, as in Foldseek.
    """
    values, neighbours = np.full(len(offsets) - 1, np.nan), np.full(len(query), -1)
    shares = np.full(len(pairs), np.nan)
    points, own = np.empty((6, len(query)), np.float32), np.empty(len(query), np.int64)
    for i in range(len(query)):
        for axis in range(3):
            points[axis, i] = points[3 + axis, i] = query[i, axis]
    for i in range(len(query)):
        neighbours[i] = _kept(points, len(query), i)
    for t in range(len(values)):
        size = 0
        for p in range(offsets[t], offsets[t + 1]):
            own[size] = p
            for axis in range(3):
                points[axis, size], points[3 + axis, size] = (
                    query[pairs[p, 0], axis],
                    templates[pairs[p, 1], axis],
                )
            size += np.isfinite(points[0, size] + points[3, size])
        total, count = 0.0, 0
        for p in range(size):
            possible = neighbours[pairs[own[p], 0]]
            if possible > 0:
                shares[own[p]] = share = _kept(points, size, p) / possible
                total, count = total + share, count + 1
        if size >= LEAST_PAIRS:
            values[t] = total / count
    return values, shares


@inner_kernel
def _kept(points: np.ndarray, size: int, p: int) -> int:
    """How many of the tolerances 0.5, 1, 2 and 4 Å the distances from one pair to its neighbours meet."""
    count = np.int32(-4)  # for itself
    for other in range(size):
        here, there = _distance(points, 0, p, other), _distance(points, 3, p, other)
        miss = abs(here - there) if here < _RADIUS else np.float32(np.inf)
        count = np.int32(count + (miss < 0.5) + (miss < 1) + (miss < 2) + (miss < 4))
    return int(count)


@inner_kernel
def _distance(points: np.ndarray, row: int, p: int, other: int) -> float:
    a, b = np.uint64(p), np.uint64(other)
    x, y, z = (
        points[row, a] - points[row, b],
        points[row + 1, a] - points[row + 1, b],
        points[row + 2, a] - points[row + 2, b],
    )
    return np.sqrt(x * x + y * y + z * z)
