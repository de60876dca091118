"""r_c of uniformly drawn alignments: section 7.3 of the supplement."""

from __future__ import annotations

import numpy as np

from ccframe.model.alignment import offsets_of
from ccframe.plugin.jit import kernel

_BATCH = 64  # alignments a call, so that Ctrl-C need not wait long for the largest dense maps


def sample(x: np.ndarray, y: np.ndarray, samples: int, seed: int) -> np.ndarray:
    """For symmetric matrices of norm 1."""
    x, y = sorted((x, y), key=np.count_nonzero)
    m, n = len(x), len(y)
    upper = np.triu(x) + np.triu(x, 1)
    rows, partners = np.nonzero(upper)
    sparse = offsets_of(np.bincount(rows, minlength=m)), partners.astype(np.uint32), upper[rows, partners]
    bordered = np.ascontiguousarray(np.pad(y, (0, 1)))  # an unaligned position reads the last column
    random = np.random.default_rng(seed)
    sizes = random.hypergeometric(m, n, n, samples)  # k with the chance C(m, k) C(n, k) / C(m + n, n)
    batches = np.split(sizes, range(_BATCH, samples, _BATCH))
    return np.concatenate([_traces(*sparse, bordered, k, random.random((len(k), m + n))) for k in batches])


@kernel
def _traces(
    offsets: np.ndarray,
    partners: np.ndarray,
    weights: np.ndarray,
    y: np.ndarray,
    sizes: np.ndarray,
    draws: np.ndarray,
) -> np.ndarray:
    m, n = len(offsets) - 1, len(y) - 1
    traces = np.zeros(len(sizes))
    rows, columns, image = np.empty(m + 1, np.int64), np.empty(n + 1, np.int64), np.empty(m, np.uint32)
    for t, size in enumerate(sizes):
        _choose(size, draws[t, :m], rows)
        _choose(size, draws[t, m:], columns)
        image[:] = n
        for pair in range(size):
            image[rows[pair]] = columns[pair]
        trace = 0.0
        for pair in range(size):
            for entry in range(offsets[rows[pair]], offsets[rows[pair] + 1]):
                trace += weights[entry] * y[columns[pair], image[partners[entry]]]
        traces[t] = trace
    return traces


@kernel
def _choose(size: int, draws: np.ndarray, chosen: np.ndarray) -> None:
    """A uniform subset of positions, in order: each is taken with the chance of (needed / left)."""
    taken = 0
    for position, draw in enumerate(draws):
        chosen[taken] = position
        taken += draw * (len(draws) - position) < size - taken
