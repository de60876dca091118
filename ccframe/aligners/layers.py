"""What the descriptor network does between its linear layers."""

from __future__ import annotations

import numpy as np

from ccframe.aligners.features import Later
from ccframe.plugin.jit import kernel
from ccframe.plugin.simd import LANES, fma, load, single, store


@kernel
def seen_by(hidden: np.ndarray, count: int, reach: int, later: Later) -> np.ndarray:
    """Each residue's numbers, then the first `count` of those of its two neighbours and of its partners.

    Those of the later and of the earlier partners are sums, by the contacts' weights.
    """
    if hidden.shape[1] % LANES or count % LANES:
        raise ValueError("the network's sizes must be whole vectors")
    n, own, shared, zero = len(hidden), hidden.shape[1] // LANES, count // LANES, single(0.0)
    width = own + 4 * shared
    seen = np.empty((n, width * LANES), np.float32)
    for i in range(n):
        for v in range(own):
            store(seen, i * width + v, load(hidden, i * own + v))
        for v in range(shared):
            at = i * width + own + v
            store(seen, at, load(hidden, (i - reach) * own + v) if i >= reach else zero)
            store(seen, at + shared, load(hidden, (i + reach) * own + v) if i + reach < n else zero)
            store(seen, at + 3 * shared, zero)
    for i in range(n):
        for v in range(shared):
            sums, shown = zero, load(hidden, i * own + v)
            for entry in range(later.row_offsets[i], later.row_offsets[i + 1]):
                j, weight = np.int64(later.partners[entry]), later.weights[entry]
                sums = fma(load(hidden, j * own + v), weight, sums)
                at = j * width + own + 3 * shared + v
                store(seen, at, fma(shown, weight, load(seen, at)))
            store(seen, i * width + own + 2 * shared + v, sums)
    return seen


@kernel
def block_means(rows: np.ndarray, size: int) -> np.ndarray:
    """The last block is filled up with zeros."""
    out = np.zeros((-(-len(rows) // size), rows.shape[1]), np.float32)
    for i in range(len(rows)):
        means, row = out[i // size], rows[i]
        for column in range(len(row)):
            means[column] += row[column] * np.float32(1 / size)
    return out
