"""The exact mean and variance of r_c over all alignments, in O(m²n²) time. docs/moments.md derives it.

Cells b = (i, k) and c = (j, l) are aligned pairs, b before c. The cells b of one antidiagonal s = i + k
do not depend on each other, so each block of consecutive i is one vector.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from ccframe.model import InputError
from ccframe.model.alignment import offsets_of
from ccframe.plugin.jit import inner_kernel, kernel
from ccframe.plugin.simd import LANES, aligned_zeros, bits, double, fma, load, shift, store, total
from ccframe.stats.lattice import path_weights

_TOLERANCE = 5e-10  # of the variance
_RAREST = (
    1e-19,
    1e-24,
    1e-32,
    1e-50,
    1e-100,
    1e-200,
    0.0,
)  # bands to try: the least share of paths at a point
_MAX_BYTES = 750e6
_STEPS = 4  # antidiagonals that advance together while a row of L is in the cache
_PAD = LANES + _STEPS + 1


class _Tables(NamedTuple):
    """Laid out so that the lanes, i rising and k falling, read consecutive entries. Zeros pad the rows."""

    x: np.ndarray  # [j, i + 1] is 2 X[i, j], for i < j
    y: np.ndarray  # [l, _PAD + n - 1 - k] is Y[k, l], for k < l
    before: np.ndarray  # [i + k + 2, i + 1] is F(b)
    between: np.ndarray  # [_PAD + j + l - i - k, m + i - j] is G(b, c)
    after: np.ndarray  # [j, l] is B(c)
    diagonal: np.ndarray  # [i + k, i] is D(b)


class _Band(NamedTuple):
    """The cells first[j] <= l < stop[j] of each row j, numbered from offsets[j]."""

    first: np.ndarray
    stop: np.ndarray
    offsets: np.ndarray


class _Sums(NamedTuple):
    ending: np.ndarray  # [i + k, i] is In(b), without D
    starting: np.ndarray  # [i + k, i] is Out(b), without D
    opened: np.ndarray  # L(b, c): a row for each block of b in the band, with a vector for each cell c
    # The rest have a row for each of the antidiagonals that advance together.
    carry: np.ndarray  # by cell c: the last lane of L that the block below had an antidiagonal earlier
    running: np.ndarray  # by l: a vector of P and one of M, summed over the cells up to the last row
    ys: np.ndarray  # by l: Y[k, l] and Y[k - 1, l] for the block's lanes


def mean_and_variance(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """For symmetric matrices of norm 1."""
    x, y = sorted((x, y), key=len)
    if not (np.triu(x, 1).any() and np.triu(y, 1).any()) and not (x.diagonal().any() and y.diagonal().any()):
        return 0.0, 0.0
    paths = path_weights(len(x), len(y))
    visits = paths * paths[::-1, ::-1] / paths[-1, -1]
    tables = _tables(x, y, paths)
    for rarest in _RAREST:
        # Nearly all paths keep to a band. The rest change no moment by more than their share, as |r_c| <= 1.
        kept = visits >= rarest
        mean, square = np.array(_raw_moments(tables, _band(kept))) / paths[-1, -1]
        variance = max(square - mean**2, 0)
        if 3 * visits[~kept].sum() <= _TOLERANCE * variance:
            break
    return float(mean), float(variance)


def _tables(x: np.ndarray, y: np.ndarray, paths: np.ndarray) -> _Tables:
    def padded(table: np.ndarray, top: int = 0, bottom: int = 0, left: int = 0, right: int = 0) -> np.ndarray:
        return np.ascontiguousarray(np.pad(table, ((top, bottom), (left, right + _PAD))))

    def by_antidiagonal(table: np.ndarray) -> np.ndarray:
        u, v = np.ogrid[: table.shape[0], : table.shape[1]]
        skewed = np.zeros((sum(table.shape) - 1, len(table)))
        skewed[u + v, u] = table
        return skewed

    m, n = len(x), len(y)
    corner = m * n / (m + n) ** 2  # the two steps that align a cell
    ways = by_antidiagonal(np.pad(corner * paths[:m, :n], ((1, 0), (1, 0))))
    return _Tables(
        x=padded(2 * np.tril(x, -1), left=1),
        y=padded(np.tril(y, -1)[:, ::-1], left=_PAD),
        before=padded(ways, bottom=_STEPS),
        between=padded(ways[:, ::-1], top=_PAD),
        after=paths[:m, :n][::-1, ::-1].copy(),
        diagonal=padded(by_antidiagonal(np.outer(x.diagonal(), y.diagonal())), bottom=_STEPS),
    )


def _band(points: np.ndarray) -> _Band:
    """The cells that start or end at these lattice points, widened so that neither edge turns back."""
    cells = points[:-1, :-1] | points[1:, 1:]
    first = np.minimum.accumulate(cells.argmax(axis=1)[::-1])[::-1].copy()
    stop = np.maximum.accumulate(cells.shape[1] - cells[:, ::-1].argmax(axis=1))
    return _Band(first, stop, offsets_of(stop - first))


def _raw_moments(tables: _Tables, band: _Band) -> tuple[float, float]:
    """Sums of r_c and of its square, over the paths that keep to a band."""
    m, n, cells = len(tables.x), len(tables.y), band.offsets[-1]
    steps = np.arange(0, m + n - 1, _STEPS)
    # A block stays for one antidiagonal more, to hand its last lane to the block above.
    lowest = np.searchsorted(np.arange(m) + band.stop, steps) // LANES
    highest = (np.searchsorted(np.arange(m) + band.first, steps + _STEPS) - 1) // LANES
    slots = (highest - lowest).max() + 1
    if 8 * LANES * cells * slots > _MAX_BYTES:
        raise InputError(
            "the exact variance of these maps rests on alignments too rare to count in the memory allowed; "
            "use the sampled backend (--stats sampled, or sampled_moments)"
        )

    def vectors(rows: int, count: int) -> np.ndarray:
        return aligned_zeros(rows * count * LANES, np.float64).reshape(rows, -1)

    sums = _Sums(
        ending=np.zeros_like(tables.diagonal),
        starting=np.zeros_like(tables.diagonal),
        opened=vectors(slots, cells),
        carry=np.zeros((_STEPS, cells)),
        running=vectors(_STEPS, 2 * n),
        ys=vectors(_STEPS, 2 * n),
    )
    overlapping, newest = 0.0, highest[0]
    for s, low, high in zip(steps, lowest, highest, strict=True):
        if high > newest:  # it takes the row of a block that has left the band
            sums.opened[high % slots], newest = 0, high
        sums.carry.fill(0)
        overlapping += _advance(tables, band, sums, s, low, high)
    mean, apart = _one_after_another(tables, sums, np.zeros((m + 1, n + 1)))
    return mean, overlapping + apart


@inner_kernel
def _advance(tables: _Tables, band: _Band, sums: _Sums, start: int, low: int, high: int) -> float:
    """Advance blocks of L by a few antidiagonals; return their terms in which two items overlap."""
    m, n = len(tables.x), len(tables.y)
    overlapping = 0.0
    for block in range(low, high + 1):
        i, opened = block * LANES, sums.opened[block % len(sums.opened)]
        least = max(start - i - LANES, 0)  # no lane, and no carry, has use for an earlier column
        for step in range(_STEPS):
            column = _PAD + n - 1 - (start + step - i)
            for l in range(least, n):
                for half in range(2):
                    store(sums.ys[step], 2 * l + half, load(tables.y[l, column + half :], 0))
                    store(sums.running[step], 2 * l + half, double(0.0))
        for j in range(i, m):
            for step in range(_STEPS):
                overlapping += _row(tables, band, sums, opened, start + step, i, j, least)
    return overlapping


@partial(kernel, inline="always")  # passing its arguments would cost a fifth of the time
def _row(
    tables: _Tables, band: _Band, sums: _Sums, opened: np.ndarray, s: int, i: int, j: int, least: int
) -> float:
    """Pair the block of cells b that starts at (i, s - i) with the cells c of row j."""
    m, n = len(tables.x), len(tables.y)
    first, stop = max(band.first[j], least), band.stop[j]
    p, q = m / (m + n), n / (m + n)
    carry, running, ys = sums.carry[s % _STEPS], sums.running[s % _STEPS], sums.ys[s % _STEPS]
    number, afters = band.offsets[j] - band.first[j], tables.after[j]
    between = tables.between[:, m + i - j :]
    before, x = load(tables.before[s + 2, i + 1 :], 0), load(tables.x[j, i + 1 :], 0)
    x_back = p * q * load(tables.before[s, i:], 0) * load(tables.x[j, i:], 0)
    has_contacts = bits(x > 0.0) | bits(x < 0.0) | bits(x_back > 0.0) | bits(x_back < 0.0)
    touching = inside = spanning = starting = crossing = nested = zero = double(0.0)
    crossing_back = nested_back = zero  # the sums at (j - 1, l - 1)
    if first > least:
        crossing_back, nested_back = load(running, 2 * first - 2), load(running, 2 * first - 1)
        store(running, 2 * first - 2, zero)  # off the band from this row on
        store(running, 2 * first - 1, zero)
    for l in range(first, stop):
        cell = np.uint64(number + l)
        old, ways, after = (
            load(opened, cell),
            load(between[np.uint64(_PAD + j + l - s)], 0),
            afters[np.uint64(l)],
        )
        left = fma(shift(old, 1, carry[cell]), p, q * old)
        carry[cell] = opened[cell * np.uint64(LANES) + np.uint64(LANES - 1)]
        crossing_above, nested_above = load(running, 2 * l), load(running, 2 * l + 1)
        crossing_new, nested_new = p * crossing_above, p * nested_above
        if has_contacts:
            left = fma(x_back, load(ys, 2 * l + 1), left)
            w = x * load(ys, 2 * l)
            contact = w * ways
            starting = fma(contact, after, starting)
            touching = fma(contact * after, fma(before, w, left + left), touching)
            inside = fma(w * after, crossing_back, inside)
            crossing_new, nested_new = fma(before, contact, crossing_new), nested_new + contact
        store(opened, cell, left)
        closed = left * after
        inside, spanning = fma(closed, nested_back, inside), fma(closed, ways, spanning)
        crossing, nested = fma(crossing, q, fma(ways, left, crossing_new)), fma(nested, q, nested_new)
        store(running, 2 * l, crossing)
        store(running, 2 * l + 1, nested)
        crossing_back, nested_back = crossing_above, nested_above
    if j < i + LANES and first <= s - j < stop:  # one of the cells b is in this row
        sums.ending[s, j] = opened[(number + s - j) * LANES + j - i]
    store(sums.starting[s, i:], 0, load(sums.starting[s, i:], 0) + starting)
    return total(touching + 2 * (p * q * inside + spanning * load(tables.diagonal[s, i:], 0)))


@inner_kernel
def _one_after_another(tables: _Tables, sums: _Sums, ended: np.ndarray) -> tuple[float, float]:
    """The first moment, and the terms of the square in which one item ends before or as the other starts."""
    m, n = len(tables.x), len(tables.y)
    p, q = m / (m + n), n / (m + n)
    mean = square = 0.0
    for i in range(m):
        for k in range(n):
            before, after = tables.before[i + k + 2, i + 1], tables.after[i, k]
            diagonal = tables.diagonal[i + k, i]
            ending = sums.ending[i + k, i] + before * diagonal
            starting = sums.starting[i + k, i] + diagonal * after
            mean += before * starting
            square += 2 * (p * q * ended[i, k] + ending) * starting - before * diagonal**2 * after
            ended[i + 1, k + 1] = ending + p * ended[i, k + 1] + q * ended[i + 1, k]
    return mean, square
