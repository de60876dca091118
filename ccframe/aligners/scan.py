"""The prefilter's kernel: the sum over all local alignments under the seed alone, in single precision."""

from __future__ import annotations

import numpy as np

from ccframe.aligners.descriptors import DIMENSIONS
from ccframe.aligners.kernels import seed_rows
from ccframe.aligners.striped import ROWS, Profile
from ccframe.model.ragged import Pieces
from ccframe.plugin.jit import inner_kernel
from ccframe.plugin.simd import (
    LANES,
    aligned_zeros,
    exp,
    fma,
    largest,
    load,
    maximum,
    shift,
    single,
    store,
    total,
)

# Sums are kept near the ceiling, from which four rows of bounded descriptors cannot carry them past float32's
# range. The floor on a start overrates an alignment that begins more than 80 nats behind the best so far.
_CEILING, _LEAST_START = 1e13, 1e-24
_OUTSIDE = -25.0  # a score that weighs nothing, yet makes no denormal number


def log_sums(query: Profile, templates: Pieces, gaps: tuple[float, float]) -> np.ndarray:
    """The logarithm of each template's sum. `gaps` are the costs of a break and of a skipped residue."""
    out, row = np.empty(len(templates.lengths)), query.width * LANES
    scratch = aligned_zeros(ROWS * DIMENSIONS), aligned_zeros(ROWS * row), aligned_zeros(2 * row)
    _scan(query, templates, *gaps, *scratch, out)
    return out


@inner_kernel
def _scan(
    query: Profile,
    templates: Pieces,
    opening: float,
    extension: float,
    own: np.ndarray,
    weights: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    """The recurrence of `kernels.forward`, which explains it."""
    width = query.width
    o, g = single(np.exp(-opening)), single(np.exp(-extension))
    lane = max(np.exp(-extension * width), 1e-4)  # so that its eighth power is no denormal number
    g1, g2, g4, g8 = single(np.exp(-extension * width)), single(lane**2), single(lane**4), single(lane**8)
    for t, n in enumerate(templates.lengths):
        first, start, log_scale = templates.first_rows[t], np.float32(1), 0.0
        everything = sums = single(0.0)
        for s in range(2 * width):
            store(state, s, sums)
        for top in range(0, n, ROWS):
            rows = min(ROWS, n - top)
            seed_rows(query, templates.rows, first + top, first + n - 1, own, weights, 0)
            for at in range(rows * width):
                store(weights, at, exp(maximum(load(weights, at), _OUTSIDE)))
            most = largest(everything)
            if most > _CEILING:
                factor = np.float32(0.1 * _CEILING / most)
                for s in range(2 * width):
                    store(state, s, load(state, s) * factor)
                everything, sums = everything * factor, sums * factor
                start, log_scale = max(start * factor, np.float32(_LEAST_START)), log_scale - np.log(factor)
            for k in range(rows):
                sums = fma(shift(sums, 1, 0.0), g1, sums)
                sums = fma(shift(sums, 2, 0.0), g2, sums)
                sums = fma(shift(sums, 4, 0.0), g4, sums)
                sums = fma(shift(sums, 8, 0.0), g8, sums)
                above = shift(sums, 1, 0.0)
                before = shift(
                    fma(fma(load(state, 2 * width - 1), g, sums), o, load(state, width - 1)), 1, 0.0
                )
                sums = single(0.0)
                for s in range(width):
                    here = load(weights, k * width + s) * (before + start)
                    everything += here
                    sums = fma(sums, g, here)
                    last = load(state, s)
                    above = fma(above, g, last)
                    gapped = fma(load(state, width + s), g, above)
                    before = fma(gapped, o, last)
                    store(state, s, here)
                    store(state, width + s, gapped)
        out[t] = np.log(total(everything) + 1e-30) + log_scale
