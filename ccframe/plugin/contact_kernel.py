"""Sparse weights straight from coordinates: what `Representation` computes densely."""

from __future__ import annotations

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ccframe.model import Contacts
from ccframe.model.mapset import PAIR, Coordinates
from ccframe.model.ragged import Pieces, read_only
from ccframe.model.representation import (
    _PAPER_SEPARATION,
    _SMOOTH_SEPARATION,
    CONTACT_DISTANCE,
    SMOOTH_CUTOFF,
)
from ccframe.plugin.jit import inner_kernel, kernel
from ccframe.plugin.simd import LANES, bits, load, store

_WORD = 64  # residues whose comparisons fill one whole number
_ROOM = 12  # entries for each residue at first; a compact protein has about 9
_NO_PAIRS = read_only(np.empty(0, PAIR))


def _least_square(distance: float) -> np.float32:
    """The smallest square whose root, as rounded in float32, is not below `distance`."""
    square = np.float32(distance**2)
    while np.sqrt(below := np.nextafter(square, np.float32(0))) >= distance:
        square = below
    return square


_SMOOTH = _least_square(SMOOTH_CUTOFF), np.array(_SMOOTH_SEPARATION, np.float32)
_BINARY = _least_square(CONTACT_DISTANCE), np.array(_PAPER_SEPARATION, np.float32)


def contacts_of(coordinates: Coordinates, pairs: Pieces | None, binary: bool) -> Contacts:
    """A map's listed `pairs` if it has any, or else the smooth or binary weights of its CB atoms."""
    offsets, _, cb = coordinates
    lengths = offsets[1:] - offsets[:-1]
    count, room = len(lengths), _ROOM * len(cb)
    pairs = pairs or Pieces(np.zeros(count, np.int64), np.zeros(count, np.int64), _NO_PAIRS)
    by_row = (
        lengths,
        offsets[:-1],
        np.empty(count),
        np.empty(count, np.int64),
        np.zeros(len(cb) + 1, np.int64),
    )
    while True:
        size = room + int(pairs.lengths.sum())
        out = Contacts(*by_row, np.empty(size, np.uint16), np.empty(size, np.float32))
        if (size := _fill(cb, pairs, *(_BINARY if binary else _SMOOTH), binary, out)) >= 0:
            return Contacts(*by_row, out.partners[:size], out.weights[:size]).read_only()
        room *= 4


@kernel
def _fill(
    cb: np.ndarray, pairs: Pieces, limit: float, by_separation: np.ndarray, binary: bool, out: Contacts
) -> int:
    """Returns the number of entries, or -1 if there is no room for them."""
    width = (out.lengths.max() if len(out.lengths) else 0) // _WORD * _WORD + 2 * _WORD
    axes, squares = np.empty((3, width), np.float32), np.empty(_WORD, np.float32)
    nearest, size = 0, 0
    while not by_separation[nearest]:
        nearest += 1
    for t, n in enumerate(out.lengths):
        start, first = size, out.first_rows[t]
        rows = out.row_offsets[first : first + n + 1]
        if pairs.lengths[t]:
            size = _copy(pairs.rows[pairs.first_rows[t] :][: pairs.lengths[t]], rows, out)
        else:
            size = _find_near(cb[first : first + n], limit, nearest, axes, squares, rows, out)
        if size < 0:
            return -1
        weights = out.weights[start:size]
        if not pairs.lengths[t]:
            _weigh(weights, binary)
            _scale(by_separation, rows, out)
        out.counts[t], squared_norm = len(weights), 2 * _sum_of_squares(weights)
        for k in range(n if pairs.lengths[t] else 0):  # only listed pairs can lie on the diagonal
            if rows[k] < rows[k + 1] and out.partners[rows[k]] == k:
                out.counts[t] -= 1
                squared_norm -= np.float64(out.weights[rows[k]]) ** 2
        out.norms[t] = np.sqrt(squared_norm)
    return size


@inner_kernel
def _copy(pairs: np.ndarray, rows: np.ndarray, out: Contacts) -> int:
    size, pair = rows[0], 0
    if size + len(pairs) > len(out.weights):
        return -1
    for k in range(len(rows) - 1):
        while pair < len(pairs) and pairs[pair].i == k:
            out.partners[size + pair], out.weights[size + pair] = pairs[pair].j, pairs[pair].value
            pair += 1
        rows[k + 1] = size + pair
    return size + pair


@inner_kernel
def _find_near(
    cb: np.ndarray,
    limit: float,
    nearest: int,
    axes: np.ndarray,
    squares: np.ndarray,
    rows: np.ndarray,
    out: Contacts,
) -> int:
    """List the pairs that are near in space but not in the chain, with their squared distances."""
    n, size, xs, ys, zs = len(cb), rows[0], axes[0], axes[1], axes[2]
    for k in range(n):
        xs[k], ys[k], zs[k] = cb[k, 0], cb[k, 1], cb[k, 2]
    for k in range(n, n + _WORD):
        xs[k] = ys[k] = zs[k] = np.nan  # near to nothing
    for k in range(n):
        if size + n - k > len(out.weights):
            return -1
        for start in range(k + nearest, n, _WORD):
            near = 0
            for v in range(_WORD // LANES):
                x, y, z = (
                    load(xs[start:], v) - xs[k],
                    load(ys[start:], v) - ys[k],
                    load(zs[start:], v) - zs[k],
                )
                square = x * x + y * y + z * z
                store(squares, v, square)
                near |= bits(square < limit) << (v * LANES)
            while near:
                lane: int = trailing_zeros(near)  # type: ignore[call-arg]
                out.partners[np.uint64(size)] = start + lane
                out.weights[np.uint64(size)] = squares[np.uint64(lane)]
                size, near = size + 1, near & (near - 1)
        rows[k + 1] = size
    return size


@inner_kernel
def _weigh(squares: np.ndarray, binary: bool) -> None:
    """In place. A call of exp would keep the loop from being vectorised, and simd.exp is too coarse."""
    for entry in range(len(squares)):
        x, power = (np.sqrt(squares[entry]) - CONTACT_DISTANCE) / 16, 1.0
        for degree in range(9, 0, -1):
            power = 1 + power * x * (1 / degree)
        for _ in range(4):
            power *= power
        squares[entry] = 1 if binary else np.float32(1) / np.float32(1 + power)


@inner_kernel
def _scale(by_separation: np.ndarray, rows: np.ndarray, out: Contacts) -> None:
    """Only a row's first few entries can be so near in the chain that they count less."""
    last = len(by_separation) - 1
    few = 0
    for factor in by_separation:
        few += 0 < factor < 1
    for k in range(len(rows) - 1):
        for entry in range(rows[k], min(rows[k] + few, rows[k + 1])):
            separation = min(out.partners[np.uint64(entry)] - k, last)
            out.weights[np.uint64(entry)] *= by_separation[np.uint64(separation)]


def _squares_summed(values: np.ndarray) -> float:
    total = 0.0
    for entry in range(len(values)):
        total += np.float64(values[entry]) ** 2
    return total


_sum_of_squares = kernel(_squares_summed, fastmath={"reassoc"})  # so that it is vectorised
