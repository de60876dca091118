"""map_align's steps, with one trial in each lane. An m by n matrix holds a vector for every cell.

They work in double precision, as the program does: differences of a millionth in a seed choose between
paths that would otherwise tie, and later rounds can carry that to quite another alignment.
"""

from typing import Any

import numpy as np

from ccframe.plugin.jit import kernel
from ccframe.plugin.simd import LANES, bits, double, fma, load, maximum, minimum, store, where
from ccframe_classic.common import Partners

_POSITIVE, _MATCH, _SKIP_TEMPLATE = range(3)  # what a cell remembers, with a bit for each lane


@kernel
def _separation_weight(separation: int) -> float:
    return min(max(0.25 * separation - 0.5, 0.5), 1.0)


@kernel
def _gaussian(exponent: Any) -> Any:
    """The program's stand-in for exp(-exponent). Beyond 18 it is not used, and would underflow."""
    power = 1 - minimum(exponent, 20) * (1 / 1024)
    for _ in range(10):
        power *= power
    return power


@kernel
def fill_seeds(a: Partners, b: Partners, reach: np.ndarray, decay: np.ndarray, seeds: np.ndarray) -> None:
    """Score each two residues by the heaviest ordered matching of their partners, before and after."""
    m, n = len(a.splits), len(b.splits)
    zero = double(0)
    row = np.empty((n, LANES))
    for i in range(m):
        for k in range(n):
            both_sides = zero
            for side in range(2):
                a_first, a_stop = (a.splits[i], a.starts[i + 1]) if side else (a.starts[i], a.splits[i])
                b_first, b_stop = (b.splits[k], b.starts[k + 1]) if side else (b.starts[k], b.splits[k])
                best = zero
                for p in range(a_first, a_stop):
                    a_span = abs(a.positions[p] - i)
                    best = diagonal = zero
                    for q in range(b_first, b_stop):
                        b_span = abs(b.positions[q] - k)
                        span, difference = min(a_span, b_span), double(abs(a_span - b_span))
                        weight = a.weights[p] * b.weights[q] * _separation_weight(span)
                        worth = _gaussian(difference * difference * load(decay, span)) * weight
                        worth = where(difference < load(reach, span), worth, zero)
                        above = load(row, q - b_first) if p > a_first else zero
                        best = maximum(maximum(diagonal + worth, above), best)
                        store(row, q - b_first, best)
                        diagonal = above
                both_sides += best
            store(seeds, i * n + k, both_sides)


@kernel
def _align(
    sums: np.ndarray,
    scale: float,
    gap_open: float,
    extend: np.ndarray,
    moves: np.ndarray,
    matches: np.ndarray,
) -> None:
    """Each lane's best local alignment of `sums * scale`."""
    m, n, _ = moves.shape
    zero, opening, extension = double(0), double(gap_open), load(extend, 0)
    # The row above: each cell's value, and that value after the penalty for leaving it by a gap.
    values, left_by_gap = np.zeros((n, LANES)), np.empty((n, LANES))
    for k in range(n):
        store(left_by_gap, k, extension)
    top, top_row, top_column = zero, double(-1), double(-1)
    for i in range(m):
        diagonal, left, column, earlier_top = zero, extension, zero, top
        for k in range(n):
            match = fma(load(sums, i * n + k), scale, diagonal)
            above = load(left_by_gap, k)
            gap = maximum(left, above)
            value = maximum(maximum(match, zero), gap)
            matched = match >= maximum(gap, 1e-30)
            moves[i, k, _POSITIVE] = bits(value > zero)
            moves[i, k, _MATCH] = bits(matched)
            moves[i, k, _SKIP_TEMPLATE] = bits(left >= above)
            left = where(matched, match + opening, maximum(gap, zero) + extension)
            diagonal = load(values, k)
            store(values, k, value)
            store(left_by_gap, k, left)
            top_column = where(value > top, column, top_column)
            top = maximum(value, top)
            column += 1
        top_row = where(top > earlier_top, i, top_row)

    ends = np.empty((2, LANES))
    store(ends, 0, top_row)
    store(ends, 1, top_column)
    for lane in range(LANES):
        for i in range(m):
            matches[lane, i] = -1
        i, k = int(ends[0, lane]), int(ends[1, lane])
        while i >= 0 and k >= 0 and moves[i, k, _POSITIVE] >> lane & 1:
            if moves[i, k, _MATCH] >> lane & 1:
                matches[lane, i] = k
                i, k = i - 1, k - 1
            elif moves[i, k, _SKIP_TEMPLATE] >> lane & 1:
                k -= 1
            else:
                i -= 1


@kernel
def _add_support(a: Partners, b: Partners, matches: np.ndarray, sums: np.ndarray) -> None:
    """Add to each cell the contacts that its two residues would share under the lane's alignment."""
    m, n = len(a.splits), len(b.splits)
    for j in range(m):
        for lane in range(LANES):
            l = matches[lane, j]
            if l < 0:
                continue
            for p in range(a.starts[j], a.starts[j + 1]):
                i = a.positions[p]
                first, stop = (b.splits[l], b.starts[l + 1]) if i > j else (b.starts[l], b.splits[l])
                for q in range(first, stop):
                    k = b.positions[q]
                    weight = a.weights[p] * b.weights[q] * _separation_weight(min(abs(i - j), abs(k - l)))
                    sums[(i * n + k) * LANES + lane] += weight


@kernel
def refine(
    a: Partners, b: Partners, sums: np.ndarray, gap_open: float, extend: np.ndarray, iterations: int
) -> np.ndarray:
    """Align the mean of the seed matrix, given in `sums`, and of the support for each alignment so far."""
    moves = np.empty((len(a.splits), len(b.splits), 3), np.uint16)
    matches = np.empty((LANES, len(a.splits)), np.int64)
    for count in range(1, iterations + 1):
        if count > 1:
            _add_support(a, b, matches, sums)
        _align(sums, 1 / count, gap_open, extend, moves, matches)
    return matches


@kernel
def score(
    a: Partners, b: Partners, matches: np.ndarray, gap_open: float, gap_extend: float
) -> tuple[np.ndarray, np.ndarray]:
    """The contact term and the gap term of each alignment."""
    overlaps, gaps = np.zeros(len(matches)), np.zeros(len(matches))
    for trial, match in enumerate(matches):
        previous = -1
        for i, k in enumerate(match):
            if k < 0:
                continue
            q = b.starts[k]
            for p in range(a.starts[i], a.splits[i]):
                j = a.positions[p]
                while q < b.splits[k] and b.positions[q] < match[j]:
                    q += 1
                if q < b.splits[k] and b.positions[q] == match[j]:
                    overlaps[trial] += (
                        a.weights[p] * b.weights[q] * _separation_weight(min(i - j, k - match[j]))
                    )
            if previous > 0:  # not >= 0: the program does not charge a gap after the query's first residue
                for skipped in (i - previous - 1, k - match[previous] - 1):
                    if skipped:
                        gaps[trial] += (gap_open + gap_extend * (skipped - 1)) / 2
            previous = i
    return overlaps, gaps
