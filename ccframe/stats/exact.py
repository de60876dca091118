"""The exact mean and variance of r_c over all alignments, in O(m²n²) time. docs/moments.md derives it.

Cells b = (i, k) and c = (j, l) are aligned pairs, b before c. A vector holds the cells b of one row i and
a block of consecutive k. All lanes then meet the same contacts of X, so rows without any are passed over.
"""

from __future__ import annotations

from bisect import bisect
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ccframe.model import InputError
from ccframe.model.alignment import offsets_of
from ccframe.plugin.jit import inner_kernel, kernel
from ccframe.plugin.simd import LANES, aligned_zeros, double, fma, load, shift, store, total
from ccframe.stats.lattice import path_weights

_TOLERANCE = 5e-10  # of the variance
_RAREST = (1e-19, 1e-24, 1e-32, 1e-50, 1e-100, 1e-200, 0.0)  # bands to try: a point's least share of paths
_MAX_BYTES = 1.5e9

_inlined = partial(kernel, inline="always")  # a call for each row would cost more than a short row


class _Tables(NamedTuple):
    p: float  # the weight of a step along X
    q: float  # and along Y
    x: np.ndarray  # 2 X[i, j], for i < j
    x_since: np.ndarray  # by j: its first partner i, or m
    between: np.ndarray  # [j - i - 1, n - l + k] is G(b, c), so that lanes read consecutive entries
    after: np.ndarray  # [j, l] is B(c)
    decay: np.ndarray  # by lane: q, q², ...


class _Block(NamedTuple):
    """A vector for each row of an array. Those called `back` are of the cells one step up and left."""

    k: int  # of the first lane
    y: np.ndarray  # by l: Y[k, l], for k < l
    y_back: np.ndarray
    before: np.ndarray  # by i: F(b)
    before_back: np.ndarray
    diagonal: np.ndarray  # by i: D(b)
    touches: np.ndarray  # by l: whether it has a partner in the block
    spans: np.ndarray  # by l: whether it has one before the block's last lane


class _Band(NamedTuple):
    """The cells first[j] <= l < stop[j] of each row j, numbered from offsets[j]."""

    first: np.ndarray
    stop: np.ndarray
    offsets: np.ndarray


class _Sums(NamedTuple):
    ending: np.ndarray  # [i, k] is In(b), without D
    starting: np.ndarray  # [i, k] is Out(b), without D
    opened: np.ndarray  # by cell c: a vector of L(b, c)
    carries: np.ndarray  # by a slot for row i, then by cell c: the last lane of L in the block before
    # By l + 1: a vector of P(b, c) / q or M(b, c) / q, for the cell c one step down and right.
    crossing: np.ndarray
    nested: np.ndarray


