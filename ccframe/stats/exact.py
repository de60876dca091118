"""The exact mean and variance of r_c over all alignments, in O(m²n²) time. docs/moments.md derives it.

Cells b = (i, k) and c = (j, l) are aligned pairs, b before c. The cells b of one antidiagonal s = i + k
do not depend on each other, so each block of consecutive i is one vector.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ccframe.model import InputError
from ccframe.model.alignment import offsets_of
from ccframe.plugin.jit import inner_kernel, kernel
from ccframe.plugin.simd import LANES, aligned_zeros, double, fma, load, shift, store, total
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
_IDLE, _SPANS, _TOUCHES = range(3)  # a row of X has no contact up to a block, one before it, or one in it

_inlined = partial(kernel, inline="always")  # a call for each row would cost more than a short row


class _Tables(NamedTuple):
    """Laid out so that the lanes, i rising and k falling, read consecutive entries. Zeros pad the rows."""

    # By block, then by row j or antidiagonal s = i + k: one vector.
    x: np.ndarray  # 2 X[i, j], for i < j
    x_back: np.ndarray  # the same for i - 1
    before: np.ndarray  # F(b)
    before_back: np.ndarray  # F(b - (1, 1)) p q
    diagonal: np.ndarray  # D(b)
    reach: np.ndarray  # [block, j]: _TOUCHES, _SPANS or _IDLE
    y: np.ndarray  # [l, _PAD + n - 1 - k] is Y[k, l], for k < l
    between: np.ndarray  # [_PAD + j + l - i - k, m + i - j] is G(b, c)
    after: np.ndarray  # [j, l] is B(c)


class _Band(NamedTuple):
    """The cells first[j] <= l < stop[j] of each row j, numbered from offsets[j]."""

    first: np.ndarray
    stop: np.ndarray
    offsets: np.ndarray


class _Sums(NamedTuple):
    ending: np.ndarray  # [i, k] is In(b), without D
    starting: np.ndarray  # Out(b) without D, laid out as _Tables.before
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
    m, n = len(x), len(y)
    blocks, corner = -(-m // LANES), m * n / (m + n) ** 2  # p q: the two steps that align a cell

    def by_antidiagonal(table: np.ndarray) -> np.ndarray:
        u, v = np.ogrid[: table.shape[0], : table.shape[1]]
        skewed = np.zeros((m + n + _STEPS, len(table)))
        skewed[u + v, u] = table
        return skewed

    def by_block(table: np.ndarray) -> np.ndarray:
        padded = np.pad(table[:, :m], ((0, 0), (0, blocks * LANES - m)))
        return padded.reshape(-1, blocks, LANES).swapaxes(0, 1).copy()

    upper, ways = 2 * np.tril(x, -1), corner * paths[:m, :n]
    here, back = by_block(upper), by_block(np.pad(upper, ((0, 0), (1, 0))))
    touches, ways_back = here.any(axis=2) | back.any(axis=2), by_antidiagonal(np.pad(ways, ((1, 0), (1, 0))))
    return _Tables(
        x=here,
        x_back=back,
        before=by_block(by_antidiagonal(ways)),
        before_back=by_block(corner * ways_back),
        diagonal=by_block(by_antidiagonal(np.outer(x.diagonal(), y.diagonal()))),
        reach=np.where(touches, _TOUCHES, np.where(touches.cumsum(axis=0), _SPANS, _IDLE)),
        y=np.pad(np.tril(y, -1)[:, ::-1], ((0, 0), (_PAD, _PAD))).copy(),
        between=np.pad(ways_back[:, ::-1], ((_PAD, 0), (0, _PAD))).copy(),
        after=paths[:m, :n][::-1, ::-1].copy(),
    )


def _band(points: np.ndarray) -> _Band:
    """The cells that start or end at these lattice points, widened so that neither edge turns back."""
    cells = points[:-1, :-1] | points[1:, 1:]
    first = np.minimum.accumulate(cells.argmax(axis=1)[::-1])[::-1].copy()
    stop = np.maximum.accumulate(cells.shape[1] - cells[:, ::-1].argmax(axis=1))
    return _Band(first, stop, offsets_of(stop - first))


def _raw_moments(tables: _Tables, band: _Band) -> tuple[float, float]:
    """Sums of r_c and of its square, over the paths that keep to a band."""
    (m, n), cells = tables.after.shape, band.offsets[-1]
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
        ending=np.zeros((m, n)),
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
    m, n = tables.after.shape
    overlapping = zero = double(0.0)
    for block in range(low, high + 1):
        i, opened = block * LANES, sums.opened[block % len(sums.opened)]
        least = max(start - i - LANES, 0)  # no lane, and no carry, has use for an earlier column
        for l in range(least, n):
            row = tables.y[l, _PAD + n - _STEPS - (start - i) :]
            for step in range(_STEPS):
                for back in range(2):
                    store(sums.ys[step], 2 * l + back, load(row[_STEPS - 1 - step + back :], 0))
                    store(sums.running[step], 2 * l + back, zero)
        for j in range(i, m):
            first, stop = max(band.first[j], least), band.stop[j]
            for step in range(_STEPS):
                running, corners = sums.running[step], (zero, zero)
                if first > least:  # the column before is off the band from this row on
                    corners = load(running, 2 * first - 2), load(running, 2 * first - 1)
                    store(running, 2 * first - 2, zero)
                    store(running, 2 * first - 1, zero)
                if tables.reach[block, j] == _IDLE:
                    _idle_row(running, first, stop, m / (m + n), n / (m + n))
                else:
                    overlapping += _row(tables, band, sums, opened, block, start, step, j, first, corners)
    return total(overlapping)


@_inlined
def _idle_row(running: np.ndarray, first: int, stop: int, p: float, q: float) -> None:
    """A row in which L and W are zero, as half of them are for contact maps."""
    crossing = nested = double(0.0)
    for l in range(first, stop):
        crossing = fma(crossing, q, p * load(running, 2 * l))
        nested = fma(nested, q, p * load(running, 2 * l + 1))
        store(running, 2 * l, crossing)
        store(running, 2 * l + 1, nested)


@_inlined
def _row(
    tables: _Tables,
    band: _Band,
    sums: _Sums,
    opened: np.ndarray,
    block: int,
    start: int,
    step: int,
    j: int,
    first: int,
    corners: Any,
) -> Any:
    """Pair a block of cells b with the cells c of row j. `corners` are P and M at (j - 1, first - 1)."""
    m, n = tables.after.shape
    p, q = m / (m + n), n / (m + n)
    i, s, stop, number = block * LANES, start + step, band.stop[j], band.offsets[j] - band.first[j]
    carry, running, ys = sums.carry[step], sums.running[step], sums.ys[step]
    between, afters = tables.between[:, m + i - j :], tables.after[j]
    at_j, at_s = block * m + j, block * tables.before.shape[1] + s
    x, x_back = load(tables.x, at_j), load(tables.x_back, at_j) * load(tables.before_back, at_s)
    before, has_contacts = load(tables.before, at_s), tables.reach[block, j] == _TOUCHES
    touching = inside = spanning = starting = crossing = nested = double(0.0)
    crossing_back, nested_back = corners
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
        sums.ending[j, s - j] = opened[(number + s - j) * LANES + j - i]
    store(sums.starting, at_s, load(sums.starting, at_s) + starting)
    return touching + 2 * (p * q * inside + spanning * load(tables.diagonal, at_s))


@inner_kernel
def _one_after_another(tables: _Tables, sums: _Sums, ended: np.ndarray) -> tuple[float, float]:
    """The first moment, and the terms of the square in which one item ends before or as the other starts."""
    m, n = tables.after.shape
    p, q = m / (m + n), n / (m + n)
    mean = square = 0.0
    for i in range(m):
        for k in range(n):
            b = i // LANES, i + k, i % LANES
            before, after, diagonal = tables.before[b], tables.after[i, k], tables.diagonal[b]
            ending, starting = sums.ending[i, k] + before * diagonal, sums.starting[b] + diagonal * after
            mean += before * starting
            square += 2 * (p * q * ended[i, k] + ending) * starting - before * diagonal**2 * after
            ended[i + 1, k + 1] = ending + p * ended[i, k + 1] + q * ended[i + 1, k]
    return mean, square
