"""One vector for a whole map, and one for each of some windows along it: what the index searches.

A fragment resembles a window of its domain, and a domain a window of its chain.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

DIMENSIONS = 96
TERMS = 4  # of a cosine series along the window
UNIT = 320  # a vector's length in 8 bits
_SHORTEST = 16  # blocks; each further size is twice the last
_LONGEST = 128


@lru_cache(maxsize=256)
def pooling(blocks: int) -> tuple[np.ndarray, np.ndarray]:
    """Each window's terms as weights of the blocks, and the logarithm of its size. The whole comes first."""
    spans, size = [(0, blocks)], _SHORTEST
    while size <= min(0.8 * blocks, _LONGEST):
        starts = np.linspace(0, blocks - size, round(2 * (blocks - size) / size + 0.25) + 1)
        spans += [(start, size) for start in starts.round().astype(int).tolist()]
        size *= 2
    weights = np.zeros((len(spans), TERMS, blocks), np.float32)
    for terms, (start, size) in zip(weights, spans, strict=True):
        terms[:, start : start + size] = (
            np.cos(np.pi * np.outer(range(TERMS), np.arange(0.5, size)) / size) / size
        )
    return weights.reshape(-1, blocks), np.log([[size / 40] for _, size in spans]).astype(np.float32)


def vectors(pooled: np.ndarray) -> np.ndarray:
    """From the descriptor network's hidden numbers, by block."""
    from ccframe.fitted.layers import layer

    weights, sizes = pooling(len(pooled))
    terms = np.einsum("tb,bd->td", weights, layer("index", "block", pooled, True)).reshape(len(sizes), -1)
    found = layer("index", "last", layer("index", "window", np.hstack([terms, sizes]), True))
    return (
        (found * UNIT / np.linalg.norm(found, axis=1, keepdims=True)).round().clip(-127, 127).astype(np.int8)
    )
