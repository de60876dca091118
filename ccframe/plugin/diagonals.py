"""The filter with which phmmer starts: the best stretch without a gap. Here it has four times the lanes."""

from __future__ import annotations

import numpy as np

from ccframe.model.letters import CODES, blosum
from ccframe.model.ragged import Pieces
from ccframe.plugin.jit import inner_kernel
from ccframe.plugin.simd import BYTES, load, load_from, maximum, store

_LAMBDA, _K = 0.318, 0.13  # Karlin and Altschul's, for BLOSUM62 without gaps
_ZERO = -128  # sums count from here, where they saturate


def chances(sequence: str, templates: Pieces) -> np.ndarray:
    """About the P-value of each template's best stretch, from its letters."""
    codes = CODES[np.frombuffer(sequence.encode("ascii", "replace"), np.uint8)]
    # The query is a ring with a break in it, so that each lane follows one diagonal after another.
    ring = np.full((len(blosum()), (len(codes) // BYTES + 1) * BYTES), _ZERO, np.int8)
    ring[:, : len(codes)] = np.where(np.outer(range(len(ring)), codes), blosum()[:, codes], -1)
    best = np.full((len(templates.lengths), BYTES), _ZERO, np.int8)
    unrolled = np.tile(ring, templates.lengths.max(initial=0) // ring.shape[1] + 2)
    _best_stretches(unrolled.ravel(), CODES * np.uint64(unrolled.shape[1]), ring.shape[1], templates, best)
    return _K * len(codes) * templates.lengths * np.exp(_LAMBDA * (_ZERO - best[:, 0].astype(float)))


@inner_kernel
def _best_stretches(
    scores: np.ndarray, rows: np.ndarray, size: int, templates: Pieces, out: np.ndarray
) -> None:
    """`rows` has the start of each letter's `scores`. A template's best is left first in its row of `out`."""
    for t, n in enumerate(templates.lengths):
        letters, zero = templates.rows[templates.first_rows[t] :][:n], load(out, t)
        best = zero
        for start in range(0, size, BYTES):
            run = zero
            for k in range(np.uint64(n)):
                run += load_from(scores, rows[letters[k]] + np.uint64(start) + k)
                best = maximum(best, run)
        store(out, t, best)
        top = out[t, 0]
        for lane in range(BYTES):
            top = max(top, out[t, lane])
        out[t, 0] = top
