"""AlEigen's global alignments, with one choice of signs in each lane."""

import numpy as np

from ccframe.plugin.jit import kernel
from ccframe.plugin.simd import LANES, bits, fma, load, maximum, minimum, single, store
from ccframe_classic.common import Partners

_MATCH, _SKIP_TEMPLATE = range(2)  # what a cell remembers, with a bit for each lane


@kernel
def _fill_moves(
    query: np.ndarray,
    template: np.ndarray,
    signs: np.ndarray,
    end_gaps: bool,
    similarities: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Needleman-Wunsch on the dot products of the residues' vectors. A gap scores as the worst of them."""
    m, n = len(query), len(template)
    signed, gap = np.empty_like(signs), single(0)
    for i in range(m):
        for component in range(len(signs)):
            store(signed, component, load(signs, component) * query[i, component])
        for k in range(n):
            similarity = single(0)
            for component in range(len(signs)):
                similarity = fma(load(signed, component), template[k, component], similarity)
            store(similarities, i * n + k, similarity)
            gap = minimum(similarity, gap)

    end_gap = gap if end_gaps else single(0)
    values = np.empty((n, LANES), np.float32)  # of the row above
    for k in range(n):
        store(values, k, end_gap * (k + 1))
    for i in range(m):
        diagonal, value = end_gap * i, end_gap * (i + 1)
        template_gap = end_gap if i == m - 1 else gap
        for k in range(n):
            match = diagonal + load(similarities, i * n + k)
            diagonal = load(values, k)
            left, above = value + template_gap, diagonal + (end_gap if k == n - 1 else gap)
            value = maximum(maximum(match, above), left)
            moves[i, k, _MATCH] = bits(match >= value)
            moves[i, k, _SKIP_TEMPLATE] = bits(left >= above)
            store(values, k, value)


@kernel
def best_of_signs(
    a: Partners, query: np.ndarray, b: Partners, template: np.ndarray, signs: np.ndarray, end_gaps: bool
) -> tuple[np.ndarray, float]:
    """The first alignment with the largest overlap, as every query residue's match or -1."""
    m, n = len(query), len(template)
    # Column n stays empty, for the partners that are not aligned.
    weights = np.zeros((n, n + 1), np.float32)
    for k in range(n):
        for q in range(b.splits[k], b.starts[k + 1]):
            weights[k, b.positions[q]] = b.weights[q]
    similarities, moves = np.empty((m * n, LANES), np.float32), np.empty((m, n, 2), np.uint16)
    best_matches, best_overlap = np.full(m, -1), -1.0
    for lanes in signs:
        _fill_moves(query, template, lanes, end_gaps, similarities, moves)
        for lane in range(LANES):
            matches, overlap = np.full(m, -1), 0.0
            i, k = m - 1, n - 1
            while i >= 0 and k >= 0:
                if moves[i, k, _MATCH] >> lane & 1:
                    matches[i] = k
                    for p in range(a.splits[i], a.starts[i + 1]):
                        overlap += a.weights[p] * weights[k, matches[a.positions[p]]]
                    i, k = i - 1, k - 1
                elif moves[i, k, _SKIP_TEMPLATE] >> lane & 1:
                    k -= 1
                else:
                    i -= 1
            if overlap > best_overlap:
                best_matches, best_overlap = matches, overlap
    return best_matches, best_overlap
