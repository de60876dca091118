"""Finds the templates nearest to a query. In a large library it reads only a part of their vectors.

Each shard's vectors are then sorted into lists by k-means, the wholes apart from the windows, and a query
reads the lists whose centres are nearest: an inverted file.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ccframe import fitted
from ccframe.aligners import descriptors
from ccframe.aligners.index import similarities, window_prices
from ccframe.model.alignment import offsets_of
from ccframe.model.ragged import Pieces, Ragged, Table
from ccframe.plugin import Candidates, Templates
from ccframe.plugin.templates import LARGE

WIDTH = 4  # times as many vectors are read as the templates that are asked for have
_LEAST_SHARE = 0.01  # of the vectors is read
_LISTS = 2  # times the root of the number of vectors
_SAMPLE, _ROUNDS = 24, 6  # of k-means: vectors for each list
_CHUNK = 4096  # vectors


def lists_of(shard: Templates) -> Table:
    version = fitted.digest("descriptors"), fitted.digest("index")
    return shard.lookup_table("descriptors", version, partial(sorted_into_lists, shard))


def sorted_into_lists(shard: Templates) -> Table:
    """`centres` has two pieces: for the lists of wholes, and for those of windows, which follow them."""
    stored = descriptors.stored(shard)
    vectors, offsets = stored["windows"], stored.offsets("windows")
    owners = np.arange(len(shard)).repeat(counts := np.diff(offsets))
    lists, centres = np.empty(len(vectors), np.int64), list[np.ndarray]()
    for rows in (offsets[:-1], np.delete(np.arange(len(vectors)), offsets[:-1])):
        found = _centres(vectors[rows])
        lists[rows] = sum(map(len, centres)) + _nearest_centres(vectors[rows], found)
        centres.append(found)
    order, starts = (
        np.argsort(lists, kind="stable"),
        offsets_of(np.bincount(lists, minlength=sum(map(len, centres)))),
    )
    return {
        "centres": Ragged.of(centres),
        "vectors": Ragged(starts, vectors[order]),
        # Each one's template, and how many windows that has.
        "owners": Ragged(starts, np.column_stack([owners, counts[owners] - 1]).astype(np.uint32)[order]),
    }


def _centres(vectors: np.ndarray) -> np.ndarray:
    """Rounded, so that products are exact, and the lists are the same on any machine."""
    count = min(round(_LISTS * len(vectors) ** 0.5), len(vectors))
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: _SAMPLE * count]]
    centres = sample[:count].copy()
    for _ in range(_ROUNDS):
        lists, sums = _nearest_centres(sample, centres), np.zeros(centres.shape, np.int64)
        np.add.at(sums, lists, sample.astype(np.int64))
        used, sizes = np.unique(lists, return_counts=True)
        centres[used] = np.rint(sums[used] / sizes[:, None])
    return centres


def _nearest_centres(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    points, found = centres.astype(np.float32), np.empty(len(vectors), np.int64)
    halves = np.square(points).sum(axis=1) / 2
    for start in range(0, len(vectors), _CHUNK):
        products = vectors[start : start + _CHUNK].astype(np.float32) @ points.T
        found[start : start + _CHUNK] = np.subtract(products, halves, out=products).argmax(axis=1)
    return found


def nearest(query: np.ndarray, templates: Templates, count: int, excluded: np.ndarray) -> Candidates:
    """The `count` best with all that tie, but none of the sorted `excluded`."""
    share = max(WIDTH * count / max(len(templates) - len(excluded), 1), _LEAST_SHARE)
    share = share if len(templates) > LARGE else 1
    while (
        len((found := _among_lists(query, templates, count, excluded, share)).indices) < count and share < 1
    ):
        share *= WIDTH  # what is not excluded lies far from the query
    return found


def _among_lists(
    query: np.ndarray, templates: Templates, count: int, excluded: np.ndarray, share: float
) -> Candidates:
    tables = [lists_of(shard) if share < 1 else {} for shard in templates.shards]
    promises = [_promises(query, table) if table else np.empty(0) for table in tables]
    least = -np.inf
    if any(tables):
        order = np.argsort(-(joined := np.concatenate(promises)))
        sizes = np.concatenate([table["owners"].lengths for table in tables if table])[order].cumsum()
        least = joined[order[sizes.searchsorted(share * sizes[-1])]]
    found, start = Candidates(np.empty(0, np.int64), np.empty(0)), 0
    for shard, table, own in zip(templates.shards, tables, promises, strict=True):
        scores = (
            _in_lists(query, table, np.flatnonzero(own >= least), len(shard))
            if table
            else _in_all(query, shard)
        )
        scores[excluded[slice(*excluded.searchsorted([start, start + len(shard)]))] - start] = -np.inf
        kept = np.flatnonzero(scores > -np.inf)
        indices, scores = np.append(found.indices, start + kept), np.append(found.scores, scores[kept])
        is_best = scores >= (np.partition(scores, -count)[-count] if count < len(scores) else -np.inf)
        found, start = Candidates(indices[is_best], scores[is_best]), start + len(shard)
    return found


def _in_all(query: np.ndarray, shard: Templates) -> np.ndarray:
    stored = descriptors.stored(shard)
    offsets = stored.offsets("windows")
    return similarities(query, Pieces(offsets[:-1].copy(), np.diff(offsets), stored["windows"]))


def _promises(query: np.ndarray, table: Table) -> np.ndarray:
    """How near the query is to each list's centre."""
    wholes, windows = table["centres"][0], table["centres"][1]
    return np.append(_each(query, wholes), _each(query[:1], windows) - window_prices()[len(query) - 1])


def _in_lists(query: np.ndarray, table: Table, lists: np.ndarray, size: int) -> np.ndarray:
    """Each template's similarity by its vectors in these lists, or -inf if it has none there."""
    wholes, windows = np.split(lists, [lists.searchsorted(len(table["centres"][0]))])
    owners, scores = table["owners"].take(lists).rows, np.full(size, -np.inf)
    of_wholes = _each(query, table["vectors"].take(wholes).rows)
    of_windows = _each(query[:1], table["vectors"].take(windows).rows)
    np.maximum.at(
        scores, owners[:, 0], np.append(of_wholes, of_windows - window_prices()[owners[len(of_wholes) :, 1]])
    )
    return scores


def _each(query: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """As if each vector were a template without windows."""
    return similarities(query, Pieces(np.arange(len(vectors)), np.ones(len(vectors), np.int64), vectors))
