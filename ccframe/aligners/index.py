"""The prefilter's first stage: how near each template's vectors come to the query's."""

from __future__ import annotations

from functools import cache

import numpy as np

from ccframe import fitted
from ccframe.aligners.windows import DIMENSIONS, UNIT
from ccframe.model.ragged import Pieces
from ccframe.plugin.jit import inner_kernel


def similarities(query: np.ndarray, templates: Pieces) -> np.ndarray:
    """The best cosine of one side's whole with the other's whole or, at a price, with one of its windows."""
    out = np.empty(len(templates.lengths))
    _similarities(query.astype(np.int16), templates, window_prices() * UNIT**2, out)
    return out / UNIT**2


def window_prices() -> np.ndarray:
    """By the number of a map's windows, without its whole: more of them give chance more tries."""
    return _prices(*fitted.weights("index")["price"].tolist())


@cache
def _prices(price: float, growth: float) -> np.ndarray:
    return price + growth * np.log(np.arange(1, 1024))


@inner_kernel
def _similarities(query: np.ndarray, templates: Pieces, prices: np.ndarray, out: np.ndarray) -> None:
    vectors = templates.rows
    for t in range(len(out)):
        whole, count = templates.first_rows[t], templates.lengths[t]
        in_template = in_query = np.int32(-(2**30))
        for window in range(whole + 1, whole + count):
            in_template = max(in_template, _dot(query, 0, vectors, window))
        for window in range(1, len(query)):
            in_query = max(in_query, _dot(query, window, vectors, whole))
        best = max(in_template - prices[count - 1], in_query - prices[len(query) - 1])
        out[t] = max(best, _dot(query, 0, vectors, whole))


@inner_kernel
def _dot(a: np.ndarray, i: int, b: np.ndarray, k: int) -> np.int32:
    """In whole numbers, which LLVM multiplies and adds in pairs, and no processor rounds differently."""
    total = np.int32(0)
    for d in range(DIMENSIONS):
        total = np.int32(total + np.int32(a[np.uint64(i), d]) * np.int32(b[np.uint64(k), d]))
    return total