def mean_and_variance(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """For symmetric matrices of norm 1."""
    x, y = sorted((x, y), key=len)
    if not (np.triu(x, 1).any() and np.triu(y, 1).any()) and not (x.diagonal().any() and y.diagonal().any()):
        return 0.0, 0.0
    paths = path_weights(len(x), len(y))
    visits = paths * paths[::-1, ::-1] / paths[-1, -1]
    for rarest in _RAREST:
        # Nearly all paths keep to a band. The rest change no moment by more than their share, as |r_c| <= 1.
        kept = visits >= rarest
        mean, square = np.array(_raw_moments(x, y, paths, _band(kept))) / paths[-1, -1]
        variance = max(square - mean**2, 0)
        if 3 * visits[~kept].sum() <= _TOLERANCE * variance:
            break
    return float(mean), float(variance)


def _band(points: np.ndarray) -> _Band:
    """The cells that start or end at these lattice points, widened so that neither edge turns back."""
    cells = points[:-1, :-1] | points[1:, 1:]
    first = np.minimum.accumulate(cells.argmax(axis=1)[::-1])[::-1].copy()
    stop = np.maximum.accumulate(cells.shape[1] - cells[:, ::-1].argmax(axis=1))
    return _Band(first, stop, offsets_of(stop - first))


def _raw_moments(x: np.ndarray, y: np.ndarray, paths: np.ndarray, band: _Band) -> tuple[float, float]:
    """Sums of r_c and of its square, over the paths that keep to a band."""
    m, n, cells = len(x), len(y), band.offsets[-1]
    starts = range(0, n, LANES)
    rows = [range(bisect(band.stop, k), bisect(band.first, k + LANES - 1)) for k in starts]
    slots = max(map(len, rows))
    if 8 * cells * (LANES + slots) > _MAX_BYTES:
        raise InputError(
            "the exact variance of these maps rests on alignments too rare to count in the memory allowed; "
            "use the sampled backend (--stats sampled, or sampled_moments)"
        )
    p, q = m / (m + n), n / (m + n)
    before, diagonal = p * q * paths[:m, :n], np.outer(x.diagonal(), y.diagonal())
    upper, lower = 2 * np.triu(x, 1), np.tril(y, -1)
    tables = _Tables(
        p=p,
        q=q,
        x=np.ascontiguousarray(upper),
        x_since=np.where(upper.any(axis=0), (upper != 0).argmax(axis=0), m),
        between=np.pad(before[:, ::-1], ((0, 0), (0, LANES))),
        after=paths[:m, :n][::-1, ::-1].copy(),
        decay=q ** np.arange(1, LANES + 1),
    )
    sums = _Sums(
        ending=np.zeros((m, n)),
        starting=np.zeros((m, n + LANES)),
        opened=_vectors(cells),
        carries=np.zeros((slots, cells)),
        crossing=_vectors(n + 1),
        nested=_vectors(n + 1),
    )
    overlapping, entered = 0.0, slots
    for k, in_band in zip(starts, rows, strict=True):
        sums.opened[band.offsets[in_band.start] :] = 0
        for i in range(entered, in_band.stop):  # it takes the slot of a row that has left the band
            sums.carries[i % slots, band.offsets[i] :], entered = 0, i + 1
        block = _block(k, lower, before, diagonal, p * q)
        overlapping += _overlapping(tables, band, block, sums, in_band.start, in_band.stop)
    mean, apart = _one_after_another(tables, before, diagonal, sums, np.zeros((m + 1, n + 1)))
    return mean, overlapping + apart


def _vectors(count: int) -> np.ndarray:
    return aligned_zeros(count * LANES, np.float64).reshape(count, LANES)


def _block(k: int, lower: np.ndarray, before: np.ndarray, diagonal: np.ndarray, corner: float) -> _Block:
    def lanes(table: np.ndarray, start: int) -> np.ndarray:
        vectors, columns = _vectors(len(table)), table[:, max(start, 0) : start + LANES]
        vectors[:, start < 0 :][:, : columns.shape[1]] = columns
        return vectors

    return _Block(
        k=k,
        y=lanes(lower, k),
        y_back=lanes(lower, k - 1),
        before=lanes(before, k),
        before_back=np.pad(corner * lanes(before, k - 1), ((1, 0), (0, 0))),
        diagonal=lanes(diagonal, k),
        touches=np.count_nonzero(lower[:, k : k + LANES], axis=1) > 0,
        spans=np.count_nonzero(lower[:, : k + LANES - 1], axis=1) > 0,
    )


@inner_kernel
def _overlapping(tables: _Tables, band: _Band, block: _Block, sums: _Sums, start: int, stop: int) -> float:
    """The terms of the square in which an item starts at one of a block's cells b, during or with another."""
    overlapping = 0.0
    for i in range(start, stop):
        overlapping += _overlapping_from(tables, band, block, sums, i)
    return overlapping


@inner_kernel
def _overlapping_from(tables: _Tables, band: _Band, block: _Block, sums: _Sums, i: int) -> float:
    (m, n), carry = tables.after.shape, sums.carries[i % len(sums.carries)]
    overlapping = zero = double(0.0)
    first_partner, last_partner = m, -1
    for j in range(i + 1, m):
        if tables.x[i, j]:
            first_partner, last_partner = min(first_partner, j), j
    starts_item = last_partner > i or total(load(block.diagonal, i) * load(block.diagonal, i)) > 0
    for l in range(block.k, n + 1):
        store(sums.crossing, l, zero)
        store(sums.nested, l, zero)
    for j in range(i, m):
        first, stop, is_open = max(band.first[j], block.k), band.stop[j], tables.x_since[j] < i
        number = band.offsets[j] - band.first[j]
        if is_open:
            _carry_on(tables, block, sums.opened, carry, i, j, first, stop, number)
        if j == i:
            for k in range(first, min(stop, block.k + LANES)):
                sums.ending[i, k] = sums.opened[number + k, k - block.k]
        elif starts_item:
            if is_open or tables.x[i, j]:
                overlapping += _row_terms(tables, block, sums, i, j, first, stop, number)
            if j < last_partner:
                _step_down(tables, sums.crossing, first, stop)
            if j >= first_partner:
                _step_down(tables, sums.nested, first, stop)
    return total(overlapping)


@_inlined
def _carry_on(
    tables: _Tables,
    block: _Block,
    opened: np.ndarray,
    carry: np.ndarray,
    i: int,
    j: int,
    first: int,
    stop: int,
    number: int,
) -> None:
    """Pascal's rule for L, from row i - 1 to row i, for the cells c of row j."""
    p, q, q2, q4, q8 = tables.p, tables.q, tables.decay[1], tables.decay[3], tables.decay[7]
    x = tables.x[i - 1, j]
    new = load(block.before_back, i) * x
    for l in range(first, stop):
        if block.spans[np.uint64(l)]:
            cell = np.uint64(number + l)
            left = load(opened, cell) * p
            if x:
                left = fma(new, load(block.y_back, l), left)
            # Each lane adds q times the one before it, which takes four doublings.
            left = fma(shift(left, 1, 0.0), q, left)
            left = fma(shift(left, 2, 0.0), q2, left)
            left = fma(shift(left, 4, 0.0), q4, left)
            left = fma(shift(left, 8, 0.0), q8, left)
            store(opened, cell, fma(load(tables.decay, 0), carry[cell], left))
            carry[cell] = opened[cell, LANES - 1]


@_inlined
def _row_terms(
    tables: _Tables, block: _Block, sums: _Sums, i: int, j: int, first: int, stop: int, number: int
) -> Any:
    """The terms that end at the cells c of row j, and what those cells add to P and M."""
    n, q, x = len(block.y), tables.q, tables.x[i, j]
    between, afters = tables.between[j - i - 1, block.k :], tables.after[j]
    terms = starting = double(0.0)
    for l in range(stop - 1, first - 1, -1):  # backwards, so that column l - 1 still holds the row above
        has_contact = x != 0 and block.touches[np.uint64(l)]
        if has_contact or block.spans[np.uint64(l)]:
            left, ways = load(sums.opened, number + l), load(between[np.uint64(n - l) :], 0)
            after = afters[np.uint64(l)]
            inside = fma(load(block.diagonal, i), ways, load(sums.nested, l) * q)
            terms = fma(left * (2 * after), inside, terms)
            if has_contact:
                w = load(block.y, l) * x
                contact, both = w * ways, fma(load(block.before, i), w, left)
                starting = fma(contact, after, starting)
                terms = fma(w * after, fma(ways, both + left, load(sums.crossing, l) * (2 * q)), terms)
                store(sums.nested, l + 1, load(sums.nested, l + 1) + contact)
                left = both
            store(sums.crossing, l + 1, fma(ways, left, load(sums.crossing, l + 1)))
    if x:
        store(sums.starting[i, block.k :], 0, load(sums.starting[i, block.k :], 0) + starting)
    return terms


@_inlined
def _step_down(tables: _Tables, running: np.ndarray, first: int, stop: int) -> None:
    """Pascal's rule for P or M, from one row of cells c to the next."""
    value = double(0.0)
    store(running, first, value)  # the column before is off the band from this row on
    for l in range(first + 1, stop + 1):
        value = fma(value, tables.q, load(running, l))
        store(running, l, value * tables.p)


@inner_kernel
def _one_after_another(
    tables: _Tables, befores: np.ndarray, diagonals: np.ndarray, sums: _Sums, ended: np.ndarray
) -> tuple[float, float]:
    """The first moment, and the terms of the square in which one item ends before or as the other starts."""
    (m, n), p, q = tables.after.shape, tables.p, tables.q
    mean = square = 0.0
    for i in range(m):
        for k in range(n):
            before, after, diagonal = befores[i, k], tables.after[i, k], diagonals[i, k]
            ending, starting = sums.ending[i, k] + before * diagonal, sums.starting[i, k] + diagonal * after
            mean += before * starting
            square += 2 * (p * q * ended[i, k] + ending) * starting - before * diagonal**2 * after
            ended[i + 1, k + 1] = ending + p * ended[i, k + 1] + q * ended[i + 1, k]
    return mean, square
