"""Where a vector of the index lies among the superfamilies that it was fitted on. Importing it loads Numba.

Members of a large and varied superfamily may be far from each other, and yet both be nearest to its centre.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ccframe import fitted
from ccframe.aligners.index import similarities
from ccframe.aligners.windows import DIMENSIONS, UNIT
from ccframe.model.ragged import Pieces
from ccframe.plugin.jit import inner_kernel
from ccframe.plugin.simd import (
    LANES,
    aligned_zeros,
    dot,
    exp,
    fma,
    largest,
    load,
    maximum,
    single,
    splat,
    store,
    total,
    where,
)

_SHARPNESS = 20.0
_WORDS = DIMENSIONS // 4


class Centres(NamedTuple):
    """Filled up to whole vectors with superfamilies of no members."""

    words: np.ndarray  # for each vector of superfamilies, a vector for each word
    offsets: np.ndarray  # what a product with 7-bit numbers from 0 up then lacks of the cosine
    sizes: np.ndarray
    log_sizes: np.ndarray


@lru_cache(maxsize=1)
def _centres(_digest: str) -> Centres:
    centres, sizes = (fitted.weights("superfamilies")[name] for name in ("centres", "sizes"))
    numbers = np.pad(centres.T.clip(-127, 127), [(0, -len(sizes) % LANES), (0, 0)]).astype(np.int8, order="C")
    words, sizes = aligned_zeros(numbers.size // 4, np.int32), np.pad(sizes, (0, -len(sizes) % LANES))
    words[:] = numbers.view(np.int32).reshape(-1, LANES, _WORDS).swapaxes(1, 2).ravel()
    offsets = (-127.5 / UNIT**2 * numbers.sum(axis=1)).astype(np.float32)
    return Centres(words, offsets, sizes, np.log(sizes.clip(min=1)))


class Placed(NamedTuple):
    """A query in the index."""

    windows: np.ndarray
    cosines: np.ndarray  # by superfamily
    chances: np.ndarray
    crowd: float  # the expected logarithm of its superfamily's size

    @classmethod
    def of(cls, windows: np.ndarray) -> Placed:
        nowhere = np.zeros_like(_centres(fitted.digest("superfamilies")).sizes)
        (crowd, *_), cosines, weights = _place(cls(windows, nowhere, nowhere, 0.0), windows[:1])
        return cls(windows, cosines, weights / weights.sum(), float(crowd[0]))

    def columns(self, templates: Pieces) -> dict[str, np.ndarray]:
        """What the index says of the templates that have these windows."""
        (crowd, shared, to_theirs, to_ours, familiar), _, _ = _place(
            self, templates.rows[templates.first_rows]
        )
        return {
            "likeness": similarities(self.windows, templates),
            "query_familiar": np.full(len(crowd), self.cosines.max(), float),
            "template_familiar": familiar,
            "query_crowd": np.full(len(crowd), self.crowd),
            "template_crowd": crowd,
            "same_centre": np.log(shared + 1e-4),
            "query_to_centre": to_theirs,
            "template_to_centre": to_ours,
        }


def _place(query: Placed, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Five rows about these vectors, and the last one's cosines and weights."""
    out, cosines, weights = np.empty((5, len(vectors))), *np.empty((2, len(query.cosines)), np.float32)
    words = ((vectors.view(np.uint8) ^ 128) >> 1).view(np.int32)
    centres = _centres(fitted.digest("superfamilies"))
    _placed(centres, query.cosines, query.chances, query.cosines.argmax(), words, cosines, weights, out)
    return out, cosines, weights


@inner_kernel
def _placed(
    centres: Centres,
    query_cosines: np.ndarray,
    query_chances: np.ndarray,
    nearest: int,
    words: np.ndarray,
    cosines: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    for t in range(len(words)):
        everything = crowd = shared = single(0.0)
        best = single(-1.0)
        for s in range(len(cosines) // LANES):
            even = odd = splat(0)
            for word in range(0, _WORDS, 2):
                even = dot(words[t, word], load(centres.words, s * _WORDS + word), even)
                odd = dot(words[t, word + 1], load(centres.words, s * _WORDS + word + 1), odd)
            cosine = fma(single(even) + single(odd), 2 / UNIT**2, load(centres.offsets, s))
            weight = exp(cosine * _SHARPNESS) * load(centres.sizes, s)
            store(cosines, s, cosine)
            store(weights, s, weight)
            everything, best = everything + weight, maximum(best, cosine)
            crowd = fma(weight, load(centres.log_sizes, s), crowd)
            shared = fma(weight, load(query_chances, s), shared)
        top, theirs = largest(best), single(-1.0)
        for s in range(len(cosines) // LANES):
            theirs = maximum(theirs, where(load(cosines, s) >= top, load(query_cosines, s), -1.0))
        out[0, t], out[1, t] = total(crowd) / total(everything), total(shared) / total(everything)
        out[2, t], out[3, t], out[4, t] = largest(theirs), cosines[nearest], top
