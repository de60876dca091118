"""The prefilter's kernel: Smith and Waterman's score under the seed alone, in whole numbers.

Sixteen templates are scanned at once, each in a lane of its own (Rognes, 2011).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ccframe.aligners.descriptors import LETTER
from ccframe.aligners.striped import NAT, WORDS, in_bytes, words_of
from ccframe.model.letters import KINDS
from ccframe.model.ragged import Pieces
from ccframe.plugin.jit import inner_kernel
from ccframe.plugin.simd import LANES, aligned_empty, dot, load, maximum, splat, store

_LETTER_WORDS = (KINDS - 1) // 4  # a byte for each amino acid, of which a residue's own is _MARK
_MARK = 8
_ROW = WORDS + _LETTER_WORDS


class Scanned(NamedTuple):
    """A query, in whole numbers. A score is a position's offset, plus the products of its bytes."""

    offsets: np.ndarray
    words: np.ndarray  # by position: of its descriptors, then of its substitutions
    has_descriptors: bool
    has_letters: bool

    @classmethod
    def of(cls, descriptors: np.ndarray | None, substitutions: np.ndarray | None = None) -> Scanned:
        (length,) = {len(each) for each in (descriptors, substitutions) if each is not None}
        offsets, words = np.zeros(length), np.zeros((length, 4 * _ROW), np.int8)
        if descriptors is not None:
            words[:, : 4 * WORDS], offsets = in_bytes(descriptors)
        if substitutions is not None:
            offsets = offsets + NAT * substitutions[:, 0]
            words[:, 4 * WORDS :] = np.rint(NAT / _MARK * (substitutions[:, 1:] - substitutions[:, :1]))
        has = descriptors is not None, bool(words[:, 4 * WORDS :].any())
        return cls(np.rint(offsets).astype(np.int32), words.view(np.int32), *has)


def best_scores(query: Scanned, templates: Pieces, gaps: tuple[float, float]) -> np.ndarray:
    """Of each template's best local alignment, in nats. `gaps` are the costs of a break and of a skip."""
    out, order = np.empty(len(templates.lengths)), np.argsort(templates.lengths, kind="stable")
    rows = aligned_empty(templates.lengths.max(initial=0) * _ROW * LANES, np.int32)
    state = aligned_empty(2 * len(query.offsets) * LANES, np.int32)
    _scan(query, templates, order, round(gaps[0] * NAT), round(gaps[1] * NAT), rows, state, out)
    return out


@inner_kernel
def _side_by_side(query: Scanned, templates: Pieces, group: np.ndarray, rows: np.ndarray) -> None:
    """The words of these templates, row by row. Each repeats its last row until the longest ends."""
    longest, packed = templates.lengths[group[-1]], templates.rows
    if query.has_letters:
        for k in range(longest):
            for word in range(WORDS, _ROW):
                store(rows, k * _ROW + word, splat(0))
    for lane in range(LANES):
        t = group[min(lane, len(group) - 1)]
        first, last = templates.first_rows[t], templates.lengths[t] - 1
        for k in range(longest):
            row, at = np.uint64(first + min(k, last)), k * _ROW * LANES + lane
            if query.has_descriptors:
                words = words_of(packed, row)
                for word in range(WORDS):
                    rows[np.uint64(at + word * LANES)] = words[word]
            code = np.int64(packed[row, LETTER]) - 1
            if query.has_letters and 0 <= code < KINDS - 1:
                rows[np.uint64(at + (WORDS + (code >> 2)) * LANES)] = _MARK << 8 * (code & 3)


@inner_kernel
def _scan(
    query: Scanned,
    templates: Pieces,
    order: np.ndarray,
    opening: int,
    extension: int,
    rows: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    """`order` has the shortest templates first."""
    m, words, zero = len(query.offsets), query.words, splat(0)
    for first in range(0, len(order), LANES):
        group, done, best = order[first : first + LANES], 0, zero
        _side_by_side(query, templates, group, rows)
        # By position: what the next cell on its diagonal may continue, and the best above and before it.
        for s in range(2 * m):
            store(state, s, zero)
        for k in range(templates.lengths[group[-1]]):
            at, before, above = k * _ROW, zero, zero
            d0, d1, d2, d3 = load(rows, at), load(rows, at + 1), load(rows, at + 2), load(rows, at + 3)
            a0, a1, a2 = load(rows, at + 4), load(rows, at + 5), load(rows, at + 6)
            a3, a4 = load(rows, at + 7), load(rows, at + 8)
            for i in range(np.uint64(m)):
                here = before + query.offsets[i]
                if query.has_descriptors:
                    here = dot(d1, words[i, 1], dot(d0, words[i, 0], here))
                    here = dot(d3, words[i, 3], dot(d2, words[i, 2], here))
                if query.has_letters:
                    here = dot(a2, words[i, 6], dot(a1, words[i, 5], dot(a0, words[i, 4], here)))
                    here = dot(a4, words[i, 8], dot(a3, words[i, 7], here))
                best, here = maximum(best, here), maximum(here, zero)
                before, above = load(state, 2 * i), maximum(above - extension, here)
                gapped = maximum(load(state, 2 * i + 1) - extension, above)
                store(state, 2 * i, maximum(gapped - opening, here))
                store(state, 2 * i + 1, gapped)
            store(rows, at, best)  # that row has been read
            while done < len(group) and templates.lengths[group[done]] == k + 1:
                out[group[done]] = rows[at * LANES + done] / NAT
                done += 1
