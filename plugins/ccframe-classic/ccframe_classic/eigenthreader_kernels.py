"""EigenTHREADER's alignment, with one choice of signs in each lane."""

from typing import Any

import numpy as np

from ccframe.plugin.jit import kernel
from ccframe.plugin.simd import LANES, fma, load, maximum, single, store, where
from ccframe_classic.common import Partners

_ROUNDER = 1.5 * 2**23  # adding it to a float32 leaves no room for a fraction


@kernel
def _similarity(signed: np.ndarray, vectors: np.ndarray, k: int) -> Any:
    """Of a query residue's signed vector and template residue k, cut toward zero."""
    exact = single(0)
    for component in range(len(signed)):
        exact = fma(load(signed, component), vectors[k, component], exact)
    nearest = exact + _ROUNDER - _ROUNDER
    return nearest + where(
        exact < 0, where(nearest < exact, single(1), 0), where(nearest > exact, single(-1), 0)
    )


@kernel
def thread(
    query: np.ndarray,
    partners: Partners,
    template: np.ndarray,
    gap_costs: np.ndarray,
    near: np.ndarray,
    signs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each lane's match for every query residue, and the weight of contacts near in the template.

    A cell's value is that of the path from it to the end of either protein. A path may jump only to the
    best cell seen in the next row or column, so this is the program's heuristic and not an affine optimum.
    """
    m, n = len(query), len(template)
    # Where a path goes on from (i, k): to (i + 1, step) if step > 0, else to (-step, k + 1).
    steps = np.empty((m * n, LANES), np.float32)
    values = np.empty((n, LANES), np.float32)  # of query residue i + 1, being overwritten by those of i
    later_best, later_position = np.empty((n, LANES), np.float32), np.empty((n, LANES), np.float32)
    signed = np.empty_like(signs)
    start_value, start_i, start_k = single(-np.inf), single(0), single(0)
    for i in range(m - 1, -1, -1):
        for component in range(len(signs)):
            store(signed, component, load(signs, component) * query[i, component])
        if i == m - 1:
            for k in range(n):
                store(values, k, _similarity(signed, template, k))
                store(later_best, k, load(values, k))
                store(later_position, k, single(i))
            continue
        diagonal = load(values, n - 1)
        best, position = _similarity(signed, template, n - 1), single(n - 1)
        store(values, n - 1, best)
        for k in range(n - 2, -1, -1):
            opening, extension = gap_costs[k, 0], gap_costs[k, 1]
            query_best, query_position = load(later_best, k), load(later_position, k)
            skip_query = query_best - opening - (query_position - (i + 1)) * extension
            skip_template = best - opening - (position - (k + 1)) * extension
            jump = maximum(skip_query, skip_template)
            step = where(skip_query > skip_template, 0 - query_position, position)
            store(steps, i * n + k, where(diagonal > jump, k + 1, step))
            value = _similarity(signed, template, k) + maximum(diagonal, jump)
            store(later_position, k, where(diagonal > query_best, i + 1, query_position))
            store(later_best, k, maximum(diagonal, query_best))
            position = where(diagonal > best, k + 1, position)
            best = maximum(diagonal, best)
            diagonal = load(values, k)
            store(values, k, value)
            if i == 0 or k == 0:
                start_i = where(value > start_value, i, start_i)
                start_k = where(value > start_value, k, start_k)
                start_value = maximum(value, start_value)

    starts = np.empty((2, LANES), np.float32)
    store(starts, 0, start_i)
    store(starts, 1, start_k)
    matches, overlaps = np.full((LANES, m), -1), np.zeros(LANES)
    for lane in range(LANES):
        i, k = int(starts[0, lane]), int(starts[1, lane])
        while True:
            matches[lane, i] = k
            for p in range(partners.starts[i], partners.splits[i]):
                l = matches[lane, partners.positions[p]]
                overlaps[lane] += partners.weights[p] * ((l >= 0) & near[k, l])
            if i == m - 1 or k == n - 1:
                break
            onward = int(steps[i * n + k, lane])
            i, k = (i + 1, onward) if onward > 0 else (-onward, k + 1)
    return matches, overlaps
